"""Pieces of Python source: literals that fit the line, and the imports that a file needs."""

from collections import defaultdict
from collections.abc import Iterable

INDENT = "    "
_LINE_LENGTH = 100


class Imports:
    """Collects what the file imports, as each part of its plan is made."""

    def __init__(self) -> None:
        self._names: dict[str, set[str]] = defaultdict(set)

    def add(self, *paths: str) -> None:
        """Import each module, such as `csv`, or name from a module, such as `math.exp`."""
        for path in paths:
            module, _, name = path.rpartition(".")
            self._names[module].add(name)

    @property
    def lines(self) -> list[str]:
        modules = [f"import {name}" for name in sorted(self._names.get("", ()))]
        return modules + [
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._names.items())
            if module
        ]


def tuple_of(items: Iterable[str]) -> str:
    """Write a tuple on one line."""
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def bracketed(before: str, items: Iterable[str], after: str, depth: int = 0) -> str:
    """Write items between brackets: on one line if they fit, and else on lines of their own.

    The text will stand `depth` indents in, and its first line is not indented.
    """
    items = list(items)
    is_lone_in_tuple = len(items) == 1 and before.endswith("(")
    line = f"{before}{', '.join(items)}{',' if is_lone_in_tuple else ''}{after}"
    if len(INDENT) * depth + len(line) <= _LINE_LENGTH:
        return line
    inside = [INDENT + line for line in filled((f"{item}," for item in items), depth + 1)]
    return f"\n{INDENT * depth}".join([before, *inside, after])


def unpacking(names: list[str], source: str, depth: int = 1) -> str:
    """Write the assignment of a sequence to some names."""
    line = f"{', '.join(names)} = {source}"
    if len(names) > 1 and len(INDENT) * depth + len(line) <= _LINE_LENGTH:
        return line
    return bracketed("(", names, f") = {source}", depth)


def score_variables(n_scores: int) -> list[str]:
    """Name a variable for each running sum."""
    return ["score"] if n_scores == 1 else [f"score_{k}" for k in range(n_scores)]


def filled(words: Iterable[str], depth: int) -> list[str]:
    """Put as many words on each line as fit. A word may hold spaces, and is never broken."""
    room = _LINE_LENGTH - len(INDENT) * depth
    lines: list[str] = []
    for word in words:
        if lines and len(lines[-1]) + 1 + len(word) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
