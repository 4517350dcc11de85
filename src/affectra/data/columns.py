"""What each column of a table is for."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from affectra.errors import AffectraError, listed

# For each role, the names that it goes by. An earlier group wins over a later one, and two
# matches within a group are ambiguous.
_NAMES = {
    "text": (
        "text",
        "texts sentence utterance transcript",
        "review comment tweet message post content body feedback review_text comment_text",
    ),
    "label": ("label", "labels emotion emotions", "class sentiment"),
    "subject": (
        "subject",
        "subject_id speaker speaker_id participant participant_id respondent",
        "subj subj_id subject_no subject_number participant_no participant_number",
    ),
    "session": ("session", "session_id session_no session_number"),
    "trial": ("trial", "trial_id trial_no trial_num trial_number"),
    "dialogue": ("dialogue", "dialogue_id dialog dialog_id conversation conversation_id"),
    "turn": ("turn", "turn_id utterance_id"),
    "split": ("split",),
    "fold": ("fold",),
    "audio": ("audio", "audio_file audio_path wav wav_file wav_path"),
    "eeg": ("eeg", "eeg_file eeg_path"),
    "video": ("video", "video_file video_path"),
    "sequence": ("sequence",),
}
_KNOWN = {name for groups in _NAMES.values() for group in groups for name in group.split()}
# These mean something only beside a recording, so they don't mark a row as the header.
_NAMES |= {
    "start": ("start", "start_s start_sec start_seconds start_time onset"),
    "end": ("end", "end_s end_sec end_seconds end_time stop"),
    "rate": ("rate sampling_rate sample_rate sfreq",),
}
ROLES = tuple(_NAMES)


def plain(name: str) -> str:
    """A name without its case, spacing and punctuation: 'Subject ID ' is 'subject_id'."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", name).casefold())
    return "_".join(words) or name.strip()


@lru_cache(maxsize=1 << 15)
def _joined(name: str) -> str:
    """So that SubjectID is subject_id."""
    return plain(name).replace("_", "") or name


def known_names(cells: Sequence[str], asked: Sequence[str]) -> int:
    """How many usual or asked-for column names a row holds, which marks it as the header."""
    names = {plain(cell) for cell in cells if len(cell) < 1000}
    return len(names & (_KNOWN | set(map(plain, asked))) - {""})


def named_column(columns: Sequence[str], name: str, where: str) -> int:
    """The position of the column that a user named."""
    if columns.count(name) == 1:
        return columns.index(name)
    found = _only_match(columns, {plain(name)}, where, f"'{name}'")
    if found is None:
        raise AffectraError(f"{where} has no column '{name}'.\n  It has {listed(columns, 50)}.")
    return found


def role_column(
    columns: Sequence[str], role: str, chosen: Mapping[str, str], where: str
) -> int | None:
    """The position of the column with a role. Choosing "" for a role turns it off."""
    if role in chosen:
        return named_column(columns, chosen[role], where) if chosen[role] else None
    taken = set(map(plain, chosen.values()))
    for group in _NAMES[role]:
        found = _only_match(columns, set(group.split()) - taken, where, f"the {role}", role)
        if found is not None:
            return found
    return None


def _only_match(
    columns: Sequence[str], names: set[str], where: str, sought: str, role: str | None = None
) -> int | None:
    keys = set(map(_joined, names))
    matches = [at for at, column in enumerate(columns) if _joined(column) in keys]
    if len(matches) > 1:
        rivals = [columns[at] for at in matches]
        can_choose = role and len(set(rivals)) > 1
        mend = f"Choose with --column {role}=NAME." if can_choose else "Rename all but one."
        raise AffectraError(
            f"{where}: the columns {listed(rivals)} could each be {sought}.\n  {mend}"
        )
    return matches[0] if matches else None
