"""Looking inside a trained network while torch is at hand: Grad-CAM and cross-attention."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Pieces
from affectra.models.fusion import FusionNetwork
from affectra.models.network import Network
from affectra.models.signal_network import ContextualSignalNetwork, SignalNetwork
from affectra.models.text_networks import ConvolutionNetwork
from affectra.training.fusion import FittedFusion
from affectra.training.hardware import Hardware
from affectra.training.learner import Fitted, Learner
from affectra.training.neural import Stacked, TrainedNetwork

_ROWS_SHOWN = 4


class Map(NamedTuple):
    title: str
    values: Floats
    """(n_down, n_across)."""
    down: str
    across: str
    words: Sequence[str] = ()
    """For the steps across, if they are a text's."""


def maps_of(fitted: Fitted, learner: Learner[Any], rows: Ints) -> list[Map]:
    """For a few of the rows, each of another label."""
    shown = rows[np.unique(learner.examples.targets.classes[rows], return_index=True)[1]][
        :_ROWS_SHOWN
    ]
    if isinstance(fitted, FittedFusion):
        return [found for row in shown[:2] for found in _attention_maps(fitted, learner, row)]
    model = fitted.model.body if isinstance(fitted.model, Stacked) else fitted.model
    if not isinstance(model, TrainedNetwork):
        return []
    network = model.network.encoder if isinstance(fitted.model, Stacked) else model.network
    if not (isinstance(network, Network) and (layers := _convolutions(network))):
        return []
    maps = []
    for row in shown:
        if len(pieces := learner.ready(fitted.steps, np.array([row]))):
            title = f"Grad-CAM, row {learner.examples.row_numbers[row]}"
            values = grad_cam(network, layers, pieces)[None]
            maps.append(Map(title, values, "", "position in the input", _words(learner, row)))
    return maps


def grad_cam(network: Network, layers: Sequence[nn.Module], pieces: Pieces) -> Floats:
    """How much each step of the first piece speaks for its top output (Selvaraju et al. 2017)."""
    batch = pieces.batch(np.zeros(1, int))
    with _outputs_of(layers) as seen, torch.enable_grad():
        top = _on_cpu().run(network.cpu().eval(), batch).max()
        gradients = torch.autograd.grad(top, seen)
    heat = []
    for states, gradient in zip(seen, gradients, strict=True):
        weights = gradient.flatten(2).mean(dim=2, keepdim=True)
        own = (
            weights * states.detach().reshape(*weights.shape[:2], -1, states.shape[-1]).mean(2)
        ).sum(1)
        heat.append(own[0].relu().numpy())
    return np.asarray(np.sum(heat, axis=0))


def _convolutions(network: Network) -> Sequence[nn.Module]:
    """The last of a signal's stem, or those over a text."""
    if isinstance(network, ConvolutionNetwork):
        return list(network.added)
    if not isinstance(network, SignalNetwork | ContextualSignalNetwork):
        return []
    stem = getattr(network.encoder, "stem", network.encoder)
    return [layer for layer in stem.modules() if isinstance(layer, nn.Conv1d | nn.Conv3d)][-1:]


def _attention_maps(fitted: FittedFusion, learner: Learner[Any], row: int) -> Iterator[Map]:
    network = getattr(fitted.network, "network", None)
    if not isinstance(network, FusionNetwork):
        return
    batch = fitted.streams(np.array([row])).batch(np.zeros(1, int))
    layers: Any = network.across.values()
    with _outputs_of([attention.weights for attention in layers]) as seen, torch.no_grad():
        _on_cpu().run(network.cpu().eval(), batch)
    for name, weights in zip(network.across, seen, strict=True):
        others = [other for other in network.encoder if other != name]
        known = np.concatenate([batch[f"{other}_mask"][0] for other in others])
        values = weights[0].mean(dim=0).numpy()[batch[f"{name}_mask"][0]][:, known]
        words = _words(fitted.learners["text"], row) if others == ["text"] else ()
        title = f"Cross-attention, row {learner.examples.row_numbers[row]}"
        if values.size:
            yield Map(title, values, f"{name} asks", f"{' and '.join(others)} answers", words)


def _words(learner: Learner[Any], row: int) -> list[str]:
    if not (tokenizer := getattr(learner.front_end, "tokenizer", None)):
        return []
    pieces = learner.front_end.prepare(learner.examples[np.array([row])].inputs)
    return [tokenizer.decode([at]).strip() for at in pieces.steps["ids"].tolist()]


@contextmanager
def _outputs_of(layers: Sequence[nn.Module]) -> Iterator[list[Tensor]]:
    seen: list[Tensor] = []
    hooks = [layer.register_forward_hook(lambda *call: seen.append(call[2])) for layer in layers]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()


def _on_cpu() -> Hardware:
    return Hardware(torch.device("cpu"), bfloat16=False)
