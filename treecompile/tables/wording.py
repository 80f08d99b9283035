"""Phrases that the notes and the messages share."""

from shlex import quote

from treecompile.errors import on_command_line, option


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def option_with(keyword: str, value: str) -> str:
    """Spell an option with its value, as it can be pasted into a shell or a program."""
    if not on_command_line():
        return option(keyword, value)
    quoted = quote(value) if value.isprintable() else repr(value)
    return f"{option(keyword)}{'=' if value.startswith('-') else ' '}{quoted}"


def option_listing(keyword: str, item: str) -> str:
    """Do the same for an option that may repeat, which Python gives as a list."""
    return option_with(keyword, item) if on_command_line() else option(keyword, [item])


def names_option() -> str:
    return option("names", "a,b,c" if on_command_line() else ["a", "b", "c"])
