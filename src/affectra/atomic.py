"""Writing so that a kill or a full disk leaves the old file or folder whole."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".affectra-"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a path to write a file or folder at. It becomes `target` if the block succeeds."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_prefix(target), dir=target.parent) as scratch:
        draft = Path(scratch, "new" + target.suffix)
        yield draft
        _flush(draft)
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():
            _swap_folders(draft, target, aside=Path(scratch, "old"))
        else:
            draft.replace(target)


def remove_drafts(target: Path) -> None:
    """Those that killed runs left beside it."""
    target = target.resolve()
    for draft in target.parent.glob(f"{_prefix(target)}*"):
        shutil.rmtree(draft, ignore_errors=True)


def _prefix(target: Path) -> str:
    return f"{DRAFT_PREFIX}{zlib.crc32(os.fsencode(target.name)):08x}-"


def _flush(path: Path) -> None:
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())


def _swap_folders(draft: Path, target: Path, aside: Path) -> None:
    # No portable call renames over a folder that holds files.
    target.rename(aside)
    try:
        draft.rename(target)
    except BaseException:
        aside.rename(target)
        raise
