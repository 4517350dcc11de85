import json
import re
from xml.etree import ElementTree

import pytest

import affectra

MARKUP = "<script>alert(1)</script>$x_{$"


@pytest.fixture
def report(cli, tmp_path):
    def made(*arguments):
        run = cli(*arguments, "--report", tmp_path / "report.html")
        assert run.code == 0, run.err
        html = (tmp_path / "report.html").read_text()
        assert "<script" not in html
        assert not re.search(r"""(src|href)=["'](?!#|data:)|url\((?!#)|@import""", html)
        return html

    return made


def titles(html):
    return set(re.findall("<h2>(.*?)</h2>", html))


@pytest.fixture
def marked_up(example_rows, saved):
    rows = [
        row | {"label": row["label"].replace("joy", MARKUP[:-5]), "text": MARKUP + row["text"]}
        for row in example_rows
    ]
    rows[0]["label"] = rows[1]["label"] = rows[2]["label"] = "fear"
    return saved("\n".join(map(json.dumps, rows)), "a.jsonl")


def test_an_evaluation_opens_with_its_verdict_and_saves_its_figures(report, marked_up, tmp_path):
    html = report("evaluate", marked_up, "--recipe", "tfidf", "--figures", tmp_path / "figures")
    assert html.index("That is above chance") < html.index("<table") < html.index("specificity")
    expected = {"Confusion", "ROC", "Precision and recall", "Calibration", "By subject"}
    assert titles(html) > expected | {"The most confident mistakes"}
    assert len([ElementTree.parse(file) for file in (tmp_path / "figures").glob("*.svg")]) == 5


def test_trainings_own_report_quotes_nothing(report, example_table, tiny_settings, tmp_path):
    settings = [f"--set={key}={value}" for key, value in (tiny_settings | {"epochs": 2}).items()]
    full = report(
        "train", example_table, "-o", tmp_path / "m", "--recipe", "transformer-cnn", *settings
    )
    own = (tmp_path / "m" / "report.html").read_text()
    assert titles(own) == titles(full) > {"Learning curves"}
    assert "Grad-CAM" in own
    assert [bool(re.search("writer|Lisbon|Oslo|Cairo|lisbon", html)) for html in (full, own)] == [
        True,
        False,
    ]


def test_a_fused_models_report_maps_its_attention(fused_rows, tiny_settings):
    settings = {
        "text_encoder": tiny_settings["encoder"],
        "pretrained": False,
        "epochs": 1,
        "width": 8,
    }
    model = affectra.train(fused_rows[:48], settings=settings)
    html = (model.folder / "report.html").read_text()
    assert "text asks" in html
    assert "audio asks" in html


def test_predictions_and_their_timeline(report, marked_up, eeg_model, eeg_rows):
    assert "200 of 200 rows" in report("predict", marked_up)
    html = report("predict", eeg_rows[0]["eeg"], "--model", eeg_model.folder, "--timeline")
    assert "Timeline of recording01.csv (row 1)" in titles(html)


def test_the_other_commands(report, eeg_table, eeg_model, eeg_rows):
    assert "Loss without each electrode" in titles(report("channels", eeg_table, "--folds", 2))
    assert "Paired tests" in titles(
        report("compare", eeg_table, "--recipes", "linear,svm", "--seeds", 1)
    )
    assert "0.977" in report("reproduce", "eeg-fuzzy-svm", eeg_table, "--recipes", "linear")
    assert "On the scalp" in titles(
        report("explain", eeg_rows[0]["eeg"], "--model", eeg_model.folder)
    )
    assert ">wonderful</span>" in report("explain", "--text", f"{MARKUP} wonderful")


@pytest.mark.parametrize("target", ["AF3_alpha", "first,second"])
def test_regression_and_several_labels(target, feature_rows, tmp_path):
    rows = [
        row | {"first": row["label"] == "a", "second": at % 2}
        for at, row in enumerate(feature_rows)
    ]
    affectra.save_report(
        affectra.evaluate(rows, recipe="linear", target=target), tmp_path / "a.html"
    )
    assert "The most confident mistakes" in titles((tmp_path / "a.html").read_text())


def test_a_report_never_replaces_a_table(cli, example_table):
    assert "ends in .html" in cli("predict", example_table, "--report", example_table).err
