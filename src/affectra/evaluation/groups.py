"""Which rows of a table belong together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from affectra.arrays import Ints, members, numbered
from affectra.data.examples import Examples
from affectra.data.recordings import Excerpt
from affectra.evaluation.copies import copy_groups, linked

_N_BLOCKS = 10

Groupings = Mapping[str, Ints]
"""A group number for each row, by subject, session, trial, dialogue, file and copy, where known."""


def groupings_of(examples: Examples) -> Groupings:
    """Session 1 of one subject isn't session 1 of another, and so for trials."""
    columns = examples.groups
    keys: dict[str, Iterable[Hashable]] = {}
    nesting = [role for role in ("subject", "session", "trial") if role in columns]
    for depth, role in enumerate(nesting, start=1):
        keys[role] = zip(*(columns[outer] for outer in nesting[:depth]), strict=True)
    if "dialogue" in columns:
        keys["dialogue"] = _dialogue_keys(columns)
    for role in {"trial", "dialogue"} & set(keys):  # A row in no trial stands alone.
        keys[role] = [key if columns[role][row] else row for row, key in enumerate(keys[role])]
    if files := _shared_files(examples):
        keys["file"] = files
    if set(examples.inputs) == {"features"} and not {"trial", "dialogue"} & set(keys):
        keys["block"] = _blocks(examples)
    groupings = {role: numbered(role_keys) for role, role_keys in keys.items()}
    return groupings | {"copy": _copies(examples, groupings.get("dialogue"))}


def _blocks(examples: Examples) -> Iterable[Hashable]:
    """Contiguous stretches of each person's each class, since neighbouring windows are alike."""
    targets, people = examples.targets, examples.groups.get("subject", [""] * len(examples))
    classes = targets.classes * (targets.task == "single-label")
    blocks = np.empty(len(examples), int)
    for own in members(numbered(zip(people, classes.tolist(), strict=True))):
        blocks[own] = np.arange(len(own)) * _N_BLOCKS // len(own)
    return list(blocks)


def _shared_files(examples: Examples) -> list[Hashable]:
    """Each row's recording, if any serves more than one row."""
    for cells in examples.inputs.values():
        files = [c.origin if isinstance(c, Excerpt) else row for row, c in enumerate(cells)]
        if len(set(files)) < len(files):
            return files
    return []


def _copies(examples: Examples, dialogues: Ints | None) -> Ints:
    """A copy matches in every modality."""
    columns = examples.groups
    matches: list[Iterable[Hashable]] = [columns["copy"]] if "copy" in columns else []
    for modality in {"features", "sequence", "eeg"} & set(examples.inputs):
        matches.append(
            [c.digest() if c else row for row, c in enumerate(examples.inputs[modality])]
        )
    if texts := examples.inputs.get("text"):
        before = (
            None if dialogues is None else _previous_turns(texts, dialogues, columns.get("turn"))
        )
        matches.append(copy_groups(texts, before).tolist())
    return numbered(zip(*matches, strict=True)) if matches else np.arange(len(examples))


def merged(groupings: Sequence[Ints]) -> Ints:
    """Groups such that rows which share a group in any of the groupings stay together."""
    rows = np.arange(len(groupings[0]))
    links = []
    for groups in groupings:
        _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
        links.append(np.c_[rows, first[inverse]])
    return linked(np.concatenate(links), len(rows))


def _dialogue_keys(columns: Mapping[str, Sequence[str]]) -> Iterable[Hashable]:
    """Dialogue names, with the split if numbering restarts in each: a turn then comes twice."""
    dialogues = columns["dialogue"]
    if "split" in columns and "turn" in columns:
        turns = set(zip(dialogues, columns["turn"], columns["split"], strict=True))
        if len({turn[:2] for turn in turns}) < len(turns):
            return zip(dialogues, columns["split"], strict=True)
    return dialogues


def _previous_turns(
    texts: Sequence[str], dialogues: Ints, turns: Sequence[str] | None
) -> list[str]:
    order = list(range(len(texts)))
    if turns:
        order.sort(key=lambda row: (len(turns[row]), turns[row]))  # 2 comes before 10.
    latest: defaultdict[int, str] = defaultdict(str)
    previous = [""] * len(texts)
    for row in order:
        previous[row], latest[dialogues[row]] = latest[dialogues[row]], texts[row]
    return previous
