import csv
import datetime
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from affectra import AffectraError, Layout
from affectra.data.readers import read_table
from affectra.data.sources import tables_in

ROWS = [
    ["1", "I loved it, truly; it’s naïve", "joy"],
    ["2", 'She said "no" | and left', "sadness"],
    ["007", "None", "NA"],
    ["4", "two\nlines", "null"],
]
HEADER = ["id", "text", "label"]


def delimited(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue()


def read(path, **layout):
    table = read_table(path, Layout(**layout))
    rows = [list(cells) for _, cells in table.rows()]
    assert table.n_rows == len(rows)
    return list(table.columns), rows


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for y, row in enumerate(rows):
                sheet.write_row(y, 0, row)
    return path


CLEAN = delimited([HEADER, *ROWS])
AS_SAVED = {
    "semicolons": delimited([HEADER, *ROWS], delimiter=";"),
    "tabs": delimited([HEADER, *ROWS], delimiter="\t"),
    "pipes": delimited([HEADER, *ROWS], delimiter="|"),
    "all quoted": delimited([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "line feeds": delimited([HEADER, *ROWS], lineterminator="\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "title": "Survey of 2026, wave two\r\n\r\n" + CLEAN,
    "padded title": "Comment,,\r\n,,\r\n" + CLEAN,
    "separator line": "sep=;\r\n" + delimited([HEADER, *ROWS], delimiter=";"),
    "empty rows": delimited([HEADER, [], ROWS[0], ["", "", ""], *ROWS[1:], [], [" "]]),
    "trailing separators": delimited([[*row, ""] for row in [HEADER, *ROWS]]),
    "trailing separators below the header": delimited([HEADER, *[[*row, ""] for row in ROWS]]),
    "spaced header": CLEAN.replace("id,text,label", "id ,text ,label ", 1),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(saved, form):
    assert read(saved(AS_SAVED[form])) == (HEADER, ROWS)


@pytest.mark.parametrize(
    ("content", "header", "n_rows"),
    [
        ("id,text,type,media\n1,a,post,photo\n2,b,comment,video\n", "id,text,type,media", 2),
        ("id,review,type\n1,a,post\n\n2,b,text\n", "id,review,type", 2),
        ("Feedback,,\nid,answer,rating\n1,a,5\n2,b,4\n", "id,answer,rating", 2),
        ("Survey:,Feedback\nid,Review\n1,a\n", "id,Review", 1),
        ("Subject,Customer survey\n\nid,text\n1,a\n", "id,text", 1),
        ("Exported,2026-01-01\ntext,label\na,joy\n", "text,label", 1),
        ("review\nwell, well\nyes, no, maybe\nfine\n", "review", 3),
    ],
)
def test_neither_a_title_nor_a_row_of_data_is_taken_for_the_header(saved, content, header, n_rows):
    columns, rows = read(saved(content))
    assert (columns, len(rows)) == (header.split(","), n_rows)


def test_the_only_accent_may_come_after_megabytes_of_ascii(saved):
    content = "text\n" + "plain words here\n" * 100_000 + "café\n"
    assert read(saved(content.encode("cp1252")))[1][-1] == ["café"]


def test_mixed_encodings_are_refused_and_others_can_be_named(saved):
    with pytest.raises(AffectraError, match="--encoding"):
        read(saved("text\ncafé\n".encode() + "café\n".encode("cp1252")))
    assert read(saved("text\nПривет\n".encode("cp1251")), encoding="cp1251")[1] == [["Привет"]]


def test_spaces_after_separators_leave_quotes_working(saved):
    assert read(saved('id, text\n1, "yes, really"\n')) == (["id", "text"], [["1", "yes, really"]])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text("ab ,;|\t\"'\né=😀", min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
)
def test_any_properly_quoted_table_comes_back_whole(saved, texts, separator):
    rows = [[str(at), text, "joy"] for at, text in enumerate(texts)]
    assert read(saved(delimited([HEADER, *rows], delimiter=separator))) == (HEADER, rows)


def test_a_text_that_opens_a_quote_in_an_unquoted_file_swallows_no_rows(saved):
    content = 'text\tlabel\n"Stop\tanger\nfine\tjoy\nshe said stop"\tfear\n'
    assert [row[0] for row in read(saved(content, "t.tsv"))[1]] == [
        '"Stop',
        "fine",
        'she said stop"',
    ]


def test_an_unclosed_quote_is_named(saved):
    with pytest.raises(AffectraError, match="row 3: a quote opens"):
        read(saved('text,label\n"a, b",joy\n"never closed,joy\nmore,fear\n'))


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("text\nfine\nwell, well, well\n", "well, well, well"),
        ("text,label\nfine,joy\nwell, well,joy\n", "well, well"),
        ("id,text\n1,fine\n2,well, well\n", "well, well"),
        ("id|text|n|\n1|fine|1|\n2|one|two|1|\n", "one|two"),
    ],
)
def test_an_unquoted_separator_stays_in_the_text_when_nothing_else_fits(saved, content, text):
    columns, rows = read(saved(content))
    assert rows[-1][columns.index("text")] == text


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nfine,joy\nbad,joy,stray\n",
        "text,score\nfine,5\nbad,3,5\n",
        "title,text,label\na long title here,fine,joy\nwell, well,bad,joy\n",
    ],
)
def test_an_ambiguous_extra_cell_is_named(saved, content):
    with pytest.raises(AffectraError, match=r"row 3: \d cells under \d column names"):
        read(saved(content))


def test_one_column_keeps_its_empty_texts(saved):
    assert read(saved('text\nfine\n""\n\nlast\n'))[1] == [["fine"], [""], ["last"]]


def test_an_unnamed_column_with_values_is_kept(saved):
    assert read(saved(",text\n0,fine\n")) == (["column_1", "text"], [["0", "fine"]])


def test_a_file_with_no_header_says_how_to_name_its_columns(saved):
    path = saved("So good\t17\nComment\t27\nToo bad\t25\n", "t.tsv")
    with pytest.raises(AffectraError, match="--header text,label"):
        read_table(path, Layout()).require("text")
    assert read(path, header="text,label")[1] == [
        ["So good", "17"],
        ["Comment", "27"],
        ["Too bad", "25"],
    ]


@pytest.mark.parametrize(
    ("header", "layout", "found"),
    [
        ("ID,Sentence", {}, 1),
        ("utterance,TEXT", {}, 1),
        ("Body,Verbatim", {"columns": {"text": "verbatim"}}, 1),
    ],
)
def test_columns_match_by_synonym_case_or_choice(saved, header, layout, found):
    assert read_table(saved(f"{header}\na,b\n"), Layout(**layout)).require("text") == found


def test_two_likely_text_columns_are_ambiguous(saved):
    with pytest.raises(AffectraError, match="review, comment could each be the text"):
        read_table(saved("review,comment\na,b\n"), Layout()).require("text")


def test_plain_text_is_a_text_a_line_unless_it_has_a_header(saved):
    assert read(saved("Review, please\n\nok\n\n\n", "a.txt"))[1] == [
        ["Review, please"],
        [""],
        ["ok"],
    ]
    assert read(saved("text;emotion\nfine;joy\n", "b.txt")) == (
        ["text", "emotion"],
        [["fine", "joy"]],
    )


def test_json_lines_keep_types_and_late_keys(saved):
    lines = '{"text": "007", "n": 7}\n\n{"text": "half \\ud83d", "tags": ["a"]}\n'
    assert read(saved(lines, "t.jsonl")) == (
        ["text", "n", "tags"],
        [["007", 7, None], ["half ?", None, ["a"]]],
    )


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "value", [[{"text": "a"}, {"text": "b"}], {"text": ["a", "b"]}, {"text": {"0": "a", "1": "b"}}]
)
def test_a_json_file_may_hold_rows_or_columns(saved, value, indent):
    assert read(saved(json.dumps(value, indent=indent), "t.json")) == (["text"], [["a"], ["b"]])


