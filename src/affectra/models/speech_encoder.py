"""Pretrained speech encoders, cut off after the layers that hear how something is said.

The later layers keep little but the words, so leaving them out is both faster and more accurate.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from affectra.errors import AffectraError
from affectra.models.mixers import attend
from affectra.models.network import masked_mean, resized
from affectra.models.pretrained import pretrained_config, pretrained_model
from affectra.models.probes import Probe

_WAVEFORM_FAMILIES = ("wav2vec2", "hubert", "wavlm", "unispeech-sat", "data2vec-audio")
_SHARE_OF_LAYERS = 5 / 12
_LAYERS_POOLED = 3
_FRAMES_IN_A_TOKEN = 10  # 200 ms: about a syllable.
_MOST_POSITIONS = 700  # 14 s: the front end's longest piece, slowed down by augmentation.


class Layer(NamedTuple):
    states: Tensor
    """(batch, n_frames, width)."""
    neurons: Tensor | None = None
    """The wider activations inside its feed-forward block."""


class SpeechEncoder(nn.Module):
    width: int
    n_neurons: int = 0
    layers: nn.ModuleList

    def forward(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """The front end's frames, (batch, n, ...) -> a frame every 20 ms, (batch, n / 2, width)."""
        return self.each_layer(values, mask)[-1].states

    def each_layer(self, values: Tensor, mask: Tensor | None) -> list[Layer]:
        raise NotImplementedError

    def freeze(self, share: float) -> None:
        """Leave the convolutions and a share of the layers above them untouched by training."""
        self.requires_grad_(False)
        self.layers[round(share * len(self.layers)) :].requires_grad_(True)


class WhisperEncoder(SpeechEncoder):
    """Runs on a clip's true length, where Whisper itself pads every clip to 30 s."""

    def __init__(self, whisper: Any) -> None:
        super().__init__()
        self.width, self.n_neurons = whisper.config.d_model, whisper.config.encoder_ffn_dim
        self.conv1, self.layers = whisper.conv1, whisper.layers
        # The second convolution as a product over three frames, which the export makes int8.
        self.conv2 = nn.Linear(3 * self.width, self.width)
        self.conv2.weight.data = whisper.conv2.weight.data.transpose(1, 2).flatten(1)
        self.conv2.bias = whisper.conv2.bias
        positions = whisper.embed_positions.weight[:_MOST_POSITIONS].clone()
        self.positions = nn.Embedding.from_pretrained(positions)

    def each_layer(self, values: Tensor, mask: Tensor | None) -> list[Layer]:
        frames = functional.gelu(self.conv1(values.transpose(1, 2))).transpose(1, 2)
        pairs = frames.unflatten(1, (-1, 2)).flatten(2)
        before = functional.pad(pairs[:, :-1, self.width :], (0, 0, 1, 0))
        states = functional.gelu(self.conv2(torch.cat([before, pairs], dim=2)))
        states = states + self.positions(torch.arange(states.shape[1], device=states.device))
        mask = resized(mask, states)
        found = []
        layer: Any
        for layer in self.layers:
            states = states + _attended(layer, states, mask)
            neurons = functional.gelu(layer.fc1(layer.final_layer_norm(states)))
            states = states + layer.fc2(neurons)
            found.append(Layer(states, neurons))
        return found


def _attended(layer: Any, states: Tensor, mask: Tensor | None) -> Tensor:
    attention, normed = layer.self_attn, layer.self_attn_layer_norm(states)
    query, key, value = attention.q_proj(normed), attention.k_proj(normed), attention.v_proj(normed)
    projected: Tensor = attention.out_proj(attend(query, key, value, attention.num_heads, mask))
    return projected


class WaveformEncoder(SpeechEncoder):
    """wav2vec 2.0, HuBERT, WavLM and their kin."""

    def __init__(self, transformer: Any) -> None:
        super().__init__()
        self.transformer = transformer
        self.width = transformer.config.hidden_size
        transformer.feature_extractor._freeze_parameters()

    @property
    def layers(self) -> nn.ModuleList:  # type: ignore[override]
        layers: nn.ModuleList = self.transformer.encoder.layers
        return layers

    def each_layer(self, values: Tensor, mask: Tensor | None) -> list[Layer]:
        samples_kept = None
        if mask is not None:
            values = values * mask[..., None]
            samples_kept = mask.repeat_interleave(values.shape[2], dim=1)
        outputs = self.transformer(values.flatten(1), samples_kept, output_hidden_states=True)
        return [Layer(states) for states in outputs.hidden_states[1:]]


class SpeechNetwork(Probe):
    """Pools the last layers' frames into their means and deviations."""

    encoder: SpeechEncoder

    def __init__(self, encoder: SpeechEncoder) -> None:
        each = [encoder.width, encoder.width, *filter(None, [encoder.n_neurons])]
        super().__init__(encoder, each * min(_LAYERS_POOLED, len(encoder.layers)))

    def read(self, mask: Tensor | None = None, **inputs: Tensor) -> tuple[Tensor, Tensor]:
        blocks = []
        for states, neurons in self.encoder.each_layer(inputs["values"], mask)[-_LAYERS_POOLED:]:
            mean = masked_mean(states.float(), mask)
            variance = masked_mean((states - mean[:, None]).square(), mask)
            blocks += [mean, (variance + 1e-6).sqrt()]
            if neurons is not None:
                blocks.append(masked_mean(neurons.float(), mask))
        by_time = states.float().transpose(1, 2)[:, :, None]
        size = (1, _FRAMES_IN_A_TOKEN)
        tokens = functional.avg_pool2d(
            by_time, size, size, (0, size[1] // 2), count_include_pad=False
        )
        return torch.cat(blocks, dim=1), tokens[:, :, 0].transpose(1, 2)


def mel_bands(name: str) -> int | None:
    """How many bands the encoder reads, or None if it reads the waveform."""
    config = _speech_config(name)
    return int(config.num_mel_bins) if config.model_type == "whisper" else None


def speech_encoder(name: str, n_layers: int | None) -> SpeechEncoder:
    config = _speech_config(name)
    depth = config.num_hidden_layers
    kept = n_layers or math.ceil(depth * _SHARE_OF_LAYERS)
    if kept > depth:
        raise AffectraError(f"layers can't be {kept}: '{name}' has {depth}.")
    if config.model_type == "whisper":
        config.update({"encoder_layers": kept, "decoder_layers": 0})
        return WhisperEncoder(pretrained_model(name, config).encoder)
    unmasked = {"apply_spec_augment": False, "layerdrop": 0.0, "attention_dropout": 0.0}
    config.update({"num_hidden_layers": kept, **unmasked})
    return WaveformEncoder(pretrained_model(name, config))


def _speech_config(name: str) -> Any:
    config = pretrained_config(name)
    if config.model_type not in ("whisper", *_WAVEFORM_FAMILIES):
        raise AffectraError(
            f"'{name}' is a {config.model_type} model, which doesn't hear speech.\n"
            "  Give a Whisper, wav2vec 2.0, HuBERT or WavLM model."
        )
    return config
