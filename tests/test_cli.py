import csv
import io
import json
import os
import subprocess
import sys

import pytest

from affectra import errors


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True, **options)


def test_predict_prints_csv_or_json_lines(cli):
    as_csv = list(csv.DictReader(io.StringIO(cli("predict", "--text", "=wonderful!").out)))
    as_json = cli("predict", "--text", "=wonderful!", "--json").rows
    assert (as_csv[0]["text"], as_json[0]["text"]) == ("'=wonderful!", "=wonderful!")
    assert float(as_csv[0]["confidence"]) == as_json[0]["confidence"]


def test_a_terminal_gets_a_line_a_row_without_control_codes(cli, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    lines = cli("predict", "--text", "Wonderful!\x1b[2J", "--text", "").out.splitlines()
    assert [line.split()[0] for line in lines] == ["joy", "(empty"]
    assert "\x1b" not in lines[0]


@pytest.mark.parametrize(
    "piped",
    [
        "one, two\nthree\n",
        "id;text\n1;one, two\n2;three\n",
        '{"text": "one, two"}\n{"text": "three"}',
    ],
)
def test_standard_input_is_lines_or_a_table(cli, monkeypatch, piped):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
    assert [row["text"] for row in cli("predict", "-", "--json").rows] == ["one, two", "three"]


def test_example_train_and_predict_work_together(cli, tmp_path):
    table = cli("example", "text", tmp_path).out.strip()
    assert "generated" in (tmp_path / "text-example.md").read_text()
    trained = cli("train", table, "-o", tmp_path / "model", "--recipe", "tfidf", "--set", "c=1")
    assert "balanced accuracy" in trained.out
    run = cli("predict", table, "--model", tmp_path / "model", "-o", tmp_path / "out" / "a.jsonl")
    rows = list(map(json.loads, (tmp_path / "out" / "a.jsonl").read_text().splitlines()))
    assert (run.code, run.out, len(rows)) == (0, "", 200)
    assert sum(row["prediction"] == row["label"] for row in rows) > 190
    assert "exists already" in cli("example", "text", tmp_path).err


def test_recipes_lists_settings_by_preset(cli):
    recipes = json.loads(cli("recipes", "--json").out)
    assert [recipe["name"] for recipe in recipes][:2] == ["transformer", "tfidf"]
    assert recipes[0]["presets"]["best"]["encoder"] in cli("recipes", "transformer").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predict", "nothing to predict"),
        ("predict absent.csv", "absent.csv doesn't exist"),
        ("predict table.csv", "--column text=NAME"),
        ("predict table.csv --column text=c", "no column 'c'"),
        ("predict table.csv --column words=a", "can't be 'words'"),
        ("predict --text hi --model absent", "no model 'absent'"),
        ("predict --text hi -o out.docx", "can't write out.docx"),
        ("predict --text hi -o table.csv/out.csv", "table.csv"),
        ("predict --text hi --min-confidence 80", "from 0 to 1"),
        ("evaluate table.csv --column text=a", "no label column"),
        ("evaluate table.csv --column text=a --target b", "row 2: 'y' in column 'b'"),
        ("example dance .", "no example 'dance'"),
    ],
)
def test_bad_input_exits_2_with_its_cause(cli, saved, monkeypatch, arguments, cause):
    monkeypatch.chdir(saved("a,b\nx,y\n").parent)
    run = cli(*arguments.split())
    assert (run.code, run.out) == (2, "")
    assert run.err.startswith("error: ")
    assert cause in run.err


def test_a_missing_extra_prints_its_install_command(cli, example_table, tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    assert 'pip install "affectra[train]"' in cli("train", example_table, "-o", tmp_path / "m").err


def test_output_is_utf8_in_any_locale(saved):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run = python("-m", "affectra", "predict", saved("text\ncafé 😀\n"), env=ascii_only)
    assert "café 😀" in run.stdout.decode()


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        ([], {"numpy", "onnxruntime"}),
        (["predict", "--text", "hi"], {"torch", "transformers", "sklearn", "scipy", "pyarrow"}),
    ],
)
def test_a_command_imports_only_what_it_needs(arguments, absent):
    run = python("-X", "importtime", "-m", "affectra", *arguments or ["--help"], text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "affectra.cli" in imported
    assert not imported & absent
