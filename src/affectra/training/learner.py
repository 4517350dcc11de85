"""A recipe at work on a table. What no fold can change is computed once, for all of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from msgspec import structs

from affectra.arrays import Floats, Ints, numbered
from affectra.data.pieces import FrontEnd, Pieces, Scores, Trained
from affectra.data.scanning import is_windowed
from affectra.errors import AffectraError
from affectra.evaluation.adaptation import centred
from affectra.evaluation.calibration import Calibration, fit_calibration
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.splitter import Fold, Splitter
from affectra.recipes.base import Recipe
from affectra.steps.chain import Steps

R = TypeVar("R", bound=Recipe)


@dataclass(frozen=True)
class Fitted:
    front_end: FrontEnd
    steps: Steps
    model: Trained
    scores: Callable[[Ints], Scores]
    """The model's outputs for some of the table's rows."""
    calibration: Calibration = field(default_factory=Calibration)
    validation: Outcome | None = None
    """On the rows that were held out while it was chosen and calibrated."""
    saw_validation: bool = False
    """Whether it was then fitted again, on those rows too."""
    held: tuple[Ints, Floats] | None = None
    """Those rows, and its outputs for them from before it saw them."""
    history: Sequence[Any] = ()
    """A network's epochs."""
    views: Callable[[Ints], dict[str, Scores]] = lambda rows: {}
    """A fused model's scores with each subset of its modalities, and with each shuffled."""

    @property
    def is_windowed(self) -> bool:
        """Whether it scores windows, each of which is an example in its own right."""
        return is_windowed(self.front_end)


class Learner(Generic[R]):
    keeps_tokens = False
    """Whether its scores carry tokens, as those of a fused model's members do."""

    def __init__(self, recipe: R, splitter: Splitter, adapt: bool = False) -> None:
        self.recipe, self.splitter, self.adapt = recipe, splitter, adapt
        self.examples, self.seed = splitter.examples, splitter.seed
        self._subjects = numbered(self.examples.subjects_to_adapt_to()) if adapt else None

    def fit(self, fold: Fold, checkpoint: Path | None = None) -> Fitted:
        """Everything that is learned or chosen sees the fold's `seen` rows, and no others."""
        raise NotImplementedError

    @cached_property
    def front_end(self) -> FrontEnd:
        return self.recipe.front_end(self.examples.inputs)

    @cached_property
    def pieces(self) -> Pieces:
        """Of every row. No piece spans two rows, so cutting before the split leaks nothing."""
        return self.front_end.prepare(self.examples.inputs)

    def forget(self) -> None:
        """Free what was computed for its folds."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def subjects(self, rows: Ints) -> Ints | None:
        return None if self._subjects is None else self._subjects[rows]

    def fitted_steps(self, rows: Ints) -> Steps:
        modality, n_outputs = self.front_end.modalities[0], len(self.examples.targets.names)
        fitters = self.recipe.steps(modality, n_outputs, self.seed)
        if not fitters:
            return Steps()
        return Steps.fitted(fitters, self.taught(self.pieces[rows]), self.subjects(rows))

    def taught(self, pieces: Pieces) -> Pieces:
        if not len(pieces):
            modality = self.front_end.modalities[0]
            raise AffectraError(
                f"{self.examples.source} has too little {modality}: a fold has none to train on.\n"
                f"  Add more, or ignore it with --column {modality}=."
            )
        return pieces

    def ready(self, steps: Steps, rows: Ints) -> Pieces:
        return steps.apply(self.pieces[rows], self.subjects(rows))

    def with_model(self, steps: Steps, model: Trained) -> Fitted:
        def scores(rows: Ints) -> Scores:
            pieces = self.ready(steps, rows)
            scores = scored_by(model, pieces, len(self.examples.targets.names))
            return replace(scores, tokens=pieces.split() if self.keeps_tokens else ())

        return Fitted(self.front_end, steps, model, scores)

    def calibrated(self, fitted: Fitted, rows: Ints, held: Scores | None = None) -> Fitted:
        """Calibrated on held-out `rows`. `held` has their scores, if the model later saw them."""
        saw_validation, held = held is not None, held or fitted.scores(rows)
        centre = held.outputs.mean(axis=0) if len(held.rows) else np.zeros(held.outputs.shape[1])

        def adapted(scores: Scores, rows: Ints) -> Scores:
            if (subjects := self.subjects(rows)) is None or fitted.steps.personal:
                return scores
            return replace(scores, outputs=centred(scores.outputs, subjects[scores.rows], centre))

        held, targets = adapted(held, rows), self.examples.targets[rows]
        if not len(held.rows):
            calibration = Calibration()
        elif fitted.is_windowed:  # Recordings are too few, and a timeline shows windows.
            calibration = fit_calibration(held.outputs, targets[held.rows])
        else:
            calibration = fit_calibration(held.by_row()[held.present], targets[held.present])
        calibration = structs.replace(calibration, centre=tuple(centre.tolist()))
        return replace(
            fitted,
            scores=lambda rows: adapted(fitted.scores(rows), rows),
            views=lambda rows: {name: adapted(s, rows) for name, s in fitted.views(rows).items()},
            held=(rows, held.by_row()),
            calibration=calibration,
            validation=Outcome.of(targets, held.filled(), calibration),
            saw_validation=saw_validation,
        )


def scored_by(model: Trained, pieces: Pieces, n_outputs: int) -> Scores:
    return pieces.scored(
        model.outputs(pieces) if len(pieces) else np.zeros((0, n_outputs), np.float32)
    )
