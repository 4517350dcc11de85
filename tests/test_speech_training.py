import logging
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
import soundfile
import torch
import transformers
from audio import RATE, music, voice

import affectra
from affectra import AffectraError, Layout, cache
from affectra.data.examples import read_examples
from affectra.data.readers import read_table
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import Splitter
from affectra.experiments.preparation import Study
from affectra.models.speech_encoder import speech_encoder
from affectra.recipes import choose_recipe


def folds_of(rows):
    examples = read_examples(read_table(rows, Layout()))
    study = Study.of(examples, choose_recipe(["audio"], "linear", "fast", {}))
    return study, plan(Splitter(study.examples, seed=0))


@pytest.fixture
def encoded(caplog, tiny_whisper, tmp_path, monkeypatch):
    """Evaluate with an empty cache at first. Gives the metrics and the count of clips encoded."""
    monkeypatch.setenv("AFFECTRA_CACHE", str(tmp_path / "cache"))

    def run(rows, **settings):
        caplog.clear()
        with caplog.at_level(logging.INFO, "affectra"):
            result = affectra.evaluate(rows, settings={"encoder": tiny_whisper} | settings, folds=2)
        (note,) = [message for message in caplog.messages if message.startswith("Encoding")]
        return result.metrics, int(note.split()[4])

    return run


def test_whisper_at_its_full_length_gives_whispers_own_states(tiny_whisper):
    mels = torch.randn(1, 80, 400)
    theirs = transformers.WhisperModel.from_pretrained(tiny_whisper).encoder.eval()
    theirs.config.max_source_positions = 200
    theirs.embed_positions = torch.nn.Embedding.from_pretrained(theirs.embed_positions.weight[:200])
    expected = theirs(mels, output_hidden_states=True).hidden_states[1]
    found = speech_encoder(tiny_whisper, 1)(mels.transpose(1, 2))
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["wav2vec2", "hubert", "wavlm"])
def test_waveform_families_give_frames_and_export(family, make_speech_encoder, speech_rows):
    encoder = make_speech_encoder(family)
    assert speech_encoder(encoder, 2)(torch.randn(3, 100, 160)).shape == (3, 49, 32)
    settings = {"encoder": encoder, "frozen": 0 if family == "hubert" else 1, "epochs": 1}
    model = affectra.train(speech_rows[:48], settings=settings)
    assert model.manifest.scores["validation"]["accuracy"] > 0.4
    rows = model.predict([voice(seconds=0.5), voice(seconds=11)], rate=RATE)
    assert [row["status"] for row in rows] == ["ok", "ok"]


def test_an_encoder_of_text_and_too_many_layers_are_named(tiny_settings, tiny_whisper):
    with pytest.raises(AffectraError, match="bert model, which doesn't hear speech"):
        speech_encoder(tiny_settings["encoder"], None)
    with pytest.raises(AffectraError, match="layers can't be 3"):
        speech_encoder(tiny_whisper, 3)


def test_features_are_cached_by_content_and_settings(encoded, speech_rows, tmp_path):
    rows = [dict(row) for row in speech_rows[:48]]
    metrics, count = encoded(rows)
    assert count == 48
    rows[0]["audio"] = shutil.copy(rows[0]["audio"], tmp_path / "renamed.flac")
    assert encoded(rows) == (metrics, 0)
    soundfile.write(rows[0]["audio"], voice("anger", seed=9), RATE)
    assert encoded(rows)[1] == 1
    assert encoded(rows, denoise=True)[1] == encoded(rows, layers=2)[1] == 48


def test_a_damaged_cache_costs_only_time(encoded, speech_rows, tmp_path):
    metrics, _ = encoded(speech_rows[:48])
    (tmp_path / "cache" / "features.sqlite").write_bytes(b"rubbish" * 999)
    assert encoded(speech_rows[:48]) == (metrics, 48)


