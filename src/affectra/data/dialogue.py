"""Conversations: a text, with the turns that came before it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Self

from affectra.data.labels import group_name
from affectra.data.table import Table, cell_text

MOST_TURNS = 8


class Turn(str):
    """A text that remembers what was said before it, the latest last."""

    earlier: tuple[str, ...]

    def __new__(cls, text: str, earlier: Sequence[str] = ()) -> Self:
        turn = super().__new__(cls, text)
        turn.earlier = tuple(earlier)
        return turn


def earlier_turns(text: str) -> tuple[str, ...]:
    return text.earlier if isinstance(text, Turn) else ()


def in_context(table: Table, texts: Sequence[str]) -> Sequence[str]:
    """A text for each of the table's rows, as a `Turn` if the row is in a dialogue.

    Context never crosses a given split, where numbering often starts again.
    """
    dialogue, turn = table.find("dialogue"), table.find("turn")
    if dialogue is None:
        return texts
    scopes = [at for at in (dialogue, table.find("split")) if at is not None]
    rows = defaultdict(list)
    for row, (_, cells) in enumerate(table.rows()):
        if (key := tuple(group_name(cells[at]) for at in scopes))[0]:
            rows[key].append((() if turn is None else natural_order(cell_text(cells[turn])), row))
    turns = list(texts)
    for own in rows.values():
        said: list[str] = []
        for _, row in sorted(own):
            turns[row] = Turn(texts[row], said[-MOST_TURNS:])
            said += [texts[row]] if texts[row].strip() else []
    return turns


def natural_order(name: str) -> tuple[object, ...]:
    """So that utt2 comes before utt10."""
    parts = re.split(r"(\d{1,18}(?:\.\d+)?)", name.strip())
    return tuple(float(part) if at % 2 else part for at, part in enumerate(parts))
