"""A user's own recordings, labelled by their folders or their names."""

import re
from collections.abc import Iterator
from pathlib import Path

from affectra.data.corpora.files import Row
from affectra.data.examples import SPLITS
from affectra.data.recordings import RECORDING_SUFFIXES
from affectra.data.sources import files_in, is_headset_file
from affectra.errors import AffectraError, counted, listed
from affectra.progress import log

_MODALITIES = {suffix: name for name, own in RECORDING_SUFFIXES.items() for suffix in own}


def folders(folder: Path, pattern: str | None = None) -> Iterator[Row]:
    """a subfolder of recordings for each class, or names that fit a --pattern."""
    files, passed = files_in(folder), []
    has_audio = "audio" in (_MODALITIES.get(file.suffix.lower()) for file in files)
    form = _compiled(pattern) if pattern else None
    for file in files:
        is_eeg = not has_audio and is_headset_file(file)  # Beside audio, texts are transcripts.
        if modality := "eeg" if is_eeg else _MODALITIES.get(file.suffix.lower()):
            if cells := _cells(file.relative_to(folder), form):
                yield {modality: file, **cells}
            else:
                passed.append(file.name)
    if passed:
        why = "that the pattern doesn't fit" if form else "in no class's folder"
        log.warning(
            "Passed over %s %s: %s.", counted(len(passed), "recording"), why, listed(passed, 3)
        )


def _cells(path: Path, form: re.Pattern[str] | None) -> dict[str, str]:
    if form:
        match = form.search(path.with_suffix("").as_posix()) or form.search(path.as_posix())
        return match.groupdict() if match else {}
    *above, _ = path.parts
    split = {"split": above.pop(0)} if above and above[0].lower() in SPLITS else {}
    return {"label": above[0], **split} if above else {}


def _compiled(pattern: str) -> re.Pattern[str]:
    """Each {name} becomes a column, and * stands for anything."""
    parts = re.split(r"\{([A-Za-z]\w*)\}", pattern)
    if not parts[1:] or len(set(parts[1::2])) < len(parts[1::2]):
        raise AffectraError(
            'a pattern names each column once, as in "{subject}-{label}-{session}".'
        )
    pieces = (
        f"(?P<{part}>[^/]+?)" if at % 2 else re.escape(part).replace(r"\*", "[^/]*")
        for at, part in enumerate(parts)
    )
    return re.compile(f"(?:^|/){''.join(pieces)}$")
