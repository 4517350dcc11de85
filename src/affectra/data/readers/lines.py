"""Plain text: a text a line, or one document."""

from collections.abc import Iterator

from affectra.data.readers.decoding import TextFile
from affectra.data.table import Layout, Row, Table
from affectra.errors import AffectraError

MOST_BYTES_IN_A_DOCUMENT = 100_000_000


def read_lines(file: TextFile, layout: Layout) -> Table:
    """Blank lines are rows too, so that row numbers stay line numbers. Those at the end aren't."""
    n_rows = max((n for n, line in enumerate(file.lines(), start=1) if line.strip()), default=0)

    def rows() -> Iterator[Row]:
        for number, line in zip(range(1, n_rows + 1), file.lines(), strict=False):
            yield number, [line.rstrip("\r\n")]

    return Table(file.name, ["text"], rows, layout, n_rows)


def read_document(file: TextFile, layout: Layout) -> Table:
    if file.path.stat().st_size > MOST_BYTES_IN_A_DOCUMENT:
        raise AffectraError(
            f"{file.name} is over {MOST_BYTES_IN_A_DOCUMENT // 10**6} MB, the limit for one "
            "document. Split it into several files."
        )
    return Table(file.name, ["text"], lambda: iter([(1, ["".join(file.lines())])]), layout, 1)
