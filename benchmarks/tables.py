"""The labelled tables of the data folder."""

from pathlib import Path

from affectra.data.examples import Examples, read_examples
from affectra.data.readers import read_table
from affectra.data.table import Layout


def text_examples(data: Path, name: str) -> Examples:
    return read_examples(read_table(data / "text" / f"{name}.csv", Layout()))


def speech_examples(data: Path, name: str) -> Examples:
    return read_examples(read_table(data / "speech" / f"{name}.csv", Layout()), ["audio"])


def examples_in(path: Path) -> Examples:
    return read_examples(read_table(path, Layout()))
