"""Identifiers in generated code, made from users' names."""

import re
import unicodedata
from collections.abc import Iterable


def words(text: str) -> str:
    """Turn `Monthly Charges ($)` into `monthly_charges`. It may leave nothing."""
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
