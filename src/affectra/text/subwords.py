"""The front end of pretrained encoders: texts to subword ids, long ones in chunks."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from tokenizers import Tokenizer

from affectra.data.pieces import OK, Inputs, Pieces
from affectra.text.language import language_status
from affectra.text.screening import EMPTY, screened

_FILE = "tokenizer.json"
_EMOJI_RUN = re.compile("([\u2600-\u27bf\u2b50\U0001f300-\U0001faff])(?:\ufe0f|\\1)*")
_SKIN_TONES = range(0x1F3FB, 0x1F400)


@dataclass
class Subwords:
    kind: ClassVar[str] = "subwords"
    modalities: ClassVar[tuple[str, ...]] = ("text",)

    tokenizer: Tokenizer
    max_tokens: int
    """The longest chunk, with the tokenizer's opening and closing marks."""
    english_only: bool = False

    _opening: list[int] = field(init=False)
    _closing: list[int] = field(init=False)
    _spells_emoji: bool = field(init=False)

    def __post_init__(self) -> None:
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # A typed "[SEP]" is only text.
        marked = self.tokenizer.encode("a")
        words = [at for at, sequence in enumerate(marked.sequence_ids) if sequence is not None]
        self._opening, self._closing = marked.ids[: words[0]], marked.ids[words[-1] + 1 :]
        joy, grief = self.tokenizer.encode_batch_fast(["😀", "😭"])
        self._spells_emoji = joy.ids == grief.ids

    def prepare(self, inputs: Inputs) -> Pieces:
        readable = [self._readable(text) for text in inputs["text"]]
        encodings = self.tokenizer.encode_batch_fast(
            [text for text, _ in readable], add_special_tokens=False
        )
        status = [reason for _, reason in readable]
        ids: list[int] = []
        lengths: list[int] = []
        rows: list[int] = []
        for row, encoding in enumerate(encodings):
            if status[row] == OK and not len(encoding):
                status[row] = EMPTY
            for chunk in self._chunks(encoding.ids):
                ids += chunk
                lengths.append(len(chunk))
                rows.append(row)
        steps = {"ids": np.array(ids, np.int64)}
        return Pieces(steps, np.array(lengths, np.int64), np.array(rows, np.int64), status)

    def _readable(self, cell: str) -> tuple[str, str]:
        text, status = screened(cell)
        if status == OK and self.english_only:
            status = language_status(text, self._is_in_vocabulary)
        if status != OK:
            return "", status
        if self._spells_emoji and not text.isascii():
            text = _EMOJI_RUN.sub(_emoji_name, text)
        return text, OK

    def _is_in_vocabulary(self, word: str) -> bool:
        return self.tokenizer.token_to_id(word) is not None

    def _chunks(self, ids: list[int]) -> Iterator[list[int]]:
        """Chunks of nearly equal length, so that none is a stub without context."""
        room = self.max_tokens - len(self._opening) - len(self._closing)
        count = -(-len(ids) // room)
        for chunk in range(count):
            start, end = len(ids) * chunk // count, len(ids) * (chunk + 1) // count
            yield self._opening + ids[start:end] + self._closing

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / _FILE).write_text(self.tokenizer.to_str(), "utf-8")
        return {"max_tokens": self.max_tokens, "english_only": self.english_only}

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self:
        return cls(Tokenizer.from_file(str(folder / _FILE)), **settings)


def _emoji_name(run: re.Match[str]) -> str:
    """An emoji in words, for vocabularies in which every emoji is the same unknown token."""
    name = "" if ord(run[1]) in _SKIN_TONES else unicodedata.name(run[1], run[1])
    return f" {name.lower()} "
