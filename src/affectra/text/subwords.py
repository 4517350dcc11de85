"""The front end of pretrained encoders: texts to subword ids, long ones in chunks."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from tokenizers import Encoding, Tokenizer

from affectra.arrays import Array, Floats
from affectra.data.dialogue import earlier_turns
from affectra.data.pieces import OK, Inputs, Pieces
from affectra.text.cleaning import cleaned, without_stop_words
from affectra.text.language import language_status
from affectra.text.lexicon import Lexicon
from affectra.text.screening import EMPTY, screened

_FILE = "tokenizer.json"
_EMOJI_RUN = re.compile("([\u2600-\u27bf\u2b50\U0001f300-\U0001faff])(?:\ufe0f|\\1)*")
_EXTRAS = ("focus", "strength", "modifier")
_MOST_TOKENS_OF_CONTEXT = 64
_SKIN_TONES = range(0x1F3FB, 0x1F400)


@dataclass
class Subwords:
    kind: ClassVar[str] = "subwords"
    modalities: ClassVar[tuple[str, ...]] = ("text",)

    tokenizer: Tokenizer
    max_tokens: int
    """The longest chunk, with the tokenizer's opening and closing marks."""
    english_only: bool = False
    context: int = 0
    """How many earlier turns go before a text. The input `focus` then marks the text's own."""
    idioms: Mapping[str, float] | None = None
    """With these, even none, each subword also gets a `strength` and a `modifier`."""
    clean: bool = False
    drop_stop_words: bool = False

    _opening: list[int] = field(init=False)
    _closing: list[int] = field(init=False)
    _spells_emoji: bool = field(init=False)
    _lexicon: Lexicon | None = field(init=False)
    _extras: tuple[str, ...] = field(init=False)

    def __post_init__(self) -> None:
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self.tokenizer.encode_special_tokens = True  # A typed "[SEP]" is only text.
        marked = self.tokenizer.encode("a")
        words = [at for at, sequence in enumerate(marked.sequence_ids) if sequence is not None]
        self._opening, self._closing = marked.ids[: words[0]], marked.ids[words[-1] + 1 :]
        joy, grief = self.tokenizer.encode_batch_fast(["😀", "😭"])
        self._spells_emoji = joy.ids == grief.ids
        self._lexicon = None if self.idioms is None else Lexicon(self.idioms)
        self._extras = _EXTRAS[:1] * bool(self.context) + _EXTRAS[1:] * bool(self._lexicon)

    def prepare(self, inputs: Inputs) -> Pieces:
        readable = [self._readable(text) for text in inputs["text"]]
        texts, status = [text for text, _ in readable], [reason for _, reason in readable]
        # Only the slower call gives each subword's place in its text.
        fast = self.tokenizer.encode_batch_fast
        encode = self.tokenizer.encode_batch if self._lexicon else fast
        contexts = self._contexts(inputs["text"])
        ids: list[int] = []
        lengths: list[int] = []
        rows: list[int] = []
        extras: list[Floats] = []
        for row, encoding in enumerate(encode(texts, add_special_tokens=False)):
            own = encoding.ids
            if status[row] == OK and not own:
                status[row] = EMPTY
            before = self._opening + contexts[row]
            cues = self._cues(texts[row], encoding) if self._extras else None
            for start, end in self._chunks(len(own), len(before)):
                ids += before + own[start:end] + self._closing
                lengths.append(len(before) + end - start + len(self._closing))
                rows.append(row)
                if cues is not None:
                    extras.append(
                        np.pad(cues[start:end], ((len(before), len(self._closing)), (0, 0)))
                    )
        steps: dict[str, Array] = {"ids": np.array(ids, np.int64)}
        if extras:
            columns = zip(_EXTRAS, np.concatenate(extras).T, strict=True)
            steps |= {name: np.ascontiguousarray(x) for name, x in columns if name in self._extras}
        return Pieces(steps, np.array(lengths, np.int64), np.array(rows, np.int64), status)

    def _contexts(self, cells: Sequence[str]) -> list[list[int]]:
        """The end of each text's earlier turns, as ids."""
        if not self.context:
            return [[]] * len(cells)
        said = [earlier_turns(cell)[-self.context :] for cell in cells]
        distinct = list(dict.fromkeys(chain.from_iterable(said)))
        texts = [self._readable(text)[0] for text in distinct]
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ids = {text: e.ids + self._closing for text, e in zip(distinct, encodings, strict=True)}
        most = min(_MOST_TOKENS_OF_CONTEXT, self.max_tokens // 3)
        return [[at for text in turns for at in ids[text]][-most:] for turns in said]

    def _cues(self, text: str, encoding: Encoding) -> Floats:
        """Each subword's `_EXTRAS`. The subwords of one word or idiom share its strength."""
        cues = np.tile(np.array([1, 0, 1], np.float32), (len(encoding), 1))
        starts, ends = np.reshape(encoding.offsets, (-1, 2)).T
        for word in self._lexicon.words(text) if self._lexicon else ():
            own = cues[ends.searchsorted(word.start, "right") : starts.searchsorted(word.end)]
            own[:, 1:] = word.strength / max(len(own), 1), word.modifier
        return cues

    def _readable(self, cell: str) -> tuple[str, str]:
        text, status = screened(cell)
        if status == OK and self.english_only:
            status = language_status(text, self._is_in_vocabulary)
        if status != OK:
            return "", status
        if self._spells_emoji and not text.isascii():
            text = _EMOJI_RUN.sub(_emoji_name, text)
        if self.clean:
            text = cleaned(text) or text
        if self.drop_stop_words:
            text = without_stop_words(text) or text
        return text, OK

    def _is_in_vocabulary(self, word: str) -> bool:
        return self.tokenizer.token_to_id(word) is not None

    def _chunks(self, length: int, taken: int) -> Iterator[tuple[int, int]]:
        """Chunks of nearly equal length, so that none is a stub without context."""
        count = -(-length // (self.max_tokens - taken - len(self._closing)))
        return ((length * at // count, length * (at + 1) // count) for at in range(count))

    def save(self, folder: Path) -> dict[str, Any]:
        (folder / _FILE).write_text(self.tokenizer.to_str(), "utf-8")
        return {f.name: getattr(self, f.name) for f in fields(self)[1:] if f.init}

    @classmethod
    def load(cls, folder: Path, settings: Mapping[str, Any]) -> Self:
        return cls(Tokenizer.from_file(str(folder / _FILE)), **settings)


def _emoji_name(run: re.Match[str]) -> str:
    """An emoji in words, for vocabularies in which every emoji is the same unknown token."""
    name = "" if ord(run[1]) in _SKIN_TONES else unicodedata.name(run[1], run[1])
    return f" {name.lower()} "
