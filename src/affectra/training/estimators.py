"""Fitting the models that take seconds: a setting is chosen on held-out rows."""

from collections.abc import Callable, Sequence
from copy import copy
from pathlib import Path
from typing import TypeVar

import numpy as np

from affectra.arrays import Ints
from affectra.data.pieces import Pieces, Scores, Trained
from affectra.data.targets import Targets
from affectra.evaluation.metrics import held_out_merit, validation_score
from affectra.evaluation.splitter import Fold, Splitter
from affectra.models.linear import LinearModel
from affectra.recipes.base import EstimatorRecipe
from affectra.recipes.text import TfidfRecipe
from affectra.steps.chain import Steps
from affectra.training.learner import Fitted, Learner, scored_by

M = TypeVar("M", bound=Trained)
Fit = Callable[[Pieces, Targets, Sequence[float]], Sequence[M]]
"""Pieces, a target for each, and a grid -> a model for each value in the grid."""


def cross_validated(
    fit: Fit[M], grid: Sequence[float], pieces: Pieces, rows: Ints, splitter: Splitter
) -> tuple[M, Ints, Scores]:
    """The best model, fitted to all the `rows`; and held-out rows, with their scores.

    Small tables have few people, so each of them both teaches and, in turn, validates.
    """
    targets = splitter.examples.targets[rows]

    def models(positions: Ints, grid: Sequence[float]) -> Sequence[M]:
        taught = pieces[positions]
        return fit(taught, targets[positions][taught.rows], grid)

    def teaches(positions: Ints) -> bool:
        return bool(np.isin(pieces.rows, positions).any())

    everything, width = np.arange(len(rows)), len(targets.names)
    folds = [fold for fold in splitter.inner_folds(rows) if teaches(fold[0])]
    folds, parts = folds or [(everything, everything)], []
    for train, test in folds:
        tested = pieces[test]
        parts.append([scored_by(model, tested, width) for model in models(train, grid)])
    held = np.concatenate([test for _, test in folds])
    scores = [Scores.joined(each, width) for each in zip(*parts, strict=True)]
    merits = [held_out_merit(s.outputs, targets[held][s.rows]) for s in scores if len(s.rows)]
    best = int(np.argmax(merits or [0]))
    return fit(pieces, targets[pieces.rows], [grid[best]])[0], rows[held], scores[best]


class EstimatorLearner(Learner[EstimatorRecipe]):
    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        rows, recipe = fold.seen, self.recipe
        steps = self.fitted_steps(rows)
        model, held_rows, held = cross_validated(
            lambda pieces, targets, grid: recipe.estimators(pieces, targets, grid, self.seed),
            [recipe.c] if recipe.c else recipe.c_grid,
            *(self.ready(steps, rows), rows, self.splitter),
        )
        return self.calibrated(self.with_model(steps, model), held_rows, held)


class TfidfLearner(Learner[TfidfRecipe]):
    """Its front end is a vocabulary, which each fold has to learn for itself."""

    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        training, validation = self.examples[fold.train], self.examples[fold.validation]
        training = self.recipe.augmented(training, self.seed)
        front_end = self.recipe.front_end(training.inputs)
        taught, held = front_end.prepare(training.inputs), front_end.prepare(validation.inputs)
        models = (
            LinearModel.fitted(taught, len(front_end.ids), training.targets, c, self.seed)
            for c in ([self.recipe.c] if self.recipe.c else self.recipe.c_grid)
        )
        width = len(training.targets.names)
        best = max(
            models,
            key=lambda m: validation_score(scored_by(m, held, width).filled(), validation.targets),
        )

        def scores(rows: Ints) -> Scores:
            return scored_by(best, front_end.prepare(self.examples[rows].inputs), width)

        return self.calibrated(Fitted(front_end, Steps(), best, scores), fold.validation)


class TfidfMember(Learner[TfidfRecipe]):
    """For a fused model, whose members must all be held to the same inner folds."""

    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        inputs = self.examples[fold.seen].inputs
        self.front_end = front_end = self.recipe.front_end(inputs)
        self.pieces = front_end.prepare(self.examples.inputs)

        def models(pieces: Pieces, targets: Targets, grid: Sequence[float]) -> list[LinearModel]:
            return [
                LinearModel.fitted(pieces.each_alone(), len(front_end.ids), targets, c, self.seed)
                for c in grid
            ]

        taught = self.taught(self.pieces[fold.seen])
        model, held_rows, held = cross_validated(
            models, (0.1, 0.5), taught, fold.seen, self.splitter
        )
        return self.calibrated(copy(self).with_model(Steps(), model), held_rows, held)
