"""Reporting how much of a long job is done."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[float], None]


def part_of(on_progress: Progress | None, part: int, n_parts: int) -> Progress | None:
    """Report the progress of one part of the work as progress of the whole."""
    if on_progress is None:
        return None
    return lambda done: on_progress((part + done) / n_parts)
