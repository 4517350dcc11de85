"""From recordings or features to a score and a model. Generated data proves plumbing only."""

import json
import subprocess
import sys
import tracemalloc

import mne
import numpy as np
import pytest
from test_eeg_reading import MUSE, TIMES, WAVES, lines, raw_of

import affectra
from affectra import AffectraError
from affectra.data.samples.eeg import RHYTHMS, brainwaves, save_as_muse


def test_evaluate_holds_out_people_and_scores_windows_too(eeg_table):
    result = affectra.evaluate(eeg_table)
    assert (result.protocol, result.n, result.per_window["n"]) == ("new-subject", 36, 36 * 7)
    assert result.per_window["balanced_accuracy"] > 0.95


def test_a_score_at_chance_is_called_that(cli, saved):
    noise = np.random.default_rng(0).normal(size=(2, 120))
    run = cli(
        "evaluate", saved(lines("label,subject,a,b", [0, 1] * 60, np.arange(120) // 20, *noise))
    )
    assert "not above chance" in run.out


def test_predict_gives_a_row_a_recording_or_a_window_without_torch(eeg_model, saved):
    path = saved(lines(MUSE, TIMES + 100 * (np.arange(2048) >= 1024), *WAVES.T))
    assert [row["prediction"] for row in eeg_model.predict(path)] == ["calm"]
    starts = [row["start"] for row in eeg_model.predict(path, timeline=True)]
    assert starts == [0, 1, 2, 104, 105, 106]
    code = "import affectra, sys; affectra.load(sys.argv[1]).predict(sys.argv[2])"
    code += "; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, eeg_model.folder, path], check=True)


def test_a_missing_channel_is_named_with_its_mend(cli, eeg_model, saved):
    path = saved(lines(MUSE.replace("AF7", "Fp1"), TIMES, *WAVES.T))
    assert "--electrode AF7=NAME" in cli("predict", path, "--model", eeg_model.folder).err
    run = cli("predict", path, "--model", eeg_model.folder, "--electrode", "AF7=Fp1", "--json")
    assert run.rows[0]["prediction"] == "calm"


def test_a_bad_recording_gets_a_status_and_the_others_go_on(eeg_model, saved, tmp_path):
    save_as_muse(tmp_path / "a.csv", WAVES)
    save_as_muse(tmp_path / "b.csv", WAVES[:300])
    save_as_muse(tmp_path / "c.csv", 0 * WAVES)
    saved("junk", "d.edf")
    status = [row["status"] for row in eeg_model.predict(tmp_path)]
    assert status == ["ok", "no unbroken stretch of 2 s", "flat signal", "unreadable file"]


@pytest.mark.parametrize("what", ["", "eeg-files", "eeg-files/recording01.csv"])
def test_no_model_of_eeg_is_bundled(cli, eeg_table, what):
    run = cli("predict", eeg_table.parent / what if what else eeg_table)
    assert run.code == 2
    assert "affectra train" in run.err


def test_memory_does_not_grow_with_the_recording(eeg_model, tmp_path):
    def peak(repeats):
        raw_of(np.tile(WAVES, (repeats, 1))).save(
            path := tmp_path / f"{repeats}_raw.fif", verbose=False
        )
        tracemalloc.start()
        eeg_model.predict(path)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(900) < 1.2 * peak(300)


@pytest.fixture
def annotated():
    random, labels = np.random.default_rng(1), [*RHYTHMS] * 2

    def recording():
        raw = raw_of(np.concatenate([brainwaves(label, random, 4) for label in labels]))
        return raw.set_annotations(mne.Annotations(np.arange(6) * 4, 0, labels))

    return [recording() for _ in range(3)]


def test_labels_come_from_annotations(annotated, tmp_path):
    for at, raw in enumerate(annotated):
        raw.save(tmp_path / f"{at}_raw.fif", verbose=False)
    result = affectra.evaluate(tmp_path, events="calm,drowsy")
    assert (result.n, result.labels, result.metrics["accuracy"]) == (12, ["calm", "drowsy"], 1)


def test_raw_and_epochs_go_in_as_they_are(annotated, eeg_model):
    assert affectra.evaluate(annotated).n == 18
    epochs = mne.Epochs(annotated[0], tmin=0, tmax=3, baseline=None, verbose=False)
    assert [row["prediction"] for row in eeg_model.predict(epochs)] == [*RHYTHMS] * 2
    assert len(eeg_model.predict(annotated[0], timeline=True)) == 23


def test_a_stretch_annotated_as_bad_is_left_out(eeg_model):
    raw = raw_of().set_annotations(mne.Annotations([3], [2], ["BAD_movement"]))
    assert [row["start"] for row in eeg_model.predict(raw, timeline=True)] == [0, 1, 5, 6]


def test_channels_finds_the_electrodes_and_bands_that_carry_the_label(cli, eeg_rows, tmp_path):
    two = [row for row in eeg_rows if row["label"] != "calm"]
    ranking = affectra.channels(two, folds=3, settings={"kinds": "entropy"})
    assert {each.name for each in ranking.channels[:2]} == {"AF7", "AF8"}
    assert {each.name for each in ranking.bands[:2]} == {"theta", "beta"}
    assert (ranking.curve[0].count, ranking.curve[0].score, len(ranking.chosen)) == (1, 1, 1)
    model = affectra.train(two, settings={"channels": ranking.chosen})
    assert model.scorer.front_end.electrodes == ranking.chosen


def test_adapting_takes_out_a_persons_offset(feature_rows, tmp_path):
    rows = [
        row | {"AF3_alpha": row["AF3_alpha"] + 9 * int(row["subject"][1])} for row in feature_rows
    ]
    plain, adapted = (
        affectra.evaluate(rows, recipe="linear", adapt=adapt) for adapt in (None, "subject")
    )
    assert adapted.metrics["accuracy"] > 0.9 > 0.8 > plain.metrics["accuracy"]
    model, new = affectra.train(rows[:90], recipe="linear", adapt="subject"), rows[-30:]
    hits = [
        np.mean([row["prediction"] == row["label"] for row in model.predict(new, baseline=own)])
        for own in (new[:15], None)
    ]
    assert hits[0] > 0.8 > 0.5 > hits[1]


def test_ids_clocks_and_codes_are_no_features(cli, feature_rows, saved, tmp_path):
    rows = [
        {"": at, "clock": 1.7e9 + at % 7, "code": at % 3, "window_id": at % 5} | row
        for at, row in enumerate(feature_rows)
    ]
    path = saved("\n".join(map(json.dumps, rows)), "a.jsonl")
    run = cli("train", path, "-o", tmp_path / "model")
    assert "3 features: AF3_alpha, AF4_alpha, AF4_beta" in run.err
    model = affectra.load(tmp_path / "model")
    reordered = [dict(reversed(row.items())) for row in feature_rows[:3]]
    assert [row["prediction"] for row in model.predict(reordered)] == ["a", "b", "c"]
    with pytest.raises(AffectraError, match="no column 'AF4_beta'"):
        model.predict([{"AF3_alpha": 1, "AF4_alpha": 1}])


def test_features_without_groups_are_split_into_blocks(feature_rows):
    result = affectra.evaluate(feature_rows, columns={"subject": ""})
    assert (result.protocol, result.findings[0].kind) == ("new-block", "few-groups")


def test_a_pickled_sequence_is_never_opened(sequence_rows, tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    result = affectra.evaluate(
        [*sequence_rows, sequence_rows[0] | {"sequence": tmp_path / "a.npy"}]
    )
    assert result.left_out == {"unreadable file": 1}


def test_one_recordings_epochs_are_split_into_blocks_with_a_warning():
    raw = raw_of(
        np.concatenate([brainwaves(label, np.random.default_rng(0), 24) for label in RHYTHMS])
    )
    raw.set_annotations(mne.Annotations(np.arange(36) * 2, 2, np.repeat([*RHYTHMS], 12)))
    for source in (raw, mne.Epochs(raw, tmin=0, tmax=1.99, baseline=None, verbose=False)):
        result = affectra.evaluate(source)
        assert (result.protocol, result.n) == ("new-block", 36)
        assert "one recording" in result.findings[-1].message


def test_ids_in_camel_case_are_groups(feature_rows):
    rows = [{"SubjectID": int(row["subject"][1])} | row | {"subject": None} for row in feature_rows]
    rows = [{key: value for key, value in row.items() if value is not None} for row in rows]
    assert affectra.audit(rows).protocol == "new-subject"
