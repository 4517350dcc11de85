"""The audit and the five studies: python -m benchmarks.audit DATA [PART]...

Run `speed` on an idle machine.
"""

from functools import partial
from itertools import product
from pathlib import Path
from random import Random

import affectra
from affectra.text.augmenters import AUGMENTERS
from benchmarks.measuring import row, run_parts, score_row, seconds
from benchmarks.text_model.corpus import csv_rows


def altered(data: Path, scratch: Path) -> None:
    """Two altered copies of each text of ISEAR. Found means: joined with its own original."""
    rows = [{"text": r["text"], "label": r["label"]} for r in csv_rows(data / "text" / "isear.csv")]
    for rate, name in product((0.1, 0.2), ("synonym", "insertion", "deletion", "swap")):
        random = Random(0)
        copies = [own | {"text": AUGMENTERS[name](own["text"], rate, random)} for own in rows * 2]
        sets = _groups(affectra.audit(rows + copies), "duplicate-examples")
        set_of = {number - 1: at for at, own in enumerate(sets) for number in own}
        found = [
            set_of.get(at, -1) == set_of.get(at % len(rows))
            for at in range(len(rows), 3 * len(rows))
        ]
        row(name, str(rate), f"{sum(found) / len(found):.3f}")


def corpora(data: Path, scratch: Path) -> None:
    for name in (
        *("eeg/gameemo_28", "eeg/gameemo_14", "eeg/muse_states"),
        *("text/meld", "text/isear", "speech/ravdess", "speech/cremad"),
    ):
        result = affectra.audit(data / f"{name}.csv")
        errors = [finding.kind for finding in result.findings if finding.severity == "error"]
        twins, copies = (_groups(result, f"duplicate-{what}") for what in ("subjects", "examples"))
        row(
            name,
            f"errors {errors}",
            f"{len(twins)} twins",
            f"{len(copies)} sets of copies {copies[:4]}",
        )
    score_row("gameemo_28", affectra.evaluate(data / "eeg" / "gameemo_28.csv"), "balanced_accuracy")


def speed(data: Path, scratch: Path) -> None:
    """Texts of two halves from GoEmotions. Predicting is timed on the first 5,000."""
    words, random = (
        [r["text"].split() for r in csv_rows(data / "text" / "goemotions.csv")],
        Random(0),
    )
    halves = ((random.choice(words), random.choice(words)) for _ in range(500_000))
    texts = [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in halves]
    model = affectra.load("text")
    each = seconds(lambda: model.predict(texts[:5000])) / 5000
    for count in (50_000, 500_000):
        table = [{"text": text, "label": at % 5} for at, text in enumerate(texts[:count])]
        taken = seconds(partial(affectra.audit, table))
        row(f"{count:,} texts", f"audit {taken:.0f} s", f"predict {each * count:.0f} s")


def _groups(result: object, kind: str) -> list[list[object]]:
    return [
        group for finding in result.findings if finding.kind == kind for group in finding.groups
    ]


if __name__ == "__main__":
    run_parts(__doc__, altered, corpora, speed)
