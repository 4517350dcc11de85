"""Running folds: here or on a cluster, and if asked, keeping each as it finishes."""

import hashlib
import io
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import Array
from affectra.cache import Cache
from affectra.cluster import spread
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.splitter import NO_ROWS, Fold, Plan
from affectra.evaluation.tested import Tested
from affectra.progress import log
from affectra.training.learner import Learner
from affectra.version import __version__

Answers = dict[str, Array]
"""All that a fold leaves behind, as arrays that can be saved or sent."""
_VIEW = "view "


@dataclass(frozen=True)
class Run:
    """One learner on every fold of a plan."""

    learner: Learner[Any]
    plan: Plan
    answers: Sequence[Answers]

    @property
    def folds(self) -> list[Tested]:
        return list(map(self._tested, self.plan.folds, self.answers))

    @property
    def tested(self) -> Tested:
        return Tested.joined(self.folds)

    @property
    def seconds(self) -> tuple[float, float]:
        """To fit a fold, and to score a row from its front end's output."""
        fitting, scoring = np.sum([answers["seconds"] for answers in self.answers], axis=0).tolist()
        return fitting / len(self.answers), scoring / sum(len(f.test) for f in self.plan.folds)

    def _tested(self, fold: Fold, answers: Answers) -> Tested:
        learner, owners = self.learner, answers.get("owners", NO_ROWS)

        def outcome(name: str, rows: Array = fold.test) -> Outcome:
            return Outcome(
                learner.examples.targets[rows],
                answers[name],
                answers[name] >= answers["thresholds"],
            )

        return Tested(
            *(
                learner.recipe.name,
                self.plan.protocol,
                learner.splitter,
                fold.test,
                outcome("rows"),
            ),
            windows=outcome("windows", owners) if "windows" in answers else None,
            window_rows=owners,
            adapted=learner.adapt,
            history=answers["history"].tolist(),
            views={
                name.removeprefix(_VIEW): outcome(name)
                for name in answers
                if name.startswith(_VIEW)
            },
        )


def run_all(learners: Sequence[Learner[Any]], plan: Plan, keep: bool = False) -> list[Run]:
    """With `keep`, a fold that has run before is read from the cache."""
    jobs = [(at, number) for at in range(len(learners)) for number in range(len(plan.folds))]
    keys = {job: _key(learners[job[0]], plan.folds[job[1]]) for job in jobs} if keep else {}
    cache = Cache([__version__, "folds", learners[0].examples.fingerprint() if keep else ""])
    kept = cache.read(keys.values()) if keep else {}
    done = {job: dict(np.load(io.BytesIO(kept[key]))) for job, key in keys.items() if key in kept}
    if done:
        log.info("%d of %d folds have run before.", len(done), len(jobs))
    waiting = [job for job in jobs if job not in done]
    for job, answers in zip(waiting, spread(_answers, (learners, plan), waiting), strict=True):
        done[job] = answers
        if keep:
            np.savez(saved := io.BytesIO(), allow_pickle=False, **answers)
            cache.write({keys[job]: saved.getvalue()})
    return [
        Run(own, plan, [done[at, n] for n in range(len(plan.folds))])
        for at, own in enumerate(learners)
    ]


def run_folds(learner: Learner[Any], plan: Plan) -> Tested:
    """Fit on each fold, and pool the answers for the test rows."""
    return run_all([learner], plan)[0].tested


def _answers(shared: tuple[Sequence[Learner[Any]], Plan], job: tuple[int, int]) -> Answers:
    (learners, plan), (at, number) = shared, job
    learner, fold = learners[at], plan.folds[number]
    if at and not number:
        learners[at - 1].forget()
    log.info("Fitting %s, fold %d of %d.", learner.recipe.name, number + 1, len(plan.folds))
    began = time.perf_counter()
    fitted = learner.fit(fold)
    fit_at = time.perf_counter()
    scores = fitted.scores(fold.test)
    seconds = np.array([fit_at - began, time.perf_counter() - fit_at])
    outputs = {_VIEW + name: view.by_row() for name, view in fitted.views(fold.test).items()}
    extras = {"seconds": seconds, "thresholds": np.array(fitted.calibration.thresholds or 0.5)}
    extras["history"] = np.array(fitted.history)
    if fitted.is_windowed:
        outputs["windows"], extras["owners"] = scores.outputs, fold.test[scores.rows]
    outputs["rows"], task = scores.filled(), learner.examples.targets.task
    return extras | {name: fitted.calibration.estimates(own, task) for name, own in outputs.items()}


def _key(learner: Learner[Any], fold: Fold) -> str:
    """Everything but the table's content that a fold's answers depend on."""
    settings, examples = asdict(learner.recipe), learner.examples
    named = [Path(v) for k, v in settings.items() if v and k.endswith(("encoder", "more_idioms"))]
    files = [file for path in named for file in (path, *path.glob("*")) if file.is_file()]
    facts = learner.recipe.name, settings, list(examples.inputs), learner.adapt, learner.seed
    digest = hashlib.sha256(repr((facts, [file.stat().st_mtime_ns for file in files])).encode())
    for rows in (*vars(fold).values(), *learner.splitter.groupings.values()):
        digest.update(rows.tobytes() + b"|")
    return digest.hexdigest()
