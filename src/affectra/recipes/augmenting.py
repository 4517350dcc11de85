"""The settings by which any text recipe adds altered copies of its training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from affectra.data.dialogue import Turn, earlier_turns
from affectra.data.examples import Examples
from affectra.data.pieces import Inputs
from affectra.data.table import names_in
from affectra.errors import AffectraError, listed, require_extra
from affectra.recipes.base import Recipe
from affectra.recipes.schedule import Fraction, Names
from affectra.text.augmenters import AUGMENTERS

_BACK_TRANSLATION = "back-translation"


@dataclass(frozen=True, kw_only=True)
class Augmenting(Recipe):
    augment: Names = ()
    """Each of these augmenters adds `copies` altered copies of every training row."""
    copies: Annotated[int, Meta(ge=1, le=20)] = 1
    augment_rate: Fraction = 0.1
    """The share of a text's words that one alters."""
    translators: Names = "Helsinki-NLP/opus-mt-en-de,Helsinki-NLP/opus-mt-de-en"
    """For back-translation: a model there, and a model back."""

    def settled(self, inputs: Inputs) -> Self:
        known = [*AUGMENTERS, _BACK_TRANSLATION]
        if unknown := set(names_in(self.augment)) - set(known):
            raise AffectraError(f"there is no augmenter '{min(unknown)}'. Try {listed(known)}.")
        return super().settled(inputs)

    def augmented(self, examples: Examples, seed: int) -> Examples:
        texts, random = examples.inputs["text"], Random(seed)
        altered = []
        for name in names_in(self.augment):
            if name == _BACK_TRANSLATION:
                altered += self._back_translated(texts)
            else:
                altered += [
                    AUGMENTERS[name](t, self.augment_rate, random) for t in [*texts] * self.copies
                ]
        if not altered:
            return examples
        repeated = examples[np.arange(len(texts) + len(altered)) % len(texts)]
        pairs = zip([*texts, *altered], repeated.inputs["text"], strict=True)
        return replace(
            repeated, inputs={"text": [Turn(new, earlier_turns(old)) for new, old in pairs]}
        )

    def _back_translated(self, texts: Sequence[str]) -> list[str]:
        require_extra("train", "Back-translation")
        from affectra.models.translator import Translator

        for name in names_in(self.translators):
            texts = Translator(name)(texts)
        return list(texts)
