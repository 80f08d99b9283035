"""A field that we do not know might change predictions, so it is refused."""

from typing import Any, TypeAlias

from treecompile.errors import listing, require

Json: TypeAlias = dict[str, Any]


def require_known(part: Json, known: str, about: str) -> None:
    """`known` lists the names of fields, with spaces between."""
    unknown = sorted(part.keys() - known.split())
    require(
        not unknown,
        f"{about} has {listing(unknown)}, which treecompile does not know and which may change "
        "the predictions.",
    )
