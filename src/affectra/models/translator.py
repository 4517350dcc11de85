"""Any sequence-to-sequence model, for back-translation."""

from collections.abc import Sequence
from functools import cache

import torch
import transformers

from affectra.models.pretrained import loading, pretrained_config, pretrained_model
from affectra.text.sentences import sentence_spans

_IN_A_BATCH, _MOST_TOKENS = 32, 256


@cache
class Translator:
    """`name` may end in `|` and a prompt to put before each sentence, as T5 needs."""

    def __init__(self, name: str) -> None:
        self.name, _, self.prompt = name.partition("|")
        config, auto = pretrained_config(self.name), transformers.AutoModelForSeq2SeqLM
        self.model = pretrained_model(self.name, config, auto)
        with loading(self.name):
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(
                self.name, trust_remote_code=False
            )
        self._known: dict[str, str] = {}

    @torch.no_grad()
    def __call__(self, texts: Sequence[str]) -> list[str]:
        """A sentence at a time, and each only once, however many folds ask for it."""
        split = [[text[start:end] for start, end in sentence_spans(text)] for text in texts]
        new = sorted(
            {s for own in split for s in own} - set(self._known), key=lambda s: (len(s), s)
        )
        for at in range(0, len(new), _IN_A_BATCH):
            batch = new[at : at + _IN_A_BATCH]
            prompts = [f"{self.prompt} {sentence}".strip() for sentence in batch]
            given = self.tokenizer(
                prompts, padding=True, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt"
            )
            ids = self.model.generate(
                given.input_ids,
                attention_mask=given.attention_mask,
                max_new_tokens=2 * given.input_ids.shape[1],
                num_beams=1,
            )
            self._known.update(
                zip(batch, self.tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
            )
        return [" ".join(self._known[sentence] for sentence in own) for own in split]
