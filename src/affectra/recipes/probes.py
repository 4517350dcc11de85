"""Recipes for a frozen encoder under a light head. They are also the members of a fused model."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar

from msgspec import Meta

from affectra.data.pieces import Inputs, Pieces
from affectra.recipes.base import NeuralRecipe
from affectra.recipes.text import TransformerRecipe
from affectra.text.subwords import Subwords
from affectra.video.front_end import Video

if TYPE_CHECKING:
    from affectra.models.probes import Probe

Frames = Annotated[int, Meta(ge=1, le=64)]


@dataclass(frozen=True, kw_only=True)
class FrozenTextRecipe(TransformerRecipe):
    name: ClassVar[str] = "frozen-text"
    probes: ClassVar[bool] = True

    idioms: Mapping[str, float] | None = None

    def front_end(self, inputs: Inputs) -> Subwords:
        return replace(super().front_end(inputs), idioms=self.idioms)

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Probe":
        from affectra.models.probes import TextProbe

        return TextProbe(self.text_encoder())


@dataclass(frozen=True, kw_only=True)
class VideoRecipe(NeuralRecipe):
    """Sampled frames through a frozen image encoder, under a light head."""

    name: ClassVar[str] = "video-resnet"
    modalities: ClassVar[tuple[str, ...]] = ("video",)
    probes: ClassVar[bool] = True

    encoder: str = "microsoft/resnet-50"
    frames: Frames = 8

    def front_end(self, inputs: Inputs) -> Video:
        return Video(self.frames)

    def network(self, n_outputs: int, example: Pieces | None = None) -> "Probe":
        from affectra.models.probes import ImageProbe

        return ImageProbe(self.encoder)
