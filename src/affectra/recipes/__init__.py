"""The recipes by name, and choosing one for a table."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from affectra.errors import AffectraError, listed
from affectra.recipes.base import Recipe
from affectra.recipes.text import TfidfRecipe, TransformerRecipe

RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe for recipe in (TransformerRecipe, TfidfRecipe)
}
"""The first recipe that reads a table's modalities is its default."""

BASELINES: dict[tuple[str, ...], Recipe] = {("text",): TfidfRecipe()}


def choose_recipe(
    modalities: Collection[str], name: str | None, preset: str, settings: Mapping[str, Any]
) -> Recipe:
    """The named or default recipe, with a preset's settings and then the user's."""
    fitting = [key for key, kind in RECIPES.items() if set(kind.modalities) <= set(modalities)]
    name = name or fitting[0]
    if name not in fitting:
        raise AffectraError(f"there is no recipe '{name}' for this table. Try {listed(fitting)}.")
    kind = RECIPES[name]
    if preset not in kind.presets:
        raise AffectraError(f"there is no preset '{preset}'. Try {listed(kind.presets)}.")
    if unknown := [key for key in settings if key not in kind.__struct_fields__]:
        raise AffectraError(
            f"the recipe '{name}' has no setting '{unknown[0]}'.\n"
            f"  It has {listed(sorted(kind.__struct_fields__), 50)}."
        )
    plain = msgspec.to_builtins(dict(settings), enc_hook=str)
    try:
        return msgspec.convert(kind.presets[preset] | plain, kind, strict=False)
    except msgspec.ValidationError as error:
        expected, _, key = str(error).rstrip("`").partition(" - at `$.")
        raise AffectraError(f"{key} can't be '{plain.get(key)}'. {expected}.") from None


def describe_recipes() -> list[dict[str, Any]]:
    """Each recipe's name, purpose, modalities, and settings under each preset."""
    return [
        {
            "name": name,
            "description": kind.__doc__,
            "modalities": list(kind.modalities),
            "presets": {
                preset: msgspec.structs.asdict(choose_recipe(kind.modalities, name, preset, {}))
                for preset in kind.presets
            },
        }
        for name, kind in RECIPES.items()
    ]
