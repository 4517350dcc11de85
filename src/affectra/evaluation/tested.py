"""A model's answers for some rows, and how they become scores."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from affectra.arrays import Ints
from affectra.evaluation.blending import SHUFFLED
from affectra.evaluation.findings import Finding
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.result import Evaluation, Score
from affectra.evaluation.splitter import NO_ROWS, Splitter
from affectra.evaluation.statistics import SIGNIFICANCE, intervals, paired_test, permutation_test

_ADAPTED = Finding(
    "adapted",
    "info",
    "Each new person's unlabelled rows were used to adapt to them. The score holds only where "
    "you have as much from each person, with a like mix of emotions.",
)


class Tested(msgspec.Struct, frozen=True, eq=False):
    """A model's answers for some of a splitter's rows."""

    model: str
    protocol: str
    splitter: Splitter
    rows: Ints
    outcome: Outcome
    windows: Outcome | None = None
    window_rows: Ints = NO_ROWS
    adapted: bool = False
    crossed: bool = False
    """Whether the rows come from several folds, which trained on each other."""
    views: dict[str, Outcome] = {}
    """A fused model's, with each subset of its modalities, and with each of them shuffled."""
    history: Sequence[Sequence[float]] = ()
    """For each epoch of the first fold: training loss, validation loss and validation score."""

    def __repr__(self) -> str:
        return f"<answers for {len(self.rows):,} rows>"

    @classmethod
    def joined(cls, parts: Sequence["Tested"]) -> "Tested":
        names = dict.fromkeys(name for part in parts for name in part.views)
        windows = [part.windows for part in parts if part.windows]
        return msgspec.structs.replace(
            parts[0],
            crossed=len(parts) > 1 or parts[0].crossed,
            rows=np.concatenate([part.rows for part in parts]),
            outcome=Outcome.joined([part.outcome for part in parts]),
            windows=Outcome.joined(windows) if windows else None,
            views={name: Outcome.joined([p.view(name) for p in parts]) for name in names},
            window_rows=np.concatenate([part.window_rows for part in parts]),
        )

    def view(self, name: str) -> Outcome:
        """With NaN for a row that has none of the view's modalities."""
        return self.views.get(name) or replace(
            self.outcome, estimates=self.outcome.estimates * np.nan
        )

    def only(self, rows: Ints) -> "Tested":
        kept, kept_windows = np.isin(self.rows, rows), np.isin(self.window_rows, rows)
        return msgspec.structs.replace(
            self,
            rows=self.rows[kept],
            outcome=self.outcome[kept],
            windows=self.windows[kept_windows] if self.windows else None,
            views={name: view[kept] for name, view in self.views.items()},
            window_rows=self.window_rows[kept_windows],
        )

    def score(self) -> Score:
        groups = self.splitter.independent_groups(self.rows)
        return Score(
            model=self.model,
            protocol=self.protocol,
            n=len(self.rows),
            metrics=self.outcome.metrics(),
            intervals=intervals(self.outcome, groups, self.splitter.seed),
        )

    def evaluation(
        self,
        baseline: "Tested | None",
        as_given: "Tested | None",
        left_out: dict[str, int],
        findings: list[Finding],
    ) -> Evaluation:
        groupings = {role: groups[self.rows] for role, groups in self.splitter.groupings.items()}
        chance, p_value = permutation_test(
            self.outcome, groupings, self.splitter.seed, self.crossed
        )
        task = self.outcome.targets.task
        answered = {
            name: view[~np.isnan(view.estimates[:, 0])] for name, view in self.views.items()
        }
        views = {
            name: v.metrics() | {"n": len(v.targets)}
            for name, v in answered.items()
            if len(v.targets)
        }
        shuffled = {
            n.removeprefix(SHUFFLED): views.pop(n) for n in list(views) if n.startswith(SHUFFLED)
        }
        return Evaluation(
            **msgspec.structs.asdict(self.score()),
            tested=self,
            task=task,
            labels=list(self.outcome.targets.names),
            chance=chance,
            above_chance=p_value <= SIGNIFICANCE,
            p_value=p_value,
            per_label=self.outcome.by_name(),
            confusion=self.outcome.confusion().tolist() if task == "single-label" else None,
            baseline=baseline.score() if baseline else None,
            as_given=as_given.score() if as_given else None,
            left_out=left_out,
            findings=findings
            + [_ADAPTED] * self.adapted
            + [self._worth(name) for name in shuffled if len(shuffled) > 1],
            by_modality=views or msgspec.UNSET,
            shuffled=shuffled or msgspec.UNSET,
            adapt="subject" if self.adapted else None,
            per_window=(
                self.windows.metrics() | {"n": len(self.window_rows)}
                if self.windows
                else msgspec.UNSET
            ),
        )

    def _worth(self, modality: str) -> Finding:
        """A modality adds something if both withholding it and shuffling it clearly cost."""
        every = max((name for name in self.views if not name.startswith(SHUFFLED)), key=len)
        rest = "+".join(name for name in every.split("+") if name != modality)
        rows = ~np.isnan(self.view(rest).estimates[:, 0] + self.view(modality).estimates[:, 0])
        if not rows.any():
            return Finding(
                "modality-adds-nothing", "info", f"No row has {modality} beside another modality."
            )
        groups, seed = self.splitter.groups("copy", self.rows[rows]), self.splitter.seed
        (withheld, p_withheld), (mixed, p_mixed) = (
            paired_test(self.outcome[rows], self.views[name][rows], groups, seed)
            for name in (rest, SHUFFLED + modality)
        )
        adds = min(withheld, mixed) > 0 and max(p_withheld, p_mixed) <= SIGNIFICANCE
        return Finding(
            "modality-adds" if adds else "modality-adds-nothing",
            "info",
            f"The {modality} adds {'something' if adds else 'nothing clear'}: the main score "
            f"changes by {-withheld:+.3f} without it, and by {-mixed:+.3f} with it shuffled.",
        )
