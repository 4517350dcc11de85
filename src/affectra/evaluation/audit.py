"""What could make a table's scores false, whichever way it is split."""

from collections.abc import Sequence

import numpy as np

from affectra.arrays import Array, Ints, members, numbered
from affectra.data.targets import Targets
from affectra.errors import counted, listed
from affectra.evaluation.findings import Finding
from affectra.evaluation.splitter import Splitter
from affectra.evaluation.twins import WINDOWS

_ENOUGH_GROUPS = 5
_MOST_BINS, _ROWS_IN_A_BIN = 16, 8
_SHORTCUT = 0.25  # Of the way from chance to a perfect score.


def audited(splitter: Splitter) -> list[Finding]:
    return [*_twins(splitter), *_copies(splitter), *_shortcuts(splitter), *_few_groups(splitter)]


def _twins(splitter: Splitter) -> list[Finding]:
    if not (twins := splitter.twins):
        return []
    examples = splitter.examples
    rows = np.isin(examples.notes.get("subject", examples.groups["subject"]), np.concatenate(twins))
    message = (
        f"One person's data stands under several names: {listed(map(' = '.join, twins), 100)} "
        f"({examples.rows_named(rows)}). They count as one subject here. Remove the copies, or "
        "give them one name."
    )
    groups = [list[int | str](names) for names in twins]
    return [
        Finding("duplicate-subjects", "error", message, examples.row_numbers[rows].tolist(), groups)
    ]


def _copies(splitter: Splitter) -> list[Finding]:
    examples, copies = splitter.examples, splitter.groupings["copy"]
    repeated = np.flatnonzero(np.bincount(copies)[copies] > 1)
    groups = sorted((repeated[own] for own in members(copies[repeated])), key=lambda own: own[0])
    values = np.nan_to_num(examples.targets.values)
    conflicts = [own for own in groups if (values[own] != values[own[0]]).any()]

    def finding(kind: str, groups: Sequence[Ints], what: str, mend: str) -> list[Finding]:
        numbers = [examples.row_numbers[own].tolist() for own in groups]
        shown = listed((" = ".join(map(str, own[:4])) for own in numbers), 8)
        message = f"{counted(len(groups), 'set')} of {what} (rows {shown}). {mend}"
        rows = sorted(row for own in numbers for row in own)
        return [Finding(kind, "warning", message, rows, numbers)] if groups else []

    return [
        *finding(
            "duplicate-examples",
            groups,
            "copies, exact or near",
            "No test row keeps a copy in training here, as it may elsewhere. Keep one of each.",
        ),
        *finding(
            "conflicting-labels", conflicts, "copies whose labels differ", "Check their labels."
        ),
    ]


def _shortcuts(splitter: Splitter) -> list[Finding]:
    examples, classes = splitter.examples, _classes(splitter.examples.targets)
    traits = {
        name: _binned(np.array(values))
        for name, values in examples.notes.items()
        if name not in ("subject", WINDOWS)
    }
    if "subject" in splitter.groupings:
        traits["the subject"] = splitter.groupings["subject"]
    chance, findings = 1 / len(np.unique(classes)), []
    luck = 3 * np.sqrt(
        chance * (1 - chance) * np.mean(1 / np.unique(classes, return_counts=True)[1]) * chance
    )
    for name, bins in traits.items():
        score, hits = _guessed_from(bins, classes)
        if score - chance > max(_SHORTCUT * (1 - chance), luck):
            message = (
                f"The label can be told from {name} alone: balanced accuracy {score:.2f}, where "
                f"chance is {chance:.2f} ({examples.rows_named(hits)}). A model may learn that in "
                "place of emotion. Even it out across the labels, or compare your score with this."
            )
            findings.append(Finding("label-shortcut", "warning", message))
    return findings


def _classes(targets: Targets) -> Ints:
    """For regression, thirds of the first target."""
    if targets.task == "regression":
        return _binned(np.nan_to_num(targets.values[:, 0]), 3)
    return numbered(np.nan_to_num(targets.values).argmax(axis=1).tolist())


def _binned(values: Array, most: int = _MOST_BINS) -> Ints:
    count = min(max(len(values) // _ROWS_IN_A_BIN, 2), most)
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def _guessed_from(bins: Ints, classes: Ints) -> tuple[float, Array]:
    """Each row gets the class that is likeliest among the other rows of its bin."""
    counts = np.zeros((bins.max() + 1, classes.max() + 1), np.float32)
    np.add.at(counts, (bins, classes), 1)
    sizes = counts.sum(axis=0).clip(min=1)
    shares, own = counts / sizes, (counts[bins, classes] - 1) / (sizes[classes] - 1).clip(min=1)
    ranked = np.sort(np.c_[np.zeros(len(counts)), shares], axis=1)[bins, -2:]
    rival = np.where(shares.argmax(axis=1)[bins] == classes, ranked[:, 0], ranked[:, 1])
    hits = own > rival
    recalls = np.bincount(classes, hits) / sizes
    return float(recalls[counts.any(axis=0)].mean()), hits


def _few_groups(splitter: Splitter) -> list[Finding]:
    role = splitter.strongest_role(splitter.rows)
    if splitter.spans is not None:
        message = (
            "Every row is from one recording, which so lies on both sides of the split. The score "
            "may not hold for another. Add recordings."
        )
        return [Finding("few-groups", "warning", message)]
    count = splitter.groups(role, splitter.rows).max() + 1
    if role in ("copy", "block") or count >= _ENOUGH_GROUPS:
        return []
    message = (
        f"With {counted(count, role)}, a score depends much on which they are, and its interval is "
        f"wide. Add {role}s."
    )
    return [Finding("few-groups", "warning", message)]
