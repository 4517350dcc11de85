import csv
import io
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from audio import RATE, encode, music, quiet, voice

import affectra
from affectra import AffectraError

LABELS = ("anger", "disgust", "fear", "joy", "neutral", "sadness")


def chances(rows):
    return np.array([[row[f"p_{label}"] for label in LABELS] for row in rows])


@pytest.fixture
def wav(tmp_path):
    def write(samples, name="clip.wav"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        soundfile.write(tmp_path / name, samples, RATE)
        return tmp_path / name

    return write


def test_the_bundled_model_is_small_and_hears_a_raised_voice(speech_model):
    assert speech_model.labels == LABELS
    assert sum(file.stat().st_size for file in speech_model.folder.iterdir()) < 18e6
    raised, soft = chances(speech_model.predict([voice("anger"), voice("sadness")], rate=RATE))
    assert raised.sum() == pytest.approx(1)
    assert raised[LABELS.index("sadness")] < soft[LABELS.index("sadness")]


def test_a_recording_chooses_the_model_and_needs_no_torch(wav):
    code = (
        "import sys; from affectra.cli import main; main(['predict', sys.argv[1], '--json']); "
        "assert not {'torch', 'transformers', 'sklearn', 'scipy', 'tokenizers'} & set(sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, wav(voice())], capture_output=True, check=True
    )
    assert b'"status":"ok"' in run.stdout


def test_level_rate_format_and_company_hardly_matter(speech_model, wav, tmp_path):
    samples = voice("joy")
    same = [
        wav(samples),
        (samples / 10, RATE),
        (samples * 2**15).astype(np.int16),
        {"array": soxr.resample(samples, RATE, 44_100), "sampling_rate": 44_100},
        np.stack([samples, samples]),
        voice(seconds=9),
    ]
    found = chances(speech_model.predict(same, rate=RATE))[:-1]
    gaps = np.abs(found - chances(speech_model.predict(samples, rate=RATE))).max(axis=1)
    assert (gaps < [0.03, 0.001, 0.03, 0.05, 0.001]).all()
    with pytest.raises(AffectraError, match="rate=16000"):
        speech_model.predict(samples)


def test_bad_files_get_a_status_and_the_others_go_on(cli, wav, saved, tmp_path):
    (
        wav(voice(), "a.wav"),
        wav(np.zeros(RATE), "b.wav"),
        saved("?", "c.mp3"),
        wav(voice(), "d/e.wav"),
    )
    saved("about these clips", "README.txt"), saved("?", "._a.wav")
    run = cli("predict", tmp_path, "--json")
    assert [row["status"] for row in run.rows] == ["ok", "silent clip", "unreadable file", "ok"]
    assert [row["prediction"] is None for row in run.rows] == [False, True, True, False]
    assert "not 1 other file" in run.err


def test_a_tables_files_are_relative_to_it_and_its_columns_stay(cli, wav, saved, speech_model):
    wav(np.r_[voice("anger"), voice("sadness")], "clips/a.wav")
    table = saved("Path;start;end;note\nclips\\a.wav;;1,8;007\nclips/a.wav;0:02;;x\ngone.wav;;;y\n")
    rows = list(csv.DictReader(io.StringIO(cli("predict", table).out)))
    assert [(row["note"], row["status"]) for row in rows] == [
        ("007", "ok"),
        ("x", "ok"),
        ("y", "no such file"),
    ]
    assert float(rows[0]["p_sadness"]) < float(rows[1]["p_sadness"])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [("2,1", "row 2: the end, 1, comes before"), ("noon,", "'noon' isn't a time")],
)
def test_a_wrong_time_is_named(cells, cause, cli, saved):
    run = cli("predict", saved(f"audio,start,end\na.wav,{cells}\n"))
    assert (run.code, cause in run.err) == (2, True)


def test_a_timeline_of_an_m4a_has_a_row_for_each_utterance(cli, tmp_path):
    parts = [music(4), quiet(1), voice("anger"), quiet(3), voice("sadness", seconds=3), quiet(1)]
    interview = encode(tmp_path / "interview.m4a", np.concatenate(parts), "aac")
    rows = cli("predict", interview, "--timeline", "--json").rows
    edges = np.cumsum([len(part) for part in parts]) / RATE
    spans = [(row["start"], row["end"]) for row in rows]
    np.testing.assert_allclose(spans, [edges[1:3], edges[3:5]], atol=0.35)
    assert [(row["row"], row["status"]) for row in rows] == [(1, "ok"), (1, "ok")]


def test_a_timeline_keeps_every_row_and_what_came_before_a_fault(speech_model, wav):
    cut = wav(np.r_[voice(), quiet(9)], "cut.wav")
    cut.write_bytes(cut.read_bytes()[:-100_000])
    frame = pd.DataFrame({"audio": [wav(music(3)), cut], "id": [7, 8]})
    found = speech_model.predict(frame, timeline=True)
    assert found["id"].tolist() == [7, 8, 8]
    assert found["status"].tolist() == ["no speech", "ok", "truncated file"]
    assert found["start"].isna().tolist() == [True, False, True]


def test_a_channel_picks_one_side(cli, wav):
    call = wav(np.c_[voice(), np.zeros(len(voice()))])
    sides = [cli("predict", call, "--channel", side, "--json").rows[0] for side in ("left", "2")]
    assert [side["status"] for side in sides] == ["ok", "silent clip"]


def test_adapting_evens_out_each_speaker_apart(speech_model, speech_rows):
    rows = speech_rows[:32]
    plain, adapted = (chances(speech_model.predict(rows, adapt=how)) for how in (None, "subject"))
    assert np.log(adapted[:16]).mean(axis=0).std() < np.log(plain[:16]).mean(axis=0).std() / 2
    alone = speech_model.predict(rows[:16], adapt="subject")
    np.testing.assert_allclose(chances(alone), adapted[:16], atol=1e-4)
    by_baseline = speech_model.predict(rows[:2], baseline=rows[:16])
    np.testing.assert_allclose(chances(by_baseline), adapted[:2], atol=1e-4)


def test_a_model_and_an_input_that_do_not_fit_are_explained(cli, wav):
    assert "use --model speech" in cli("predict", wav(voice()), "--model", "text").err
    assert "needs a model of text" in cli("predict", "--text", "hi", "--model", "speech").err


def test_evaluate_scores_the_shared_labels_beside_a_baseline(speech_table):
    result = affectra.evaluate(speech_table, "speech")
    assert (result.n, result.labels) == (96, ["anger", "joy", "neutral", "sadness"])
    assert (result.baseline.model, result.baseline.protocol) == ("linear", "new-subject")


def test_the_example_moves_with_its_folder(cli, speech_table, tmp_path):
    moved = shutil.copytree(speech_table.parent, tmp_path / "moved")
    rows = cli("predict", moved / "speech.csv", "--json").rows
    assert [row["status"] for row in rows] == ["ok"] * 96


def test_a_pause_inside_a_short_clip_changes_nothing(speech_model):
    short, long = (np.r_[voice("anger"), quiet(s), voice("anger", seed=1)] for s in (0.5, 4))
    one, other = speech_model.predict([(short, RATE), (long, RATE)])
    assert one["p_sadness"] == pytest.approx(other["p_sadness"], abs=0.03)
