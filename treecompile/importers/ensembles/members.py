"""The members of an ensemble, and the answer steps that give what each one's methods do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treecompile.errors import TreecompileError, require
from treecompile.importers.ensembles.joining import Joined, shared_names
from treecompile.importers.ensembles.tables import one_table
from treecompile.importers.hints import Hints
from treecompile.importers.source import Importer, Source
from treecompile.ir import Decision, Draft, Label, Model, Target
from treecompile.ir.arrays import Bools, Floats
from treecompile.ir.program.steps import Complement, Linear, Member, Members, Step, Vote

Steps = tuple[Step, ...]

SECOND_CLASS = Members((Member(1, 2),))  # of the probabilities of two


@dataclass(frozen=True)
class Part:
    """A fitted estimator inside an ensemble, with its import."""

    estimator: Any
    source: Source

    @staticmethod
    def of(estimator: Any, hints: Hints, import_inner: Importer) -> "Part":
        # The ensemble names the classes. Its members may know them only by number.
        return Part(estimator, import_inner(estimator, replace(hints, classes=None)))

    @property
    def target(self) -> Target:
        target, *others = self.source.model.output.targets
        name = type(self.estimator).__name__
        require(not others, f"A {name} with several targets cannot be compiled in an ensemble.")
        return target

    @property
    def has_decision_function(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    def steps_for(self, method: str) -> Steps:
        """List the steps from the raw scores to what `method` gives. A class is given one-hot."""
        target = self.target
        if method == "decision_function":
            return self.source.decision_steps
        if method == "predict" and target.classes:
            decision = target.decision and replace(target.decision, note="")
            return (*target.steps[: target.decided_after], Vote(len(target.classes), decision))
        return target.steps

    def score_steps(self, method: str) -> Steps:
        """Do the same, but keep only the second of two probabilities, as scikit-learn does."""
        steps = self.steps_for(method)
        if method == "decision_function" or len(self.target.classes) != 2:
            return steps
        return steps[:-1] if steps[-1:] == (Complement(),) else (*steps, SECOND_CLASS)

    def for_second_class(self) -> "Part":
        """Halve a forest of two classes, where only the second's probability will be read."""
        model, target = self.source.model, self.target
        if (len(target.classes), model.forest.width) != (2, 2) or target.steps:
            return self
        forest = replace(Draft.of(model.forest), values=model.forest.values[:, 1:]).finish()
        output = replace(
            model.output,
            targets=(Target.linked(target.name, target.classes, decision=Decision(1, 0.5)),),
            start=model.output.start[1:],
            bias=model.output.bias[1:],
        )
        halved = replace(model, forest=forest, output=output)
        return replace(self, source=replace(self.source, model=halved))


def fitted(wrapper: Any, attribute: str) -> Any:
    name = type(wrapper).__name__
    require(hasattr(wrapper, attribute), f"This {name} is not fitted. Call its fit method first.")
    return getattr(wrapper, attribute)


def import_parts(estimators: Sequence[Any], hints: Hints, import_inner: Importer) -> list[Part]:
    """Import each member. One refusal lists the obstacles of them all."""
    parts, refusals = [], {}
    for estimator in estimators:
        try:
            parts.append(Part.of(estimator, hints, import_inner))
        except TreecompileError as refusal:
            refusals[str(refusal)] = refusal
    if refusals:
        raise TreecompileError("\n".join(refusals)) from next(iter(refusals.values()))
    return parts


def among_all_classes(own: Sequence[Any], every: Sequence[Any]) -> Steps:
    """List the steps that put a member's scores in their classes' places, with 0 in the others."""
    if list(own) == list(every):
        return ()
    weights = tuple(tuple(float(mine == label) for mine in own) for label in every)
    return (Linear(weights, (0.0,) * len(every)),)


