"""Spaces the operators of a Go expression as gofmt does, so that it leaves the file as it is.

gofmt drops the spaces around an operator where that shows the grouping: around the tighter ones of
a mixed expression, and around all inside an index or a call with several arguments.
"""

import re
from typing import NamedTuple, TypeAlias

_TOKEN = re.compile(r"\d[\w.]*(?:(?<=\de)[+-]\d+)?|[\w.]+|<<|>>|&&|\|\||[<>=!]=|\S")
_LEVELS = ("||", "&&", "== != < <= > >=", "+ - | ^", "* / % << >> &")
_PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS, 1) for sign in signs.split()}
_SUM, _PRODUCT = 4, 5
_CLOSING = {"(": ")", "[": "]"}


class _Binary(NamedTuple):
    left: "_Node"
    sign: str
    right: "_Node"


class _Unary(NamedTuple):
    sign: str
    operand: "_Node"


class _Bracketed(NamedTuple):
    head: "_Node | None"  # the function or array, or None for plain brackets
    opening: str
    items: list["_Node"]


_Node: TypeAlias = str | _Binary | _Unary | _Bracketed


def spaced(expression: str) -> str:
    return _printed(_parsed(_TOKEN.findall(expression)[::-1]), depth=1)


def _parsed(tokens: list[str], loosest: int = 1) -> _Node:
    """Parse an expression from the end of a reversed list of tokens."""
    node = _operand(tokens)
    while tokens and _PRECEDENCE.get(tokens[-1], 0) >= loosest:
        sign = tokens.pop()
        node = _Binary(node, sign, _parsed(tokens, _PRECEDENCE[sign] + 1))
    return node


def _operand(tokens: list[str]) -> _Node:
    if tokens[-1] in ("-", "!"):
        return _Unary(tokens.pop(), _operand(tokens))
    node = _bracketed(None, tokens) if tokens[-1] == "(" else tokens.pop()
    while tokens and tokens[-1] in _CLOSING:
        node = _bracketed(node, tokens)
    return node


def _bracketed(head: _Node | None, tokens: list[str]) -> _Bracketed:
    opening, items = tokens.pop(), []
    while tokens[-1] != _CLOSING[opening]:
        items.append(_parsed(tokens))
        if tokens[-1] == ",":
            tokens.pop()
    tokens.pop()
    return _Bracketed(head, opening, items)


def _printed(node: _Node, depth: int) -> str:
    if isinstance(node, str):
        return node
    if isinstance(node, _Unary):
        return node.sign + _printed(node.operand, depth)
    if isinstance(node, _Binary):
        level = _PRECEDENCE[node.sign]
        gap = " " if level <= _tightest_spaced(node, depth) else ""
        left = _printed(node.left, depth if _level(node.left) == level else depth + 1)
        return f"{left}{gap}{node.sign}{gap}{_printed(node.right, depth + 1)}"
    if node.head is None:
        return f"({_printed(node.items[0], max(depth - 1, 1))})"
    inner = depth + 1 if node.opening == "[" or len(node.items) > 1 else depth
    items = ", ".join(_printed(item, inner) for item in node.items)
    return f"{_printed(node.head, 1)}{node.opening}{items}{_CLOSING[node.opening]}"


def _level(node: _Node) -> int:
    return _PRECEDENCE[node.sign] if isinstance(node, _Binary) else 0


def _tightest_spaced(node: _Binary, depth: int) -> int:
    """Give the highest level of precedence that keeps its spaces in this expression."""
    parts = _binary_parts(node)
    if any(p.sign == "-" and isinstance(p.right, _Unary) and p.right.sign == "-" for p in parts):
        return _SUM  # `a--b` would read as a decrement
    if depth > 1:
        return _SUM - 1
    return _SUM if {_SUM, _PRODUCT} <= set(map(_level, parts)) else _PRODUCT


def _binary_parts(node: _Node) -> list[_Binary]:
    if not isinstance(node, _Binary):
        return []
    return [node, *_binary_parts(node.left), *_binary_parts(node.right)]
