"""Laying out SQL. Lines stay apart, as a quoted name may hold a newline that takes no indent."""

from collections.abc import Sequence
from typing import TypeAlias

Lines: TypeAlias = list[str]

INDENT = "  "
_MARK = "\0"  # no name or literal holds one


def indented(lines: Lines) -> Lines:
    return [INDENT + line for line in lines]


def between(before: str, lines: Lines, after: str) -> Lines:
    joined = [before + lines[0], *lines[1:]]
    joined[-1] += after
    return joined


def unless(tests: Sequence[str], value: Lines) -> Lines:
    """`value`, or NULL where one of the tests holds."""
    if not tests:
        return value
    arms = [f"{INDENT}WHEN {test} THEN NULL" for test in tests]
    if value[0] == "CASE":
        return ["CASE", *arms, *value[1:]]
    return ["CASE", *arms, *indented(between("ELSE ", value, "")), "END"]


def placeholder(index: int) -> str:
    return f"{_MARK}{index}{_MARK}"


def filled(lines: Lines, blocks: Sequence[Lines]) -> Lines:
    """With each placeholder replaced by its block, in brackets."""
    result: Lines = []
    for line in lines:
        margin = line[: len(line) - len(line.lstrip())]
        first, *rest = line.split(_MARK)
        result.append(first)
        for index, after in zip(rest[::2], rest[1::2], strict=True):
            result[-1] += "("
            result += [margin + inner for inner in indented(blocks[int(index)])]
            result.append(f"{margin}){after}")
    return result
