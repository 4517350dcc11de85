"""A labelled table, held in memory: inputs, targets, and who said what when."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from affectra.arrays import Bools, Ints
from affectra.data.columns import named_column
from affectra.data.labels import label_targets, numeric_targets, spelling
from affectra.data.pieces import Inputs
from affectra.data.table import Table, cell_text
from affectra.data.targets import Targets
from affectra.errors import AffectraError, listed, shortened

MODALITIES = ("text",)
MOST_EXAMPLES = 5_000_000

_PLANNED_MODALITIES = ("audio", "eeg", "video", "sequence")
_GROUPINGS = ("subject", "session", "trial", "dialogue", "turn", "split", "fold")
_SPLITS = {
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
    """Those of subject, session, trial, dialogue, turn, split and fold that the table has."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, rows: Ints | Bools) -> "Examples":
        positions = np.arange(len(self))[rows].tolist()

        def taken(columns: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
            return {name: [cells[at] for at in positions] for name, cells in columns.items()}

        return Examples(
            self.source,
            self.row_numbers[rows],
            taken(self.inputs),
            self.targets[rows],
            taken(self.groups),
        )

    def with_targets(self, targets: Targets) -> "Examples":
        return replace(self, targets=targets)

    def rows_named(self, rows: Ints | Bools) -> str:
        numbers = self.row_numbers[rows]
        return f"row{'s' * (len(numbers) > 1)} {listed(numbers, 5)}"

    def fingerprint(self) -> str:
        """A hash of the inputs and the targets."""
        digest = hashlib.sha256(repr(self.targets.names).encode() + self.targets.values.tobytes())
        for cells in self.inputs.values():
            for cell in cells:
                digest.update(cell.encode(errors="replace") + b"\0")
        return digest.hexdigest()


def read_examples(table: Table) -> Examples:
    """Every row of the table. Rows with no label are masked in `targets`."""
    if not table.n_rows or table.n_rows > MOST_EXAMPLES:
        raise AffectraError(
            f"{table.name} has {table.n_rows:,} rows. "
            f"Training and evaluation take from 1 to {MOST_EXAMPLES:,}."
        )
    _refuse_other_modalities(table)
    inputs = {modality: table.require(modality) for modality in MODALITIES}
    numeric = [named_column(table.columns, name, table.name) for name in table.layout.target]
    label = None if numeric else table.require("label")
    groups = {role: at for role in _GROUPINGS if (at := table.find(role)) is not None}

    wanted = [*inputs.values(), *groups.values(), *(numeric if label is None else [label])]
    cells: dict[int, list[Any]] = {at: [] for at in wanted}
    numbers = []
    for number, row in table.rows():
        numbers.append(number)
        table.check_flat(number, row[inputs["text"]])
        for at, column in cells.items():
            column.append(row[at])

    def place(at: int) -> str:
        return table.place(numbers[at])

    if label is None:
        targets = numeric_targets({table.columns[at]: cells[at] for at in numeric}, place)
    else:
        targets = label_targets(cells[label], table.layout.label_names, place)
    keys = {
        role: [spelling(cell_text(cell)).casefold() for cell in cells[at]]
        for role, at in groups.items()
    }
    if any(keys.get("split", ())):
        labelled = targets.labelled
        for at, name in enumerate(keys["split"]):
            if name not in _SPLITS and labelled[at]:
                raise AffectraError(
                    f"{place(at)}: the split '{shortened(name)}' isn't train, dev or test.\n"
                    "  Mend it, or ignore the column with --column split=."
                )
        keys["split"] = [_SPLITS.get(name, "") for name in keys["split"]]
    texts = {modality: list(map(cell_text, cells[at])) for modality, at in inputs.items()}
    filled = {role: column for role, column in keys.items() if any(column)}
    return Examples(table.name, np.array(numbers), texts, targets, filled)


def _refuse_other_modalities(table: Table) -> None:
    """Training on the text alone would pass for a fused model."""
    for modality in _PLANNED_MODALITIES:
        at = table.find(modality)
        if at is not None and any(_is_file_name(cell_text(row[at])) for _, row in table.rows()):
            raise AffectraError(
                f"{table.name} has files in its {modality} column, and this version learns from "
                f"text only.\n  To use the text alone, pass --column {modality}=."
            )


def _is_file_name(cell: str) -> bool:
    stem, _, suffix = cell.rpartition(".")
    return bool(stem) and suffix[:1].isalpha() and len(suffix) <= 4
