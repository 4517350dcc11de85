"""The contract that every recipe keeps, for every task. Generated data proves plumbing only."""

import json
import shutil

import numpy as np
import pytest

import affectra
from affectra import AffectraError
from affectra.recipes import RECIPES, choose_recipe

VALENCE = {"anger": 100, "fear": 200, "sadness": 300, "joy": 900}
TASKS = {
    "single-label": ({}, "accuracy"),
    "multi-label": ({"target": ["glad", "tense"]}, "macro_f1"),
    "regression": ({"target": "valence"}, "concordance"),
}


@pytest.fixture(scope="module")
def settings(tiny_settings):
    """A recipe that is missing here fails the whole contract."""
    return {"transformer": tiny_settings, "tfidf": {}}


@pytest.fixture(scope="module")
def rows(example_rows):
    return [
        {
            **row,
            "glad": int(row["label"] == "joy"),
            "tense": None if at % 10 == 0 else int(row["label"] in ("anger", "fear")),
            "valence": VALENCE[row["label"]],
            "split": "test" if row["subject"] in ("writer0", "writer1") else "train",
        }
        for at, row in enumerate(example_rows)
    ]


@pytest.fixture(scope="module", params=[(r, t) for r in RECIPES for t in TASKS], ids="-".join)
def trained(request, rows, settings, tmp_path_factory):
    recipe, task = request.param
    folder = tmp_path_factory.mktemp("trained") / "model"
    model = affectra.train(rows, folder, recipe=recipe, settings=settings[recipe], **TASKS[task][0])
    assert model.task == task
    return model


def test_it_learns_and_evaluate_repeats_its_test_score(trained, rows):
    layout, metric = TASKS[trained.task]
    result = affectra.evaluate(rows, trained, **layout)
    assert (result.n, result.above_chance, result.findings) == (40, True, [])
    assert result.metrics[metric] > 0.85
    assert result.metrics == pytest.approx(trained.manifest.scores["test"])


def test_its_bundle_is_only_data_and_works_elsewhere(trained, rows, tmp_path):
    assert {path.suffix for path in trained.folder.iterdir()} == {".json", ".onnx"}
    assert [path.name for path in trained.folder.parent.iterdir()] == ["model"]
    assert b"site-packages" not in (trained.folder / "model.onnx").read_bytes()
    assert json.loads((trained.folder / "model.json").read_text())["labels"] == list(trained.labels)
    moved = shutil.copytree(trained.folder, tmp_path / "moved")
    assert affectra.load(moved).predict(rows) == trained.predict(rows)


def test_a_row_does_not_depend_on_its_batch(trained, rows):
    texts = [row["text"] for row in rows[:40]] + ["I am furious. " * 100, "unheard-of"]
    alone = np.concatenate([trained.score({"text": [text]})[0] for text in texts])
    np.testing.assert_allclose(trained.score({"text": texts})[0], alone, rtol=1e-4, atol=1e-4)


def test_it_adds_the_columns_of_its_task(trained):
    good, empty = trained.predict(["Yesterday in Lisbon: I absolutely loved the concert!", ""])
    expected = {
        "single-label": {"prediction": "joy", "p_joy": pytest.approx(1, abs=0.3)},
        "multi-label": {"prediction": "glad", "p_glad": pytest.approx(1, abs=0.3)},
        "regression": {"predicted_valence": pytest.approx(900, abs=200)},
    }[trained.task]
    assert {name: good[name] for name in expected} == expected
    assert set(empty.values()) == {"", None, "empty text"}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_seed_repeats_an_evaluation(recipe, rows, settings):
    first, again, other = (
        affectra.evaluate(rows, recipe=recipe, settings=settings[recipe], seed=seed).metrics
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_settings_override_presets_and_may_be_typed_as_text():
    recipe = choose_recipe(["text"], None, "best", {"epochs": "2", "learning_rate": "1e-5"})
    assert (recipe.name, recipe.epochs, recipe.learning_rate) == ("transformer", 2, 1e-5)
    assert recipe.encoder != choose_recipe(["text"], None, "fast", {}).encoder


@pytest.mark.parametrize(
    ("name", "preset", "settings", "cause"),
    [
        ("bertt", "fast", {}, "no recipe 'bertt'"),
        (None, "slow", {}, "no preset 'slow'"),
        (None, "fast", {"epoch": 2}, "no setting 'epoch'"),
        (None, "fast", {"epochs": "0"}, "epochs can't be '0'"),
    ],
)
def test_a_wrong_setting_is_named(name, preset, settings, cause):
    with pytest.raises(AffectraError, match=cause):
        choose_recipe(["text"], name, preset, settings)
