import json

import numpy as np
import pytest

import affectra
from affectra import AffectraError


def noise(n_rows, seed=0):
    """Texts whose labels can't be told from their words."""
    random = np.random.default_rng(seed)
    return [
        {"text": " ".join(f"w{w}" for w in random.integers(2000, size=10)), "label": "ab"[at % 2]}
        for at in range(n_rows)
    ]


def test_json_has_the_promised_keys(cli, example_table):
    run = cli("evaluate", example_table, "--recipe", "tfidf", "--json")
    result = json.loads(run.out)
    assert (result["protocol"], result["n"], result["chance"]) == ("new-subject", 200, 0.25)
    assert result["labels"] == ["anger", "fear", "joy", "sadness"]
    assert set(result["metrics"]) == {
        "accuracy",
        "balanced_accuracy",
        "macro_f1",
        "weighted_f1",
        "ece",
    }
    assert set(result["intervals"]) == set(result["metrics"])
    assert result["above_chance"]
    assert [finding["kind"] for finding in result["findings"]] == ["label-shortcut"]  # By length.
    assert "recipe tfidf; protocol new-subject, 5 folds" in run.err


def test_the_terminal_shows_baseline_classes_and_confusion(cli, example_table):
    out = cli("evaluate", example_table, "--model", "text").out
    for part in ("That is above chance", "tfidf baseline", "precision", "true \\ predicted"):
        assert part in out


def test_noise_is_not_above_chance(cli, saved):
    path = saved("\n".join(map(json.dumps, noise(200))), "noise.jsonl")
    assert "That is not above chance" in cli("evaluate", path, "--recipe", "tfidf").out


def test_copies_do_not_lift_a_random_split():
    assert affectra.evaluate(noise(150) * 3, recipe="tfidf").metrics["accuracy"] < 0.6


def test_a_leaking_split_gives_the_clean_score_beside_its_own():
    rows = [row | {"split": "train"} for row in noise(300)]
    rows += [row | {"text": row["text"] + " too", "split": "test"} for row in noise(100)]
    result = affectra.evaluate(rows, recipe="tfidf")
    assert result.metrics["accuracy"] < 0.65 < 0.85 < result.as_given.metrics["accuracy"]
    assert (result.findings[0].kind, result.findings[0].severity) == ("duplicate-examples", "error")


def test_a_model_is_not_credited_for_rows_it_trained_on():
    rows = noise(100)
    result = affectra.evaluate(rows, affectra.train(rows, recipe="tfidf"))
    assert [(f.kind, f.severity) for f in result.findings] == [("seen-in-training", "error")]

    rows = [row | {"split": "train"} for row in rows]
    rows += [row | {"split": "test"} for row in noise(30) + noise(40, seed=1)]
    result = affectra.evaluate(rows, affectra.train(rows, recipe="tfidf"))
    assert (result.n, result.as_given.n) == (40, 70)


def test_label_trouble_is_said_before_training(cli, saved):
    rows = [row | {"split": "train" if at < 40 else "test"} for at, row in enumerate(noise(60))]
    rows[0]["label"], rows[1]["label"], rows[2]["text"], rows[59]["label"] = "lone", "", "", "new"
    path = saved("\n".join(map(json.dumps, rows)), "t.jsonl")
    before = cli("evaluate", path, "--recipe", "tfidf").err.partition("Fitting")[0]
    for note in ("never sees new", "lone (1 example)", "no label (row 2)", "empty text (row 3)"):
        assert note in before
    assert affectra.train(path, recipe="tfidf").labels == ("a", "b", "lone")


@pytest.mark.parametrize("command", [affectra.train, affectra.evaluate])
def test_one_class_is_refused(command):
    with pytest.raises(AffectraError, match="only one class, 'joy'"):
        command([row | {"label": "joy"} for row in noise(20)])


def test_a_models_labels_match_by_alias_and_map(text_model):
    rows = {
        "text": ["What a wonderful day!", "I adore you", "I'm so sad", "My fault", "Wow!", "Oh"],
        "label": ["Happiness", "love", "sad", "guilt", "happy", "sad;happy"],
    }
    result = affectra.evaluate(rows, text_model, label_map={"love": "joy"})
    assert (result.labels, result.n, sum(result.left_out.values())) == (["joy", "sadness"], 4, 2)
    assert result.confusion == [[3, 0], [0, 1]]  # "Wow!" is surprise, which isn't shared.


def test_a_fine_model_can_be_scored_on_merged_labels():
    rows = {
        "text": ["Thanks a lot!", "Haha, so funny", "I'm scared"],
        "label": ["joy", "joy", "fear"],
    }
    result = affectra.evaluate(
        rows, "text-fine", label_map={"gratitude": "joy", "amusement": "joy"}
    )
    assert (result.task, result.metrics["accuracy"]) == ("single-label", 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "text"}, "share no label"),
        ({"model": "text", "label_map": {"typo": "joy"}}, "--map names 'typo'"),
        ({"model": "text", "recipe": "tfidf"}, "don't go with --model"),
        ({"label_map": {"a": "b"}}, "needs --model"),
        ({"folds": 1}, "2 folds or more"),
    ],
)
def test_options_that_cannot_work_are_refused(options, cause):
    with pytest.raises(AffectraError, match=cause):
        affectra.evaluate(noise(20), **options)
