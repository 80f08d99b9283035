"""Training for the commands, which say what was inferred on the way."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from treecompile.cli.console import note, progress, result
from treecompile.fitting import FitOptions, Training
from treecompile.ir import Model

# A pair such as --bootstrap/--no-bootstrap is None when left out, and other flags are False.
_PAIRS = ("bootstrap", "early_stopping")


def read_for_training(data: Path | None, options: Mapping[str, Any]) -> Training:
    """Read the table with the options that were given, and print how it was read."""
    given = {
        name: value
        for name, value in options.items()
        if name in FitOptions.keywords() and value != () and (value is not False or name in _PAIRS)
    }
    training = Training(data, FitOptions.of(given))
    for line in training.notes:
        note(line)
    return training


def trained(training: Training) -> Model:
    """Train with a progress bar, and print the score."""
    with progress("Training") as advance:
        fit = training.run(advance)
    result(str(fit))
    return fit.model
