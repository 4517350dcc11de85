"""From a grid of cells, as people lay it out in a file or a sheet, to a table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from affectra.data.columns import known_names
from affectra.data.table import Layout, Row, Table, cell_text, is_blank
from affectra.errors import AffectraError, counted
from affectra.progress import log

ROWS_SAMPLED = 200
_MOST_TITLE_ROWS = 30


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_taken: int
    """The rows of the grid that come before the data."""
    known: int
    """How many of the names Affectra knows or was asked for."""


def find_header(sample: Sequence[Row], layout: Layout) -> Header:
    """Find the header among a grid's first rows, below any title."""
    if layout.header:
        return Header(list(layout.header), 0, 0)
    rows = [cells for _, cells in sample[:_MOST_TITLE_ROWS]]
    widths = [sum(not is_blank(cell) for cell in cells) for cells in rows]
    if not any(widths):
        return Header([], 0, 0)
    known = [known_names(cells, layout.asked_names) for cells in rows]
    usual_width = Counter(filter(None, widths)).most_common(1)[0][0]

    def could_be_header(at: int) -> bool:
        # In a file with no header, a text such as "Comment" must not hide the rows above it.
        above = [width for width in widths[:at] if width]
        set_apart = not above or max(above) < widths[at] or not widths[at - 1]
        return known[at] > 1 or (known[at] == 1 and (set_apart or len(above) == widths[at] == 1))

    candidates = list(filter(could_be_header, range(len(rows))))
    at = max(
        candidates,
        key=lambda at: (known[at], min(widths[at], usual_width)),
        default=widths.index(usual_width),
    )
    return Header(
        [cell_text(cell).strip() for cell in rows[at]], at + 1, known[at] * bool(candidates)
    )


def grid_table(
    name: str, grid: Callable[[], Iterator[Row]], header: Header, layout: Layout
) -> Table:
    """Read the grid once, so that a fault shows before any work starts."""
    if not header.names:
        raise AffectraError(f"{name} is empty.")
    width = len(header.names)

    def body() -> Iterator[Row]:
        for number, cells in islice(grid(), header.rows_taken, None):
            # A lone "" is how a table of one column writes an empty text.
            if (width == 1 and cells == [""]) or not all(map(is_blank, cells)):
                yield number, cells

    used = {at for at, column in enumerate(header.names) if column}
    n_rows = 0
    for _, cells in body():
        n_rows += 1
        used.update(at for at, cell in enumerate(cells) if at not in used and not is_blank(cell))
    kept = sorted(used)
    names = [(at < width and header.names[at]) or f"column_{at + 1}" for at in kept]

    def rows() -> Iterator[Row]:
        for number, cells in body():
            yield number, [cells[at] if at < len(cells) else "" for at in kept]

    if titles := _filled(islice(grid(), max(header.rows_taken - 1, 0))):
        log.info("%s: passed over %s above the header.", name, counted(titles, "row"))
    return Table(name, names, rows, layout, n_rows)


def _filled(rows: Iterator[tuple[int, Sequence[Any]]]) -> int:
    return sum(not all(map(is_blank, cells)) for _, cells in rows)