def test_the_cache_drops_its_oldest_entries_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("AFFECTRA_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 1000)
    store = cache.Cache({})
    for name in "abc":
        store.write({name: bytes(400)})
    assert set(store.read("abc")) == {"b", "c"}
    with closing(sqlite3.connect(store.path)) as database:
        assert database.execute("SELECT count(*) FROM features").fetchone() == (2,)


def test_bad_clips_are_left_out_and_named(speech_rows, tmp_path, saved):
    soundfile.write(tmp_path / "silent.wav", np.zeros(RATE), RATE)
    soundfile.write(tmp_path / "music.wav", music(2), RATE)
    bad = [tmp_path / "silent.wav", tmp_path / "music.wav", saved("?", "x.wav"), "gone.wav", ""]
    study, _ = folds_of([*speech_rows, *(speech_rows[0] | {"audio": file} for file in bad)])
    reasons = ["silent clip", "no speech", "unreadable file", "no such file", "no recording"]
    assert study.left_out == dict.fromkeys(reasons, 1)


def test_a_table_of_other_sounds_needs_no_voice():
    times = np.arange(RATE) / RATE
    random = np.random.default_rng(0)
    rows = [
        {"audio": np.sin(2 * np.pi * hertz * times) + random.normal(0, 0.1, RATE), "label": label}
        for label, low in (("low", 200), ("high", 900))
        for hertz in random.uniform(low, 1.3 * low, 12)
    ]
    result = affectra.evaluate(rows, recipe="linear", rate=RATE)
    assert (result.n, result.metrics["accuracy"]) == (24, 1)


def test_a_copy_at_another_level_and_format_stays_out_of_training(speech_rows, tmp_path):
    samples, rate = soundfile.read(speech_rows[0]["audio"])
    soundfile.write(tmp_path / "copy.mp3", samples / 4, rate)
    rows = [*speech_rows, speech_rows[-1] | {"audio": tmp_path / "copy.mp3"}]
    _, chosen = folds_of(rows)
    for fold in chosen.folds:
        assert not ({0, 96} & set(fold.test) and {0, 96} & set(fold.seen))


def test_parts_of_one_file_stay_on_one_side(tmp_path):
    rows = []
    for file in range(6):
        labels = ["anger", "sadness"] * 2
        parts = [np.resize(voice(x, 4 * file + at), 2 * RATE) for at, x in enumerate(labels)]
        soundfile.write(path := tmp_path / f"{file}.wav", np.concatenate(parts), RATE)
        rows += [
            {"audio": path, "start": f"0:0{2 * at}", "end": 2 * at + 2, "label": label}
            for at, label in enumerate(labels)
        ]
    for fold in folds_of(rows)[1].folds:
        assert not set(fold.test // 4) & set(fold.seen // 4)
    assert affectra.evaluate(rows, recipe="linear").metrics["accuracy"] > 0.9


def test_adapting_removes_what_a_persons_clips_share_and_says_so():
    """Each person hisses in a colour of their own, and a little darker under label 1."""
    times, random = np.arange(RATE // 2) / RATE, np.random.default_rng(0)

    def hiss(softness):
        spectrum = np.fft.rfft(random.normal(size=len(times)))
        return np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** softness)

    rows = [
        {"audio": hiss(0.2 * person + 0.15 * (at % 2)), "label": at % 2, "subject": person}
        for person in range(6)
        for at in range(16)
    ]
    plain, adapted = (
        affectra.evaluate(rows, recipe="linear", rate=RATE, adapt=how) for how in (None, "subject")
    )
    assert plain.metrics["accuracy"] + 0.15 < adapted.metrics["accuracy"]
    assert (plain.adapt, adapted.adapt) == (None, "subject")
    assert adapted.findings[-1].kind == "adapted"
    with pytest.raises(AffectraError, match="no subject column"):
        affectra.evaluate(
            rows, recipe="linear", rate=RATE, adapt="subject", columns={"subject": ""}
        )


def test_a_recipe_for_audio_reads_only_that_column(speech_rows):
    rows = [row | {"text": f"{row['label']} {at}"} for at, row in enumerate(speech_rows)]
    assert affectra.evaluate(rows, recipe="linear").metrics["accuracy"] > 0.8
