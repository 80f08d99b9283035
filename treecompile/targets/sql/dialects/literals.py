"""Doubles and text, written so that each engine reads them back bit for bit."""

import math
import struct
from collections.abc import Callable, Iterable
from decimal import Decimal
from itertools import groupby

from treecompile.errors import require
from treecompile.formatting import number

_SAFE_BINARY_EXPONENT = 256
_POWER_STEP = 62  # 2**62 is still an integer literal


def with_exponent(value: float) -> str:
    """Write a double with an exponent, without which most engines read it as a decimal."""
    text = number(value)
    return text if "e" in text else f"{text}e0"


def sqlite_double(value: float) -> str:
    """Write a double for SQLite, which before 3.47 rounds twice, and errs at extreme exponents."""
    exponent = math.frexp(value)[1]
    if abs(exponent) > _SAFE_BINARY_EXPONENT:
        steps = int(exponent / _POWER_STEP)
        scaling = f" {'*' if steps > 0 else '/'} {2**_POWER_STEP}" * abs(steps)
        return f"({sqlite_double(math.ldexp(value, -_POWER_STEP * steps))}{scaling})"
    shortest = repr(float(value) + 0.0)
    # A second rounding only harms a decimal that lies nearly halfway to the next double.
    gap = math.ulp(math.nextafter(value, 0))
    is_safe = abs(Decimal(shortest) - Decimal(value)) <= Decimal(0.47 * gap)
    return shortest if is_safe else f"{value:.17e}"


def cast_from_text(type_name: str) -> Callable[[float], str]:
    """Write doubles as text with a cast, where even one with an exponent is read as a decimal."""
    return lambda value: f"'{number(value)}'::{type_name}"


def joined_text(
    character: str,
    plus: str = "||",
    prefix: str = "",
    also: str = "",
    codes: Callable[[str], Iterable[int]] = lambda text: map(ord, text),
) -> Callable[[str], str]:
    """Write text with control characters, and `also` these, as calls that no editor can change."""

    def write(text: str) -> str:
        parts: list[str] = []
        for is_plain, run in groupby(text, lambda char: char.isprintable() and char not in also):
            if is_plain:
                parts.append(prefix + _in_quotes("".join(run)))
            else:
                parts += (f"{character}({code})" for code in codes("".join(run)))
        return f"({f' {plus} '.join(parts)})" if len(parts) > 1 else "".join(parts) or f"{prefix}''"

    return write


def escaped_text(escape: Callable[[str], str], also: str = "") -> Callable[[str], str]:
    """Write text for an engine in which a backslash starts an escape."""

    def spelled(char: str) -> str:
        if char in "\\'":
            return f"\\{char}"
        return char if char.isprintable() and char not in also else escape(char)

    return lambda text: f"'{''.join(map(spelled, text))}'"


def code_point(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) < 2**16 else f"\\U{ord(char):08x}"


def utf8_bytes(char: str) -> str:
    return "".join(f"\\x{byte:02x}" for byte in char.encode())


def postgres_text(text: str) -> str:
    require("\0" not in text, f"PostgreSQL cannot hold the NUL character in {text!r}. Rename it.")
    return joined_text("chr", also="\\")(text)  # what a backslash means depends on a setting


def sqlserver_text(text: str) -> str:
    require("\0" not in text, f"SQL Server may ignore the NUL character in {text!r}. Rename it.")
    return joined_text("NCHAR", plus="+", prefix="N", codes=_utf16_units)(text)


def _utf16_units(text: str) -> list[int]:
    """Split text into UTF-16 units, as NCHAR mostly gives NULL for a code point past 65,535."""
    return [unit for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le"))]


def mysql_text(text: str) -> str:
    """Write text that means the same whatever the character set and NO_BACKSLASH_ESCAPES."""
    if text.isprintable() and "\\" not in text:
        return _in_quotes(text) if text.isascii() else f"_utf8mb4{_in_quotes(text)}"
    return f"_utf8mb4 X'{text.encode().hex()}'"


def _in_quotes(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
