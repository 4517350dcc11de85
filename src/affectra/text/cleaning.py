"""The cleaning that some published methods ask for. No default uses it: it loses emotion."""

import html
import re
import unicodedata

_CONTRACTIONS = {
    "can't": "can not",
    "won't": "will not",
    "shan't": "shall not",
    "let's": "let us",
    "n't": " not",
    "'re": " are",
    "'ve": " have",
    "'ll": " will",
    "'m": " am",
    "'d": " would",
    "'s": " is",
}
_CONTRACTION = re.compile(
    r"\b(?:can't|won't|shan't|let's)|(?<=\w)(?:n't|'re|'ve|'ll|'m|'d)\b"
    r"|(?:(?<=\bit)|(?<=\bhe)|(?<=\bshe)|(?<=\bthat)|(?<=\bwhat)|(?<=\bthere))'s\b"
)
_ADDRESS_OR_TAG = re.compile(r"(?<!\S)[^\s@]{1,64}@\S+\.\w+|</?[a-z][^<>]{0,500}>")
# Negations aren't among them, since they turn an emotion round.
STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being between
    both but by can could did do does doing during each for from had has have having he her here
    hers him his how i if in into is it its just me my myself of on once or other our out own same
    she should some such than that the their them then there these they this those through to until
    up was we were what when where which while who whom why will with would you your""".split()  # noqa: SIM905
)


def cleaned(text: str) -> str:
    """In lower case, without contractions, e-mail addresses, HTML, accents or symbols."""
    text = _ADDRESS_OR_TAG.sub(" ", html.unescape(text).lower())
    text = _CONTRACTION.sub(lambda match: _CONTRACTIONS[match[0]], text)
    bare = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return " ".join(re.findall(r"[^\W_]+", bare))


def without_stop_words(text: str) -> str:
    return " ".join(word for word in text.split() if word.lower() not in STOP_WORDS)
