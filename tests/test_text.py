import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from affectra.data.pieces import Pieces
from affectra.runtime.bundle import BUNDLED
from affectra.text.sentences import sentence_spans
from affectra.text.subwords import Subwords
from affectra.text.tfidf import Tfidf


@pytest.fixture(scope="module")
def subwords():
    path = BUNDLED["text"].with_name("tokenizer.json")
    return Subwords(Tokenizer.from_file(str(path)), max_tokens=16, english_only=True)


def sentences(document):
    return [document[start:end] for start, end in sentence_spans(document)]


@pytest.mark.parametrize(
    "expected",
    [
        ["It works.", "Does it?", "Yes!"],
        ["Dr. Lee paid $3.50 at 5 p.m. on Friday.", "J. K. Rowling left."],
        ['"Stop!" she said.', 'He said "no."', "Then... nothing."],
        ["It was shown.[1][2]", "See Fig. 3 for more."],
        ["i hate this.", "i love that"],
        ["今天很好。", "明天呢？"],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_line_ends_a_sentence_unless_the_paragraph_is_wrapped():
    assert sentences("Title\r\n1. Buy milk\nso tired\n\nNext") == [
        "Title",
        "1. Buy milk",
        "so tired",
        "Next",
    ]
    wrapped = "It was the best day that any of us could ever\nremember, and we told\nAnna so."
    assert sentences(f"{wrapped} Fine.") == [wrapped, "Fine."]


@given(st.text('ab A.!?…"[1]\n\r\t。'))
def test_sentences_lose_nothing_but_white_space(document):
    assert "".join("".join(sentences(document)).split()) == "".join(document.split())


@pytest.mark.parametrize("unit", [".", ". ", "[12]", ".[1]", "...[3] ", " ", "\n "])
def test_long_runs_split_in_one_pass(unit):
    """At this length, a quadratic splitter would not finish."""
    document = "Start" + unit * 300_000 + "end"
    parts = sentences(document)
    assert parts[0].startswith("Start")
    assert parts[-1].endswith("end")


def test_a_long_text_becomes_even_chunks_with_every_token(subwords):
    text = "the quick brown fox jumps over the lazy dog " * 5
    pieces = subwords.prepare({"text": ["hi", text]})
    assert pieces.rows.tolist() == [0, 1, 1, 1, 1]
    assert pieces.lengths.tolist() == [3, 13, 13, 13, 14]
    inner = [pieces.batch(np.array([at]))["ids"][0, 1:-1] for at in range(1, 5)]
    whole = subwords.tokenizer.encode(text, add_special_tokens=False).ids
    assert np.concatenate(inner).tolist() == whole


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("it’s\xa0“fine”…", 'it\'s "fine"...'),
        ("😭😭😭", "loudly crying face"),
        ("👍🏽", "thumbs up sign"),
        ("\x1b[32mgood\x1b[0m\x00", "good"),
        ("[SEP]", "[ sep ]"),
    ],
)
def test_a_text_is_read_as_it_was_meant(subwords, typed, meant):
    one, other = (subwords.prepare({"text": [text]}).steps["ids"] for text in (typed, meant))
    assert one.tolist() == other.tolist()


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("", "empty text"),
        (" \u200b\n", "empty text"),
        ("x" * 2_000_001, "text over 2,000,000 characters"),
        ("Das ist wirklich schrecklich, ich habe Angst.", "not English (German)"),
        ("Estoy muy feliz hoy", "not English (Spanish)"),
        ("今天很开心", "not English (Chinese)"),
        ("Nah u mad lol", "ok"),
        ("We had crème brûlée at the café in São Paulo", "ok"),
        ("Great café, lovely crème brûlée", "ok"),
        ("ಠ_ಠ", "ok"),
        ("𝐈 𝐥𝐨𝐯𝐞 𝐢𝐭", "ok"),
        ("007", "ok"),
    ],
    ids=lambda value: value[:20],
)
def test_status_says_why_a_text_has_no_pieces(subwords, text, status):
    pieces = subwords.prepare({"text": [text]})
    assert (pieces.status, len(pieces) > 0) == ([status], status == "ok")


@given(st.text(st.characters()))
def test_no_text_breaks_a_front_end(subwords, text):
    for front_end in (subwords, Tfidf.fitted({"text": ["some words"]}, 10)):
        pieces = front_end.prepare({"text": [text]})
        assert (len(pieces) > 0) == (pieces.status == ["ok"])


def test_tfidf_weighs_rare_terms_more_and_has_unit_length():
    front_end = Tfidf.fitted({"text": ["a cat", "a dog", "a cow"]}, 100)
    steps = front_end.prepare({"text": ["a cat"]}).steps
    weights = dict(zip(steps["ids"].tolist(), steps["weights"], strict=True))
    assert weights[front_end.ids["cat"]] / weights[front_end.ids["a"]] == pytest.approx(
        1 + np.log(2), 1e-3
    )
    assert np.linalg.norm(steps["weights"]) == pytest.approx(1)


@given(st.lists(st.integers(1, 9), max_size=40), st.integers(1, 20))
def test_unpadded_batches_hold_each_piece_once(lengths, most_steps):
    count = len(lengths)
    pieces = Pieces(
        {"ids": np.arange(sum(lengths))}, np.array(lengths, int), np.arange(count), ["ok"] * count
    )
    batches = list(pieces.unpadded_batches(most_steps))
    assert sorted(at for batch in batches for at in batch) == list(range(count))
    assert not any("mask" in pieces.batch(batch) for batch in batches)


def test_a_row_is_the_mean_of_its_pieces_by_length():
    pieces = Pieces({}, np.array([1, 3]), np.array([1, 1]), ["empty text", "ok"])
    np.testing.assert_array_equal(pieces.scored(np.array([[4.0], [8.0]])).by_row(), [[np.nan], [7]])
