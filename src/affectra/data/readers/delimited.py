"""CSV and its kin, with any usual separator."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from affectra.data.columns import role_column
from affectra.data.readers.decoding import MOST_CHARACTERS_IN_A_LINE, TextFile
from affectra.data.readers.grid import grid_table
from affectra.data.readers.header import ROWS_SAMPLED, Header, find_header
from affectra.data.table import Layout, Row, Table, is_blank
from affectra.errors import AffectraError, counted, shortened
from affectra.progress import log

_SEPARATORS = ",\t;|"


class _BrokenQuote(AffectraError):
    pass


@dataclass(frozen=True)
class Dialect:
    file: TextFile
    separator: str
    quoted: bool = True
    spaced: bool = False

    def rows(self, strict: bool = True) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), MOST_CHARACTERS_IN_A_LINE))
        reader = csv.reader(
            self.file.lines(),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.spaced,
            strict=strict,
        )
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error:
            raise _BrokenQuote(
                f"{self.file.name}, row {line}: a quote opens a cell but doesn't close it.\n"
                '  Put quotes round the whole cell, and write any quote inside it as "".'
            ) from None


def read_delimited(file: TextFile, layout: Layout) -> Table:
    dialect, header, sample = likeliest_dialect(file, layout)
    dialect = _with_quoting_settled(dialect, header)
    mender = _Mender(dialect, header, sample, layout)

    def grid() -> Iterator[Row]:
        rows = dialect.rows()
        yield from islice(rows, header.rows_taken)
        yield from map(mender.fitted, rows)

    return grid_table(file.name, grid, header, layout)


def likeliest_dialect(file: TextFile, layout: Layout) -> tuple[Dialect, Header, list[Row]]:
    """The separator that gives the best header, with that header and the rows below it."""

    def reading(separator: str) -> tuple[tuple[float, ...], Dialect, Header, list[Row]]:
        dialect = Dialect(file, separator)
        sample: list[Row] = []
        with suppress(_BrokenQuote):  # Under a wrong separator, quotes make no sense.
            sample.extend(islice(dialect.rows(strict=False), ROWS_SAMPLED))
        header = find_header(sample, layout)
        if header.rows_taken and len(header.names) > 1:
            after_separators = sample[header.rows_taken - 1][1][1:]
            dialect = replace(dialect, spaced=all(c.startswith(" ") for c in after_separators))
        body = [row for row in sample[header.rows_taken :] if row[1]]
        regular = sum(len(cells) == len(header.names) for _, cells in body) / max(len(body), 1)
        if len(header.names) > 1:
            return (header.known, regular), dialect, header, body
        unsplit = set("".join(header.names)) & set(_SEPARATORS)
        return (0 if unsplit else header.known, -1), dialect, header, body

    _, dialect, header, body = max(map(reading, _SEPARATORS), key=lambda found: found[0])
    return dialect, header, body


def _with_quoting_settled(dialect: Dialect, header: Header) -> Dialect:
    """Take quotes as plain characters in a file that was written without quoting.

    Otherwise a text that begins with a quote swallows the rows below it.
    """
    literal = replace(dialect, quoted=False)
    width = len(header.names)

    def lines_are_rows() -> bool:
        lines = islice(literal.rows(), header.rows_taken, None)
        return all(len(cells) in (0, width) for _, cells in lines)

    try:
        rows = islice(dialect.rows(), header.rows_taken, None)
        spanning = [number for number, cells in rows if any("\n" in cell for cell in cells)]
    except _BrokenQuote:
        if lines_are_rows():
            return literal
        raise
    if not (spanning and width > 1 and lines_are_rows()):
        return dialect
    if dialect.separator in "\t|":  # Such files are seldom quoted.
        return literal
    log.warning(
        "%s, row %d: quotes join several lines into one cell, though each line could be a row.",
        *(dialect.file.name, spanning[0]),
    )
    return dialect


class _Mender:
    """Puts back together a text that an unquoted separator split, where nothing else fits."""

    def __init__(
        self, dialect: Dialect, header: Header, sample: Sequence[Row], layout: Layout
    ) -> None:
        self.dialect, self.width, self.has_header = dialect, len(header.names), not layout.header
        self.text = role_column(header.names, "text", layout.columns, dialect.file.name)
        regular = [cells for _, cells in sample if len(cells) == self.width]
        self.seen = [set(column) for column in zip(*regular, strict=True)]

    def fitted(self, row: Row) -> Row:
        number, cells = row
        surplus = len(cells) - self.width
        # With no text column, the caller has a better thing to say than a count of cells.
        if surplus <= 0 or (self.text is None and self.has_header):
            return row
        if self.text is not None:
            end = self.text + surplus + 1
            before, split, after = cells[: self.text], cells[self.text : end], cells[end:]
            if not all(map(is_blank, split[1:])) and self._only_text_is_split(split, after):
                return number, [*before, self.dialect.separator.join(split), *after]
        if all(map(is_blank, cells[self.width :])):
            return number, cells[: self.width]
        raise AffectraError(
            f"{self.dialect.file.name}, row {number}: {counted(len(cells), 'cell')} under "
            f"{counted(self.width, 'column name')}, the last being '{shortened(cells[-1])}'.\n"
            f"  Put quotes round any cell that holds {self.dialect.separator!r}"
            f"{'' if self.has_header else ', or give --header a name for every column'}."
        )

    def _only_text_is_split(self, split: Sequence[str], after: Sequence[str]) -> bool:
        if self.width == 1:
            return self.has_header or bool(self.seen)
        if self.text is None or not self.seen:
            return False
        others = self.seen[: self.text] + self.seen[self.text + 1 :]
        if any(_is_prose(cell) for column in others for cell in column):
            return False
        if not after:
            return split[1].startswith(" ")
        following = self.seen[self.text + 1]
        if split[1] in following or split[1].strip("+- ").isdigit():
            return False
        return after[0] in following or _is_prose(split[1])


def _is_prose(cell: str) -> bool:
    return len(cell.split()) > 2
