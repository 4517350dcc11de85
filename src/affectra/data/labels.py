"""From a label column or numeric columns to targets, and matching labels by meaning."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from affectra.data.numbers import MISSING, read_matrix
from affectra.data.table import cell_text
from affectra.data.targets import Targets
from affectra.errors import AffectraError, shortened

MOST_LABELS = 1000
SEPARATOR = ";"

_ALIASES = {
    "anger": "angry ang mad",
    "disgust": "disgusted dis",
    "fear": "fearful afraid scared fea",
    "joy": "happiness happy joyful hap",
    "sadness": "sad",
    "surprise": "surprised sur",
    "neutral": "neu no-emotion no_emotion noemo",
}
_MEANINGS = {alias: label for label, aliases in _ALIASES.items() for alias in aliases.split()}
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_COMMA_OR_BAR = re.compile("[,|]")
_FRACTION = re.compile(r"-?\d*[.,]\d+")

Place = Callable[[int], str]
"""A row's position -> where a user finds it."""


def spelling(label: str) -> str:
    """A label without stray spaces, and with 1.0 as 1."""
    tidy = " ".join(unicodedata.normalize("NFKC", label).split())
    whole = _WHOLE_NUMBER.fullmatch(tidy)
    return whole[1] if whole else tidy


def group_name(cell: Any) -> str:
    """A subject, trial or the like, without the differences that typing makes."""
    return spelling(cell_text(cell)).casefold()


def meaning(label: str, renamed: Mapping[str, str] | None = None) -> str:
    """The key under which a table's label and a model's label match."""
    key = spelling(label).casefold()
    key = _MEANINGS.get(key.replace(" ", "-"), key)
    targets = (new for old, new in (renamed or {}).items() if meaning(old) == key)
    return next(map(meaning, targets), key)


def label_targets(cells: Sequence[Any], numbered_names: Sequence[str], place: Place) -> Targets:
    """Spellings that differ in case or spacing are one label. An empty cell is masked."""
    rows = _split_at_commas([_labels_in(cell) for cell in cells], bool(numbered_names), place)
    if numbered_names:
        rows = [
            [_named(label, numbered_names, place, at) for label in row]
            for at, row in enumerate(rows)
        ]
    spellings = Counter(label for row in rows for label in row)
    name_of: dict[str, str] = {}
    for label in sorted(spellings, key=lambda label: (spellings[label], label)):
        name_of[label.casefold()] = label  # The commonest spelling comes last, and stays.
    _check_are_classes(list(name_of.values()), place)

    keys = sorted(name_of, key=_numbers_in_order)
    column = {key: at for at, key in enumerate(keys)}
    values = np.zeros((len(rows), len(keys)), np.float32)
    for at, row in enumerate(rows):
        values[at, [column[label.casefold()] for label in row]] = 1
    per_row = values.sum(axis=1)
    says_none = np.array([cell_text(cell).strip() in ("[]", "()") for cell in cells], bool)
    values[(per_row == 0) & ~says_none] = np.nan
    names = tuple(name_of[key] for key in keys)
    several = says_none.any() or (per_row > 1).any()
    return Targets("multi-label" if several else "single-label", names, values)


def numeric_targets(columns: Mapping[str, Sequence[Any]], place: Place) -> Targets:
    """Multi-label if every value is 0 or 1, else regression. An empty cell is masked."""
    numbers = [
        read_matrix(list(zip(cells)), [name], place, finite=True) for name, cells in columns.items()
    ]
    values = np.concatenate(numbers, axis=1, dtype=np.float32)
    binary = np.isin(values[~np.isnan(values)], (0, 1)).all()
    return Targets("multi-label" if binary else "regression", tuple(columns), values)


def _labels_in(cell: Any) -> list[str]:
    if isinstance(cell, list | tuple):
        parts = list(map(cell_text, cell))
    elif (text := cell_text(cell).strip()).startswith("[") and text.endswith("]"):
        parts = [part.strip(" '\"") for part in text[1:-1].split(",")]  # A list saved by pandas.
    else:
        parts = text.split(SEPARATOR)
    labels = (spelling(part).removesuffix(".") for part in parts)
    return [label for label in labels if label.casefold() not in MISSING]


def _split_at_commas(rows: list[list[str]], are_numbered: bool, place: Place) -> list[list[str]]:
    """Read 'joy, fear' or 'joy|fear' as two labels if its parts are labels in their own right."""
    labels = {label.casefold() for row in rows for label in row}
    joined = [label for label in labels if _COMMA_OR_BAR.search(label)]
    parts = {spelling(part) for label in joined for part in _COMMA_OR_BAR.split(label)}
    if not joined or not (are_numbered or len(parts & labels) > len(parts) / 2):
        return rows
    if not are_numbered and all(map(_FRACTION.fullmatch, joined)):
        at, label = next((at, x) for at, row in enumerate(rows) for x in row if "," in x)
        raise AffectraError(
            f"{place(at)}: the label '{label}' could be a decimal or two labels.\n"
            "  Join labels with ';' or name them with --label-names. For numbers, use --target."
        )
    return [
        [part for label in row for part in _labels_in(_COMMA_OR_BAR.split(label))] for row in rows
    ]


def _named(label: str, names: Sequence[str], place: Place, at: int) -> str:
    if not (label.isdecimal() and int(label) < len(names)):
        raise AffectraError(
            f"{place(at)}: the label '{shortened(label)}' isn't a number from 0 to "
            f"{len(names) - 1}, as --label-names expects."
        )
    return spelling(names[int(label)])


def _check_are_classes(names: list[str], place: Place) -> None:
    if len(names) > MOST_LABELS or (len(names) > 20 and any(map(_FRACTION.fullmatch, names))):
        raise AffectraError(
            f"{place(0)} onwards: {len(names):,} different labels, such as "
            f"'{shortened(names[0])}', don't look like classes (the limit is {MOST_LABELS:,}).\n"
            "  For regression, use --target COLUMN. For another column, use --column label=NAME."
        )


def _numbers_in_order(label: str) -> tuple[bool, int, str]:
    is_number = re.fullmatch(r"-?\d{1,18}", label)
    return not is_number, int(label) if is_number else 0, label
