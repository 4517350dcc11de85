"""The recipes of a comparison, from names such as "svm:kernel=poly"."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from affectra.errors import AffectraError
from affectra.recipes import choose_recipe, settings_of
from affectra.recipes.base import Recipe


def contenders(
    modalities: Collection[str],
    names: Sequence[str],
    preset: str,
    settings: Mapping[str, Any],
    ablate: bool,
) -> dict[str, Recipe]:
    """Each of `settings` goes to the recipes that have it, unless a name gives its own."""
    found, unused = {}, set(settings)
    for title in names or [""]:
        name, *changes = title.split(":")
        own: dict[str, Any] = dict(change.partition("=")[::2] for change in changes)
        its_preset = own.pop("preset", preset)
        known = settings_of(type(choose_recipe(modalities, name or None, its_preset, {})))
        shared = {key: value for key, value in settings.items() if key in known}
        unused -= set(shared)
        recipe = choose_recipe(modalities, name or None, its_preset, shared | own)
        found[title or recipe.name] = recipe
        for switch in recipe.switches if ablate else ():
            if (value := getattr(recipe, switch)) and (switch != "idioms" or "text" in modalities):
                found[f"{title or recipe.name} without {switch}"] = replace(
                    recipe, **{switch: type(value)(0)}
                )
    if unused:
        raise AffectraError(f"none of these recipes has the setting '{min(unused)}'.")
    return found
