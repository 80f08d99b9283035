"""Which column of a table is the label, which are features, and which serve another purpose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from treecompile.errors import TreecompileError, listing, option, require, suggestion
from treecompile.ir import Feature
from treecompile.tables import kinds
from treecompile.tables.files.table import Table
from treecompile.tables.training.features import (
    Reader,
    reader_like,
)
from treecompile.tables.training.labels import Task
from treecompile.tables.wording import count, option_listing


@dataclass(frozen=True)
class Choices:
    """What a user can say about the columns. Each field is an option of `train`."""

    label: str | None = None
    task: Task | None = None
    drop: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ordered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    weight: str | None = None
    time: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class Plan:
    """The columns to read, by their places in the table."""

    label: int
    task: Task | None  # None if the labels are to decide
    features: list[int]  # in the model's order
    roles: dict[str, int]  # the columns of "weight", "time" and "group"
    readers: dict[int, Reader]  # of the features whose kind is not left to their cells
    as_text: set[int]  # the columns whose spelling is needed
    unlike: list[str]  # the columns that are left out because an earlier model does not read them


def plan_columns(table: Table, choices: Choices, like: Sequence[Feature]) -> Plan:
    """Settle what each column is for. With `like`, the features keep an earlier model's kinds."""
    _require_columns(table, like, choices.drop)
    gone = {feature.name for feature in like if feature.name not in table.places}
    places = _places_without(table, [name for name in choices.drop if name not in gone])
    named = {"weight": choices.weight, "time": choices.time, "group": choices.group}
    roles = {role: table.place(name) for role, name in named.items() if name is not None}
    label = _label_place(table, choices.label, places, roles)

    earlier = {table.place(feature.name): feature for feature in like if feature.name not in gone}
    readers = {place: reader_like(feature) for place, feature in earlier.items()}
    orders: dict[int, Sequence[str] | None] = dict.fromkeys(map(table.place, choices.categorical))
    orders |= {table.place(name): order for name, order in choices.ordered.items()}
    for place, order in orders.items():
        readers[place] = partial(kinds.as_categories, order=order)
    for name in choices.numeric:
        require(table.place(name) not in orders, f"{name!r} cannot be both numbers and categories.")
        readers[table.place(name)] = kinds.as_numbers

    no_features = {label, roles.get("weight"), roles.get("group")}
    features, unlike = [place for place in places if place not in no_features], []
    if like:
        unlike = [table.names[place] for place in features if place not in readers]
        kept = set(features)
        features = [place for place in readers if place in kept]
    task = choices.task or ("classification" if label in orders else None)
    as_text = {*orders, *(place for place, feature in earlier.items() if feature.is_category)}
    if task == "classification":
        as_text.add(label)
    return Plan(label, task, features, roles, readers, as_text, unlike)


def _label_place(
    table: Table, name: str | None, places: list[int], roles: Mapping[str, int]
) -> int:
    """Find the label, which unless it is named is the last column that has no other role."""
    free = [place for place in places if place not in roles.values()] or places
    label = free[-1] if name is None else table.place(name)
    name = table.names[label]
    require(label in places, f"{name!r} is the label, so {option('drop')} cannot leave it out.")
    for role, place in roles.items():
        require(place != label, f"{option(role)} cannot name the label, {name!r}.")
    return label


def _places_without(table: Table, drop: Sequence[str]) -> list[int]:
    for name in drop:
        table.require_column(name)
    dropped = set(map(str.strip, drop))
    places = [table.place(name) for name in table.names if name not in dropped]
    require(
        len(places) > 1,
        f"Training needs a label and a feature, but {table.source} gives "
        f"{count(len(places), 'column')}. If its separator was not found, give {option('sep')}.",
    )
    return places


def _require_columns(table: Table, features: Sequence[Feature], drop: Sequence[str]) -> None:
    absent = [f.name for f in features if f.name not in table.places and f.name not in drop]
    if absent:
        raise TreecompileError(
            f"The earlier model reads {listing(absent)}, which {table.source} lacks. "
            f"{suggestion(absent[0], table.names)} Rename the column, or do without it by "
            f"{option_listing('drop', absent[0])}."
        )
