import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import affectra
from affectra import AffectraError
from affectra.runtime.bundle import BUNDLED

PLAIN_CASES = {
    "anger": "I am absolutely furious with you!",
    "disgust": "That smell is disgusting, it makes me sick.",
    "fear": "I'm terrified of what happens next.",
    "joy": "What a wonderful day!",
    "neutral": "The train leaves from platform four.",
    "sadness": "I miss her so much, I cried all night.",
    "surprise": "Wow, I never expected that!",
}
TEXTS = list(PLAIN_CASES.values())


def probabilities(row):
    return [value for name, value in row.items() if name.startswith("p_")]


def test_text_knows_plain_cases_and_its_probabilities_sum_to_one(text_model):
    rows = text_model.predict(TEXTS)
    assert [row["prediction"] for row in rows] == list(PLAIN_CASES) == list(text_model.labels)
    for row in rows:
        assert sum(probabilities(row)) == pytest.approx(1, abs=1e-9)
        assert row["confidence"] == row["p_" + row["prediction"]] == max(probabilities(row))


def test_text_fine_joins_the_labels_over_their_thresholds():
    model = affectra.load("text-fine")
    row = model.predict("Thank you so much, I love it!")[0]
    pairs = zip(model.labels, model.manifest.calibration.thresholds, strict=True)
    over = {label for label, threshold in pairs if row[f"p_{label}"] >= threshold}
    assert len(model.labels) == 28
    assert set(row["prediction"].split(";")) == over >= {"gratitude", "love"}


def test_the_bundled_models_fit_their_limit():
    assert sum(file.stat().st_size for file in BUNDLED["text"].parent.iterdir()) < 30e6


def test_a_text_scores_the_same_alone_in_a_batch_and_across_threads(text_model):
    batch = text_model.predict(
        [*TEXTS, *(f"{text} {n}" for text in TEXTS for n in range(20)), "A long day. " * 90]
    )
    with ThreadPoolExecutor(4) as pool:
        for alone, together in zip(pool.map(text_model.predict, TEXTS), batch, strict=False):
            assert probabilities(alone[0]) == pytest.approx(probabilities(together), abs=1e-4)


def test_the_end_of_a_long_text_counts(text_model):
    opening = "The train leaves from platform four. " * 30
    scared, glad = text_model.predict([opening + PLAIN_CASES[x] * 100 for x in ("fear", "joy")])
    assert (scared["prediction"], glad["prediction"]) == ("fear", "joy")


def test_every_row_stays_in_order_with_its_columns(text_model, saved):
    path = saved(
        "id,Text,prediction,Status,id\n007,None,a,b,c\n2,,d,e,f\n3,Ich bin sehr traurig,g,h,i\n"
    )
    rows = text_model.predict(path)
    assert list(rows[0].values())[:5] == ["007", "None", "a", "b", "c"]
    assert list(rows[0])[:7] == [
        "id",
        "Text",
        "prediction",
        "Status",
        "id_2",
        "affectra_prediction",
        "confidence",
    ]
    assert [row["affectra_status"] for row in rows] == ["ok", "empty text", "not English (German)"]
    assert [row["affectra_prediction"] is None for row in rows] == [False, True, True]


def test_a_row_under_the_least_confidence_is_uncertain(text_model):
    rows = text_model.predict(TEXTS)
    middle = sorted(row["confidence"] for row in rows)[3]
    for before, after in zip(rows, text_model.predict(TEXTS, min_confidence=middle), strict=True):
        doubt = {"prediction": "uncertain", "status": "uncertain"}
        assert after == (before | doubt if before["confidence"] < middle else before)


