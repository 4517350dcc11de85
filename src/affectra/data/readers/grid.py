"""From a grid of cells, as people lay it out in a file or a sheet, to a table."""

from collections.abc import Callable, Iterator
from itertools import islice

from affectra.data.readers.header import Header
from affectra.data.table import Layout, Row, Table, is_blank
from affectra.errors import AffectraError, counted
from affectra.progress import log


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


def _filled(rows: Iterator[Row]) -> int:
    return sum(not all(map(is_blank, cells)) for _, cells in rows)
