"""Finding the columns that are asked for among those that a container has."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from treecompile.errors import TreecompileError, listing, require, suggestion

# The headings under which pandas saves an index that has no name.
SAVED_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller asks for."""

    names: Sequence[str]
    positional: bool = False  # the names are made up, so columns with none of them go in order
    imported: bool = False  # for a library that takes such columns in order, whatever their names

    def places_in(self, columns: Iterable[object], owner: str = "The data") -> list[int]:
        """Give the position of each wanted column among the `columns`."""
        given = list(map(str, columns))
        places = places_by_name(given)
        names = [name_in(places, name) for name in self.names]
        absent = [name for name in names if name not in places]
        if self.positional and len(names) == len(given):
            self.check_order(given, owner)
            if len(absent) == len(names):
                return list(range(len(given)))
        if absent:
            raise TreecompileError(
                f"{owner} has no column {listing(absent)}. {suggestion(absent[0], places)}"
            )
        repeated = [name for name in names if len(places[name]) > 1]
        require(not repeated, f"{owner} has more than one column named {listing(repeated)}.")
        return [places[name][0] for name in names]

    def check_order(self, given: Sequence[str], owner: str) -> None:
        """Refuse as many columns as are wanted, if their names speak against their order."""
        if SAVED_INDEX.fullmatch(given[0]) and any(given):
            raise TreecompileError(
                f"{owner} has {len(given)} columns, as the model has, but {given[0]!r} is an index "
                "that pandas saved. Add the column that is lacking, or rename that one if it is a "
                "feature."
            )
        if self.imported and list(given) != list(self.names) and set(given) == set(self.names):
            raise TreecompileError(
                f"{owner} has the columns {listing(given, 4)}, and the model takes its columns by "
                f"position, as {listing(self.names, 4)}. Put them in the order of training, and "
                "name them in that order."
            )


def places_by_name(names: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(name, []).append(place)
    return places


def name_in(columns: Collection[str], name: str) -> str:
    """Find the column for a name, in which LightGBM may have turned spaces into underscores."""
    if name in columns or "_" not in name:
        return name
    spaced = [column for column in columns if column.replace(" ", "_") == name]
    return spaced[0] if len(spaced) == 1 else name
