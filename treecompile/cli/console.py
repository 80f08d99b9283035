"""Results go to standard output. Notes and progress bars go to standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

MISMATCH, BAD_INPUT = 1, 2


def result(text: str) -> None:
    click.echo(text)


def note(text: str) -> None:
    click.echo(text, err=True)


def stop(message: str, status: int) -> NoReturn:
    note(message)
    raise SystemExit(status)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Gives a function to call with the fraction done. Until then the bar just shows activity."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(title, total=None)
        yield lambda done: bars.update(bar, completed=done, total=1)
