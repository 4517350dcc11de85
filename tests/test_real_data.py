"""The published files, as their authors saved them. See docs/benchmarks.md for the folder."""

import pytest

import affectra
from affectra import Layout
from affectra.data.examples import read_examples
from affectra.data.readers import read_table
from affectra.data.recordings import Excerpt
from affectra.eeg.inspection import inspected
from affectra.evaluation.protocols import plan
from affectra.evaluation.splitter import Splitter

pytestmark = pytest.mark.real_data


def examples(path, **layout):
    return read_examples(read_table(path, Layout(**layout)))


def test_isear_keeps_the_separators_inside_its_texts(real_data):
    columns = {"text": "SIT", "label": "Field1", "subject": "ID"}
    isear = examples(real_data / "files/text/isear_original.csv", columns=columns)
    assert (len(isear), len(isear.targets.names)) == (7666, 7)
    assert len(set(isear.groups["subject"])) == 1096
    assert sum("|" in text for text in isear.inputs["text"]) == 162


def test_goemotions_needs_only_names(real_data):
    folder = real_data / "files/text"
    names = (folder / "goemotions_emotions.txt").read_text().split()
    dev = examples(folder / "goemotions_dev.tsv", header="text,label,id", label_names=names)
    assert (len(dev), dev.targets.task, len(dev.targets.names)) == (5426, "multi-label", 28)


def test_meld_and_six_emotions_need_no_option(real_data):
    meld = examples(real_data / "files/text/meld_dev_sent_emo.csv")
    assert (len(meld), len(meld.targets.names)) == (1109, 7)
    assert plan(Splitter(meld, seed=0)).protocol == "new-dialogue"
    six = examples(real_data / "files/text/six_emotions_val.txt")
    assert (len(six), len(six.targets.names)) == (2000, 6)


def test_melds_stock_phrases_are_no_leak(real_data):
    found = plan(Splitter(examples(real_data / "text/meld.csv"), seed=0))
    assert "error" not in [finding.severity for finding in found.findings]
    assert len(found.folds[0].test) == 2610 - 2  # One scene is replayed in a later episode.


def test_the_baseline_holds_on_new_respondents(real_data):
    result = affectra.evaluate(real_data / "text/isear.csv", recipe="tfidf", folds=3)
    assert (result.protocol, result.n) == ("new-subject", 7666)
    assert 0.55 < result.metrics["accuracy"] < 0.7


def test_published_audio_and_video_files_get_a_prediction(real_data, speech_model):
    rows = speech_model.predict([real_data / "files/audio", real_data / "files/video"])
    assert [row["status"] for row in rows] == ["ok"] * 16


@pytest.mark.parametrize(
    ("pattern", "n_channels", "rate"),
    [
        ("bdf/*.bdf", 66, 2048),
        ("brainvision/*.vhdr", 26, 1000),
        ("edf/*", 136, 512),
        ("eeglab/*", 15, 256),
        ("emotiv/*", 14, 128),
        ("fif/*", 2, 200),
        ("gameemo/*", 14, 128),
        ("muse_lsl/*", 4, 256),
        ("openbci/*", 8, 250),
        ("phyaat/*", 14, 128),
        ("sleep_edf/*psg.edf", 2, 100),
        ("xdf/openbci*", 8, 1000),
    ],
)
def test_devices_files_open_with_their_channels_and_rate(real_data, pattern, n_channels, rate):
    layout = Layout(rate=128 if pattern.startswith(("gameemo", "phyaat")) else None)
    found = [inspected(Excerpt(f, layout=layout)) for f in (real_data / "files/eeg").glob(pattern)]
    assert {(len(each.channels), each.rate) for each in found} == {(n_channels, rate)}


def test_whisper_hears_the_words_of_a_real_clip(real_data):
    clip = real_data / "files/audio/03-01-01-01-01-01-01.wav"
    (row,) = affectra.load("speech+text").predict(clip, transcribe=True, timeline=True)
    assert "talking by the door" in row["text"]
