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
from affectra.recipes.networks import AudioCnnRecipe
from affectra.recipes.signal_networks import SIGNAL_NETWORKS
from affectra.recipes.signals import Sensing
from affectra.recipes.speech import AudioTransformerRecipe, Hearing
from affectra.recipes.text import TfidfRecipe, TransformerRecipe

RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe
    for recipe in (
        *(TransformerRecipe, TfidfRecipe),
        *(AudioTransformerRecipe, AudioCnnRecipe),
        *(LinearRecipe, TangentSpaceRecipe, SvmRecipe, FcmSvmRecipe, ForestRecipe),
        *SIGNAL_NETWORKS,
    )
}
DEFAULTS = {
    "text": "transformer",
    "audio": "audio-transformer",
    "eeg": "linear",
    "features": "forest",
    "sequence": "linear",
}


def choose_recipe(
    modalities: Collection[str], name: str | None, preset: str, settings: Mapping[str, Any]
) -> Recipe:
    """The named or default recipe, with a preset's settings and then the user's."""
    fitting = [key for key, kind in RECIPES.items() if set(kind.modalities) & set(modalities)]
    if name and name not in fitting and fitting:
        raise AffectraError(
            f"there is no recipe '{name}' for {listed(modalities)}. Try {listed(fitting, 30)}."
        )
    read = set(modalities) & set(RECIPES[name].modalities if name in fitting else modalities)
    if len(read) > 1 or not fitting:
        raise AffectraError(
            f"the table has {listed(modalities)}, and a model learns from text or audio alone.\n"
            f"  Choose a recipe with --recipe, or ignore a column, as in --column {max(read)}=."
        )
    kind = RECIPES[name or DEFAULTS[min(read)]]
    if preset not in kind.presets:
        raise AffectraError(f"there is no preset '{preset}'. Try {listed(kind.presets)}.")
    return _validated(kind, kind.presets[preset] | dict(settings))


def baseline_for(modalities: Collection[str], like: Mapping[str, Any]) -> Recipe:
    """The simplest recipe, reading its input as the recipe with the settings `like` does."""
    if "text" in modalities:
        return TfidfRecipe()
    reading = [*_settings(Hearing), *_settings(Sensing)]
    return _validated(LinearRecipe, {key: like[key] for key in reading if key in like})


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


def _settings(kind: type[Recipe]) -> list[str]:
    return sorted(field.name for field in fields(kind))


def _validated(kind: type[Recipe], settings: Mapping[str, Any]) -> Recipe:
    if unknown := [key for key in settings if key not in _settings(kind)]:
        raise AffectraError(
            f"the recipe '{kind.name}' has no setting '{unknown[0]}'.\n"
            f"  It has {listed(_settings(kind), 50)}."
        )
    plain = msgspec.to_builtins(dict(settings), enc_hook=str)
    try:
        return msgspec.convert(plain, kind, strict=False)
    except msgspec.ValidationError as error:
        expected, _, key = str(error).rstrip("`").partition(" - at `$.")
        raise AffectraError(f"{key} can't be '{plain.get(key)}'. {expected}.") from None
