import csv
import datetime
import errno
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

from affectra import AffectraError
from affectra.atomic import replacing
from affectra.data.writers import Results, write_file

FORMULAS = ["=1+1", "+cmd|x", "-ish day", "@SUM(A1)", " =A1"]
PLAIN = ["None", "NA", "null", "007", "-5", "<b>hi</b>", "<r><t>x</t></r>", "http://a.example"]


def results(texts):
    return Results(["text"], ([text] for text in texts), None, lambda: [str])


def first_sheet(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)


def test_csv_escapes_formulas_and_nothing_else(tmp_path):
    write_file(results(FORMULAS + PLAIN), tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        written = [row["text"] for row in csv.DictReader(file)]
    assert written == [f"'{text}" for text in FORMULAS] + PLAIN


def test_other_formats_keep_every_text_as_typed(tmp_path):
    texts = FORMULAS + PLAIN
    for suffix in ("jsonl", "parquet", "xlsx"):
        write_file(results(texts), tmp_path / f"out.{suffix}")
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == texts
    assert pq.read_table(tmp_path / "out.parquet")["text"].to_pylist() == texts
    sheet = first_sheet(tmp_path / "out.xlsx")
    assert [row[0] for row in sheet.to_python()[1:]] == texts
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")


def test_xlsx_keeps_dates_and_long_ids(tmp_path):
    row = [datetime.date(2026, 3, 4), 1234567890123456789, 1.5, True, float("nan")]
    write_file(Results(list("abcde"), [row], 1, list), tmp_path / "out.xlsx")
    sheet = first_sheet(tmp_path / "out.xlsx")
    assert sheet.to_python()[1] == [row[0], "1234567890123456789", 1.5, True, ""]


def test_xlsx_refuses_what_it_would_cut(tmp_path):
    with pytest.raises(AffectraError, match="32,767 characters"):
        write_file(results(["x" * 40_000]), tmp_path / "out.xlsx")
    with pytest.raises(AffectraError, match="1,048,575 rows"):
        write_file(Results(["text"], [], 2_000_000, list), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_parquet_types_hold_when_a_column_starts_empty(text_model, saved, tmp_path):
    lines = [{"text": ""}] * 20_000 + [{"text": "Lovely!", "n": 1, "mixed": 1}, {"mixed": "a"}]
    source = saved("\n".join(map(json.dumps, lines)), "in.jsonl")
    text_model.predict(source, output=tmp_path / "out.parquet")
    table = pq.read_table(tmp_path / "out.parquet")
    assert (table["n"].type, table["confidence"].type) == (pa.int64(), pa.float64())
    assert table["mixed"].to_pylist()[-2:] == ["1", "a"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_old_output_survives_a_full_disk(saved, tmp_path, suffix):
    def texts():
        yield "one row gets through"
        raise OSError(errno.ENOSPC, "No space left on device")

    old = saved("old", f"out.{suffix}")
    with pytest.raises(OSError, match="No space"):
        write_file(results(texts()), old)
    assert (old.read_text(), list(tmp_path.iterdir())) == ("old", [old])


def test_a_folder_is_replaced_whole(tmp_path):
    for name in ("first", "second"):
        with replacing(tmp_path / "model") as draft:
            draft.mkdir()
            (draft / name).touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "second"]
