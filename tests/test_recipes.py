"""The contract that every recipe keeps. Generated data proves plumbing only."""

import json
import shutil
from typing import NamedTuple

import numpy as np
import pytest

import affectra
from affectra import AffectraError
from affectra.recipes import RECIPES, choose_recipe
from affectra.recipes.fusion import FUSIONS
from affectra.recipes.signal_networks import SIGNAL_NETWORKS

TASKS = {
    "single-label": ({}, "accuracy"),
    "multi-label": ({"target": ["first", "early"]}, "macro_f1"),
    "regression": ({"target": "rank"}, "concordance"),
}
ROWS = {"text": "example_rows", "audio": "speech_rows", "eeg": "eeg_rows"}
ROWS |= {"features": "feature_rows", "sequence": "sequence_rows", "video": "video_rows"}
ROWS |= {"text+audio": "fused_rows"}
KERNELS = ("linear", "poly", "rbf", "sigmoid")
# Each way of fitting meets every task. An export takes seconds, so the other recipes meet one.
CASES = [
    *((recipe, "text", task) for recipe in ("transformer", "tfidf") for task in TASKS),
    *(("linear", "audio", task) for task in TASKS),
    ("audio-transformer", "audio", "single-label"),
    ("audio-transformer+best", "audio", "regression"),
    ("audio-cnn", "audio", "multi-label"),
    *((recipe, "features", task) for recipe in ("svm", "forest") for task in TASKS),
    *((f"fcm-svm+{kernel}", "eeg", "single-label") for kernel in KERNELS),
    ("linear", "sequence", "single-label"),
    ("tangent-space", "eeg", "single-label"),
    ("cnn-lstm", "eeg", "single-label"),
    ("cnn-lstm-forest", "eeg", "single-label"),
    ("fcm-cnn-lstm+svm", "features", "single-label"),
    ("lstm", "features", "regression"),
    ("bilstm", "sequence", "single-label"),
    ("attention-rnn", "sequence", "multi-label"),
    ("eeg-transformer", "sequence", "single-label"),
    *((recipe, "eeg", "single-label") for recipe in ("cnn-gru", "resnet", "vgg", "cnn-3d")),
    ("multi-branch-cnn", "eeg", "single-label"),
    *((recipe, "text", "single-label") for recipe in ("cst", "bert", "transformer-cnn")),
    ("video-resnet", "video", "single-label"),
    *(("late-fusion", "text+audio", task) for task in TASKS),
    ("cross-modal+best", "text+audio", "single-label"),
    ("early-fusion", "text+audio", "single-label"),
    ("attention-fusion", "text+audio", "regression"),
    ("emotion-fusion", "text+audio", "multi-label"),
    ("emotion-fusion+alone", "eeg", "single-label"),
]


class Case(NamedTuple):
    model: affectra.Model
    rows: list[dict]
    options: dict


@pytest.fixture(scope="module")
def settings(tiny_settings, tiny_whisper, tiny_resnet):
    small = {"width": 16, "epochs": 12, "batch_size": 8, "learning_rate": 5e-3, "dropout": 0}
    slower = {
        "frozen": 0,
        "learning_rate": 1e-3,
        "head_learning_rate": 1e-2,
        "epochs": 25,
        "patience": 25,
    }
    fusion = small | {"text_encoder": tiny_settings["encoder"], "pretrained": False}
    return {
        "transformer": tiny_settings,
        **dict.fromkeys(("cst", "bert", "transformer-cnn"), tiny_settings | slower),
        **{recipe.name: fusion for recipe in FUSIONS},
        "cross-modal+best": fusion
        | {"pretrained": True, "audio_encoder": tiny_whisper, "tuning_epochs": 1},
        "emotion-fusion+alone": small,
        "video-resnet": {"encoder": tiny_resnet, "frames": 2},
        "audio-transformer": {"encoder": tiny_whisper},
        "audio-transformer+best": {"encoder": tiny_whisper, "epochs": 2},
        "audio-cnn": {"width": 32, "epochs": 12, "batch_size": 4, "augment": False},
        **{f"fcm-svm+{kernel}": {"kernel": kernel} for kernel in KERNELS},
        **{recipe.name: small for recipe in SIGNAL_NETWORKS},
        "fcm-cnn-lstm+svm": small | {"top": "svm"},
    }


