import numpy as np
import pytest
import torch
from audio import RATE, voice

import affectra
from affectra.data.pieces import Pieces
from affectra.models.signal_network import SignalEncoder, SignalNetwork
from affectra.models.stems import Convolutions
from affectra.training.maps import grad_cam


def test_the_words_that_carry_the_emotion_rank_first(cli):
    text = "The train was on time and I am absolutely furious about it"
    (found,) = cli("explain", "--text", text, "--json").rows
    top = found["parts"][0]
    assert (found["prediction"], top["name"], text[top["start"] : top["end"]]) == (
        "anger",
        "furious",
        "furious",
    )
    assert "furious" in cli("explain", "--text", text).out


def test_removing_the_top_words_costs_more_than_removing_random_ones(text_model, example_rows):
    random, drops = np.random.default_rng(0), []
    for found in affectra.explain([row["text"] for row in example_rows[:20]], text_model):
        choices = (
            found.parts[:2],
            [found.parts[at] for at in random.choice(len(found.parts), 2, False)],
        )
        texts = [
            " ".join(p.name for p in sorted(found.parts, key=lambda p: p.start) if p not in gone)
            for gone in choices
        ]
        drops.append(
            [found.confidence - row[f"p_{found.prediction}"] for row in text_model.predict(texts)]
        )
    top, by_chance = np.mean(drops, axis=0)
    assert top > by_chance + 0.2


def test_a_row_with_no_prediction_says_why_and_one_word_has_all_the_weight():
    empty, single = affectra.explain(["", "Wonderful"])
    assert (empty.status, empty.parts) == ("empty text", [])
    assert single.parts[0].weight == pytest.approx(single.confidence - 1 / 7, abs=1e-5)


def test_the_stretch_that_carries_the_emotion_ranks_first(speech_rows):
    rows = [row for row in speech_rows if row["label"] in ("anger", "sadness")]
    model, halves = (
        affectra.train(rows, recipe="linear"),
        (voice("sadness"), voice("anger", seconds=2)),
    )
    (found,) = affectra.explain((np.concatenate(halves), RATE), model)
    assert (found.parts[0].start > len(halves[0]) / RATE - 0.2) == (found.prediction == "anger")


def test_the_channel_and_band_that_carry_the_state_rank_first(eeg_model, eeg_rows):
    (found,) = affectra.explain(eeg_rows[1]["eeg"], eeg_model)
    first = {
        kind: next(p.name for p in found.parts if p.kind == kind) for kind in ("channel", "band")
    }
    assert (found.prediction, first["channel"]) == ("drowsy", "AF7")
    assert first["band"] in ("theta", "beta")  # Its own rhythm, or the lack of its rival's.


def test_features_are_explained_by_electrode_and_sequences_by_step(feature_rows, sequence_rows):
    (found,) = affectra.explain(feature_rows[:1], affectra.train(feature_rows, recipe="linear"))
    assert {part.name for part in found.parts[:2]} == {"AF3", "alpha"}
    steps = np.array([[0.7, 0.7, 0.7]] * 3 + [[9, 0, 0]])
    (found,) = affectra.explain([{"sequence": steps}], affectra.train(sequence_rows))
    assert (found.prediction, found.parts[0].start) == ("a", 3)


def test_a_fused_model_weighs_each_modality():
    (found,) = affectra.explain(
        [{"text": "I am so terrified", "audio": (voice(), RATE)}], "speech+text"
    )
    assert {part.modality for part in found.parts} == set(found.modalities) == {"text", "audio"}
    assert found.modalities["text"] > found.modalities["audio"]


def test_grad_cam_lights_the_steps_that_raise_the_output():
    convolution = torch.nn.Conv1d(1, 1, 1, bias=False)
    network = SignalNetwork(SignalEncoder(Convolutions(convolution), None), 1, 1, dropout=0)
    for weights in network.parameters():
        weights.data.fill_(1)
    heat = grad_cam(network, [convolution], Pieces.of([np.array([[0], [4], [-1], [2]])], ["ok"]))
    assert heat.tolist() == [0, 1, 0, 0.5]
