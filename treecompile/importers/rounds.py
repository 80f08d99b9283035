"""Which of a boosted model's rounds to keep."""

from treecompile.errors import option, require
from treecompile.importers.hints import Hints


def rounds_to_keep(hints: Hints, n_rounds: int, n_best: int | None, n_usual: int) -> int:
    """Count the first rounds to keep. The source uses `n_usual`, and early stopping `n_best`."""
    if hints.rounds is None:
        return n_usual
    if hints.rounds == "all":
        return n_rounds
    if hints.rounds == "best":
        require(
            n_best,
            "The model records no best round: it was not stopped early, or was saved without its "
            f"later rounds. Leave out {option('rounds', 'best')}, or give a number.",
        )
        return n_best or n_rounds
    n_asked = int(hints.rounds)
    require(
        n_asked <= n_rounds,
        f"The model has {n_rounds:,} rounds, fewer than {option('rounds', n_asked)} asks for.",
    )
    return n_asked
