"""Which rows of a table belong together."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from affectra.arrays import Floats, Ints, members, numbered
from affectra.data.dialogue import earlier_turns
from affectra.data.examples import Examples, content_of
from affectra.data.recordings import Excerpt
from affectra.evaluation.copies import copy_groups, linked
from affectra.evaluation.twins import twin_subjects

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
    files = _shared_files(examples)
    if len(set(files)) > 1:
        keys["file"] = files
    is_one_signal = len(set(files)) == 1 or set(examples.inputs) == {"features"}
    if is_one_signal and not {"trial", "dialogue"} & set(keys):
        keys["block"] = _blocks(examples)
    groupings = {role: numbered(role_keys) for role, role_keys in keys.items()}
    return groupings | {"copy": _copies(examples)}


def with_twins_merged(
    examples: Examples, groupings: Groupings
) -> tuple[Groupings, list[list[str]]]:
    """With one subject for each person, and the names of those who had several."""
    if "subject" not in groupings:
        return groupings, []
    subjects = groupings["subject"]
    trials = groupings.get("trial", numbered(zip(subjects, examples.targets.classes, strict=True)))
    people = linked(
        twin_subjects(examples, subjects, groupings["copy"], trials), subjects.max() + 1
    )
    names = np.array(examples.notes.get("subject", examples.groups["subject"]))[
        np.unique(subjects, return_index=True)[1]
    ]
    twins = [names[own].tolist() for own in members(people) if len(own) > 1]
    return {**groupings, "subject": people[subjects]}, twins


def _blocks(examples: Examples) -> Iterable[Hashable]:
    """Contiguous stretches of each person's each class, since neighbouring windows are alike."""
    targets, people = examples.targets, examples.groups.get("subject", [""] * len(examples))
    classes = targets.classes * (targets.task == "single-label")
    blocks = np.empty(len(examples), int)
    for own in members(numbered(zip(people, classes.tolist(), strict=True))):
        blocks[own] = np.arange(len(own)) * _N_BLOCKS // len(own)
    return list(blocks)


def spans_of(examples: Examples) -> Floats | None:
    """If all rows are parts of one recording, which can't stay on one side: (n_rows, 2)."""
    if len(set(_shared_files(examples))) != 1:
        return None
    cells = next(own for own in examples.inputs.values() if isinstance(own[0], Excerpt))
    # Epochs have lost their times.
    return np.array([(cell.start, cell.end if cell.end < np.inf else cell.start) for cell in cells])


def _shared_files(examples: Examples) -> list[Hashable]:
    """Each row's recording, if any serves more than one row."""
    for cells in examples.inputs.values():
        files = [c.origin if isinstance(c, Excerpt) else row for row, c in enumerate(cells)]
        if len(set(files)) < len(files):
            return files
    return []


def _copies(examples: Examples) -> Ints:
    """A copy matches in every modality, and follows the same turn.

    Where screening hasn't found a modality's near copies, its exact ones count.
    """
    matches = [
        numbered(examples.groups.get(f"copy-{modality}") or map(content_of, cells))
        for modality, cells in examples.inputs.items()
        if modality != "text"
    ]
    if texts := examples.inputs.get("text"):
        before = ["".join(earlier_turns(text)[-1:]) for text in texts]
        # Beside a recording, even a stock phrase or no text at all agrees with its like.
        matches.append(copy_groups(texts, before if any(before) else None, stock=not matches))
    return numbered(zip(*matches, strict=True))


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
