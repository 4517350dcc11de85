"""Which texts can be scored at all."""

import re
import unicodedata

from affectra.data.pieces import OK

EMPTY = "empty text"
MOST_CHARACTERS = 2_000_000

# Colour codes, control characters, and the lone surrogates and noncharacters that libraries refuse.
_NOT_TEXT = re.compile(
    r"\x1b\[[\d;]{0,20}m|"
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef"
    + "".join(chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF))
    + "]"
)
# What an editor or a phone substitutes as one types shouldn't change a result.
_AS_ON_A_KEYBOARD = str.maketrans(
    {"‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "\xa0": " ", "\u202f": " "}
)


def screened(text: str) -> tuple[str, str]:
    """The text as a model should see it, or "" if none should, and its status."""
    if len(text) > MOST_CHARACTERS:
        return "", f"text over {MOST_CHARACTERS:,} characters"
    text = _NOT_TEXT.sub(" ", text).strip()
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_AS_ON_A_KEYBOARD)
    return (text, OK) if any(map(_is_visible, text)) else ("", EMPTY)


def _is_visible(character: str) -> bool:
    """Whether this is a letter, number, punctuation mark or symbol."""
    return unicodedata.category(character)[0] in "LNPS"
