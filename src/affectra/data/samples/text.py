"""Remarks put together from templates."""

import itertools
import random
from pathlib import Path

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


def text_rows(folder: Path) -> list[tuple[str, ...]]:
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
