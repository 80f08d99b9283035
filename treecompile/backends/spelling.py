"""Users' names and values as they appear in code and comments."""

import re
import unicodedata
from collections.abc import Iterable

from treecompile.ir import Label


def number(value: float) -> str:
    """The shortest decimal that reads back as `value`, with no `.0` on a whole number."""
    return repr(float(value) + 0.0).removesuffix(".0")


def plain(text: str) -> str:
    """One line with no control characters, which is safe in a line comment or on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(text: str) -> str:
    """A Python string literal that is `plain`."""
    return '"' + plain(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def shown(label: Label) -> str:
    return quoted(label) if isinstance(label, str) else repr(label)


def words(text: str) -> str:
    """`Monthly Charges ($)` as `monthly_charges`. Empty if it has no ASCII letter or digit."""
    unaccented = "".join(
        char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char)
    )
    return "_".join(re.findall("[A-Za-z0-9]+", unaccented)).lower()[:40].rstrip("_")


class Names:
    """Hands out identifiers that differ from each other and from the reserved ones."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._last_suffix = {name.lower(): 1 for name in reserved}

    def claim(self, wanted: str) -> str:
        name = wanted
        while name.lower() in self._last_suffix:
            self._last_suffix[wanted.lower()] += 1
            name = f"{wanted}_{self._last_suffix[wanted.lower()]}"
        self._last_suffix[name.lower()] = 1
        return name
