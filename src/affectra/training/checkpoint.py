"""The state of a training run, saved as safetensors so that a killed run can resume."""

from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from affectra.atomic import replacing


class Epoch(NamedTuple):
    training_loss: float
    validation_loss: float
    validation_score: float


class Position(msgspec.Struct):
    """How far a run has come."""

    epochs: list[Epoch] = []
    step: int = 0
    """Steps taken in the current epoch."""
    loss: float = 0.0
    """The sum of their losses."""


class RunState:
    """Everything that changes while a network trains."""

    def __init__(self, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        self.weights = {
            name: tensor.detach()
            for name, tensor in [*network.named_parameters(), *network.named_buffers()]
            if tensor.requires_grad or not isinstance(tensor, nn.Parameter)
        }
        self.optimizer = optimizer
        self.position = Position()
        self.best: dict[str, Tensor] = {}

    def keep_as_best(self) -> None:
        self.best = {name: tensor.to("cpu", copy=True) for name, tensor in self.weights.items()}

    def return_to_best(self) -> None:
        self._set_weights(self.best)

    def save(self, path: Path) -> None:
        parts = {"weights": self.weights, "best": self.best}
        parts |= {str(at): state for at, state in self.optimizer.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.contiguous()
            for part, named in parts.items()
            for name, tensor in named.items()
        }
        with replacing(path) as draft:
            save_file(tensors, draft, {"position": msgspec.json.encode(self.position).decode()})

    def restore(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {"best": {}}
        with safe_open(path, "pt") as file:
            self.position = msgspec.json.decode(file.metadata()["position"], type=Position)
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        self._set_weights(parts.pop("weights"))
        self.best = parts.pop("best")
        moments = {int(at): state for at, state in parts.items()}
        self.optimizer.load_state_dict({**self.optimizer.state_dict(), "state": moments})

    def _set_weights(self, weights: dict[str, Tensor]) -> None:
        for name, tensor in weights.items():
            self.weights[name].copy_(tensor)
