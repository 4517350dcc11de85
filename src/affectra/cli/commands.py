"""What each command does. Each imports only what it needs, to start quickly."""

import io
import json
import logging
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

import affectra
from affectra.cli.inputs import labelled_table, layout_of, model_and_tables
from affectra.errors import AffectraError, counted
from affectra.progress import log


def run(arguments: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
        if not sys.stdout.isatty():  # A pipe gets what a file would.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    log.handlers = [_Notes()]
    log.setLevel(logging.INFO)
    commands = {
        c.__name__: c for c in (predict, train, evaluate, channels, inspect, recipes, example)
    }
    commands["import"] = import_corpus
    commands[arguments.command](arguments)


def predict(arguments: Namespace) -> None:
    from affectra.data.writers import write_csv, write_file, write_json_lines
    from affectra.report.preview import write_preview
    from affectra.runtime.results import with_progress

    if arguments.json and arguments.output and not arguments.output.lower().endswith(".jsonl"):
        raise AffectraError("--json prints, and -o writes. For a file of JSON, use -o NAME.jsonl.")
    with model_and_tables(arguments) as (model, tables):
        baseline = [Path(name) for name in arguments.baseline] or None
        options = arguments.timeline, arguments.min_confidence, arguments.adapt, baseline
        options += (arguments.transcribe,)
        results = model.prediction(layout_of(arguments), *options).results(tables)
        if arguments.output:
            write_file(with_progress(results, model.modality), Path(arguments.output))
            log.info("Wrote %s.", arguments.output)
        elif not sys.stdout.isatty():
            write = write_json_lines if arguments.json else write_csv
            write(with_progress(results, model.modality), sys.stdout)
        elif arguments.json:
            write_json_lines(results, sys.stdout)
        else:
            write_preview(results, model, tables, arguments.timeline, sys.stdout)


def train(arguments: Namespace) -> None:
    from affectra.report.terminal import print_scores

    with labelled_table(arguments) as table:
        model = affectra.train(table, arguments.output, **_training(arguments))
    print_scores(model.manifest.scores)
    log.info("Saved the model in %s.", arguments.output)


def evaluate(arguments: Namespace) -> None:
    from affectra.report.terminal import print_evaluation

    with labelled_table(arguments) as table:
        result = affectra.evaluate(
            table,
            arguments.model,
            protocol=arguments.protocol,
            folds=arguments.folds,
            label_map=dict(arguments.map),
            **_training(arguments),
        )
    _show(result, arguments, print_evaluation)


def channels(arguments: Namespace) -> None:
    from affectra.report.terminal import print_ranking

    with labelled_table(arguments) as table:
        options = {"protocol": arguments.protocol, "folds": arguments.folds}
        _show(affectra.channels(table, **options, **_training(arguments)), arguments, print_ranking)


def inspect(arguments: Namespace) -> None:
    from affectra.data.recordings import Excerpt
    from affectra.eeg.inspection import inspected
    from affectra.report.terminal import print_inspection

    excerpt = Excerpt(Path(arguments.file), layout=layout_of(arguments))
    _show(inspected(excerpt), arguments, print_inspection)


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
    log.info("Try: affectra evaluate %s", path)


def import_corpus(arguments: Namespace) -> None:
    from affectra.data.corpora import write_corpus_table

    count = write_corpus_table(arguments.corpus, Path(arguments.folder), Path(arguments.output))
    log.info("Wrote %s to %s.", counted(count, "row"), arguments.output)


def _show(result: Any, arguments: Namespace, for_people: Callable[[Any], None]) -> None:
    if arguments.json:
        print(msgspec.json.encode(result).decode())
    else:
        for_people(result)


def _training(arguments: Namespace) -> dict[str, Any]:
    options = {"recipe": arguments.recipe, "settings": dict(arguments.set), "seed": arguments.seed}
    options |= {
        name: value for name in ("adapt", "transcribe") if (value := getattr(arguments, name, None))
    }
    options["settings"] |= {"channels": arguments.channels} if arguments.channels else {}
    return options | ({"preset": arguments.preset} if arguments.preset else {})


class _Notes(logging.Handler):
    """Looks up standard error each time, since a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)
