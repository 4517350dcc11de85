"""Text and tables on a terminal. Labels are users' text, so nothing in them is markup."""

from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table


class Grid(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def say(text: str, style: str | None = None) -> None:
    _console().print(text, style=style, soft_wrap=True)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """At its full width, since squeezing a table into the window would cut its numbers."""
    console, table = _console(), Table(headings[0], box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in headings[1:]:
        table.add_column(heading, justify="right")
    for row in rows:
        table.add_row(*row)
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)
