"""From a recipe and examples to a calibrated model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from affectra.arrays import Floats
from affectra.data.examples import Examples
from affectra.data.pieces import FrontEnd, Inputs, Pieces
from affectra.errors import require_extra
from affectra.evaluation.calibration import Calibration, fit_calibration
from affectra.evaluation.metrics import Outcome, validation_score
from affectra.models.linear import LinearModel
from affectra.recipes.base import LinearRecipe, NeuralRecipe, Recipe

if TYPE_CHECKING:
    import onnx

_C_GRID = (0.1, 0.3, 1.0, 3.0)


class Trained(Protocol):
    """A torch network or a scikit-learn estimator, after training."""

    def outputs(self, pieces: Pieces) -> Floats:
        """(n_rows, n_outputs), NaN for a row with no pieces."""

    def graph(self, example: Pieces) -> "onnx.ModelProto": ...


@dataclass(frozen=True)
class Fitted:
    front_end: FrontEnd
    model: Trained
    calibration: Calibration

    def outcome(self, examples: Examples) -> Outcome:
        outputs = _outputs(self.model, self.front_end, examples.inputs)
        return Outcome.of(examples.targets, outputs, self.calibration)


def fit(
    recipe: Recipe,
    training: Examples,
    validation: Examples,
    seed: int,
    checkpoint: Path | None = None,
) -> Fitted:
    """Everything that is learned or chosen sees these two sets of rows, and no others."""
    if isinstance(recipe, LinearRecipe):
        front_end, model = _fit_linear(recipe, training, validation, seed)
    else:
        front_end, model = _fit_neural(recipe, training, validation, seed, checkpoint)
    outputs = _outputs(model, front_end, validation.inputs)
    return Fitted(front_end, model, fit_calibration(outputs, validation.targets))


def _fit_neural(
    recipe: NeuralRecipe,
    training: Examples,
    validation: Examples,
    seed: int,
    checkpoint: Path | None,
) -> tuple[FrontEnd, Trained]:
    require_extra("train", f"The recipe '{recipe.name}'")
    from affectra.training.neural import fit_network

    front_end = recipe.front_end(training.inputs)
    taught, held = (
        (front_end.prepare(rows.inputs), rows.targets) for rows in (training, validation)
    )
    return front_end, fit_network(recipe, taught, held, seed, checkpoint)


def _fit_linear(
    recipe: LinearRecipe, training: Examples, validation: Examples, seed: int
) -> tuple[FrontEnd, Trained]:
    front_end = recipe.front_end(training.inputs)
    taught, held = front_end.prepare(training.inputs), front_end.prepare(validation.inputs)
    fit_with = partial(LinearModel.fitted, taught, len(front_end.ids), training.targets, seed=seed)
    models = map(fit_with, [recipe.c] if recipe.c else _C_GRID)
    best = max(models, key=lambda model: validation_score(model.outputs(held), validation.targets))
    return front_end, best


def _outputs(model: Trained, front_end: FrontEnd, inputs: Inputs) -> Floats:
    """A row in which this tokenizer finds nothing still counts, as a blind guess."""
    return np.nan_to_num(model.outputs(front_end.prepare(inputs)))
