"""Each equation of the Contextual Sentiment Transformer, on a case small enough for paper."""

import math

import pytest
import torch
from torch import tensor

from affectra import AffectraError
from affectra.models import contextual
from affectra.models.mixers import Attention
from affectra.models.network import AttentionPooling
from affectra.recipes.contextual import ContextualParts
from affectra.recipes.text import CstRecipe
from affectra.text.lexicon import Lexicon, own_idioms

GOOD, BAD = 1.9 / 4, -2.5 / 4
STRENGTH, MODIFIER = tensor([[0.0, 0.5, -1.0, 0.0]]), tensor([[1.0, -1.0, 2.0, 1.0]])
ALL = torch.ones(1, 4, dtype=torch.bool)


def close(found, expected):
    torch.testing.assert_close(found, tensor(expected), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("text", "scores"),
    [
        ("good", [GOOD]),
        ("not good", [-GOOD]),
        ("It isn’t very good", [-1.5 * GOOD]),
        ("slightly bad", [0.5 * BAD]),
        ("Not today, good", [GOOD]),
        ("not at all, but really good", [1.5 * GOOD]),
        ("She was over the moon", [0.8]),
        ("I am not over the moon", [-0.8]),
        ("It made his blood boil", [-2.9 / 4]),
        ("They are killing it", [2.5 / 4]),
        ("not bad", [0.25]),
    ],
)
def test_negation_intensifiers_and_idioms(text, scores):
    words = Lexicon(own_idioms()).words(text)
    assert [w.strength * w.modifier for w in words if w.strength] == pytest.approx(scores)


def test_subwords_get_their_words_cues_and_users_add_idioms(tiny_settings, saved):
    more = saved("idiom;score\nmy parcel;-2\n")
    front_end = CstRecipe(encoder=tiny_settings["encoder"], more_idioms=str(more)).front_end({})
    steps = front_end.prepare({"text": ["so happy: my parcel"]}).steps
    assert steps["strength"] == pytest.approx([0, 0, 2.7 / 4, 0, -0.25, -0.25, 0])
    assert steps["modifier"][1:-1].tolist() == [1, 1.5, 1.5, 1, 1]
    with pytest.raises(AffectraError, match="line 2"):
        ContextualParts(more_idioms=str(saved("a\t1\nb\tlots\n"))).idiom_scores()


def test_window_weights():
    # Sums of s m: -0.5, -2.5, -2.5, -2. Sums of |s|: 0.5, 1.5, 1.5, 1. Sizes: 2, 3, 3, 2.
    close(
        contextual.window_weights(STRENGTH, MODIFIER, ALL, reach=1), [[-0.125, -1.25, -1.25, -1.0]]
    )


def test_passage_scores():
    # S = 0.125 * 0.5 + 2 * 1.25 * 2.5 + 1 * 2, and psi = -2.5 / 4.
    omega = contextual.window_weights(STRENGTH, MODIFIER, ALL, reach=1)
    close(contextual.passage_scores(omega, STRENGTH * MODIFIER, ALL, reach=1), [[8.3125, -0.625]])


def test_the_shift_index_sees_a_turn_and_not_mere_strength():
    close(contextual.shift_indices(STRENGTH, reach=1), [[0.0, 1.0, 1.0, 0.0]])
    close(contextual.shift_indices(STRENGTH.abs(), reach=1), [[0.0] * 4])


def test_pooling_weighs_by_match_and_by_one_plus_omega():
    pooling, states = AttentionPooling(2), torch.eye(2)[None]
    pooling.query.data = tensor([math.log(3), 0])
    close(pooling(states, None), [[0.75, 0.25]])
    close(pooling(states, None, contextual.attention_bias(tensor([[0.0, -2.0]]))), [[0.5, 0.5]])


def test_strength_shifts_the_layers_weights():
    mix = contextual.LayerMix(2)
    mix.weights.data, mix.shifts.data = torch.zeros(2), tensor([0, math.log(3)])
    layers = tensor([[[[0.0], [4.0]]] * 2])
    close(mix(layers, tensor([[0.0, -1.0]])), [[[2.0], [3.0]]])


def test_attention_is_windowed_biased_and_gated():
    attention = Attention(2, dropout=0, gated=True)
    attention.queries = attention.after = torch.nn.Identity()
    attention.pairs = torch.nn.Linear(2, 4, bias=False)
    attention.pairs.weight.data = torch.eye(2).repeat(2, 1)  # Keys and values are the states.
    attention.gates.data = tensor([0, math.log(3)])[:, None, None]  # Gates of 1 and 1.5.
    asking, asked = tensor([[[math.log(3), 0.0]]]), tensor([[[1.0, 4.0], [0.0, 0.0], [9.0, 9.0]]])
    visible = tensor([[[True, True, False]]])
    close(attention(asking, asked, visible), [[[0.75, 1.5 * 2]]])
    close(attention(asking, asked, visible, tensor([[0, math.log(3), 0]])), [[[0.5, 1.5 * 1]]])


@pytest.mark.parametrize("switch", [name for name in ContextualParts.switches if name != "idioms"])
def test_each_switch_changes_the_result_and_padding_never_does(switch):
    def pooled(padding=0, **off):
        torch.manual_seed(0)
        block = contextual.Contextual(3, 8, 8, 0, ContextualParts(**off))
        block.pooling.query.data.normal_()
        given = torch.randn(1, 12, 3, 8), torch.ones(1, 12), torch.randn(1, 12), torch.randn(1, 12)
        layers, mask, *cues = (torch.cat([x, 0 * x[:, :padding]], dim=1) for x in given)
        return block.pooled(block(layers, mask > 0, *cues), mask > 0)

    assert not torch.allclose(pooled(), pooled(**{switch: False}), atol=1e-4)
    torch.testing.assert_close(pooled(5, **{switch: False}), pooled(**{switch: False}))


def test_a_timeline_shows_the_shift_index(text_model):
    rows = text_model.predict("It was good. The end was bad. It was bad but good.", timeline=True)
    assert [row["shift"] for row in rows] == pytest.approx([0, 2 * GOOD, 2 * GOOD])
