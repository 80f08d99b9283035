"""Several models as one forest over one set of columns, in which each keeps its own raw scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treecompile.importers.ensembles.features import as_own, code_column, merged_feature, own_codes
from treecompile.ir import (
    LEAF,
    Derived,
    Draft,
    Feature,
    LinearLeaves,
    Model,
    Output,
    Ragged,
    Target,
    cuts_from_sides,
    limits,
)
from treecompile.ir.arrays import Floats, Ints
from treecompile.ir.program import Program, Value
from treecompile.ir.program.steps import Affine, Step


class Joined:
    """`names` gives, for each model, the name in the whole of each of its features.

    The features come in the order of `order`, which may name some that no model reads.
    """

    def __init__(
        self, models: Sequence[Model], names: Sequence[Sequence[str]], order: Sequence[str]
    ) -> None:
        limits.NODES.check(sum(model.n_nodes for model in models))
        self._models = models
        versions: dict[str, list[Feature]] = {name: [] for name in order}
        for model, own_names in zip(models, names, strict=True):
            for name, feature in zip(own_names, model.features, strict=True):
                versions[name].append(feature)
        self.features = tuple(
            merged_feature(name, each or [Feature(name)]) for name, each in versions.items()
        )
        place_of = {name: place for place, name in enumerate(order)}
        self._builder = Derived.builder(len(order))
        self._derived: dict[int, Feature] = {}  # by the position of its value in the builder
        self._own_inputs: list[Program] = []
        self._drafts: list[Draft] = []
        self.spans: list[slice] = []  # of each model's raw scores
        for model, own_names in zip(models, names, strict=True):
            self._add(model, [place_of[name] for name in own_names])

    def model(self, targets: Sequence[Target], origin: str) -> Model:
        """Build the whole, with targets that read the members' raw scores one after another."""
        models = self._models
        start = tuple(number for model in models for number in model.output.start)
        output = Output(tuple(targets), start)
        if self._share_scaling:
            bias = tuple(number for model in models for number in model.output.bias)
            divisor, scale = models[0].output.divisor, models[0].output.scale
            output = replace(output, divisor=divisor, scale=scale, bias=bias)
        values = [Value(self._builder, position) for position in self._derived]
        return Model(
            self.features,
            Draft.join(_alike(self._drafts, output.n_raw)).finish(),
            output,
            origin,
            positional=models[0].positional,
            assumptions=tuple(dict.fromkeys(s for model in models for s in model.assumptions)),
            derived=Derived.of(list(self._derived.values()), values),
        )

    def raw_steps(self, member: int) -> tuple[Step, ...]:
        """List the steps from a member's raw scores in the whole to those that it has alone."""
        step = self._models[member].output.raw_step
        is_idle = step == Affine(shift=(0.0,) * len(step.shift))
        return () if self._share_scaling or is_idle else (step,)

    def own_rows(self, member: int, encoded: Floats) -> Floats:
        """Encode rows of the whole as one member does."""
        inputs = [column[:, None] for column in encoded.T[: len(self.features)]]
        return self._models[member].derive(np.hstack(self._own_inputs[member].evaluate(inputs)))

    @property
    def _share_scaling(self) -> bool:
        return len({(model.output.divisor, model.output.scale) for model in self._models}) == 1

    def _add(self, model: Model, places: list[int]) -> None:
        draft, columns, inputs = Draft.of(model.forest), [], []
        splits_by_feature = model.forest.splits_by_feature()
        for index, (own, place) in enumerate(zip(model.features, places, strict=True)):
            merged = self.features[place]
            inputs.append(as_own(self._builder.inputs[place], merged, own))
            is_number_to_others = own.is_category and not merged.is_category
            columns.append(
                self._column(code_column(own), inputs[-1]) if is_number_to_others else place
            )
            if merged.is_category and merged.categories != own.categories:
                splits = splits_by_feature.get(index, np.arange(0))
                draft = _recoded(draft, model, splits, own_codes(merged, own))
        self._own_inputs.append(self._builder.finish(inputs))
        if model.derived:
            values = self._builder.include(model.derived.program, inputs)
            columns += map(self._column, model.derived.columns, values)
        first = self.spans[-1].stop if self.spans else 0
        self.spans.append(slice(first, first + model.output.n_raw))
        self._drafts.append(_renumbered(draft, np.array(columns), first))

    def _column(self, column: Feature, value: Value) -> int:
        """Add a derived column, unless another member has the same one, and give its position."""
        if earlier := self._derived.get(value.position):
            column = merged_feature(earlier.name, [earlier, column])
        else:
            taken = {each.name for each in (*self.features, *self._derived.values())}
            column = replace(column, name=_unused_name(column.name, taken))
        self._derived[value.position] = column
        return len(self.features) + list(self._derived).index(value.position)


def shared_names(models: Sequence[Model]) -> list[list[str]]:
    """Name each model's features as the table does, where LightGBM has replaced their spaces."""
    spaced = {n.replace(" ", "_"): n for model in models for n in model.feature_names if " " in n}
    return [_respaced(model.feature_names, spaced) for model in models]


def _respaced(names: Sequence[str], spaced: Mapping[str, str]) -> list[str]:
    has_spaces = any(" " in name for name in names)
    return list(names) if has_spaces else [spaced.get(name, name) for name in names]


def _unused_name(wanted: str, taken: set[str]) -> str:
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted} ({number})"
    return name


def _recoded(draft: Draft, model: Model, splits: Ints, codes: Floats) -> Draft:
    """Rewrite splits on a category so that each new code goes where its code in `codes` went."""
    limits.PAIRINGS.check(len(splits) * len(codes))
    sides = model.forest.goes_right(np.repeat(splits, len(codes)), np.tile(codes, len(splits)))
    cuts, lowest_sides = cuts_from_sides(sides.reshape(len(splits), len(codes)))
    lowest_right = draft.lowest_right.copy()
    lowest_right[splits] = lowest_sides
    return replace(draft, cuts=draft.cuts.replaced(splits, cuts), lowest_right=lowest_right)


def _renumbered(draft: Draft, columns: Ints, first_score: int) -> Draft:
    linear = draft.linear
    if linear is not None:
        linear = replace(
            linear, features=Ragged(linear.features.lengths, columns[linear.features.items])
        )
    return replace(
        draft,
        feature=np.where(draft.feature == LEAF, LEAF, columns[draft.feature]),
        first_score=draft.first_score + first_score,
        linear=linear,
    )


def _alike(drafts: Sequence[Draft], n_raw: int) -> list[Draft]:
    """Give all the trees one kind of leaf, as a forest needs."""
    if len(drafts) == 1 and drafts[0].values.shape[1] in (1, n_raw):
        return list(drafts)
    has_linear = any(draft.linear is not None for draft in drafts)
    alike = []
    for draft in drafts:
        for score, values in enumerate(draft.values.T):  # a copy of the trees for each score
            linear = draft.linear
            if has_linear and linear is None:
                no_terms = Ragged(np.zeros(len(values), np.int64), np.arange(0))
                linear = LinearLeaves(values, no_terms, replace(no_terms))
            first_score = draft.first_score + score
            plain = replace(draft, impurity=None, criterion=None, linear=linear)
            alike.append(replace(plain, values=values[:, None], first_score=first_score))
    return alike
