"""Finding a corpus's files, wherever under its folder the archive put them."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from affectra.errors import counted
from affectra.progress import log

Row = dict[str, Any]


def matching(
    folder: Path, stem: str, suffixes: Sequence[str]
) -> Iterator[tuple[Path, re.Match[str]]]:
    """Each file with such a name, in order of name and once, in the first of the formats."""
    found: dict[str, tuple[Path, re.Match[str]]] = {}
    files = [file for file in folder.rglob("*") if file.suffix.lower() in suffixes]
    matches = 0
    for file in sorted(files, key=lambda file: (suffixes.index(file.suffix.lower()), file)):
        if match := re.fullmatch(stem, file.stem, re.IGNORECASE):
            matches += 1
            found.setdefault(match.groupdict().get("take") or file.stem, (file, match))
    if matches > len(found):
        log.info("Passed over %s of the same takes.", counted(matches - len(found), "other file"))
    return (found[take] for take in sorted(found))
