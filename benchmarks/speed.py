"""Text's speed and memory, beside the peers: python -m benchmarks.speed DATA [PART]...

Run it on an idle machine. It prints rows of a Markdown table.
"""

import csv
import itertools
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import transformers

import affectra
from affectra.data.examples import Examples
from affectra.recipes.text import TransformerRecipe
from affectra.training.losses import Objective
from affectra.training.neural import lesson_of
from affectra.training.trainer import Trainer
from benchmarks import peers
from benchmarks.measuring import AFFECTRA, peak_megabytes, row, run, run_parts, seconds
from benchmarks.tables import text_examples


def predict(data: Path, scratch: Path) -> None:
    test, dev = (_goemotions(data, split) for split in ("test", "dev"))
    popular = peers.saved_classifier(peers.POPULAR_SHAPE, scratch / "popular")
    same = peers.saved_classifier(peers.OUR_SHAPE, scratch / "same")
    ours = _rate(affectra.load("text").predict, test, repeats=3)
    row("Affectra, Python", f"{ours:,.0f} texts/s", "")
    (scratch / "test.txt").write_text("\n".join(test), "utf-8")
    command = [*AFFECTRA, "predict", scratch / "test.txt", "-o", scratch / "out.csv"]
    row("Affectra, command line", f"{len(test) / seconds(lambda: run(command)):,.0f} texts/s", "")
    for name, rate in (
        ("tuned peer", _rate(peers.tuned(popular, dev[:500]), test)),
        ("tuned peer at our shape", _rate(peers.tuned(same, dev[:1000]), test, repeats=3)),
        ("stock pipeline", _rate(peers.stock(popular), test[::4])),
    ):
        row(name, f"{rate:,.0f} texts/s", f"{ours / rate:.2f} x")


def cold(data: Path, scratch: Path) -> None:
    text = "What a wonderful day!"
    popular = peers.saved_classifier(peers.POPULAR_SHAPE, scratch / "popular")
    ours, theirs = (
        statistics.median(seconds(lambda: run(command)) for _ in range(5))  # noqa: B023
        for command in (
            [*AFFECTRA, "predict", "--text", text],
            [sys.executable, "-c", peers.COLD_START, popular, text],
        )
    )
    row("one text, Affectra", f"{ours:.2f} s", "")
    row("one text, stock pipeline", f"{theirs:.2f} s", f"{theirs / ours:.1f} x")


def memory(data: Path, scratch: Path) -> None:
    """One row in ten is a whole comment and the rest are a word, to keep the run to minutes."""
    texts = _goemotions(data, "train")
    for n_rows in (100_000, 1_000_000):
        with (scratch / "rows.csv").open("w", encoding="utf-8", newline="") as file:
            rows = zip(range(n_rows), itertools.cycle(texts), strict=False)
            writer = csv.writer(file)
            writer.writerow(["id", "text"])
            writer.writerows((at, text.split()[0] if at % 10 else text) for at, text in rows)
        command = [*AFFECTRA, "predict", scratch / "rows.csv", "-o", scratch / "out.csv"]
        row(f"{n_rows:,} rows", f"{peak_megabytes(command):.0f} MB", "")


def train(data: Path, scratch: Path) -> None:
    for name in ("six_emotions", "isear"):
        examples = text_examples(data, name)[np.arange(1280)]
        classes = examples.targets.classes.tolist()
        theirs = peers.trainer_epoch(examples.inputs["text"], classes, scratch)
        row(f"{name}, Trainer", f"{len(examples) / theirs:.0f} texts/s", "")
        for title, frozen in ("Affectra", 0), ("a third frozen", 1 / 3):
            ours = _our_epoch(examples, TransformerRecipe(frozen=frozen))
            row(f"{name}, {title}", f"{len(examples) / ours:.0f} texts/s", f"{theirs / ours:.1f} x")


def _our_epoch(examples: Examples, recipe: TransformerRecipe) -> float:
    front_end = recipe.front_end(examples.inputs)
    network = recipe.network(len(examples.targets.names))

    def epoch() -> None:
        rows = front_end.prepare(examples.inputs), examples.targets
        lesson = lesson_of(Objective.of(examples.targets, recipe.balance), rows, rows)
        Trainer(network, lesson, recipe, seed=0).train_epoch()

    return seconds(epoch)


def _rate(predictor: peers.Predictor, texts: Sequence[str], repeats: int = 1) -> float:
    predictor(texts[:32])
    return len(texts) / statistics.median(seconds(lambda: predictor(texts)) for _ in range(repeats))


def _goemotions(data: Path, split: str) -> Sequence[str]:
    examples = text_examples(data, "goemotions")
    return examples[np.array(examples.groups["split"]) == split].inputs["text"]


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    run_parts(__doc__, predict, cold, memory, train)