def test_a_workbook_is_read_from_the_sheet_with_the_table(tmp_path):
    day = datetime.date(2026, 3, 4)
    rows = [["Survey"], [], ["id", "text", "day"], [7, "007", day], [], [8.5, "None", day]]
    path = workbook(tmp_path / "t.xlsx", Notes=[["Read me first"]], Data=rows)
    assert read(path) == (["id", "text", "day"], [[7, "007", day], [8.5, "None", day]])


def test_a_cell_merged_over_rows_counts_for_each(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("C3", ["text", "one", "two", "three"])
        sheet.write("B3", "speaker")
        sheet.merge_range("B4:B5", "Ann")
    table = read_table(tmp_path / "t.xlsx", Layout())
    assert list(table.rows()) == [(4, ["Ann", "one"]), (5, ["Ann", "two"]), (6, [None, "three"])]


def test_two_sheets_with_tables_are_ambiguous(tmp_path):
    path = workbook(tmp_path / "t.xlsx", May=[["text"], ["a"]], June=[["text"], ["b"]])
    with pytest.raises(AffectraError, match="--sheet"):
        read(path)
    assert read(path, sheet="june")[1] == [["b"]]


def test_parquet_keeps_its_values(tmp_path):
    pq.write_table(pa.table({"text": ["a", None], "n": [1, 2]}), tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet") == (["text", "n"], [["a", 1], [None, 2]])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "is empty"),
        ("t.jsonl", '{"text": "a"}\n{"text": \n', "row 2 isn't JSON"),
        ("t.jsonl", '"bare"\n', "no named fields"),
        ("t.xlsx", "text\na\n", "can't be read as a spreadsheet"),
        ("t.parquet", "text\na\n", "can't be read as Parquet"),
        ("t.pdf", "%PDF", "isn't a file that ends in"),
    ],
)
def test_a_bad_file_gets_its_cause(saved, name, content, cause):
    with pytest.raises(AffectraError, match=cause):
        read(saved(content, name))


def test_a_string_is_a_path_only_when_it_looks_like_one(saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    saved("inside\n", "notes.txt")

    def texts(source):
        return [cells[0] for table in tables_in(source, Layout()) for _, cells in table.rows()]

    assert texts("notes.txt") == ["inside"]
    assert texts(["notes.txt"]) == ["notes.txt"]
    assert texts("I lost my notes.txt") == ["I lost my notes.txt"]
    assert (texts("data"), texts("/")) == (["data"], ["/"])
    for mistyped in ("data/customer reviews.csv", "interview.wav"):
        with pytest.raises(AffectraError, match="doesn't exist"):
            texts(mistyped)