def test_a_timeline_scores_a_document_sentence_by_sentence(text_model, saved):
    document = f"{PLAIN_CASES['joy']} {PLAIN_CASES['fear']}\n\n{PLAIN_CASES['anger']}\n"
    rows = text_model.predict(saved(document, "story.txt"), timeline=True)
    assert [row["prediction"] for row in rows] == ["joy", "fear", "anger"]
    assert all(document[row["start"] : row["end"]] == row["text"] for row in rows)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_comes_back_as_a_frame(text_model, library):
    frame = library.DataFrame(
        {"n": [1, 2], "review": ["What a wonderful day! I'm terrified.", None]}
    )
    whole, timeline = text_model.predict(frame), text_model.predict(frame, timeline=True)
    assert type(whole) is type(timeline) is library.DataFrame
    assert (list(whole["status"]), whole["n"].dtype) == (["ok", "empty text"], frame["n"].dtype)
    assert list(timeline["n"]) == [1, 1, 2]
    assert list(timeline["prediction"])[:2] == ["joy", "fear"]
    assert [row["status"] for row in text_model.predict(frame["review"])] == ["ok", "empty text"]
    assert len(text_model.predict(frame[:0])) == 0


def test_a_pandas_index_survives(text_model):
    frame = pd.DataFrame({"text": TEXTS[:3]}, index=[9, 4, 4])
    predicted = text_model.predict(frame)["prediction"]
    assert list(predicted.items()) == [(9, "anger"), (4, "disgust"), (4, "fear")]


def test_a_folder_gives_every_column_and_each_rows_file(text_model, saved, tmp_path):
    saved("review,stars\nWhat a wonderful day!,5\n", "a.csv")
    saved(PLAIN_CASES["fear"], "b.txt")
    saved("junk", "._b.txt")
    rows = text_model.predict(tmp_path)
    found = [(row["stars"], row["file"][-5:], row["prediction"]) for row in rows]
    assert found == [("5", "a.csv", "joy"), (None, "b.txt", "fear")]


def test_results_never_replace_their_input(text_model, saved):
    path = saved("text\nhello\n")
    with pytest.raises(AffectraError, match="one of the inputs"):
        text_model.predict(path, output=path)


def test_memory_does_not_grow_with_the_table(text_model, saved, tmp_path):
    def peak(n_rows):
        path = saved("id,text\n" + "".join(f"{at:0100},\n" for at in range(n_rows)))
        tracemalloc.start()
        text_model.predict(path, output=tmp_path / "out.jsonl")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(40_000) < 1.5 * peak(10_000)


def test_a_bundled_model_can_be_saved_and_loaded(tmp_path):
    model = affectra.load("text-fine")
    model.save(tmp_path / "copy")
    assert affectra.load(tmp_path / "copy").predict(TEXTS) == model.predict(TEXTS)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("model.onnx", lambda content: content[:1000], "damaged"),
        ("tokenizer.json", lambda content: b"{}", "damaged"),
        ("model.json", lambda content: content[:50], "damaged"),
        ("model.json", lambda content: content.replace(b'"format": 1', b'"format": 99'), "Upgrade"),
        ("model.json", lambda content: content.replace(b'"model.onnx"', b'"../x"'), "damaged"),
    ],
)
def test_a_damaged_bundle_says_so(tmp_path, name, change, cause):
    folder = shutil.copytree(BUNDLED["text"].parent, tmp_path / "model")
    (tmp_path / "x").touch()
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    with pytest.raises(AffectraError, match=cause):
        affectra.load(folder)


def test_bundles_of_every_released_format_still_predict_the_same(request, monkeypatch):
    folders = sorted((request.path.parent / "released_bundles").glob("*/"))
    assert folders
    for folder in folders:
        expected = json.loads(folder.with_suffix(".json").read_text())
        model = affectra.load(folder)
        monkeypatch.chdir(folder.parent)
        names = list(expected[0])
        given = names[
            : next(at for at, name in enumerate(names) if name.startswith(("predict", "missing")))
        ]
        rows = model.predict([{name: row[name] for name in given} for row in expected])
        assert rows == [pytest.approx(row, abs=0.01) for row in expected]
