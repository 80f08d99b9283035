"""Words one refusal for all that stands in the way of compiling a pipeline."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from treecompile.errors import TreecompileError
from treecompile.importers.pipelines.running import name_of
from treecompile.importers.subclasses import package_of

_MOST_LISTED = 20
# Why some of scikit-learn's steps can never be compiled, by their module.
_REASONS = {
    "feature_extraction": "turns free text into columns",
    "neighbors": "searches the training rows for neighbours",
    "_knn": "searches the training rows for neighbours",
    "_iterative": "fills each gap by models of its own",
}


@dataclass(frozen=True)
class Obstacle:
    place: int  # among the steps of the outermost pipeline
    step: Any
    reason: str  # a clause

    def __str__(self) -> str:
        name = name_of(self.step)
        if function := getattr(self.step, "func", None):
            name += f"({getattr(function, '__name__', name_of(function))})"
        package = package_of(type(self.step))
        owner = "Your" if package == "__main__" else f"{package}'s"
        return f"{owner} {name}: {self.reason}."


def reason_against(step: Any) -> str:
    """Say why a step of scikit-learn that has no follower cannot be compiled."""
    modules = type(step).__module__.split(".")
    known = [_REASONS[module] for module in modules if module in _REASONS]
    return f"`transform` {known[0] if known else 'is not among the steps that can be compiled'}"


def refusal(obstacles: Sequence[Obstacle], pipeline: Any) -> TreecompileError:
    """List the obstacles, and say where the pipeline can be cut so that the rest compiles."""
    lines = list(dict.fromkeys(f"- {each}" for each in sorted(obstacles, key=lambda o: o.place)))
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"- And {len(lines) - _MOST_LISTED:,} more."]
    cut = max(obstacle.place for obstacle in obstacles) + 1
    if cut < len(pipeline.steps):
        lines.append(
            f"Cut it after its step {pipeline.steps[cut - 1][0]!r}. Then pipeline[{cut}:] is the "
            f"part to load, and its rows and its sample are pipeline[:{cut}].transform(X)."
        )
    return TreecompileError("\n".join(["This pipeline cannot be compiled.", *lines]))
