"""Finding the columns that are asked for among those that a container has."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from treecompile.errors import TreecompileError, listing, require, suggestion


@dataclass(frozen=True)
class Wanted:
    """The columns that a caller asks for."""

    names: Sequence[str]
    positional: bool = False  # the names are made up, so columns with none of them go in order

    def places_in(self, columns: Iterable[object], owner: str = "The data") -> list[int]:
        """Give the position of each wanted column among the `columns`."""
        given = list(map(str, columns))
        places = places_by_name(given)
        names = [name_in(places, name) for name in self.names]
        absent = [name for name in names if name not in places]
        if self.positional and len(absent) == len(names) == len(given):
            return list(range(len(given)))
        if absent:
            raise TreecompileError(
                f"{owner} has no column {listing(absent)}. {suggestion(absent[0], places)}"
            )
        repeated = [name for name in names if len(places[name]) > 1]
        require(not repeated, f"{owner} has more than one column named {listing(repeated)}.")
        return [places[name][0] for name in names]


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
