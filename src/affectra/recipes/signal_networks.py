"""Networks for EEG, features and sequences. Each is a choice of a stem and a mixer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from affectra.data.pieces import VALUES, FrontEnd, Inputs, Pieces, Trained
from affectra.data.table import names_in
from affectra.data.targets import Targets
from affectra.eeg.electrodes import positions_of, scalp_position
from affectra.models.svm import Kernel, KernelMachine
from affectra.recipes.base import NeuralRecipe
from affectra.recipes.contextual import ContextualParts
from affectra.recipes.estimators import fuzzy_step
from affectra.recipes.schedule import Count, Dropout, Positive, Width
from affectra.recipes.signals import SIGNALS, Sensing
from affectra.steps.base import Fitter

if TYPE_CHECKING:
    from affectra.models.network import Network

_STEPS_MIXED = 24  # The stem shortens a signal to about this many.


@dataclass(frozen=True, kw_only=True)
class SignalRecipe(Sensing, NeuralRecipe):
    modalities: ClassVar[tuple[str, ...]] = SIGNALS
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fast": {},
        "best": {"epochs": 100, "patience": 10, "decay": "steps", "batch_size": 64},
    }
    stem: ClassVar[str] = "cnn"
    mixer: ClassVar[str | None] = None
    attends: ClassVar[bool] = False

    form: Literal["samples", "features"] = "samples"
    """What it reads of raw EEG."""
    fuzzy: bool = False
    """Whether fuzzy c-means memberships join its input."""
    top: Literal["softmax", "svm", "forest"] = "softmax"
    kernel: Kernel = "rbf"
    width: Width = 64
    dropout: Dropout = 0.2
    epochs: Count | None = 25
    patience: Count = 6
    learning_rate: Positive | None = 1e-3
    head_learning_rate: Positive | None = 1e-2

    def front_end(self, inputs: Inputs) -> FrontEnd:
        return self.signal(inputs, self.form)

    def steps(self, modality: str, n_outputs: int, seed: int) -> list[Fitter]:
        return self.scaling(modality) + [fuzzy_step(n_outputs, seed)] * self.fuzzy

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models import signal_network as blocks

        encoder = blocks.SignalEncoder(
            self.stem_for(example), blocks.mixer(self.mixer, self.width, self.dropout)
        )
        return blocks.SignalNetwork(encoder, self.width, n_outputs, self.dropout, self.attends)

    def stem_for(self, example: Pieces | None) -> Any:
        from affectra.models.signal_network import stem

        assert example
        channels, is_vector = example.steps[VALUES].shape[1], bool(example.lengths.max() == 1)
        reduction = max(int(np.median(example.lengths)) // _STEPS_MIXED, 1)
        groups = None if is_vector else self.groups(channels)
        return stem(self.stem, channels, self.width, reduction, self.dropout, is_vector, groups)

    def groups(self, n_channels: int) -> list[list[int]] | None:
        return None

    @property
    def has_top(self) -> bool:
        return self.top != "softmax"

    def on_top(self, embedded: Pieces, targets: Targets, seed: int) -> Trained:
        from affectra.models.forest import Forest

        vectors = embedded.means()
        if self.top == "forest":
            return Forest.fitted(vectors, targets, self.balance, seed, n_trees=100, extreme=False)
        return KernelMachine.fitted(vectors, targets, [1.0], self.kernel, self.balance, seed)[0]


class CnnLstmRecipe(SignalRecipe):
    """Two blocks of convolution, pooling and dropout, then an LSTM and dense layers."""

    name, mixer = "cnn-lstm", "lstm"


@dataclass(frozen=True, kw_only=True)
class CnnLstmForestRecipe(CnnLstmRecipe):
    """The embedding of `cnn-lstm`, through PCA, under a forest of 100 trees."""

    name = "cnn-lstm-forest"

    top: Literal["softmax", "svm", "forest"] = "forest"


@dataclass(frozen=True, kw_only=True)
class FcmCnnLstmRecipe(CnnLstmRecipe):
    """`cnn-lstm` over features and their fuzzy memberships, with a softmax or an SVM on top."""

    name, switches = "fcm-cnn-lstm", ("fuzzy",)

    form: Literal["samples", "features"] = "features"
    fuzzy: bool = True


class LstmRecipe(SignalRecipe):
    """An LSTM alone."""

    name, stem, mixer = "lstm", "patches", "lstm"


class BiLstmRecipe(SignalRecipe):
    """An LSTM in each direction."""

    name, stem, mixer = "bilstm", "patches", "bilstm"


class CnnGruRecipe(SignalRecipe):
    """Convolutions, then a GRU."""

    name, mixer = "cnn-gru", "gru"


class ResNetRecipe(SignalRecipe):
    """Residual convolutions along time."""

    name, stem = "resnet", "resnet"


class VggRecipe(SignalRecipe):
    """Stacks of small convolutions along time."""

    name, stem = "vgg", "vgg"


class SignalTransformerRecipe(SignalRecipe):
    """A small Transformer over patches of the signal."""

    name, stem, mixer = "eeg-transformer", "patches", "transformer"


class AttentionRnnRecipe(SignalRecipe):
    """An LSTM in each direction, pooled by attention."""

    name, stem, mixer, attends = "attention-rnn", "patches", "bilstm", True


class Cnn3dRecipe(SignalRecipe):
    """Convolutions over channel, frequency and time, then a GRU."""

    name, stem, mixer, modalities = "cnn-3d", "cnn-3d", "gru", ("eeg",)


@dataclass(frozen=True, kw_only=True)
class MultiBranchRecipe(SignalRecipe):
    """A branch of convolutions for each group of channels, other sensors among them."""

    name, modalities = "multi-branch-cnn", ("eeg",)

    branches: str = ""
    """Such as "Fp1,Fp2;O1,O2". By default the front, the middle, the back, and each sensor."""

    def groups(self, n_channels: int) -> list[list[int]]:
        front_end = self.eeg("samples")
        names = front_end.channels
        groups = [
            positions_of(names_in(group), names, {}, "the list of channels")
            for group in filter(None, self.branches.split(";"))
        ]
        regions: dict[object, list[int]] = {}
        for at in sorted(set(range(n_channels)).difference(*groups)):
            position = scalp_position(names[at]) if at < len(front_end.electrodes) else None
            region = round(np.clip(position[1] * 1.7, -1, 1)) if position else "elsewhere"
            regions.setdefault(region if at < len(front_end.electrodes) else f"#{at}", []).append(
                at
            )
        return groups + list(regions.values())


@dataclass(frozen=True, kw_only=True)
class ContextualSignalRecipe(ContextualParts, SignalRecipe):
    """What `emotion-fusion` is for one signal alone."""

    name = "emotion-fusion"

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Network":
        from affectra.models.signal_network import ContextualSignalNetwork

        return ContextualSignalNetwork(
            self.stem_for(example), self.width, n_outputs, self.dropout, self
        )


SIGNAL_NETWORKS = (
    *(CnnLstmRecipe, CnnLstmForestRecipe, FcmCnnLstmRecipe, LstmRecipe, BiLstmRecipe, CnnGruRecipe),
    *(ResNetRecipe, VggRecipe, SignalTransformerRecipe, AttentionRnnRecipe, Cnn3dRecipe),
    MultiBranchRecipe,
)
