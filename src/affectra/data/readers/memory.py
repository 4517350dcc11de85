"""Tables that are plain Python values: lists of texts or of dicts, and dicts of columns."""

from collections.abc import Iterable, Mapping
from typing import Any

from affectra.data.frames import series_cells
from affectra.data.readers.records import records_table
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError, shortened


def read_items(source: Iterable[Any], layout: Layout) -> Table:
    """A list of texts or of rows, or a dict of columns."""
    if isinstance(source, Mapping):
        columns = source.values()
        if any(isinstance(c, str) or not hasattr(c, "__len__") for c in columns):
            return read_items([source], layout)
        if len(set(map(len, columns))) > 1:
            raise AffectraError("the dict's columns differ in length.")
        source = [dict(zip(source, cells, strict=True)) for cells in zip(*columns, strict=True)]
    items = series_cells(source) if hasattr(source, "to_frame") else list(source)
    if any(isinstance(item, Mapping) for item in items):
        return records_table("the list", lambda: enumerate(items, start=1), layout)
    for number, item in enumerate(items, start=1):
        if not isinstance(item, str | int | float | None):
            raise AffectraError(f"the list, row {number}: {shortened(repr(item))} isn't a text.")
    plain = Layout()  # Column names given for other inputs don't apply to bare texts.
    return Table("the list", ["text"], lambda: enumerate(zip(items), start=1), plain, len(items))
