"""A labelled table, held in memory: inputs, targets, and who said what when."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from affectra.arrays import Bools, Ints
from affectra.data.columns import named_column
from affectra.data.dialogue import earlier_turns, in_context, natural_order
from affectra.data.features import is_bookkeeping
from affectra.data.labels import Place, group_name, label_targets, numeric_targets
from affectra.data.modalities import modalities_of, read_cells
from affectra.data.pieces import Inputs
from affectra.data.table import Table, cell_text
from affectra.data.targets import Targets
from affectra.errors import AffectraError, listed, shortened

MOST_EXAMPLES = 5_000_000

_GROUPINGS = ("subject", "session", "trial", "dialogue", "turn", "split", "fold")
SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing", "holdout"), "test"),
}


@dataclass(frozen=True)
class Examples:
    source: str
    row_numbers: Ints
    inputs: Inputs
    targets: Targets
    groups: Mapping[str, Sequence[str]]
    """Those of subject, session, trial, dialogue, turn, split and fold that the table has.

    Screening adds "copy-audio" and the like: a name that recordings with the same content share.
    """
    notes: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """For the audit: subjects as they were spelled, and traits that shouldn't give a label away."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, rows: Ints | Bools) -> "Examples":
        positions = np.arange(len(self))[rows].tolist()

        def taken(columns: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
            return {name: [cells[at] for at in positions] for name, cells in columns.items()}

        return Examples(
            self.source,
            self.row_numbers[rows],
            taken(self.inputs),
            self.targets[rows],
            taken(self.groups),
            taken(self.notes),
        )

    def with_targets(self, targets: Targets) -> "Examples":
        return replace(self, targets=targets)

    def only(self, modality: str) -> "Examples":
        return replace(self, inputs={modality: self.inputs[modality]})

    def subjects_to_adapt_to(self) -> Sequence[str]:
        if "subject" not in self.groups:
            raise AffectraError(
                f"{self.source} has no subject column, which --adapt subject needs.\n"
                "  Name it with --column subject=NAME."
            )
        return self.groups["subject"]

    def rows_named(self, rows: Ints | Bools) -> str:
        numbers = self.row_numbers[rows]
        return f"row{'s' * (len(numbers) > 1)} {listed(numbers, 5)}"

    def fingerprint(self) -> str:
        """A hash of the inputs and the targets."""
        digest = hashlib.sha256(repr(self.targets.names).encode() + self.targets.values.tobytes())
        for cells in self.inputs.values():
            for cell in cells:
                digest.update(content_of(cell).encode(errors="replace") + b"\0")
        return digest.hexdigest()


def read_examples(table: Table, modalities: Sequence[str] | None = None) -> Examples:
    """Every row of the table, with all its modalities unless some are named.

    Rows with no label are masked in `targets`.
    """
    if not table.n_rows or table.n_rows > MOST_EXAMPLES:
        raise AffectraError(
            f"{table.name} has {table.n_rows:,} rows. "
            f"Training and evaluation take from 1 to {MOST_EXAMPLES:,}."
        )
    inputs: dict[str, Sequence[Any]] = {
        modality: [cell for _, cell in read_cells(table, modality)]
        for modality in modalities or modalities_of(table)
    }
    if "text" in inputs:
        inputs["text"] = in_context(table, inputs["text"])
    numeric = [named_column(table.columns, name, table.name) for name in table.layout.target]
    label = None if numeric else table.require("label")
    groups = {role: at for role in _GROUPINGS if (at := table.find(role)) is not None}

    ids = [
        at
        for at, name in enumerate(table.columns)
        if is_bookkeeping(name) and at not in groups.values()
    ]
    wanted = [*ids, *groups.values(), *(numeric if label is None else [label])]
    cells: dict[int, list[Any]] = {at: [] for at in wanted}
    numbers = []
    for number, row in table.rows():
        numbers.append(number)
        for at, column in cells.items():
            column.append(row[at])

    def place(at: int) -> str:
        return table.place(numbers[at])

    if label is None:
        targets = numeric_targets({table.columns[at]: cells[at] for at in numeric}, place)
    else:
        targets = label_targets(cells[label], table.layout.label_names, place)
    keys = {role: list(map(group_name, cells[at])) for role, at in groups.items()}
    if any(keys.get("split", ())):
        keys["split"] = _sides(keys["split"], targets.labelled, place)
    filled = {role: column for role, column in keys.items() if any(column)}
    notes = {f"the column '{table.columns[at]}'": _ranks(cells[at]) for at in ids}
    if "subject" in filled:
        notes["subject"] = [cell_text(cell).strip() for cell in cells[groups["subject"]]]
    return Examples(table.name, np.array(numbers), inputs, targets, filled, notes)


def _ranks(cells: Sequence[Any]) -> list[Any]:
    """In an order in which 9 comes before 10."""
    texts = list(map(cell_text, cells))
    ranks = {text: at for at, text in enumerate(sorted(set(texts), key=natural_order))}
    return [ranks[text] for text in texts]


def _sides(names: Sequence[str], labelled: Bools, place: Place) -> list[str]:
    for at, name in enumerate(names):
        if name not in SPLITS and labelled[at]:
            raise AffectraError(
                f"{place(at)}: the split '{shortened(name)}' isn't train, dev or test.\n"
                "  Mend it, or ignore the column with --column split=."
            )
    return [SPLITS.get(name, "") for name in names]


def content_of(cell: Any) -> str:
    """All that a model could read of a cell: a text with its context, or a hash."""
    return (
        "\n".join([*earlier_turns(cell), cell])
        if isinstance(cell, str)
        else cell.digest()
        if cell
        else ""
    )