def with_every_task(rows):
    labels, subjects = (sorted({row[key] for row in rows}) for key in ("label", "subject"))
    return [
        {
            **row,
            "first": int(row["label"] == labels[0]),
            "early": None if at % 10 == 0 else int(row["label"] in labels[:2]),
            "rank": 100 * (1 + labels.index(row["label"])),
            "split": "test" if row["subject"] in subjects[1:3] else "train",
        }
        for at, row in enumerate(rows)
    ]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def case(request, settings, tmp_path_factory):
    name, modality, task = request.param
    recipe, _, preset = name.partition("+")
    rows = with_every_task(request.getfixturevalue(ROWS[modality]))
    preset = "best" if preset == "best" else "fast"
    options = {"recipe": recipe, "preset": preset, "settings": settings.get(name)}
    options |= TASKS[task][0]
    model = affectra.train(rows, tmp_path_factory.mktemp("trained") / "model", **options)
    assert (model.task, model.modality) == (task, modality)
    return Case(model, rows, options)


def numbers(model, rows):
    names = [name for name in rows[0] if name.startswith(("p_", "predicted_"))]
    assert len(names) == len(model.labels)
    return np.array([[row[name] for name in names] for row in rows])


def test_every_recipe_is_under_contract():
    assert {name.partition("+")[0] for name, _, _ in CASES} == set(RECIPES)


def test_it_learns_and_evaluate_repeats_its_test_score(case):
    layout, metric = TASKS[case.model.task]
    result = affectra.evaluate(case.rows, case.model, **layout)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    n_test = sum(row["split"] == "test" for row in case.rows)
    assert (result.n, result.above_chance, errors) == (n_test, True, [])
    assert result.metrics[metric] > 0.8
    assert result.metrics == pytest.approx(case.model.manifest.scores["test"])


def test_its_bundle_is_only_data_and_works_elsewhere(case, tmp_path):
    model, folder = case.model, case.model.folder
    assert {path.suffix for path in folder.rglob("*.*")} <= {".json", ".onnx", ".npz", ".html"}
    assert [path.name for path in folder.parent.iterdir()] == ["model"]
    assert not any(b"site-packages" in path.read_bytes() for path in folder.rglob("*.onnx"))
    assert json.loads((folder / "model.json").read_text())["labels"] == list(model.labels)
    moved = shutil.copytree(folder, tmp_path / "moved")
    assert affectra.load(moved).predict(case.rows[:8]) == model.predict(case.rows[:8])


def test_a_row_does_not_depend_on_its_batch(case):
    rows = case.rows[:24]
    if case.model.modality == "text":
        rows = [*rows, {"text": "I am furious. " * 100}, {"text": "unheard-of"}]
    alone = [case.model.predict([row])[0] for row in rows]
    together = numbers(case.model, case.model.predict(rows))
    np.testing.assert_allclose(together, numbers(case.model, alone), rtol=1e-4, atol=1e-4)


def test_it_adds_the_columns_of_its_task_and_keeps_an_empty_row(case):
    first = min(case.rows, key=lambda row: (row["label"], row["split"] == "test"))
    good, empty = case.model.predict([first, dict.fromkeys(first, "")])
    expected = {
        "single-label": {"prediction": first["label"], "status": "ok"},
        "multi-label": {"p_first": pytest.approx(1, abs=0.4), "status": "ok"},
        "regression": {"predicted_rank": pytest.approx(100, abs=100), "status": "ok"},
    }[case.model.task]
    assert {name: good[name] for name in expected} == expected
    assert set(empty.values()) - {"", None, empty.get("missing")} == {empty["status"]} != {"ok"}


@pytest.mark.parametrize(
    ("name", "modality"),
    [("transformer", "text"), ("tfidf", "text"), ("audio-transformer+best", "audio")],
)
def test_a_seed_repeats_an_evaluation(name, modality, settings, request):
    rows = with_every_task(request.getfixturevalue(ROWS[modality]))
    recipe, _, preset = name.partition("+")
    options = {"recipe": recipe, "preset": preset or "fast", "settings": settings.get(name)}
    first, again, other = (affectra.evaluate(rows, **options, seed=s).metrics for s in (1, 1, 2))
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
