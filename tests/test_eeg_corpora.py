"""Importers of EEG, on small generated copies of each corpus's layout."""

import csv

import edfio
import numpy as np
import pytest
from scipy.io import savemat

from affectra.data.recordings import Excerpt
from affectra.eeg.inspection import inspected

EMOTIV = "AF3,F7,F3,FC5,T7,P7,O1,O2,P8,T8,FC6,F4,F8,AF4"


def noise(*shape):
    return np.random.default_rng(0).normal(0, 20, shape)


def cells(*items):
    array = np.empty(len(items), object)
    array[:] = items
    return array


@pytest.fixture
def imported(cli, tmp_path):
    def run(corpus, files):
        for name, content in files.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(path)
            else:
                path.write_text(content) if isinstance(content, str) else savemat(path, content)
        done = cli("import", corpus, tmp_path / "in", "-o", tmp_path / "table.csv")
        assert done.code == 0, done.err
        return list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))

    return run


@pytest.fixture
def facts(tmp_path):
    def of(row):
        found = inspected(Excerpt(tmp_path / row["eeg"]))
        assert 5 < found.quality[found.channels[0]].microvolts < 25
        return len(found.channels), found.rate, found.duration

    return of


def columns(rows, *names):
    return [" ".join(row[name] for name in names) for row in rows]


def test_seed_orders_trials_by_number_and_sessions_by_date(imported, facts):
    trials = {"ab_eeg10": noise(62, 400), "ab_eeg2": noise(62, 600)}
    rows = imported("seed", {f"Preprocessed_EEG/1_2013{day}.mat": trials for day in (1107, 1027)})
    expected = ["1 2 neutral", "1 10 positive", "2 2 neutral", "2 10 positive"]
    assert columns(rows, "session", "trial", "label") == expected
    assert facts(rows[0]) == (62, 200, 3)


def test_seed_iv_takes_features_when_there_is_no_raw_signal(imported):
    values = noise(62, 3, 5)
    rows = imported("seed-iv", {"eeg_feature_smooth/2/7_20150717.mat": {"de_LDS1": values}})
    assert columns(rows, "subject", "session", "label") == ["s07 2 fear"] * 3
    assert float(rows[1]["Fpz_alpha"]) == pytest.approx(values[1, 1, 2], abs=1e-4)


def test_deap_drops_the_baseline_and_refuses_pickles(imported, facts, cli, tmp_path):
    rows = imported(
        "deap", {"s01.mat": {"data": noise(2, 40, 640), "labels": [[7, 2, 5, 5], [5, 9, 1, 1]]}}
    )
    assert (columns(rows, "label"), facts(rows[0])) == (["HVLA", "LVHA"], (32, 128, 2))
    (tmp_path / "in" / "s01.mat").rename(tmp_path / "in" / "s01.dat")
    assert "MATLAB release" in cli("import", "deap", tmp_path / "in", "-o", tmp_path / "b.csv").err


def test_dreamer(imported, facts):
    person = {"EEG": {"stimuli": cells(noise(256, 14), noise(384, 14))}}
    person |= {"ScoreValence": [4, 1], "ScoreArousal": [4, 3], "ScoreDominance": [2, 2]}
    rows = imported("dreamer", {"DREAMER.mat": {"DREAMER": {"Data": cells(person, person)}}})
    assert columns(rows, "subject", "label") == ["s01 HVHA", "s01 LVLA", "s02 HVHA", "s02 LVLA"]
    assert facts(rows[1]) == (14, 128, 3)


def test_gameemo_prefers_the_raw_files_in_their_hidden_folders(imported):
    names = (
        f"(S01)/{kind} EEG Data/.csv format/S01G3AllChannels.csv"
        for kind in ("Preprocessed", "Raw")
    )
    (row,) = imported("gameemo", dict.fromkeys(names, ""))
    assert ("Raw" in row["eeg"], row["label"], row["rate"]) == (True, "horror", "128")


def test_sleep_edf_merges_stages_and_trims_wake(imported):
    stages = [(0, 3600, "W"), (3600, 30, "4"), (3630, 30, "?"), (3660, 30, "R")]
    marks = [edfio.EdfAnnotation(at, length, f"Sleep stage {s}") for at, length, s in stages]
    files = {
        "SC4011E0-PSG.edf": "",
        "SC4011EH-Hypnogram.edf": edfio.Edf([], annotations=marks).write,
    }
    rows = imported("sleep-edf", files)
    assert columns([rows[0], *rows[-2:]], "start", "label") == ["1800 wake", "3600 N3", "3660 REM"]
    assert (len(rows), rows[0]["subject"]) == (62, "SC401")


def test_eegeyenet_puts_a_persons_trials_in_one_file(imported, facts):
    def save(path):
        np.savez(path, EEG=noise(3, 500, 129), labels=[[1, 0], [2, 1], [1, 1]])

    rows = imported("eegeyenet", {"LR_task_with_antisaccade_synchronised_min.npz": save})
    assert columns(rows, "subject", "start", "label") == ["p1 0.0 0", "p1 1.0 1", "p2 0.0 1"]
    assert facts(rows[0]) == (129, 500, 2)


def test_phyaat_gives_a_row_for_each_task(imported, facts):
    def save(path):
        marks = np.repeat([[-1, -1, -1], [3, 1, 0], [3, 1, 2]], 256, axis=0)
        header = f"{EMOTIV},PPG,gsrRaw,Label_N,Label_S,Label_T"
        np.savetxt(path, np.c_[noise(768, 16), marks], "%g", ",", header=header, comments="")

    rows = imported("phyaat", {"Signals/S1/S1_Signals.csv": save})
    assert columns(rows, "start", "label", "semantic") == ["2.0 listening 0", "4.0 resting 0"]
    assert facts(rows[0]) == (14, 128, 6)


def test_zuco_averages_its_readers_and_joins_labels_despite_a_typo(imported, tmp_path):
    def reader(power):
        bands = [f"TRT_{band}{n}" for band in "tabg" for n in (1, 2)]
        words = [{"content": "w"} | dict.fromkeys(bands, x) for x in (np.full(105, power), [])]
        read = {"content": "A wonderfully warm film.", "word": cells(*words)}
        return {"sentenceData": cells(read, {"content": "Unread", "word": np.nan})}

    labels = "sentence;sentiment_label\nA wonderfuly warm film;1\nUnread;0\n"
    files = {"resultsZAB_SR.mat": reader(1.0), "resultsZDM_SR.mat": reader(3.0)}
    (row,) = imported("zuco", files | {"sentiment_labels_task1.csv": labels})
    assert row["label"] == "positive"
    np.testing.assert_array_equal(np.load(tmp_path / row["sequence"]), [[2] * 8, [np.nan] * 8])
