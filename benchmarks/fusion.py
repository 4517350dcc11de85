"""Fusion: python -m benchmarks.fusion DATA [PART]...

Run `speed` on an idle machine.
"""

from itertools import product
from pathlib import Path

import numpy as np

import affectra
from affectra.data.samples import write_example
from affectra.data.samples.eeg import brainwaves, save_as_muse
from affectra.data.samples.text import text_rows
from affectra.evaluation.result import Evaluation
from benchmarks.measuring import row, run_parts, score_row, seconds
from benchmarks.tables import examples_in


def mustard(data: Path, scratch: Path) -> None:
    for name in ("mustard", "mustard_sarcasm"):
        table = data / "speech" / f"{name}.csv"
        for recipe in ("cross-modal", "late-fusion"):
            _fused_row(f"{recipe}, {name}", affectra.evaluate(table, recipe=recipe), "weighted_f1")
        for ignored in ("audio", "text"):
            alone = affectra.evaluate(table, recipe="late-fusion", columns={ignored: ""})
            score_row(f"without {ignored}, {name}", alone, "weighted_f1")


def zuco(data: Path, scratch: Path) -> None:
    for recipe in ("cross-modal", "emotion-fusion"):
        _fused_row(
            f"{recipe}, zuco",
            affectra.evaluate(data / "eeg" / "zuco.csv", recipe=recipe),
            "macro_f1",
        )


def meld(data: Path, scratch: Path) -> None:
    result = affectra.evaluate(
        data / "text" / "meld.csv", preset="best", settings={"balance": 0, "epochs": 2}
    )
    score_row("best, MELD with context", result, "weighted_f1")


def bundled(data: Path, scratch: Path) -> None:
    result = affectra.evaluate(data / "speech" / "mustard.csv", "speech+text")
    _fused_row("speech+text, mustard", result, "balanced_accuracy")


def generated(data: Path, scratch: Path) -> None:
    """Labels that say whether the words agree with the voice, or with the EEG."""
    random, rows = np.random.default_rng(0), []
    remarks = [
        (text, label) for text, label, _ in text_rows(scratch) if label in ("joy", "sadness")
    ]
    for at, ((text, label), state) in enumerate(product(remarks * 2, ("calm", "excited"))):
        save_as_muse(scratch / f"{at}.csv", brainwaves(state, random, 4))
        agrees = (label == "joy") == (state == "excited")
        rows.append({"text": text, "eeg": scratch / f"{at}.csv", "label": str(agrees)})
    tables = {"audio": write_example("fused", scratch), "EEG": rows}
    for (name, table), recipe in product(tables.items(), ("cross-modal", "late-fusion")):
        _fused_row(
            f"{recipe}, text and {name}", affectra.evaluate(table, recipe=recipe), "accuracy"
        )


def speed(data: Path, scratch: Path) -> None:
    """Always through the fusion network, beside the same bundle's two encoders."""
    table = data / "speech" / "mustard_sarcasm.csv"
    model = affectra.train(table, scratch / "model", settings={"blend": False})
    inputs = examples_in(table)[np.arange(300)].inputs
    members = [affectra.load(model.folder / name) for name in model.modalities]
    alone = min(seconds(lambda: [own.score(inputs) for own in members]) for _ in range(2))
    fused = min(seconds(lambda: model.score(inputs)) for _ in range(2))
    row("fused predict", f"{fused:.1f} s", f"encoders {alone:.1f} s", f"{fused / alone:.2f} x")


def _fused_row(title: str, result: Evaluation, metric: str) -> None:
    score_row(title, result, metric)
    views = result.by_modality | {f"{name} shuffled": s for name, s in result.shuffled.items()}
    row("", *(f"{name} {scores[metric]:.3f}" for name, scores in views.items()))


if __name__ == "__main__":
    run_parts(__doc__, mustard, zuco, meld, bundled, generated, speed)
