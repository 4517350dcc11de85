"""The settings of the trainer, which every neural recipe has."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0, le=1e6)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Names = str | tuple[str, ...]
"""A list, or names joined by commas."""
Dropout = Annotated[float, Meta(ge=0, lt=1)]
Width = Annotated[int, Meta(ge=8, le=2048, multiple_of=8)]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: Count | None = None
    """The most epochs. By default enough for 500 steps, from 3 to 20."""
    batch_size: Count = 32
    learning_rate: Positive | None = None
    """By default 1e-4 for an encoder 384 wide, and in inverse proportion for others."""
    head_learning_rate: Positive | None = None
    """By default twenty times that."""
    decay: Literal["linear", "steps"] = "linear"
    """The rates fall to zero after a warm-up, or to a tenth every twenty epochs."""
    weight_decay: Fraction = 0.01
    patience: Count = 2
    """Stop after this many epochs without a gain on the validation rows."""
    device: str = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
