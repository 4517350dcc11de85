"""Splitting a document into sentences, in one linear pass."""

import re
from collections.abc import Iterator

_PARAGRAPH_BREAK = re.compile(r"(?>\r\n?|\n)[^\S\r\n]*+[\r\n]\s*+|\u2029")
# A long line that stops in mid-sentence shows that the paragraph was wrapped to a width.
_WRAPPED_LINE = re.compile(r"(?<=[^\r\n]{40})(?<=[\w,]) ?\r?\n[^\S\r\n]*+[a-z]")
# Possessive throughout: a run of dots or citations is read once, however it ends.
_POSSIBLE_END = re.compile(
    r"(?P<stop>[.!?…]++)[\"'”’»)\]]*+(?:\[\d{1,4}\])*+(?P<gap>\s*+)"
    r"|(?P<sure>[。！？।؟]++[”’」』]*+)"
    r"|[\r\n]++"
)
_LAST_WORD = re.compile(r"[\w.]*\Z")
_TITLES = "mr mrs ms dr prof st mt sr jr rev gen col lt sgt capt vs cf e.g i.e approx"
_BEFORE_A_NAME = frozenset(_TITLES.split())
_ABBREVIATIONS = frozenset({"etc", "al", "fig", "no", "vol", "p", "pp", "inc", "ltd", "co"})


def sentence_spans(document: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. Only white space lies outside them."""
    start = 0
    for end in _ends(document):
        piece = document[start:end]
        if kept := len(piece.strip()):
            first = end - len(piece.lstrip())
            yield first, first + kept
        start = end


def _ends(document: str) -> Iterator[int]:
    start = 0
    for paragraph_break in _PARAGRAPH_BREAK.finditer(document):
        yield from _ends_in_paragraph(document, start, paragraph_break.start())
        start = paragraph_break.end()
    yield from _ends_in_paragraph(document, start, len(document))


def _ends_in_paragraph(document: str, start: int, end: int) -> Iterator[int]:
    lines_matter = not _WRAPPED_LINE.search(document, start, end)
    for mark in _POSSIBLE_END.finditer(document, start, end):
        ends_line = lines_matter and ("\n" in mark[0] or "\r" in mark[0])
        if ends_line or mark["sure"] or (mark["gap"] and _ends_sentence(document, mark)):
            yield mark.end()
    yield end


def _ends_sentence(document: str, mark: re.Match[str]) -> bool:
    stop, following = mark["stop"], document[mark.end() : mark.end() + 1]
    if following in ".[":  # Spaced dots, or a citation.
        return False
    trails_off, quoted = stop[-1] == "…" or stop.endswith(".."), mark[0].rstrip() != stop
    if trails_off or quoted:
        return not following.islower()
    if stop != ".":
        return True
    before = document[max(mark.start() - 12, 0) : mark.start()]
    word = _LAST_WORD.findall(before)[0]
    is_initial = len(word) == 1 and word.isupper() and word != "I"
    numbers_a_list = word.isdigit() and before[: -len(word)][-1:] in "\r\n"
    if word.lower() in _BEFORE_A_NAME or is_initial or numbers_a_list:
        return False
    if word.lower() in _ABBREVIATIONS or "." in word:
        return following.isupper()
    return True
