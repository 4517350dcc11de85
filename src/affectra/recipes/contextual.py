"""The switches of the Contextual Sentiment Transformer, for each recipe that holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from affectra.recipes.base import Recipe
from affectra.text.lexicon import own_idioms, read_scores


@dataclass(frozen=True, kw_only=True)
class ContextualParts(Recipe):
    switches: ClassVar[tuple[str, ...]] = (
        *("multi_resolution", "hierarchical", "adaptive_heads", "context_windows"),
        *("attention_bias", "shift_index", "passage_scores", "idioms"),
    )

    multi_resolution: bool = True
    hierarchical: bool = True
    adaptive_heads: bool = True
    context_windows: bool = True
    attention_bias: bool = True
    shift_index: bool = True
    passage_scores: bool = True
    idioms: bool = True
    more_idioms: str = ""
    """A file with a phrase a line, then a tab and a score from -4 to 4."""

    def idiom_scores(self) -> dict[str, float]:
        more = read_scores(Path(self.more_idioms)) if self.more_idioms else {}
        return own_idioms() | more if self.idioms else {}
