"""Several modalities at once. Generated data proves plumbing only."""

import csv
import itertools

import av
import numpy as np
import pytest
import soundfile
from audio import RATE, quiet, voice

import affectra
from affectra.data.samples import eeg, write_example
from affectra.data.signals import Signal


@pytest.fixture(scope="module")
def remarks(example_rows):
    return [row for row in example_rows if row["label"] in ("joy", "sadness")]


@pytest.fixture(scope="module", params=["audio", "eeg"])
def agreement(request, remarks, tmp_path_factory):
    """Rows whose label says whether the words agree with the recording."""
    if request.param == "audio":
        table = write_example("fused", tmp_path_factory.mktemp("fused"))
        rows = list(csv.DictReader(table.read_text().splitlines()))
        rows = [row | {"audio": table.parent / row["audio"]} for row in rows]
    else:
        random, rows = np.random.default_rng(0), []
        for remark, state in itertools.product(remarks, ("calm", "excited")):
            signal = Signal(eeg.brainwaves(state, random, 3), eeg.RATE, eeg.CHANNELS)
            agrees = (remark["label"] == "joy") == (state == "excited")
            rows.append({"eeg": signal, "label": str(agrees), "text": remark["label"] == "joy"})
    happy = {row["text"] for row in remarks if row["label"] == "joy"} | {True}
    words = {True: "so happy", False: "so sad"}  # A random encoder can't know what remarks mean.
    split = ["train"] * 4 + ["test"]
    return request.param, [
        row | {"text": words[row["text"] in happy], "subject": "", "split": split[at % 5]}
        for at, row in enumerate(rows)
    ]


def test_only_fusion_learns_a_label_that_needs_both(agreement, tiny_settings):
    other, rows = agreement
    settings = {"text_encoder": tiny_settings["encoder"], "pretrained": False, "width": 32}
    result = affectra.evaluate(rows, settings=settings)
    accuracy = {name: scores["accuracy"] for name, scores in result.by_modality.items()}
    assert result.model == "cross-modal"
    assert accuracy[f"text+{other}"] == result.metrics["accuracy"] > 0.9
    assert max(accuracy["text"], accuracy[other], result.baseline.metrics["accuracy"]) < 0.7
    assert max(scores["accuracy"] for scores in result.shuffled.values()) < 0.75
    assert [f.kind for f in result.findings if "adds" in f.kind] == ["modality-adds"] * 2


def test_a_useless_modality_costs_nothing_and_is_called_that(example_rows, tiny_settings):
    noise = np.random.default_rng(0).normal(size=(len(example_rows), 6, 20))
    rows = [row | {"sequence": steps} for row, steps in zip(example_rows, noise, strict=True)]
    settings = {"text_encoder": tiny_settings["encoder"], "width": 16, "epochs": 3}
    result = affectra.evaluate(rows, settings=settings, folds=2)
    assert result.metrics["accuracy"] > result.by_modality["text"]["accuracy"] - 0.02 > 0.9
    assert "The sequence adds nothing clear" in result.findings[-1].message


def test_a_fused_model_predicts_from_what_is_there(fused_rows, tmp_path):
    gaps = itertools.cycle([{}, {}, {"text": ""}, {"audio": "lost.wav"}])
    rows = [row | gap for row, gap in zip(fused_rows, gaps, strict=False)]
    model = affectra.train(rows, recipe="late-fusion", settings={"pretrained": False})
    model.save(tmp_path / "copy")
    model, first = affectra.load(tmp_path / "copy"), fused_rows[0]
    sources = first["text"], first["audio"], [{"text": first["text"]}], [first | {"text": ""}]
    assert {model.predict(source)[0]["prediction"] for source in sources} == {first["label"]}
    assert model.predict([{"text": "", "audio": ""}])[0]["status"] == "empty text; no recording"
    assert model.predict(first["audio"], timeline=True)[0]["end"] > 1


def test_earlier_turns_inform_a_turn_in_training_and_in_predict(tiny_settings):
    def dialogue(number, opening):
        common = {"dialogue": number, "label": opening}
        return [common | {"text": "so", "turn": 10}, common | {"text": opening, "turn": 9}]

    rows = [row for at in range(40) for row in dialogue(at, ["happy", "sad"][at % 2])]
    model = affectra.train(rows, settings=tiny_settings)
    predicted = model.predict(dialogue(1, "sad") + dialogue(2, "happy"))
    assert [row["prediction"] for row in predicted] == ["sad", "sad", "happy", "happy"]


