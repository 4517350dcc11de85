"""Telling when a text is plainly not English."""

import re
import unicodedata
from collections.abc import Callable

import pycld2

from affectra.data.pieces import OK

_SAMPLED_CHARACTERS = 2000
_NOT_PROSE = re.compile(r"(?:https?://|www\.|[@#])\S+")
_WORD = re.compile(r"[^\W\d_]+")
_BEYOND_LATIN = re.compile("[^\0-\u02ff\u1e00-\u1eff]")
_ONLY_ENGLISH = re.compile(
    r"\b(?:the|and|you|your|that|this|with|from|it|she|his|they|what|just|not|lol|omg|i'm)\b"
)
# On short texts the detector takes slang for Scots, Waray or Afar, so there it is believed only
# about the languages that are widely written in Latin letters.
_WIDELY_WRITTEN = re.compile(
    "af|ca|cs|da|de|es|et|fi|fr|gl|hr|hu|id|it|lt|lv|ms|nl|no|pl|pt|ro|sk|sl|sv|sw|tl|tr|vi"
)


def language_status(text: str, is_english_word: Callable[[str], bool]) -> str:
    """`OK`, unless the text is plainly in another language. In doubt it is English."""
    sample = unicodedata.normalize("NFKC", text[:_SAMPLED_CHARACTERS])
    sample = _NOT_PROSE.sub(" ", sample.lower())
    words = _WORD.findall(sample)
    letters = "".join(words)
    other_letters = [] if letters.isascii() else _BEYOND_LATIN.findall(letters)
    # A face such as ಠ_ಠ has letters of another script, but only one kind.
    if len(set(other_letters)) > 1 and 2 * len(other_letters) > len(letters):
        return _foreign(*_detected(sample))
    if len(words) < 3 or 8 * len(_ONLY_ENGLISH.findall(sample)) >= len(words):
        return OK
    unknown = {word for word in words if not is_english_word(word)}
    long_and_known = sum(len(word) > 4 and word not in unknown for word in words)
    if len(unknown) < (2 if letters.isascii() else 1) or long_and_known >= 0.4 * len(words):
        return OK
    name, code = _detected(sample)
    believed = len(unknown) > 5 or _WIDELY_WRITTEN.fullmatch(code)
    return _foreign(name, code) if believed and code not in ("en", "sco", "un") else OK


def _detected(text: str) -> tuple[str, str]:
    name, code, *_ = pycld2.detect(text, isPlainText=True, bestEffort=True)[2][0]
    return name.replace("_", " ").title(), code


def _foreign(name: str, code: str) -> str:
    return "not English" if code in ("en", "un") else f"not English ({name})"