class Ensemble:
    """Joins the parts of a wrapper. By default they all read the wrapper's own table."""

    def __init__(
        self,
        wrapper: Any,
        parts: Sequence[Part],
        names: Sequence[Sequence[str]] | None = None,
        order: Sequence[str] | None = None,
    ) -> None:
        self._name = type(wrapper).__name__
        self._parts = parts
        models = [part.source.model for part in parts]
        self._names = names or shared_names(models)
        self.joined = Joined(models, self._names, order or _in_table_order(wrapper, self._names))

    @property
    def n_raw(self) -> int:
        return self.joined.spans[-1].stop

    def each(self, steps: Sequence[Steps]) -> Steps:
        """List the steps that apply each member's own, and put the results side by side."""
        members = [
            Member(span.start, span.stop, (*self.joined.raw_steps(index), *own))
            for index, (span, own) in enumerate(zip(self.joined.spans, steps, strict=True))
        ]
        if len(members) == 1 or not any(member.steps for member in members):
            return members[0].steps
        return (Members(tuple(members)),)

    def target(
        self,
        classes: tuple[Label, ...],
        steps: Steps,
        later_steps: Steps = (),
        decision: Decision | None = None,
    ) -> Target:
        """Make the one target of the ensemble, whose class is chosen before `later_steps`."""
        decided_after = len(steps) if classes else 0
        return Target("target", classes, self.n_raw, steps + later_steps, decision, decided_after)

    def source(self, *targets: Target, **details: Any) -> Source:
        """Finish the import. `details` are further fields of the Source."""
        sources = [part.source for part in self._parts]
        inner = " and ".join(dict.fromkeys(source.model.origin for source in sources))
        model = self.joined.model(targets, f"{self._name} over {inner}")
        reads_all = all(tuple(names) == model.feature_names for names in self._names)
        takes_sample = any(source.from_sample is not None for source in sources)
        from_sample = self._from_sample if takes_sample else None
        libraries = " and ".join(dict.fromkeys(source.library for source in sources))
        fields: dict[str, Any] = {
            "to_input": self._as_input,
            "rounding": max(source.rounding for source in sources),
            "comparable": partial(self._for_all, [source.comparable for source in sources]),
            "is_steady": partial(self._for_all, [source.is_steady for source in sources]),
            "from_sample": from_sample if reads_all else _unchanged,
            "read_columns": _read_by_any(sources),
            "whole_features": set(self._whole_features()),
            "takes_rounds": any(source.takes_rounds for source in sources),
            "category_columns": {k: v for s in sources for k, v in s.category_columns.items()},
            "integer_columns": {place for s in sources for place in s.integer_columns},
        }
        return Source(model, f"the {self._name} around {libraries}", **fields | details)

    def _whole_features(self) -> Iterator[str]:
        """Name the numbers that some member reads as categories, and so may need as integers."""
        numbers = {feature.name for feature in self.joined.features if not feature.is_category}
        for names, part in zip(self._names, self._parts, strict=True):
            for name, own in zip(names, part.source.model.features, strict=True):
                is_coded = own.is_category and all(isinstance(c, int) for c in own.categories)
                if name in numbers and (is_coded or own.name in part.source.whole_features):
                    yield name

    def _as_input(self, frame: pd.DataFrame) -> Any:
        """Build the wrapper's table, with each column as a member that reads it takes it."""
        pairs = zip(self._names, (part.source for part in self._parts), strict=True)
        tables = [(s, s.to_input(_own_columns(frame, own, s.model))) for own, s in pairs]
        return one_table(tables, [feature.name for feature in self.joined.features])

    def _from_sample(self, rows: Any) -> Any:
        """Do the same with rows of the user's sample."""
        sources = [part.source for part in self._parts]
        tables = [(s, s.from_sample(rows)) for s in sources if s.from_sample is not None]
        return one_table(tables, [feature.name for feature in self.joined.features])

    def _for_all(self, tests: Sequence[Any], encoded: Floats) -> Bools:
        """Mark the rows that pass the test of each member that has one."""
        is_sound = np.ones(len(encoded), bool)
        for index, test in enumerate(tests):
            if test is not None:
                is_sound &= test(self.joined.own_rows(index, encoded))
        return is_sound


def _in_table_order(wrapper: Any, names: Sequence[Sequence[str]]) -> list[str]:
    read = dict.fromkeys(name for own in names for name in own)
    table = map(str, getattr(wrapper, "feature_names_in_", ()))
    place_of = {name: place for place, name in enumerate(table)}
    is_known = read.keys() <= place_of.keys()
    return sorted(read, key=place_of.__getitem__) if is_known else list(read)


def _own_columns(frame: pd.DataFrame, names: Sequence[str], model: Model) -> pd.DataFrame:
    return frame[list(names)].set_axis(list(model.feature_names), axis=1)


def _read_by_any(sources: Sequence[Source]) -> set[int] | None:
    if any(source.read_columns is None for source in sources):
        return None
    return {place for source in sources for place in source.read_columns or ()}


def _unchanged(rows: Any) -> Any:
    return rows
