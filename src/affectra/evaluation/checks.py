"""What is wrong with a table's rows and labels, found before any training starts."""

from collections.abc import Sequence

import numpy as np

from affectra.data.examples import Examples
from affectra.data.pieces import OK
from affectra.errors import AffectraError, counted, listed
from affectra.evaluation.findings import Finding
from affectra.evaluation.splitter import Fold

NO_LABEL = "no label"
_FEW_EXAMPLES = 5


def usable(
    examples: Examples, status: Sequence[str]
) -> tuple[Examples, dict[str, int], list[Finding]]:
    """The rows with a target and status `OK`, and a count and a finding for each other reason."""
    reasons = np.array(status, object)
    reasons[(reasons == OK) & ~examples.targets.labelled] = NO_LABEL
    left_out = {reason: reasons == reason for reason in sorted(set(reasons) - {OK})}
    counts = {reason: int(rows.sum()) for reason, rows in left_out.items()}
    if not (reasons == OK).any():
        why = listed(f"{reason}: {count:,}" for reason, count in counts.items())
        raise AffectraError(f"{examples.source} has no usable row ({why}).")
    findings = [
        Finding(
            "left-out",
            "warning",
            f"{counted(counts[reason], 'row')} left out: {reason} ({examples.rows_named(rows)}).",
        )
        for reason, rows in left_out.items()
    ]
    return examples[reasons == OK], counts, findings


def check_learnable(examples: Examples, where: str = "") -> None:
    """Refuse targets that never vary."""
    targets = examples.targets
    varies = np.fmax.reduce(targets.values) > np.fmin.reduce(targets.values)
    if varies.any() if targets.task != "regression" else varies.all():
        return
    if targets.task == "single-label":
        only = targets.names[targets.classes[0]]
        raise AffectraError(
            f"{examples.source} has only one class{where}, '{only}'. A model needs at least two.\n"
            "  Add rows of another class, or name the right column with --column label=NAME."
        )
    raise AffectraError(
        f"{examples.source}: {listed(targets.only(~varies).names)} never varies{where}, so there "
        "is nothing to learn."
    )


def label_findings(examples: Examples, folds: Sequence[Fold]) -> list[Finding]:
    """Labels that are too rare to learn, or that are tested without having been taught."""
    targets = examples.targets
    unseen = np.zeros(len(targets.names), bool)
    for fold in folds:
        check_learnable(examples[fold.train], " in its training rows")
        held_out = np.concatenate([fold.validation, fold.test])
        unseen |= (targets[fold.train].counts == 0) & (targets[held_out].counts > 0)
    findings = []
    if unseen.any():
        rows = (targets.values[:, unseen] == 1).any(axis=1)
        message = (
            f"Training never sees {listed(targets.only(unseen).names)}, so held-out rows with such "
            f"a label can't be predicted ({examples.rows_named(rows)}). Check the spelling, or add "
            "training rows."
        )
        findings.append(Finding("unseen-label", "warning", message))
    counts = zip(targets.names, targets.counts.tolist(), strict=True)
    if rare := [f"{name} ({counted(n, 'example')})" for name, n in counts if n < _FEW_EXAMPLES]:
        message = f"Too rare to learn or score well: {listed(rare)}. Add examples, or merge labels."
        findings.append(Finding("rare-label", "warning", message))
    return findings
