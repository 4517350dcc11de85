"""Any Hugging Face encoder, as a module that turns subword ids into a sequence of vectors."""

from collections.abc import Mapping
from typing import Any

import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from affectra.models.pretrained import loading, pretrained_config, pretrained_model

# Dropout inside attention rules out the fused kernel, and is worth less than that kernel.
_ATTENTION_DROPOUT = ("attention_probs_dropout_prob", "attention_dropout")
_POSITIONS_RESERVED = 2  # RoBERTa's family starts counting positions at two.


class TextEncoder(nn.Module):
    def __init__(self, name: str, frozen: float = 0) -> None:
        super().__init__()
        self.transformer = _pretrained_transformer(name)
        self.width: int = self.transformer.config.hidden_size
        # Tuning the word table costs time on every step, and moves only the words seen.
        self.transformer.get_input_embeddings().requires_grad_(False)
        if frozen:
            self._freeze(frozen)

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        """(batch, n_tokens) -> (batch, n_tokens, width)."""
        states: Tensor = self.transformer(input_ids=ids, attention_mask=_as_numbers(mask))[0]
        return states

    def each_layer(self, ids: Tensor, mask: Tensor | None) -> list[Tensor]:
        """The embeddings, and then each layer's states."""
        found = self.transformer(
            input_ids=ids, attention_mask=_as_numbers(mask), output_hidden_states=True
        )
        return list(found.hidden_states)

    def _freeze(self, share: float) -> None:
        depth = self.transformer.config.num_hidden_layers
        stacks = (m for m in self.transformer.modules() if isinstance(m, nn.ModuleList))
        layers = next((stack for stack in stacks if len(stack) == depth), None)
        if layers is not None:  # Some encoders use one layer over and over.
            self.transformer.requires_grad_(False)
            layers[round(share * depth) :].requires_grad_(True)


def own_tokens(mask: Tensor | None, inputs: Mapping[str, Tensor]) -> Tensor | None:
    """Which tokens are the text's own, and neither padding nor an earlier turn's."""
    if "focus" not in inputs:
        return mask
    return inputs["focus"] > 0 if mask is None else mask & (inputs["focus"] > 0)


def pretrained_tokenizer(name: str) -> tuple[Tokenizer, int]:
    """An encoder's tokenizer, and the most tokens that the encoder can read at once."""
    config = pretrained_config(name)
    with loading(name):
        tokenizer: Any = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError("It has no tokenizer.json, nor files from which to make one.")
    positions = getattr(config, "max_position_embeddings", -1) - _POSITIONS_RESERVED
    limit = tokenizer.model_max_length
    return tokenizer.backend_tokenizer, min(limit, positions) if positions > 0 else limit


def _as_numbers(mask: Tensor | None) -> Tensor | None:
    """XLNet subtracts it from one."""
    return None if mask is None else mask.long()


def _pretrained_transformer(name: str) -> Any:
    config = pretrained_config(name)
    config.update({key: 0.0 for key in _ATTENTION_DROPOUT if hasattr(config, key)})
    config.use_cache = False
    has_encoder_class = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    auto = transformers.AutoModelForTextEncoding if has_encoder_class else transformers.AutoModel
    model = pretrained_model(name, config, auto)
    if getattr(model, "pooler", None) is not None:
        model.pooler = None
    return model.get_encoder() if model.config.is_encoder_decoder else model
