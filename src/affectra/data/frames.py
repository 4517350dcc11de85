"""Pandas, polars and Arrow frames, in and out, without depending on any of them."""

from collections.abc import Iterator
from typing import Any

from affectra.data.table import Layout, Row, Table
from affectra.data.writers import Results
from affectra.errors import AffectraError


def is_frame(source: object) -> bool:
    return hasattr(type(source), "columns") and hasattr(type(source), "shape")


def read_frame(native: Any, layout: Layout) -> Table:
    import narwhals

    try:
        frame = narwhals.from_native(native, eager_only=True)
    except (TypeError, ValueError) as error:
        raise AffectraError(f"can't read the frame. {error}") from None

    def rows() -> Iterator[Row]:
        for start in range(0, len(frame), 4096):
            columns = map(_cells, frame[start : start + 4096].iter_columns())
            yield from enumerate(zip(*columns, strict=True), start=start + 1)

    return Table("the frame", list(map(str, frame.columns)), rows, layout, len(frame))


def series_cells(native: Any) -> list[Any]:
    import narwhals

    return _cells(narwhals.from_native(native, series_only=True))


def extended_frame(native: Any, results: Results, timeline: bool, split_column: int | None) -> Any:
    """The frame with the results' added columns. Its own keep their types and index.

    In a timeline, the first added column numbers the row that each part came from, and
    `split_column`, if any, is cut into those parts.
    """
    import narwhals

    frame = narwhals.from_native(native, eager_only=True)
    rows, types, width = list(results.rows), list(results.types()), len(frame.columns)
    names = dict(enumerate(results.columns[width:], start=width))
    if timeline:
        frame = frame[[row[width] - 1 for row in rows], :]
    if split_column is not None:
        names[split_column], types[split_column] = frame.columns[split_column], str
    dtypes = {str: narwhals.String(), int: narwhals.Int64(), float: narwhals.Float64()}
    columns = (
        narwhals.new_series(
            name, [row[at] for row in rows], dtypes[types[at]], backend=frame.implementation
        )
        for at, name in names.items()
    )
    return frame.with_columns(*columns).to_native()


def _cells(series: Any) -> list[Any]:
    """Plain Python values, with None for each library's own missing value."""
    return [
        None if missing else cell.tolist() if hasattr(cell, "tolist") else cell
        for cell, missing in zip(series.to_list(), series.is_null().to_list(), strict=True)
    ]
