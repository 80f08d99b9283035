"""How the trees' sums become raw scores, and raw scores become answers."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from treecompile.errors import require
from treecompile.ir.arrays import Array, Floats, Ints
from treecompile.ir.feature import Label, check_full_percentage, check_labels, is_text
from treecompile.ir.limits import OUTPUTS
from treecompile.ir.program import Builder, Program, Value
from treecompile.ir.program.steps import (
    Affine,
    Complement,
    Decision,
    Function,
    Linear,
    Step,
    WeightedMean,
    apply_steps,
    choose_class,
)

__all__ = ["Decision", "Link", "Output", "Target", "link_steps"]

Link: TypeAlias = Literal[
    "identity", "logistic", "softmax", "exp", "softplus", "signed_square", "step", "isolation"
]


def link_steps(link: str, scale: float, shares_score: bool) -> tuple[Step, ...]:
    """List the steps of a plain model: a scale, a link, and a complement for a shared score."""
    steps: list[Step] = []
    if scale != 1:
        steps.append(Affine(scale=scale))
    if link != "identity":
        steps.append(Function(link))
    if shares_score:
        steps.append(Complement())
    return tuple(steps)


@dataclass(frozen=True)
class Target:
    """One thing that a model predicts: a number, or one of `classes`.

    Its `steps` turn its raw scores into the number, or into a probability for each class. The
    class is chosen from the scores as they stand after `decided_after` of the steps. That is as
    early as the model allows, because `exp` differs in its last bit between engines.
    """

    name: str
    classes: tuple[Label, ...] = ()
    n_raw: int = 1
    steps: tuple[Step, ...] = ()
    decision: Decision | None = None  # without one, the first of the highest scores wins
    decided_after: int = 0
    full_percentage: float | None = None  # as a feature's

    def __post_init__(self) -> None:
        about = f"target {self.name!r}"
        require(is_text(self.name), f"the name of {about} is not text")
        check_full_percentage(self.full_percentage, about)
        check_labels(self.classes, f"the classes of {about}")
        require(
            type(self.n_raw) is int and self.n_raw > 0,
            f"{about} has the wrong number of raw scores",
        )
        OUTPUTS.check(self.n_raw)
        require(
            type(self.decided_after) is int and 0 <= self.decided_after <= len(self.steps),
            f"{about} is decided after a step that it does not have",
        )
        require(self.classes or self.decision is None, f"{about} has a decision and no classes")
        program = self._output_program
        require(
            program.widths[program.results[0]] == self.n_outputs,
            f"{about} has the wrong number of raw scores",
        )
        if self.classes:
            self.class_value(Builder([self.n_raw]).inputs[0])

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Open a pickle. Those of release 0.1 hold a link in place of steps."""
        if "link" in state:
            shares_score = len(state["classes"]) == 2 and state["n_raw"] == 1
            state["steps"] = link_steps(state.pop("link"), state.pop("link_scale"), shares_score)
        self.__dict__.update(state)

    @staticmethod
    def linked(
        name: str,
        classes: tuple[Label, ...] = (),
        n_raw: int = 1,
        link: Link = "identity",
        link_scale: float = 1.0,
        decision: Decision | None = None,
    ) -> Target:
        """Make a target whose raw scores are multiplied by `link_scale` and go through `link`."""
        steps = link_steps(link, link_scale, shares_score=len(classes) == 2 and n_raw == 1)
        return Target(name, classes, n_raw, steps, decision)

    @property
    def shares_score(self) -> bool:
        """Whether two classes have one raw score between them, which favours the second."""
        return len(self.classes) == 2 and self.n_raw == 1

    @property
    def n_outputs(self) -> int:
        return len(self.classes) or 1

    @property
    def has_link(self) -> bool:
        """Whether the outputs are other than the raw scores."""
        return bool(self.steps)

    @property
    def is_plain(self) -> bool:
        """Whether it has only a link, and its class is chosen from its raw scores."""
        plain = link_steps(self.link, self.link_scale, self.shares_score)
        return self.steps == plain and self.decided_after == 0

    @property
    def is_ensemble(self) -> bool:
        """Whether it combines the answers of several members."""
        mixes = any(isinstance(step, WeightedMean | Linear) for step in self.steps)
        return mixes or self.n_raw > self.n_outputs

    @property
    def link(self) -> str:
        """The name of the first function among the steps."""
        return next((step.name for step in self.steps if isinstance(step, Function)), "identity")

    @property
    def link_scale(self) -> float:
        """What the raw scores are multiplied by, on their way into the link."""
        first = self.steps[0] if self.steps else None
        return first.scale if isinstance(first, Affine) else 1.0

    @cached_property
    def labels(self) -> Array:
        """The classes as an array that keeps their type."""
        is_plain = self.classes and not isinstance(self.classes[0], str)
        return np.array(self.classes, dtype=None if is_plain else object)

    def output_value(self, raw: Value) -> Value:
        """Add the operations for the predicted number, or for the probability of each class."""
        return apply_steps(self.steps, raw)

    def class_value(self, raw: Value) -> Value:
        """Add the operations for the position of the predicted class."""
        scores = apply_steps(self.steps[: self.decided_after], raw)
        return choose_class(scores, self.decision, len(self.classes))

    def outputs(self, raw: Floats) -> Floats:
        """Compute a column for the predicted number, or for the probability of each class."""
        return self._output_program.evaluate([raw])[0]

    def class_indices(self, raw: Floats) -> Ints:
        """Compute the position of the predicted class for each row."""
        return self._class_program.evaluate([raw])[0][:, 0]

    @property
    def _output_program(self) -> Program:
        return _program_of(self.steps, self.n_raw)

    @cached_property
    def _class_program(self) -> Program:
        builder = Builder([self.n_raw])
        return builder.finish([self.class_value(builder.inputs[0])])


