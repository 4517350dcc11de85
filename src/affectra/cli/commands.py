"""What each command does. Each imports only what it needs, to start quickly."""

import io
import json
import logging
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import affectra
from affectra.data.readers import read_piped, read_table, tables_in
from affectra.data.readers.decoding import TextFile
from affectra.data.table import Layout, Table
from affectra.errors import AffectraError
from affectra.progress import log


def run(arguments: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    log.handlers = [_Notes()]
    log.setLevel(logging.INFO)
    commands = {c.__name__: c for c in (predict, train, evaluate, recipes, example)}
    commands[arguments.command](arguments)


def predict(arguments: Namespace) -> None:
    from affectra.data.writers import write_csv, write_file, write_json_lines
    from affectra.report.preview import write_preview
    from affectra.runtime.results import predicted_rows

    if not (arguments.inputs or arguments.text):
        raise AffectraError('nothing to predict. Give a file, a folder, - or --text "...".')
    if arguments.json and arguments.output and not arguments.output.lower().endswith(".jsonl"):
        raise AffectraError("--json prints, and -o writes. For a file of JSON, use -o NAME.jsonl.")
    model = affectra.load(arguments.model, threads=arguments.threads)
    layout, timeline = Layout(**_layout(arguments)), arguments.timeline
    with _standard_input(arguments.inputs, layout, timeline) as piped:
        typed = [
            text.encode(errors="surrogateescape").decode(errors="replace")
            for text in arguments.text
        ]
        tables = tables_in(typed, layout) if typed else []
        for name in arguments.inputs:
            tables += (
                piped
                if name == "-"
                else tables_in(Path(name), layout, document=timeline, avoiding=arguments.output)
            )
        results = predicted_rows(
            model.score, model.manifest, tables, timeline, arguments.min_confidence
        )
        if arguments.output:
            write_file(results, Path(arguments.output))
            log.info("Wrote %s.", arguments.output)
        elif arguments.json:
            write_json_lines(results, sys.stdout)
        elif sys.stdout.isatty():
            texts = [
                results.columns.index(table.columns[table.require("text")]) for table in tables
            ]
            write_preview(results, model.manifest, texts, sys.stdout)
        else:
            write_csv(results, sys.stdout)


def train(arguments: Namespace) -> None:
    from affectra.report.terminal import print_scores

    with _labelled_table(arguments) as table:
        model = affectra.train(table, arguments.output, **_training(arguments))
    print_scores(model.manifest.scores)
    log.info("Saved the model in %s.", arguments.output)


def evaluate(arguments: Namespace) -> None:
    from affectra.report.terminal import print_evaluation

    with _labelled_table(arguments) as table:
        result = affectra.evaluate(
            table,
            arguments.model,
            protocol=arguments.protocol,
            folds=arguments.folds,
            label_map=dict(arguments.map),
            **_training(arguments),
        )
    if arguments.json:
        print(json.dumps(result.to_dict()))
    else:
        print_evaluation(result)


def recipes(arguments: Namespace) -> None:
    from affectra.recipes import describe_recipes

    if arguments.json:
        print(json.dumps(describe_recipes()))
    else:
        from affectra.report.terminal import print_recipes

        print_recipes(describe_recipes())


def example(arguments: Namespace) -> None:
    from affectra.data.samples import write_example

    path = write_example(arguments.name, Path(arguments.folder))
    print(path)
    log.info("This table is generated: it shows how the commands work, not how accurate they are.")
    log.info("Try: affectra evaluate %s --model text", path)


def _training(arguments: Namespace) -> dict[str, Any]:
    options = {"recipe": arguments.recipe, "settings": dict(arguments.set), "seed": arguments.seed}
    return options | ({"preset": arguments.preset} if arguments.preset else {})


def _layout(arguments: Namespace) -> dict[str, Any]:
    fields = {name: getattr(arguments, name) for name in ("header", "sheet", "encoding")}
    return fields | {"columns": {role.lower(): name for role, name in arguments.column}}


@contextmanager
def _labelled_table(arguments: Namespace) -> Iterator[Table]:
    names = []
    if arguments.label_names:
        file = TextFile.at(Path(arguments.label_names), arguments.label_names, None)
        names = [line.strip() for line in file.lines() if line.strip()]
    layout = Layout(**_layout(arguments), target=arguments.target, label_names=names)
    with _standard_input([arguments.data], layout, document=False) as piped:
        yield piped[0] if piped else read_table(arguments.data, layout)


@contextmanager
def _standard_input(names: list[str], layout: Layout, document: bool) -> Iterator[list[Table]]:
    """The table on standard input, if one of the names is "-"."""
    if "-" not in names:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="affectra-") as scratch:
        yield [read_piped(sys.stdin.buffer, Path(scratch, "input"), layout, document)]


class _Notes(logging.Handler):
    """Looks up standard error each time, since a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)
