"""Dealing rows into training, validation and test, with groups kept whole."""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field

import numpy as np

from affectra.arrays import Bools, Ints
from affectra.data.examples import Examples
from affectra.errors import AffectraError, counted
from affectra.evaluation.findings import Finding
from affectra.evaluation.groups import groupings_of, merged, spans_of, with_twins_merged

ROLES = ("subject", "session", "trial", "dialogue", "block")
"""What can be held out, from the strongest claim to the weakest."""
NO_ROWS: Ints = np.zeros(0, np.int64)

_ENOUGH_GROUPS = 3  # One each to train, validate and test on.
_LARGEST_GROUP = 2 / 3
_VALIDATION_PARTS, _INNER_FOLDS, _ENOUGH_HELD_OUT = 8, 4, 1500
_MOST_VALIDATION_ROWS = 10_000


@dataclass(frozen=True)
class Fold:
    train: Ints
    validation: Ints
    """For early stopping, thresholds and calibration."""
    test: Ints

    @property
    def seen(self) -> Ints:
        return np.union1d(self.train, self.validation)


@dataclass(frozen=True)
class Plan:
    protocol: str
    folds: list[Fold]
    findings: list[Finding] = field(default_factory=list)
    as_given: list[Fold] = field(default_factory=list)
    """The table's own folds, if they leak."""


class Splitter:
    enough_held_out = _ENOUGH_HELD_OUT

    def __init__(self, examples: Examples, seed: int, blind: bool = False) -> None:
        """A `blind` one knows no groups and no copies, as the splits of many papers don't."""
        self.examples, self.seed = examples, seed
        self.rows = np.arange(len(examples))
        found = {"copy": self.rows} if blind else groupings_of(examples)
        self.groupings, self.twins = with_twins_merged(examples, found)
        self.spans = None if blind else spans_of(examples)
        self.whole = [role for role in ("trial", "dialogue", "file") if role in self.groupings]
        """Roles whose groups stay on one side under every default."""

    def over(self, examples: Examples) -> "Splitter":
        """The same splits, for the same rows with other inputs or targets."""
        splitter = copy(self)
        splitter.examples = examples
        return splitter

    def sides(self) -> tuple[Ints, Ints, Ints]:
        """A split column's train, dev and test rows. With no train rows, dev's take their place."""
        cells = np.array(self.examples.groups.get("split", []), str)
        train, dev, test = (np.flatnonzero(cells == name) for name in ("train", "dev", "test"))
        return (train, dev, test) if len(train) else (dev, NO_ROWS, test)

    def strongest_role(self, rows: Ints) -> str:
        """The first role with enough groups among the rows, or else "copy"."""
        for role in ROLES:
            if role in self.groupings:
                sizes = np.bincount(self.groups(role, rows))
                if len(sizes) >= _ENOUGH_GROUPS and sizes.max() <= _LARGEST_GROUP * len(rows):
                    return role
        return "copy"

    def groups(self, role: str, rows: Ints) -> Ints:
        """A role's groups, from 0, merged where they share a trial, a dialogue or a file.

        Copies merge no other role's groups, since they could chain every subject into one.
        """
        return merged([self.groupings[each][rows] for each in {role, *self.whole}])

    def independent_groups(self, rows: Ints) -> Ints:
        """The widest groups by which an interval can resample the rows."""
        return self.groups(self.strongest_role(rows), rows)

    def sharing(self, roles: Collection[str], rows: Ints, others: Ints) -> Bools:
        """Which of `rows` share a group with any of `others`. Parts that overlap are copies."""
        shares = [np.isin(self.groupings[r][rows], self.groupings[r][others]) for r in roles]
        if "copy" in roles and self.spans is not None and len(others):
            starts, ends = self.spans[others][self.spans[others, 0].argsort()].T
            before = starts.searchsorted(self.spans[rows, 1] - 1e-6)
            shares.append(
                np.r_[0, np.maximum.accumulate(ends)][before] > self.spans[rows, 0] + 1e-6
            )
        return np.asarray(np.any(shares, axis=0))

    def parts(self, rows: Ints, groups: Ints, count: int, by_subject: bool = False) -> list[Ints]:
        """Deal whole groups into at most `count` parts, even in size and, if they can be, class.

        `by_subject` spreads each subject's groups over the parts, so that everyone stays known.
        """
        _, first, group_of = np.unique(groups, return_index=True, return_inverse=True)
        targets = self.examples.targets[rows]
        classes = targets.classes * (targets.task == "single-label")
        mostly_pure = (classes == classes[first][group_of]).mean() > 0.9
        shuffled = np.random.default_rng(self.seed).random(len(first))
        keys = [shuffled, -np.bincount(group_of), classes[first] * mostly_pure]
        if by_subject and "subject" in self.groupings:
            keys.append(self.groupings["subject"][rows][first])
        order = np.lexsort(keys)
        count = min(count, len(first))
        part_of = np.empty(len(first), int)
        part_of[order] = np.arange(len(first)) % count
        return [rows[part_of[group_of] == part] for part in range(count)]

    def fold(self, train: Ints, dev: Ints, test: Ints) -> Fold:
        """A fold that validates on `dev`, or without any, on groups held out of `train`."""
        validation = dev[~self.sharing(["copy"], dev, train)]
        if len(validation):
            return Fold(train, validation, test)
        if (distinct := len(np.unique(self.groupings["copy"][train]))) < 2:
            raise AffectraError(
                f"{self.examples.source} leaves {counted(distinct, 'distinct row')} to train on, "
                "too few to hold any out for validation. Add more."
            )
        count = max(_VALIDATION_PARTS, len(train) // _MOST_VALIDATION_ROWS)
        # Where holding out any group would take a label with it, single rows must do.
        for groups in (self.independent_groups(train), self.groupings["copy"][train]):
            held = min(self.parts(train, groups, count), key=lambda part: self._cost(part, train))
            if not any(self._cost(held, train)[:2]):
                break
        train = np.setdiff1d(train, held)
        unseen = held[~self.sharing(["copy"], held, train)]
        return Fold(train, unseen if len(unseen) else held, test)

    def inner_folds(self, rows: Ints) -> list[tuple[Ints, Ints]]:
        """Positions in `rows` to train and to validate on, until enough have validated."""
        position = np.zeros(len(self.rows), np.int64)
        position[rows] = np.arange(len(rows))
        folds: list[tuple[Ints, Ints]] = []
        for groups in (self.independent_groups(rows), self.groupings["copy"][rows]):
            for held in self.parts(rows, groups, max(_INNER_FOLDS, len(rows) // _ENOUGH_HELD_OUT)):
                train = np.setdiff1d(rows, held)
                train = train[~self.sharing(["copy"], train, held)]
                is_needed = sum(len(test) for _, test in folds) < self.enough_held_out
                if is_needed and len(train) and not self._cost(held, rows)[1]:
                    folds.append((position[train], position[held]))
            if folds:
                return folds
        return [(position[rows], position[rows])]  # Each row is the only one of some label.

    def _cost(self, part: Ints, rows: Ints) -> tuple[bool, int, int]:
        """Training must keep most rows and every label. Validation should see every label."""
        held, total = self.examples.targets[part].counts, self.examples.targets[rows].counts
        lost, unseen = (held == total) & (total > 0), held == 0
        return len(part) > len(rows) / 2, int(lost.sum()), int(unseen.sum())
