"""Choosing the device and the precision."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import torch

from affectra.arrays import Array
from affectra.errors import AffectraError
from affectra.recipes.schedule import Schedule


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bfloat16: bool

    @classmethod
    def chosen_by(cls, schedule: Schedule) -> Self:
        device = _device(schedule.device)
        automatic = schedule.precision == "auto" and _has_bfloat16(device)
        return cls(device, automatic or schedule.precision == "bfloat16")

    def __str__(self) -> str:
        return f"{self.device} in {'bfloat16' if self.bfloat16 else 'float32'}"

    def run(self, network: Callable[..., torch.Tensor], batch: dict[str, Array]) -> torch.Tensor:
        """The network's outputs for a batch, in float32."""
        outputs: torch.Tensor = self.call(network, batch).float()
        return outputs

    def call(self, network: Callable[..., Any], batch: dict[str, Array]) -> Any:
        inputs = {name: torch.from_numpy(array).to(self.device) for name, array in batch.items()}
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            return network(**inputs)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise AffectraError(
            f"the device '{name}' isn't available here. Use device=auto or device=cpu."
        ) from error


def _has_bfloat16(device: torch.device) -> bool:
    """Whether bfloat16 is native. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(map(capabilities.get, ("avx512_bf16", "amx_bf16")))
