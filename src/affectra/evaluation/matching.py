"""Scoring a model on a table whose labels are not quite its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from affectra.arrays import Bools, Floats
from affectra.data.labels import meaning
from affectra.data.pieces import OK
from affectra.data.targets import Targets, Task
from affectra.errors import AffectraError, listed
from affectra.evaluation.metrics import Outcome

OTHER_LABEL = "a label that the model lacks"
SEVERAL_LABELS = "several labels, where the model gives one"


@dataclass(frozen=True)
class Matching:
    task: Task
    """The task that is scored: multi-label only if both the table and the model are."""
    names: tuple[str, ...]
    from_table: Bools
    """(n_table_labels, n_shared): which shared label each of the table's counts as."""
    from_model: Bools
    model_task: Task

    @classmethod
    def between(
        cls, table: Targets, labels: Sequence[str], task: Task, renamed: Mapping[str, str]
    ) -> Self:
        """Labels match by meaning, after `renamed` is applied to both sides."""
        if (task == "regression") != (table.task == "regression"):
            raise AffectraError(
                f"the model is {task} and the table is {table.task}.\n"
                f"  The model gives {listed(labels)}. Numeric columns are named with --target."
            )
        known = set(map(meaning, [*table.names, *labels]))
        if unknown := [old for old in renamed if meaning(old) not in known]:
            raise AffectraError(f"--map names '{unknown[0]}', which neither table nor model has.")
        theirs, ours = ([meaning(x, renamed) for x in side] for side in (table.names, labels))
        shared = [key for key in dict.fromkeys(ours) if key in theirs]
        scored = task if task == table.task else "single-label"
        if len(shared) < (2 if scored == "single-label" else 1):
            raise AffectraError(
                f"the table and the model share {'only ' + shared[0] if shared else 'no label'}.\n"
                f"  The table has {listed(table.names)}. The model has {listed(labels, 30)}.\n"
                "  Pair them with --map TABLE_LABEL=MODEL_LABEL."
            )
        spelled = {meaning(label): label for label in labels}
        names = tuple(spelled.get(key, key) for key in shared)
        from_table, from_model = (np.equal.outer(side, shared) for side in (theirs, ours))
        return cls(scored, names, from_table, from_model, task)

    def targets(self, table: Targets) -> tuple[Targets, list[str]]:
        """The table's targets under the shared labels, and why any row can't be scored."""
        columns = [np.fmax.reduce(table.values[:, its], axis=1) for its in self.from_table.T]
        values = np.stack(columns, axis=1)
        status = np.full(len(values), OK, object)
        if self.task != "regression":
            count = (values == 1).sum(axis=1)
            has_other = (table.values[:, ~self.from_table.any(axis=1)] == 1).any(axis=1)
            if self.task == "single-label":
                status[count > 1] = SEVERAL_LABELS
                values = np.where(count[:, None] > 0, np.nan_to_num(values), np.nan)
            status[has_other & ((count == 0) | (self.task == "single-label"))] = OTHER_LABEL
        return Targets(self.task, self.names, values), status.tolist()

    def outcome(self, targets: Targets, estimates: Floats, decisions: Bools) -> Outcome:
        """The model's answers under the shared labels, of which the best is scored."""
        merge = np.sum if self.model_task == "single-label" else np.max
        merged = np.stack([merge(estimates[:, its], axis=1) for its in self.from_model.T], axis=1)
        if self.task == "single-label":
            merged /= merged.sum(axis=1, keepdims=True).clip(min=1e-300)
        return Outcome(targets, merged, decisions @ self.from_model)
