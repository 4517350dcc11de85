"""The recipes by name, and choosing one for a table."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, fields
from typing import Any

import msgspec

from affectra.errors import AffectraError, listed
from affectra.recipes.base import Recipe
from affectra.recipes.estimators import (
    FcmSvmRecipe,
    ForestRecipe,
    LinearRecipe,
    SvmRecipe,
    TangentSpaceRecipe,
)
from affectra.recipes.fusion import FUSIONS, EmotionFusionRecipe, FusionRecipe, LateFusionRecipe
from affectra.recipes.networks import AudioCnnRecipe
from affectra.recipes.probes import VideoRecipe
from affectra.recipes.signal_networks import SIGNAL_NETWORKS, ContextualSignalRecipe
from affectra.recipes.signals import SIGNALS, Sensing
from affectra.recipes.speech import AudioTransformerRecipe, Hearing
from affectra.recipes.text import (
    BertRecipe,
    CstRecipe,
    TfidfRecipe,
    TransformerCnnRecipe,
    TransformerRecipe,
)

RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe
    for recipe in (
        *(TransformerRecipe, TfidfRecipe, CstRecipe, BertRecipe, TransformerCnnRecipe),
        *(AudioTransformerRecipe, AudioCnnRecipe),
        *(LinearRecipe, TangentSpaceRecipe, SvmRecipe, FcmSvmRecipe, ForestRecipe),
        *SIGNAL_NETWORKS,
        VideoRecipe,
        *FUSIONS,
    )
}
DEFAULTS = {
    "text": "transformer",
    "audio": "audio-transformer",
    "video": "video-resnet",
    "eeg": "linear",
    "features": "forest",
    "sequence": "linear",
}


def choose_recipe(
    modalities: Collection[str], name: str | None, preset: str, settings: Mapping[str, Any]
) -> Recipe:
    """The named or default recipe, with a preset's settings and then the user's."""
    fitting = [key for key, kind in RECIPES.items() if set(kind.modalities) & set(modalities)]
    if name and name not in fitting:
        raise AffectraError(
            f"there is no recipe '{name}' for {listed(modalities)}. Try {listed(fitting, 40)}."
        )
    kind = RECIPES[name or (DEFAULTS[min(modalities)] if len(modalities) == 1 else "cross-modal")]
    read = [modality for modality in modalities if modality in kind.modalities]
    if kind is EmotionFusionRecipe and len(read) == 1 and read[0] in (*SIGNALS, "text"):
        kind = CstRecipe if read[0] == "text" else ContextualSignalRecipe
    if len(read) > 1 and not issubclass(kind, FusionRecipe):
        raise AffectraError(
            f"the table has {listed(read)}, and '{name}' learns from one of them.\n"
            f"  Choose a fusion recipe, or ignore a column, as in --column {read[-1]}=."
        )
    if preset not in kind.presets:
        raise AffectraError(f"there is no preset '{preset}'. Try {listed(kind.presets)}.")
    return _validated(kind, kind.presets[preset] | dict(settings))


def baseline_for(modalities: Collection[str], like: Mapping[str, Any]) -> Recipe:
    """The simplest recipe, reading its input as the recipe with the settings `like` does."""
    if list(modalities) == ["text"]:
        return TfidfRecipe()
    reading = {
        key: like[key] for key in [*settings_of(Hearing), *settings_of(Sensing)] if key in like
    }
    if len(modalities) == 1 and "video" not in modalities:
        return _validated(LinearRecipe, reading)
    encoder = like.get("video_encoder", like.get("encoder")) if "video" in modalities else None
    frames = (
        {"video_encoder": encoder, "frames": like["frames"]} if encoder and "frames" in like else {}
    )
    return _validated(LateFusionRecipe, reading | frames | {"pretrained": False})


def describe_recipes() -> list[dict[str, Any]]:
    """Each recipe's name, purpose, modalities, and settings under each preset."""
    return [
        {
            "name": name,
            "description": kind.__doc__,
            "modalities": list(kind.modalities),
            "presets": {key: asdict(_validated(kind, kind.presets[key])) for key in kind.presets},
        }
        for name, kind in RECIPES.items()
    ]


def settings_of(kind: type[Recipe]) -> list[str]:
    return sorted(field.name for field in fields(kind))


def _validated(kind: type[Recipe], settings: Mapping[str, Any]) -> Recipe:
    if unknown := [key for key in settings if key not in settings_of(kind)]:
        raise AffectraError(
            f"the recipe '{kind.name}' has no setting '{unknown[0]}'.\n"
            f"  It has {listed(settings_of(kind), 50)}."
        )
    plain = msgspec.to_builtins(dict(settings), enc_hook=str)
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        expected, _, key = str(error).rstrip("`").partition(" - at `$.")
        raise AffectraError(f"{key} can't be '{plain.get(key)}'. {expected}.") from None
