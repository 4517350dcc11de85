"""What the teacher and the student learn, and how they are judged on dev rows.

A network has seven basic outputs, then 28 fine ones. Each source's label frequencies are added to
the basic outputs inside the loss (Menon et al. 2021), so that the outputs themselves favour no
emotion, and no source's habits of labelling.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Scores
from affectra.data.targets import Targets
from affectra.evaluation.calibration import softmax
from affectra.evaluation.metrics import Outcome
from affectra.models.network import Network
from affectra.progress import log
from affectra.recipes.text import TransformerRecipe
from affectra.text.subwords import Subwords
from affectra.training.trainer import Lesson, Trainer
from benchmarks.text_model.corpus import BASIC, SOURCES, Corpus

SEED = 0
N_BASIC = len(BASIC)
_FINE_WEIGHT = 0.5
_TEACHER_WEIGHT = 0.5
_SOFTENING = 2.0


def trained(
    recipe: TransformerRecipe, corpus: Corpus, checkpoint: Path, teacher: Floats | None = None
) -> tuple[Subwords, Network]:
    """Train on the corpus and, if given, on a teacher's outputs for its training rows."""
    train, dev = corpus[corpus.split == "train"], corpus[corpus.split == "dev"]
    front_end = recipe.front_end(train.inputs)
    network = recipe.network(N_BASIC + len(corpus.fine_labels))
    network.head.bias.data[N_BASIC:] = torch.tensor(np.nanmean(train.fine, axis=0)).logit()
    priors = train.log_priors.astype(np.float32)

    def loss(outputs: Tensor, rows: Ints) -> Tensor:
        def given(values: Floats) -> Tensor:
            return torch.from_numpy(values).to(outputs.device)

        basic, fine = outputs[:, :N_BASIC], outputs[:, N_BASIC:]
        shifted = basic + given(priors[train.source[rows]])
        labelled = _loss(shifted, given(train.basic[rows]), fine, given(train.fine[rows]))
        if teacher is None:
            return labelled
        taught = given(teacher[rows])
        softened = (taught[:, :N_BASIC] / _SOFTENING).softmax(dim=1)
        imitated = _loss(
            basic / _SOFTENING, softened, fine, taught[:, N_BASIC:].sigmoid(), _SOFTENING**2
        )
        return torch.lerp(labelled, imitated, _TEACHER_WEIGHT)

    def judge(by_piece: Scores) -> tuple[float, float]:
        outputs = by_piece.by_row()
        scores = dev_scores(outputs, dev)
        log.info("Dev: %s", ", ".join(f"{name} {score:.3f}" for name, score in scores.items()))
        probabilities = softmax(outputs[:, :N_BASIC] + priors[dev.source])
        surprise = -(dev.basic * np.log(probabilities + 1e-9)).sum(axis=1).mean()
        return float(surprise), float(np.mean(list(scores.values())))

    training, validation = front_end.prepare(train.inputs), front_end.prepare(dev.inputs)
    lesson = Lesson(training, loss, validation, judge, train.draws)
    Trainer(network, lesson, recipe, SEED).fit(checkpoint)
    return front_end, network


def dev_scores(outputs: Floats, dev: Corpus) -> dict[str, float]:
    """PR AUC on GoEmotions for both heads, and balanced accuracy on each source."""
    basic = softmax(outputs[:, :N_BASIC])
    reddit = dev.source == SOURCES.index("goemotions")
    scores = {}
    for name, names, truth, estimates in (
        ("basic PR AUC", BASIC, np.ceil(dev.basic), basic),
        ("fine PR AUC", dev.fine_labels, dev.fine, outputs[:, N_BASIC:]),
    ):
        outcome = Outcome(Targets("multi-label", names, truth), estimates, estimates > 0.5)
        scores[name] = outcome[reddit].metrics()["pr_auc"]
    for source, name in enumerate(SOURCES):
        rows = (dev.source == source) & dev.has_one_emotion
        targets = Targets("single-label", BASIC, dev.basic[rows].round())
        shared = basic[rows] * (targets.counts > 0)
        scores[name] = Outcome(targets, shared, shared > 0.5).main_score()
    return scores


def _loss(
    basic: Tensor, basic_truth: Tensor, fine: Tensor, fine_truth: Tensor, basic_weight: float = 1
) -> Tensor:
    each_fine = functional.binary_cross_entropy_with_logits(
        fine, fine_truth.nan_to_num(), ~fine_truth.isnan(), reduction="none"
    )
    basic_loss = functional.cross_entropy(basic, basic_truth, reduction="none")
    return basic_weight * basic_loss + _FINE_WEIGHT * each_fine.sum(dim=1)