def test_the_bundled_pair_is_the_geometric_mean_of_its_members(text_model, speech_model):
    clip, words = (voice("anger"), RATE), "What a wonderful day!"
    both, *alone = affectra.load("speech+text").predict(
        [{"text": words, "audio": clip}, {"text": words}, {"audio": clip}]
    )
    members = text_model.predict(words)[0], speech_model.predict(clip)[0]
    names = [f"p_{label}" for label in speech_model.labels]
    for ours, theirs in zip(alone, members, strict=True):
        assert [ours[name] for name in names] == pytest.approx([theirs[n] for n in names], abs=1e-4)
    means = np.sqrt([members[0][name] * members[1][name] for name in names])
    found = np.array([both[name] for name in names])
    np.testing.assert_allclose(found / found.sum(), means / means.sum(), atol=2e-3)


def test_a_transcribed_timeline_has_words_voice_and_both(cli, hears_joy, tmp_path):
    soundfile.write(path := tmp_path / "call.wav", np.r_[voice(), quiet(2), voice(seed=1)], RATE)
    rows = cli("predict", path, "--transcribe", "--timeline", "--json").rows
    assert [(row["text"], row["text_prediction"]) for row in rows] == [
        ("What a wonderful day!", "joy")
    ] * 2
    assert all(row["audio_prediction"] and row["prediction"] for row in rows)
    assert rows[0]["end"] < rows[1]["start"]


def test_transcribing_fills_only_what_is_missing(hears_joy, fused_rows):
    rows = [fused_rows[0], fused_rows[1] | {"text": ""}, {"audio": (quiet(1), RATE), "text": ""}]
    found = affectra.load("speech+text").predict(rows, transcribe=True)
    assert [row["affectra_text"] for row in found] == [rows[0]["text"], "What a wonderful day!", ""]
    mute = [{key: row[key] for key in ("audio", "label")} for row in fused_rows[:32]]
    options = {"recipe": "late-fusion", "settings": {"pretrained": False}}
    assert affectra.train(mute, transcribe=True, **options).modality == "text+audio"


def test_frames_are_sampled_from_all_of_a_video(video_rows):
    from affectra.data.recordings import Excerpt
    from affectra.video.front_end import Video

    path = video_rows[0]["video"]
    with av.open(path) as container:
        assert container.streams.video[0].frames == 10
    whole, late = (Video(frames=5).whole(Excerpt(path, start)).steps["values"] for start in (0, 1))
    assert whole.shape == (5, 3, 224, 224)
    assert (np.diff(whole.mean(axis=(1, 2, 3))) > 0).all()  # The picture brightens.
    assert late.mean() > whole.mean()


def test_a_row_says_what_it_went_without_even_on_a_timeline(cli, saved):
    table = saved("text,audio\nI am so happy,typo.wav\n")
    for timeline in ([], ["--timeline"]):
        run = cli("predict", table, "--model", "speech+text", "--json", *timeline)
        assert [(row["prediction"], row["missing"]) for row in run.rows] == [
            ("joy", "audio: no such file")
        ]
        assert "warning" in run.err
    rows = affectra.load("speech+text").predict("I am happy. I am sad.", timeline=True)
    assert [row["prediction"] for row in rows] == ["joy", "sadness"]


def test_a_table_of_texts_is_no_recording_and_each_modality_is_scored_where_it_is(eeg_rows, saved):
    rows = [
        row | {"text": row["label"]} | ({"eeg": ""} if at % 4 == 0 else {})
        for at, row in enumerate(eeg_rows)
    ]
    options = {"recipe": "late-fusion", "settings": {"pretrained": False}}
    scores = affectra.evaluate(rows, **options).by_modality
    assert (scores["eeg"]["n"], scores["eeg"]["accuracy"], scores["text"]["n"]) == (27, 1, 36)
    predicted = affectra.train(rows, **options).predict(saved("text\ncalm\ndrowsy\n"))
    assert [row["prediction"] for row in predicted] == ["calm", "drowsy"]
