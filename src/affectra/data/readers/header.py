"""Finding a table's header among its first rows, below any title."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from affectra.data.columns import known_names, plain
from affectra.data.table import Layout, Row, cell_text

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
    if layout.header:
        return Header(list(layout.header), 0, 0)
    rows = [[cell_text(c).strip() for c in cells] for _, cells in sample[:_MOST_TITLE_ROWS]]
    if not any(map(any, rows)):
        return Header([], 0, 0)
    top = _TopRows(rows, layout.asked_names)
    candidates = list(filter(top.could_be_header, range(len(rows))))
    # On a tie the first row wins, so that no row of data displaces the header.
    first_full = next(at for at, width in enumerate(top.widths) if width >= top.usual_width)
    at = max(candidates, key=top.merit, default=first_full)
    return Header(rows[at], at + 1, top.known[at] if candidates else 0)


class _TopRows:
    """Column names such as "Comment" also occur in titles and in the data, so shape counts too."""

    def __init__(self, rows: list[list[str]], asked: Sequence[str]) -> None:
        self.rows, self.asked = rows, asked
        self.known = [known_names(cells, asked) for cells in rows]
        self.widths = [sum(map(bool, cells)) for cells in rows]
        filled = [width for width in self.widths if width]
        self.usual_width, n_usual = Counter(filled).most_common(1)[0]
        self.is_ragged = n_usual < 0.6 * len(filled)

    def could_be_header(self, at: int) -> bool:
        sure = self._names(at, ["text", *self.asked])
        if not (self.known[at] and (sure or self._is_wide(at) or self.is_ragged)):
            return False
        width, above = self.widths[at], [width for width in self.widths[:at] if width]
        return (
            max(above, default=0) < width
            or not self.widths[at - 1]
            or self._is_note(at - 1)
            or len(above) == width == 1
            or (sure and self.known[at] > 1)
        )

    def merit(self, at: int) -> tuple[bool, bool, bool]:
        before_a_gap = self.widths[at + 1 : at + 2] == [0] and not self._names(at, ["text"])
        like_a_title = self._is_note(at) or before_a_gap
        return self._names(at, self.asked), self._is_wide(at), not like_a_title

    def _names(self, at: int, wanted: Sequence[str]) -> bool:
        return not set(map(plain, filter(None, self.rows[at]))).isdisjoint(map(plain, wanted))

    def _is_wide(self, at: int) -> bool:
        """One name may be missing, as that of a saved index is."""
        has_index = self.rows[at][:1] == [""] and len(self.rows[at]) == self.usual_width == 2
        return self.widths[at] + has_index >= max(self.usual_width - 1, min(self.usual_width, 2))

    def _is_note(self, at: int) -> bool:
        """Such as "Survey:, Feedback"."""
        return any(self.rows[at]) and self.rows[at][0].endswith(":")
