"""Laying out SQL. Lines stay apart, as a quoted name may hold a newline that takes no indent."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias

Lines: TypeAlias = list[str]

INDENT = "  "
_MARK = "\0"  # no name or literal holds one
_LONGEST_CHAIN = 100  # of ORs, or of the arguments of one call


def indented(lines: Lines) -> Lines:
    return [INDENT + line for line in lines]


def between(before: str, lines: Lines, after: str) -> Lines:
    joined = [before + lines[0], *lines[1:]]
    joined[-1] += after
    return joined


def comment_lines(comment: str) -> Lines:
    return [f"-- {line}" for line in comment.splitlines()]


def refusing(tests: Iterable[str], comment: str = "") -> Lines:
    """Write the arms of a CASE that give NULL where one of the tests holds."""
    return [*comment_lines(comment), *(f"WHEN {test} THEN NULL" for test in tests)]


def unless(arms: Lines, value: Lines, is_case: bool = False) -> Lines:
    """Put arms before a value. If that is one CASE with no operand, they join its own."""
    if not arms:
        return value
    if is_case:
        return ["CASE", *indented(arms), *value[1:]]
    return ["CASE", *indented([*arms, *between("ELSE ", value, "")]), "END"]


def in_groups(items: Sequence[str], combine: Callable[[Sequence[str]], str]) -> str:
    """Combine any number of items, without passing an engine's limit on one chain."""
    while len(items) > 1:
        groups = [items[i : i + _LONGEST_CHAIN] for i in range(0, len(items), _LONGEST_CHAIN)]
        items = [combine(group) if len(group) > 1 else group[0] for group in groups]
    return items[0]


def placeholder(name: str) -> str:
    """Hold a place for a value that `filled` will put in."""
    return f"{_MARK}{name}{_MARK}"


def placeheld(text: str) -> str:
    """Give the name of a placeholder."""
    return text.strip(_MARK)


def count_placeholders(lines: Lines) -> Counter[str]:
    return Counter(name for line in lines for name in line.split(_MARK)[1::2])


def filled(lines: Lines, blocks: Mapping[str, Lines]) -> Lines:
    """Replace each placeholder by its block. One of several lines goes in brackets."""
    result: Lines = []
    for line in lines:
        margin = line[: len(line) - len(line.lstrip(" "))]
        first, *rest = line.split(_MARK)
        result.append(first)
        for name, after in zip(rest[::2], rest[1::2], strict=True):
            if len(blocks[name]) == 1:
                result[-1] += blocks[name][0] + after
            else:
                result[-1] += "("
                result += [margin + inner for inner in indented(blocks[name])]
                result.append(f"{margin}){after}")
    return result
