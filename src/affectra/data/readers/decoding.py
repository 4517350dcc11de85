"""Reading a text file's lines."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from affectra.errors import AffectraError

MOST_CHARACTERS_IN_A_LINE = 20_000_000
_USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


@dataclass(frozen=True)
class TextFile:
    path: Path
    name: str
    encoding: str

    @classmethod
    def at(cls, path: Path, name: str, encoding: str | None) -> Self:
        try:
            codec = codecs.lookup(encoding or _encoding_of(path)).name
            "".encode(codec)  # Not every codec is for text.
        except LookupError:
            raise AffectraError(f"'{encoding}' isn't an encoding. Try utf-8 or cp1251.") from None
        return cls(path, name, "utf-8-sig" if codec == "utf-8" else codec)

    def lines(self) -> Iterator[str]:
        """Each line, with its line end as written."""
        with self.path.open(encoding=self.encoding, newline="") as stream:
            try:
                for line in iter(partial(stream.readline, MOST_CHARACTERS_IN_A_LINE), ""):
                    if len(line) == MOST_CHARACTERS_IN_A_LINE:
                        raise AffectraError(
                            f"{self.name} has a line of {len(line):,} characters or more, "
                            "which is the limit. Split it."
                        )
                    yield line
            except UnicodeError as error:
                raise AffectraError(
                    f"{self.name} isn't all {self.encoding.removesuffix('-sig')} text ({error}).\n"
                    "  Save it as UTF-8, or name its encoding with --encoding."
                ) from None


def _encoding_of(path: Path) -> str:
    import chardet

    with path.open("rb") as stream:
        # Lines of ASCII say nothing, and may fill the first gigabyte.
        lines = iter(partial(stream.readline, MOST_CHARACTERS_IN_A_LINE), b"")
        evidence = next((line for line in lines if not line.isascii()), b"")
    return chardet.detect(evidence, include_encodings=_USUAL_ENCODINGS)["encoding"] or "utf-8"
