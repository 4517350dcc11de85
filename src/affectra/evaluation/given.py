"""A table's own split or folds: finding their leaks, and mending them."""

import numpy as np

from affectra.errors import counted
from affectra.evaluation.findings import Finding
from affectra.evaluation.splitter import NO_ROWS, Fold, Splitter

NEGLIGIBLE_LEAK = 0.001  # Too few test rows to move a score in its printed digits.
_FEW_LEAKED_ROWS = 0.05
_LEAST_TRAINING_KEPT = 0.25


def given_folds(splitter: Splitter) -> list[Fold]:
    """The folds that the table names, if any. Only a dev split fills their validation rows."""
    train, dev, test = splitter.sides()
    if len(train) and len(test):
        return [Fold(train, dev, test)]
    if len(train) and len(dev):
        return [Fold(train, NO_ROWS, dev)]
    cells = np.array(splitter.examples.groups.get("fold", []), str)
    tested = [cells == name for name in np.unique(cells) if name]
    folds = [Fold(np.flatnonzero(~rows), NO_ROWS, np.flatnonzero(rows)) for rows in tested]
    return folds if len(folds) > 1 else []


def leak(splitter: Splitter, given: list[Fold], role: str) -> Finding | None:
    rows = np.sort(
        np.concatenate([f.test[splitter.sharing([role], f.test, f.seen)] for f in given])
    )
    if not len(rows):
        return None
    is_copy = role == "copy"
    matters = len(rows) >= NEGLIGIBLE_LEAK * sum(len(fold.test) for fold in given)
    return Finding(
        "duplicate-examples" if is_copy else "group-overlap",
        "error" if matters else "warning",
        f"The given split leaks: training holds {'a copy' if is_copy else f'the same {role}'} for "
        f"{counted(len(rows), 'test row')} ({splitter.examples.rows_named(rows)}). "
        "Move them to one side, or drop the split column for a fair protocol.",
        splitter.examples.row_numbers[rows].tolist(),
    )


def mended(splitter: Splitter, given: list[Fold], roles: list[str]) -> list[Fold]:
    """The folds with no group of these roles on both sides, or none if too little would be left."""
    folds = []
    for fold in given:
        train, dev, test = fold.train, fold.validation, fold.test
        leaked = splitter.sharing(roles, test, fold.seen)
        if leaked.mean() <= _FEW_LEAKED_ROWS:
            test = test[~leaked]  # Then one training gives both the clean score and the given one.
        else:
            train, dev = (rows[~splitter.sharing(roles, rows, test)] for rows in (train, dev))
        if len(train) < _LEAST_TRAINING_KEPT * len(fold.train):
            return []
        folds.append(splitter.fold(train, dev, test))
    return folds


def mend_described(as_given: list[Fold], clean: list[Fold]) -> Finding:
    test = sum(len(fold.test) for fold in as_given) - sum(len(fold.test) for fold in clean)
    left_out = f"those {counted(test, 'test row')}" if test else "their matches in training"
    if test and any(len(a.seen) != len(b.seen) for a, b in zip(as_given, clean, strict=True)):
        left_out = f"{counted(test, 'test row')}, and the others' matches in training"
    return Finding("split-mended", "info", f"The score leaves out {left_out}.")
