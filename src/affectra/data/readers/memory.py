"""Tables that are plain Python values: lists of cells or of dicts, and dicts of columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from affectra.data.frames import series_cells
from affectra.data.readers.records import records_table
from affectra.data.signals import as_signal, is_mne, mne_signal
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError, shortened


def read_items(source: Iterable[Any], layout: Layout, modality: str = "text") -> Table:
    """A list of rows or of one modality's cells, or a dict of columns."""
    if isinstance(source, Mapping):
        columns = source.values()
        if any(isinstance(c, str) or not hasattr(c, "__len__") for c in columns):
            return read_items([source], layout, modality)
        if len(set(map(len, columns))) > 1:
            raise AffectraError("the dict's columns differ in length.")
        source = [dict(zip(source, cells, strict=True)) for cells in zip(*columns, strict=True)]
    items = series_cells(source) if hasattr(source, "to_frame") else list(source)
    if items and all(map(is_mne, items)):
        items = [
            row | ({"session": number} if len(items) > 1 else {})
            for number, native in enumerate(items, start=1)
            for row in mne_rows(native)
        ]
    if modality == "sequence" and not any(map(_is_row, items)):
        return column_table("the list", modality, items, layout)
    if modality not in ("text", "features") and not any(map(_is_row, items)):
        cells = [as_signal(item, layout, "the list") or item for item in items]
        return column_table("the list", modality, cells, layout)
    if any(isinstance(item, Mapping) for item in items):
        return records_table("the list", lambda: enumerate(items, start=1), layout)
    for number, item in enumerate(items, start=1):
        if not isinstance(item, str | int | float | None):
            raise AffectraError(f"the list, row {number}: {shortened(repr(item))} isn't a text.")
    return column_table("the list", "text", items, layout)


def mne_rows(native: Any) -> list[dict[str, Any]]:
    """One row for a `Raw`. For `Epochs`, a row each, with its event and its metadata."""
    if not hasattr(native, "event_id"):
        return [{"eeg": as_signal(native, Layout(), "")}]
    volts, names = (
        native.get_data(verbose="error"),
        {n: name for name, n in native.event_id.items()},
    )
    facts = [{}] * len(volts) if native.metadata is None else native.metadata.to_dict("records")
    return [
        {"eeg": mne_signal(native, epoch), "label": names[event]} | own
        for epoch, event, own in zip(volts, native.events[:, 2].tolist(), facts, strict=True)
    ]


def column_table(name: str, modality: str, cells: Sequence[Any], layout: Layout) -> Table:
    bare = replace(layout, columns={})  # Names given for other inputs' columns don't apply.
    return Table(name, [modality], lambda: enumerate(zip(cells), start=1), bare, len(cells))


def _is_row(item: Any) -> bool:
    return isinstance(item, Mapping) and "array" not in item
