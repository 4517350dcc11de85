"""What each command does. Each imports only what it needs, to start quickly."""

import io
import json
import logging
import os
import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import affectra
from affectra.cli.inputs import labelled_table, layout_of, model_and_tables, options_of
from affectra.errors import AffectraError, counted, listed, require_extra
from affectra.progress import log

_PASSED_ON = (
    *("model", "recipe", "recipes", "preset", "protocol", "folds", "ablate"),
    *("adapt", "transcribe", "ray", "seed", "seeds"),
)


def run(arguments: Namespace) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
        if not sys.stdout.isatty():  # A pipe gets what a file would.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    log.handlers = [_Notes()]
    log.setLevel(logging.INFO if _speaks() else logging.ERROR)
    _check_report(arguments)
    own = (predict, explain, train, serve, stream, inspect, recipes, example)
    commands = {command.__name__: command for command in own} | {"import": import_corpus}
    commands.get(arguments.command, experiment)(arguments)


def predict(arguments: Namespace) -> None:
    from affectra.data.writers import write_csv, write_file, write_json_lines
    from affectra.report.preview import View, write_preview
    from affectra.runtime.results import with_progress

    if arguments.json and arguments.output and not arguments.output.lower().endswith(".jsonl"):
        raise AffectraError("--json prints, and -o writes. For a file of JSON, use -o NAME.jsonl.")
    output, options, tally = (
        arguments.output and Path(arguments.output),
        options_of(arguments),
        None,
    )
    with model_and_tables(arguments) as (model, tables):
        prediction = model.prediction(options)
        with model.results(prediction, options, tables, output, arguments.ray) as results:
            view = partial(View, results, prediction, tables)
            if arguments.report:
                from affectra.report.prediction_page import Tally

                results = (tally := Tally(model, view())).watching(results)
            if output:
                write_file(with_progress(results, model.modality), output)
                log.info("Wrote %s.", output)
            elif not sys.stdout.isatty():
                write = write_json_lines if arguments.json else write_csv
                write(with_progress(results, model.modality), sys.stdout)
            elif arguments.json:
                write_json_lines(results, sys.stdout)
            else:
                write_preview(results, model.manifest, view(), sys.stdout)
    if tally:
        tally.page().save(Path(arguments.report), arguments.figures and Path(arguments.figures))


def explain(arguments: Namespace) -> None:
    from affectra.explaining.occlusion import explanations
    from affectra.report.looks import print_explanation

    found = []
    with model_and_tables(arguments) as (model, tables):
        for each in explanations(model.scorer, tables):
            print(json.dumps(each.to_dict())) if arguments.json else print_explanation(each)
            found.append(each)
    if arguments.report:
        affectra.save_report(found, arguments.report, arguments.figures)


def train(arguments: Namespace) -> None:
    from affectra.report.terminal import print_scores

    with labelled_table(arguments) as table:
        model = affectra.train(
            table, arguments.output, report=arguments.report, **_given(arguments)
        )
    if _speaks():
        print_scores(model.manifest.scores)
    log.info("Saved the model in %s, with report.html.", arguments.output)


def experiment(arguments: Namespace) -> None:
    """`evaluate`, `audit`, `compare`, `channels` and `reproduce`."""
    from affectra.report.terminal import print_result

    study = [arguments.study] if "study" in arguments else []
    with labelled_table(arguments) as table:
        result = getattr(affectra, arguments.command)(*study, table, **_given(arguments))
    print(json.dumps(result.to_dict())) if arguments.json else print_result(result)
    if getattr(arguments, "report", None):
        affectra.save_report(result, arguments.report, arguments.figures)


def serve(arguments: Namespace) -> None:
    require_extra("serve", "Serving")
    from affectra.server import app

    models = [affectra.load(name) for name in arguments.model or ("text", "speech", "text-fine")]
    app.serve(models, arguments.host, arguments.port, os.environ.get("AFFECTRA_TOKEN") or None)


def stream(arguments: Namespace) -> None:
    from affectra.runtime.streaming import live_rows

    options = options_of(arguments)
    prediction = affectra.load(arguments.model).prediction(options)
    for row in live_rows(prediction, arguments.lsl, options.layout, arguments.wait):
        print(json.dumps(row), flush=True)


def inspect(arguments: Namespace) -> None:
    from affectra.data.recordings import Excerpt
    from affectra.eeg.inspection import inspected
    from affectra.report.looks import print_inspection

    found = inspected(Excerpt(Path(arguments.file), layout=layout_of(arguments)))
    print(json.dumps(found.to_dict())) if arguments.json else print_inspection(found)


def recipes(arguments: Namespace) -> None:
    from affectra.recipes import RECIPES, describe_recipes
    from affectra.report.terminal import print_recipes

    if not (found := [own for own in describe_recipes() if arguments.name in (None, own["name"])]):
        raise AffectraError(f"there is no recipe '{arguments.name}'. Try {listed(RECIPES, 40)}.")
    print(json.dumps(found)) if arguments.json else print_recipes(found, bool(arguments.name))


def example(arguments: Namespace) -> None:
    from affectra.data.samples import write_example

    path = write_example(arguments.name, Path(arguments.folder))
    print(path)
    log.info("This table is generated: it shows how the commands work, not how accurate they are.")
    log.info("Try: affectra evaluate %s", path)


def import_corpus(arguments: Namespace) -> None:
    from affectra.data.corpora import write_corpus_table

    count = write_corpus_table(
        arguments.corpus, Path(arguments.folder), Path(arguments.output), arguments.pattern
    )
    log.info("Wrote %s to %s.", counted(count, "row"), arguments.output)


def _given(arguments: Namespace) -> dict[str, Any]:
    """The options that were given, under the Python interface's names."""
    options = vars(arguments)
    given = {name: options[name] for name in _PASSED_ON if options.get(name) is not None}
    if "set" in options:
        chosen = {"channels": arguments.channels} if arguments.channels else {}
        given["settings"] = dict(arguments.set) | chosen
    return given | ({"label_map": dict(arguments.map)} if "map" in options else {})


def _check_report(arguments: Namespace) -> None:
    """Before the work, not after it. The suffix also keeps a report from replacing an input."""
    report = getattr(arguments, "report", None)
    if report and (Path(report).suffix.lower() not in (".html", ".htm") or Path(report).is_dir()):
        raise AffectraError(f"a report is a file that ends in .html, unlike {report}.")
    if getattr(arguments, "figures", None) and not report:
        raise AffectraError("--figures saves a report's figures, so it needs --report.")


def _speaks() -> bool:
    """Of several processes that train together, only the first does."""
    return os.environ.get("RANK", "0") == "0" or "WORLD_SIZE" not in os.environ


class _Notes(logging.Handler):
    """Looks up standard error each time, since a progress bar stands in for it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)
