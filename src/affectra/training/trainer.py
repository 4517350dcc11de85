"""The one training loop, for every network, modality and task."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Pieces, Scores
from affectra.errors import AffectraError
from affectra.models.network import Network
from affectra.progress import log, progress_bar
from affectra.recipes.schedule import Schedule
from affectra.training.checkpoint import Epoch, Position, RunState
from affectra.training.hardware import Hardware
from affectra.training.processes import add_up, is_first, own_share, take_from_the_first

SECONDS_BETWEEN_CHECKPOINTS = 60.0
_WARM_UP, _EPOCHS_IN_A_STEP = 0.06, 20
_BATCHES_SORTED_TOGETHER = 100
_STEPS_IN_A_SCORING_BATCH = 2048


@dataclass(frozen=True)
class Lesson:
    """What a network learns from, and how its progress is judged."""

    training: Pieces
    loss: Callable[[Tensor, Ints], Tensor]
    """Outputs (batch, n_outputs) and their training rows -> a loss for each."""
    validation: Pieces
    judge: Callable[[Scores], tuple[float, float]]
    """Outputs for the validation rows -> their loss and their score."""
    draws: Floats | None = None
    """How often each training row is drawn in an epoch, on average. Once by default."""
    varied: Callable[[int], Pieces | None] = lambda epoch: None
    """An epoch -> augmented pieces that stand in for `training` in it, if any."""


class Trainer:
    def __init__(self, network: Network, lesson: Lesson, schedule: Schedule, seed: int) -> None:
        self.hardware = Hardware.chosen_by(schedule)
        self.network = network.to(self.hardware.device)
        self.lesson, self.schedule, self.seed = lesson, schedule, seed
        self.optimizer = _optimizer(network, schedule)
        self.state = RunState(network, self.optimizer)
        self.epochs = schedule.epochs or _enough_epochs(len(self._batches(lesson.training, 0)))

    def fit(self, checkpoint: Path | None = None) -> list[Epoch]:
        """Train, and leave the network as it was after its best epoch.

        A run that finds its `checkpoint` goes on from there, to the same result.
        """
        if checkpoint and checkpoint.exists():
            self.state.restore(checkpoint)
            log.info("Resuming after %d whole epochs.", len(self.state.position.epochs))
        checkpoint = checkpoint if is_first() else None
        log.info("Training for up to %d epochs on %s.", self.epochs, self.hardware)
        history = self.state.position.epochs
        while len(history) < self.epochs and not _stalled(history, self.schedule.patience):
            self._validate(self.train_epoch(checkpoint))
            if checkpoint:
                self.state.save(checkpoint)
        self.state.return_to_best()
        return history

    def train_epoch(self, checkpoint: Path | None = None) -> float:
        """Take the rest of the current epoch's steps, and return its mean loss."""
        position, saved_at = self.state.position, time.monotonic()
        epoch = len(position.epochs)
        pieces = self.lesson.varied(epoch) or self.lesson.training
        batches = self._batches(pieces, epoch)
        self.network.train()
        title = f"Epoch {epoch + 1} of {self.epochs}"
        with progress_bar(title, len(batches), position.step) as advance:
            for indices in batches[position.step :]:
                # A seed for each step spares the checkpoint every device's random state.
                torch.manual_seed(hash((self.seed, epoch, position.step)))
                done = (epoch + (position.step + 0.5) / len(batches)) / self.epochs
                position.loss += self._step(pieces, indices, done)
                position.step += 1
                advance(1)
                if checkpoint and time.monotonic() - saved_at > SECONDS_BETWEEN_CHECKPOINTS:
                    self.state.save(checkpoint)
                    saved_at = time.monotonic()
        return position.loss / len(batches)

    def _step(self, pieces: Pieces, indices: Ints, done: float) -> float:
        share = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        if self.schedule.decay == "steps":
            share = 0.1 ** (done * self.epochs // _EPOCHS_IN_A_STEP)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * share
        indices, weight = own_share(indices)
        outputs = self.hardware.run(self.network, pieces.batch(indices))
        shares = torch.from_numpy(pieces.shares[indices]).to(outputs.device)
        loss = (self.lesson.loss(outputs, pieces.rows[indices]) * shares).mean() * weight
        loss.backward()
        add_up([loss.detach(), *(p.grad for p in self.network.parameters() if p.grad is not None)])
        if not loss.isfinite():
            raise AffectraError("training diverged. Set a lower learning_rate, such as 1e-5.")
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _validate(self, training_loss: float) -> None:
        take_from_the_first(self.network.buffers())  # Each process has normalised its own batches.
        pieces = self.lesson.validation
        scores = pieces.scored(network_outputs(self.network, pieces, self.hardware))
        epoch = Epoch(training_loss, *self.lesson.judge(scores))
        history = self.state.position.epochs
        history.append(epoch)
        self.state.position = Position(history)
        if epoch is max(history, key=lambda e: (e.validation_score, -e.validation_loss)):
            self.state.keep_as_best()
        log.info(
            "Epoch %d: loss %.3f; validation loss %.3f, score %.3f.",
            *(len(history), training_loss, epoch.validation_loss, epoch.validation_score),
        )

    def _batches(self, pieces: Pieces, epoch: int) -> list[Ints]:
        random = np.random.default_rng([self.seed, epoch])
        draws = self.lesson.draws
        drawn = np.arange(len(pieces))
        if draws is not None:
            drawn = drawn.repeat((draws[pieces.rows] + random.random(len(pieces))).astype(int))
        return bucketed(random.permutation(drawn), pieces.lengths, self.schedule.batch_size, random)


def bucketed(indices: Ints, lengths: Ints, size: int, random: np.random.Generator) -> list[Ints]:
    """Batches of similar length, which waste little on padding, in random order."""
    batches: list[Ints] = []
    for pool in np.array_split(indices, math.ceil(len(indices) / size / _BATCHES_SORTED_TOGETHER)):
        by_length = pool[np.argsort(lengths[pool], kind="stable")]
        batches += np.array_split(by_length, math.ceil(len(pool) / size))
    return [batches[at] for at in random.permutation(len(batches))]


@torch.no_grad()
def network_outputs(
    network: Network, pieces: Pieces, hardware: Hardware, embed: bool = False
) -> Floats:
    """(n_pieces, n_outputs) or, with `embed`, what the head reads: (n_pieces, width)."""
    network.to(hardware.device).eval()
    width = network.head.in_features if embed else network.head.out_features
    outputs = np.empty((len(pieces), width), np.float32)
    for indices in pieces.unpadded_batches(_STEPS_IN_A_SCORING_BATCH):
        batch = pieces.batch(indices)
        outputs[indices] = hardware.run(network.embed if embed else network, batch).cpu().numpy()
    return outputs


def _enough_epochs(steps_in_an_epoch: int) -> int:
    """Fine-tuning needs some hundreds of steps, however small the table."""
    return min(max(math.ceil(500 / steps_in_an_epoch), 3), 20)


def _optimizer(network: Network, schedule: Schedule) -> torch.optim.Optimizer:
    # Adam moves each weight by about the rate, so a wider layer's output moves further.
    usual = min(1e-4 * 384 / getattr(network.encoder, "width", network.head.in_features), 1e-3)
    named = dict(network.named_parameters())
    head, added = (
        [named.pop(n) for n in list(named) if n.startswith(p)] for p in ("head.", "added.")
    )
    parts = [
        (list(named.values()), schedule.learning_rate or usual),
        (
            added,
            min(5 * (schedule.learning_rate or usual), 3e-3),
        ),  # New layers, on a pretrained encoder.
        (head, schedule.head_learning_rate or 20 * usual),
    ]
    groups = [
        {
            "params": [p for p in part if p.requires_grad and (p.ndim > 1) == decays],
            "weight_decay": schedule.weight_decay * decays,
            "peak": peak,
        }
        for part, peak in parts
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, fused=True)


def _stalled(history: list[Epoch], patience: int) -> bool:
    """Whether neither score nor loss has gained lately. On few rows, either alone is noisy."""
    earlier, recent = history[:-patience], history[-patience:]
    return bool(earlier) and (
        max(e.validation_score for e in recent) <= max(e.validation_score for e in earlier)
        and min(e.validation_loss for e in recent) >= min(e.validation_loss for e in earlier)
    )
