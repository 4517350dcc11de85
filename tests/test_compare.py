"""Comparisons, augmentation and the five studies. Generated data proves plumbing only."""

import json
from random import Random

import numpy as np
import pytest
import torch
import transformers
from scipy import stats

import affectra
from affectra import AffectraError
from affectra.evaluation.statistics import holm, repeated_anova
from affectra.experiments.studies import PAPERS
from affectra.recipes import choose_recipe
from affectra.recipes.contenders import contenders
from affectra.recipes.text import TfidfRecipe
from affectra.text import augmenters, cleaning
from affectra.training.estimators import EstimatorLearner

TEXT = "The storm wrecked our small boat. We were frightened all night. Nobody slept."


def test_holm_and_the_anova_match_cases_with_known_answers():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
    scores = np.random.default_rng(0).normal(size=(2, 6))
    paired = stats.ttest_rel(*scores)
    assert repeated_anova(scores) == pytest.approx((paired.statistic**2, paired.pvalue))


def test_compare_tells_a_real_difference_from_none(example_rows):
    result = affectra.compare(example_rows, "tfidf:c=1,tfidf:c=1.01,tfidf:most_terms=1", seeds=2)
    assert [pair.significant for pair in result.pairs] == [False, True, True]
    assert result.recipes[-1].model == "tfidf:most_terms=1"
    assert result.anova["p_value"] < 0.01
    assert all(len(e.by_seed) == 2 and e.n == 200 and e.train_seconds > 0 for e in result.recipes)


def test_a_killed_comparison_resumes_with_the_folds_that_it_lacks(feature_rows, monkeypatch):
    fit, calls = EstimatorLearner.fit, []

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(EstimatorLearner, "fit", counted)
    with pytest.raises(KeyboardInterrupt):
        affectra.compare(feature_rows, "linear,svm", seeds=1, seed=7)
    affectra.compare(feature_rows, "linear,svm", seeds=1, seed=7)
    assert len(calls) == 10 + 1
    affectra.compare(feature_rows[3:], "linear", seeds=1, seed=7)
    assert len(calls) == 11 + 5


def test_ablating_turns_off_each_part_in_turn():
    whole, *others = contenders(["text"], ["cst"], "fast", {}, ablate=True).values()
    off = [[name for name in whole.switches if not getattr(other, name)] for other in others]
    assert off == [[name] for name in whole.switches]
    with pytest.raises(AffectraError, match="none of these recipes has the setting 'kernel'"):
        contenders(["text"], ["cst"], "fast", {"kernel": "rbf"}, ablate=False)


def test_each_augmenter_does_what_its_name_says():
    before = TEXT.split()
    after = {
        name: alter(TEXT, 0.2, Random(1)).split() for name, alter in augmenters.AUGMENTERS.items()
    }
    assert all(words != before for words in after.values())
    assert sorted(after["swap"]) == sorted(after["shuffle"]) == sorted(before)
    assert (len(after["deletion"]), len(after["insertion"])) == (10, 16)
    assert [word for word in after["punctuation"] if word[0].isalpha()] == before
    for old, new in zip(before, after["synonym"], strict=True):
        assert old == new or new.strip(".") in augmenters.synonyms()[old.strip(".").lower()]


def test_only_training_rows_are_augmented(example_rows, monkeypatch):
    altered = []
    monkeypatch.setitem(
        augmenters.AUGMENTERS, "swap", lambda text, *_: altered.append(text) or text
    )
    sides = ["train"] * 140 + ["dev"] * 30 + ["test"] * 30
    rows = [
        row | {"split": side, "subject": ""} for row, side in zip(example_rows, sides, strict=True)
    ]
    result = affectra.evaluate(rows, recipe="tfidf", settings={"augment": "swap", "copies": 2})
    assert sorted(altered) == sorted(row["text"] for row in rows[:140] * 2)
    assert result.n <= 30


def test_back_translation_goes_through_any_two_models(make_encoder):
    folder = make_encoder("t5", d_model=16, d_ff=16, d_kv=8, num_layers=1, decoder_start_token_id=3)
    recipe = TfidfRecipe(translators=[f"{folder}|there:", folder])
    expected = ["so sad", "so happy"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    for prompt in ("there: ", ""):
        ids = torch.tensor(tokenizer([prompt + text for text in expected]).input_ids)
        expected = tokenizer.batch_decode(
            model.generate(ids, max_new_tokens=2 * ids.shape[1]), skip_special_tokens=True
        )
    assert recipe._back_translated(["so sad", "so happy"]) == expected


def test_berts_cleaning():
    assert (
        cleaning.cleaned("<b>I can't</b> — Café's SAD!! me@x.org &amp; it's over")
        == "i can not cafe s sad it is over"
    )
    assert cleaning.without_stop_words("I was not happy") == "not happy"


@pytest.mark.parametrize(
    ("family", "sizes"),
    [
        ("xlnet", {"d_model": 32, "n_layer": 1, "n_head": 2, "d_inner": 32}),
        ("t5", {"d_model": 32, "d_ff": 32, "d_kv": 8, "num_layers": 1}),
        *(
            (
                family,
                {
                    "hidden_size": 32,
                    "num_hidden_layers": 1,
                    "num_attention_heads": 2,
                    "intermediate_size": 32,
                },
            )
            for family in ("roberta", "electra", "deberta-v2")
        ),
    ],
)
def test_every_family_trains_and_exports_under_the_convolutions(
    family, sizes, make_encoder, example_rows
):
    settings = {"encoder": make_encoder(family, **sizes), "epochs": 1, "filters": 8}
    model = affectra.train(example_rows[:40], recipe="transformer-cnn", settings=settings)
    assert model.manifest.export["mean_gap"] < 1e-3
    assert [row["status"] for row in model.predict(["sad", "so sad " * 40])] == ["ok", "ok"]


def test_every_row_of_every_study_is_a_recipe():
    for name, paper in PAPERS.items():
        modalities = ["eeg"] if "eeg" in name else ["text", "audio"]
        names = [row.recipe for row in paper.rows]
        assert list(contenders(modalities, names, "fast", {}, ablate=False)) == names
    assert choose_recipe(["text"], "emotion-fusion", "fast", {}).name == "cst"


def test_reproduce_shows_what_augmenting_before_the_split_buys(cli, saved):
    random, words = Random(0), sorted(augmenters.synonyms())
    rows = [{"text": " ".join(random.sample(words, 12)), "label": at % 2} for at in range(120)]
    table = saved("\n".join(map(json.dumps, rows)), "a.jsonl")
    result = json.loads(
        cli("reproduce", "isear-transformer-cnn", table, "--recipes", "tfidf", "--json").out
    )
    assert result["table"][0] == {
        "model": "XLNet",
        "published": 0.933,
        "permissive": None,
        "fair": None,
    }
    assert result["table"][-1]["permissive"] > 0.9 > 0.7 > result["table"][-1]["fair"]
    assert result["findings"][0]["kind"] == "permissive-protocol"


def test_reproduce_puts_one_recordings_windows_on_both_sides_only_when_permissive(eeg_rows):
    result = affectra.reproduce("eeg-fuzzy-svm", eeg_rows, recipes="fcm-svm:kernel=linear")
    assert (result.fair.protocol, result.fair.recipes[0].n) == ("new-subject", 36)
    assert result.permissive.recipes[0].n == pytest.approx(36 * 7 / 5, abs=2)