@dataclass(frozen=True)
class Output:
    """raw = (start + the leaves, added in tree order) / divisor * scale + bias, in float64."""

    targets: tuple[Target, ...]
    start: tuple[float, ...] = ()  # one for each raw score; zeros if left out
    divisor: float = 1.0
    scale: float = 1.0
    bias: tuple[float, ...] = ()  # one for each raw score; zeros if left out

    def __post_init__(self) -> None:
        require(self.targets, "there is nothing to predict")
        OUTPUTS.check(max(self.n_outputs, self.n_raw))
        require(
            len({bool(target.classes) for target in self.targets}) == 1,
            "the targets mix numbers with classes",
        )
        require(
            len({target.name for target in self.targets}) == len(self.targets),
            "two targets have the same name",
        )
        for name in ("start", "bias"):
            # Adding zero turns -0.0 into 0.0.
            numbers = tuple(float(n) + 0.0 for n in getattr(self, name)) or (0.0,) * self.n_raw
            require(len(numbers) == self.n_raw, f"the {name} does not match the raw scores")
            object.__setattr__(self, name, numbers)
        for name in ("divisor", "scale"):
            object.__setattr__(self, name, float(getattr(self, name)))
        require(
            self.divisor != 0
            and np.isfinite([*self.start, self.divisor, self.scale, *self.bias]).all(),
            "the raw scores would not be finite",
        )

    @property
    def is_classifier(self) -> bool:
        return bool(self.targets[0].classes)

    @cached_property
    def has_link(self) -> bool:
        return any(target.has_link for target in self.targets)

    @property
    def has_members(self) -> bool:
        """Whether the raw scores are those of several models, which answer steps combine."""
        return any(target.is_ensemble for target in self.targets)

    @cached_property
    def n_raw(self) -> int:
        return sum(target.n_raw for target in self.targets)

    @cached_property
    def n_outputs(self) -> int:
        return sum(target.n_outputs for target in self.targets)

    @cached_property
    def raw_spans(self) -> list[slice]:
        """Each target's place among the raw scores."""
        return _spans([target.n_raw for target in self.targets])

    @cached_property
    def output_spans(self) -> list[slice]:
        """Each target's place among the outputs."""
        return _spans([target.n_outputs for target in self.targets])

    @property
    def raw_step(self) -> Affine:
        """The step from the sums, which already include `start`, to the raw scores."""
        return Affine(self.divisor, self.scale, self.bias)

    def raw_scores(self, sums: Floats) -> Floats:
        """Compute the raw scores, for one row of sums or for a table of them."""
        program = _program_of((self.raw_step,), self.n_raw)
        # Adding zero turns -0.0 into 0.0.
        return program.evaluate([np.atleast_2d(sums)])[0].reshape(sums.shape) + 0.0

    def outputs(self, raw: Floats) -> Floats:
        """Compute the predicted numbers or the probabilities of all targets, side by side."""
        pairs = zip(self.targets, self.raw_spans, strict=True)
        return np.hstack([target.outputs(raw[:, span]) for target, span in pairs])

    def class_indices(self, raw: Floats) -> Ints:
        """Compute the position of the predicted class, in a column for each target."""
        pairs = zip(self.targets, self.raw_spans, strict=True)
        return np.stack([target.class_indices(raw[:, span]) for target, span in pairs], axis=1)


@lru_cache(maxsize=64)  # the targets of one model mostly have the same steps
def _program_of(steps: tuple[Step, ...], width: int) -> Program:
    builder = Builder([width])
    return builder.finish([apply_steps(steps, builder.inputs[0])])


def _spans(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]
