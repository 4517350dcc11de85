"""Finding a corpus's files, wherever under its folder the archive put them."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from affectra.errors import AffectraError, counted
from affectra.progress import log

Row = dict[str, Any]


def matching(
    folder: Path,
    stem: str,
    suffixes: Sequence[str],
    is_second_best: Callable[[Path], bool] = lambda file: False,
) -> Iterator[tuple[Path, re.Match[str]]]:
    """Each file with such a name, in order of name and once, in the first of the formats."""
    found: dict[str, tuple[Path, re.Match[str]]] = {}
    files = [file for file in folder.rglob("*") if file.suffix.lower() in suffixes]
    matches = 0
    for file in sorted(
        files, key=lambda f: (is_second_best(f), suffixes.index(f.suffix.lower()), f)
    ):
        if match := re.fullmatch(stem, file.stem, re.IGNORECASE):
            matches += 1
            found.setdefault(match.groupdict().get("take") or file.stem, (file, match))
    if matches > len(found):
        log.info("Passed over %s of the same takes.", counted(matches - len(found), "other file"))
    return (found[take] for take in sorted(found))


def matlab(file: Path) -> dict[str, Any]:
    """Its variables, with structs as objects."""
    from scipy.io import loadmat

    try:
        return dict(loadmat(file, squeeze_me=True, struct_as_record=False))
    except Exception as error:  # SciPy's reader fails in many ways.
        raise AffectraError(
            f"{file} can't be read as a MATLAB file up to version 7 ({error})."
        ) from None
