"""Small generated tables, so that a newcomer with no data can try every command."""

import csv
import itertools
import random
from collections.abc import Callable
from pathlib import Path

from affectra.atomic import replacing
from affectra.errors import AffectraError, listed

_NOTICE = """\
# A generated example

`{table}` was put together from templates by `affectra example`. No person wrote or labelled its
rows. It shows how the commands work; a score on it says nothing about accuracy on real data.

    affectra predict {table}
    affectra evaluate {table} --model text
    affectra evaluate {table}
    affectra train {table} -o my-model
"""
_TOPICS = (
    "the concert",
    "my parcel",
    "the hotel room",
    "her letter",
    "the new sofa",
    "our trip",
    "the repair",
    "that film",
    "the dinner",
    "his phone call",
)
_TEMPLATES = {
    "anger": (
        "I am furious about {}.",
        "How dare they lie to me about {}!",
        "I'm so annoyed with {}.",
        "I am still angry about {}.",
        "Stop making stupid excuses for {}!",
    ),
    "fear": (
        "I'm scared of what comes after {}.",
        "Thinking about {} makes me so nervous.",
        "I was terrified all through {}.",
        "I'm afraid something is wrong with {}.",
        "I lay awake, frightened about {}.",
    ),
    "joy": (
        "I absolutely loved {}!",
        "So happy with {}, thank you!",
        "I can't stop smiling about {}.",
        "What a delight {} was.",
        "We are thrilled with {}.",
    ),
    "sadness": (
        "I cried for hours after {}.",
        "I feel so sad about {}.",
        "It breaks my heart to remember {}.",
        "I've been lonely and miserable since {}.",
        "Sadly, {} was a deep disappointment.",
    ),
}
# A scene before each remark keeps the rows from being near copies of each other.
_TIMES = "Yesterday Today Tonight Monday Tuesday Friday Sunday March June October"
_PLACES = "Lisbon Oslo Cairo Lima Delhi Osaka Dublin Perth Lagos Boston Vienna Seoul"
_N_SUBJECTS = 10


def write_example(name: str, folder: Path) -> Path:
    """Write the example and a note about it, and return the table's path. Nothing is replaced."""
    if name not in _EXAMPLES:
        raise AffectraError(f"there is no example '{name}'. Try {listed(_EXAMPLES)}.")
    table, notice = folder / f"{name}.csv", folder / f"{name}-example.md"
    if taken := [path for path in (table, notice) if path.exists()]:
        raise AffectraError(f"{taken[0]} exists already. Choose another folder.")
    with replacing(table) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(_EXAMPLES[name]())
    notice.write_text(_NOTICE.format(table=table.name), "utf-8")
    return table


def _text_rows() -> list[tuple[str, ...]]:
    shuffler = random.Random(0)
    scenes = list(itertools.product(_TIMES.split(), _PLACES.split()))
    rows = []
    for label, templates in _TEMPLATES.items():
        remarks = [template.format(topic) for template in templates for topic in _TOPICS]
        shuffler.shuffle(remarks)
        for at, (time, place) in enumerate(shuffler.sample(scenes, len(remarks))):
            rows.append((f"{time} in {place}: {remarks[at]}", label, f"writer{at % _N_SUBJECTS}"))
    shuffler.shuffle(rows)
    return [("text", "label", "subject"), *rows]


_EXAMPLES: dict[str, Callable[[], list[tuple[str, ...]]]] = {"text": _text_rows}
