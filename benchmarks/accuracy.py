"""Accuracy on real data: python -m benchmarks.accuracy DATA PART [--preset best] [--folds N]

It prints rows of a Markdown table.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.metrics import precision_recall_curve

import affectra
from affectra.arrays import Floats
from affectra.data.examples import Examples
from affectra.data.targets import Targets
from affectra.evaluation.metrics import Outcome
from affectra.evaluation.protocols import plan
from affectra.evaluation.result import Score
from affectra.evaluation.splitter import Splitter
from affectra.evaluation.tested import Tested
from affectra.experiments.folds import run_folds
from affectra.experiments.preparation import Study
from affectra.progress import log
from affectra.recipes import choose_recipe
from affectra.recipes.text import TfidfRecipe
from affectra.training.fitting import learner_for
from benchmarks.measuring import score_row
from benchmarks.tables import text_examples
from benchmarks.text_model.corpus import BASIC, csv_rows, ekman_map


def bundled(arguments: argparse.Namespace) -> None:
    data, folder = arguments.data, arguments.data / "text"
    goemotions, ekman = text_examples(data, "goemotions"), ekman_map(data)
    for name in ("text", "text-fine"):
        score = _ekman_score(affectra.load(name), goemotions, ekman)
        score_row(f"{name}, GoEmotions, seven labels", score, "macro_f1")
    result = affectra.evaluate(folder / "goemotions.csv", "text-fine")
    score_row("text-fine, GoEmotions", result, "macro_f1", "micro_f1")
    for title, name, renamed in (
        ("GoEmotions, rows with one emotion", "goemotions", ekman),
        ("ISEAR", "isear", {}),
        ("enVENT", "envent", {}),
        ("MELD", "meld", {}),
    ):
        result = affectra.evaluate(folder / f"{name}.csv", "text", label_map=renamed)
        score_row(f"text, {title}", result, "balanced_accuracy", "ece")
    events = [row for row in csv_rows(folder / "envent.csv") if row["label"] != "no-emotion"]
    score_row(
        "text, enVENT less no-emotion",
        affectra.evaluate(events, "text"),
        "balanced_accuracy",
        "ece",
    )


def six_emotions(arguments: argparse.Namespace) -> None:
    """Through `train`, so that the score is the exported bundle's."""
    table = arguments.data / "text" / "six_emotions.csv"
    model = affectra.train(table, preset=arguments.preset)
    result = affectra.evaluate(table, model)
    score_row(f"{arguments.preset}, six emotions", result, "accuracy", "macro_f1", "ece")
    print(f"| {model.manifest.export} | {model.manifest.scores} |")


def isear(arguments: argparse.Namespace) -> None:
    """The first few of the five folds that `evaluate` runs."""
    examples = Study.of(text_examples(arguments.data, "isear"), TfidfRecipe()).examples
    splitter = Splitter(examples, seed=0)
    whole = plan(splitter)
    part = replace(whole, folds=whole.folds[: arguments.folds])
    for name in ("tfidf", "transformer"):
        settings = {"encoder": arguments.encoder} if arguments.encoder and name != "tfidf" else {}
        recipe = choose_recipe(examples.inputs, name, arguments.preset, settings)
        tested = run_folds(learner_for(recipe, splitter), part)
        score_row(f"{name}, {arguments.preset}, ISEAR", tested.score(), "accuracy", "ece")
        if arguments.folds > 1:
            score_row("its first fold", tested.only(part.folds[0].test).score(), "accuracy")


def _ekman_score(model: affectra.Model, examples: Examples, ekman: dict[str, str]) -> Score:
    """Both sides' labels merged into seven, each with the threshold that has the best dev F1."""
    in_table, in_model = (
        np.equal.outer([ekman.get(name, name) for name in names], BASIC)
        for names in (examples.targets.names, model.labels)
    )
    targets = Targets("multi-label", BASIC, (examples.targets.values @ in_table).clip(max=1))
    sides = np.array(examples.groups["split"])
    dev, test = (examples.with_targets(targets)[sides == side] for side in ("dev", "test"))
    on_dev, on_test = (
        np.nan_to_num(model.score(rows.inputs)[0]) @ in_model for rows in (dev, test)
    )
    thresholds = list(map(_best_cut, dev.targets.values.T, on_dev.T))
    outcome = Outcome(test.targets, on_test, on_test >= thresholds)
    return Tested(model.name, "given", Splitter(test, 0), np.arange(len(test)), outcome).score()


def _best_cut(truth: Floats, scores: Floats) -> float:
    precision, recall, cuts = precision_recall_curve(truth, scores)
    return float(cuts[(precision * recall / (precision + recall + 1e-12))[:-1].argmax()])


def main() -> None:
    parts = {part.__name__: part for part in (bundled, six_emotions, isear)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--encoder", help="for isear: in place of the preset's")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
