"""Which learner a recipe takes. Torch is imported only for those that need it."""

from typing import Any

from affectra.errors import require_extra
from affectra.evaluation.splitter import Splitter
from affectra.recipes.base import EstimatorRecipe, NeuralRecipe, Recipe
from affectra.recipes.fusion import FusionRecipe
from affectra.recipes.text import TfidfRecipe
from affectra.training.estimators import EstimatorLearner, TfidfLearner
from affectra.training.fusion import FusionLearner
from affectra.training.learner import Learner


def learner_for(recipe: Recipe, splitter: Splitter, adapt: bool = False) -> Learner[Any]:
    if isinstance(recipe, TfidfRecipe):
        return TfidfLearner(recipe, splitter, adapt)
    if isinstance(recipe, EstimatorRecipe):
        return EstimatorLearner(recipe, splitter, adapt)
    if isinstance(recipe, FusionRecipe):
        if recipe.joins:
            require_extra("train", f"The recipe '{recipe.name}'")
        return FusionLearner(recipe, splitter, adapt)
    assert isinstance(recipe, NeuralRecipe)
    require_extra("train", f"The recipe '{recipe.name}'")
    from affectra.training.neural import NeuralLearner
    from affectra.training.probe import ProbeLearner

    return (ProbeLearner if recipe.probes else NeuralLearner)(recipe, splitter, adapt)
