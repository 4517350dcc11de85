"""Evaluations and recipes, for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from affectra.eeg.inspection import Inspection
from affectra.errors import counted, listed, shortened
from affectra.evaluation.metrics import MAIN_METRIC
from affectra.evaluation.result import Evaluation, Score
from affectra.experiments.channels import ChannelRanking

_TITLES = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "weighted_f1": "weighted F1",
    "f1": "F1",
    "ece": "calibration error",
    "pr_auc": "PR AUC",
    "pearson_r": "Pearson's r",
    "mae": "mean absolute error",
}
_MOST_CLASSES_IN_A_MATRIX = 30


def print_evaluation(result: Evaluation) -> None:
    console = _console()
    console.print(verdict(result), soft_wrap=True)
    if result.per_window:
        main, n = MAIN_METRIC[result.task], int(result.per_window["n"])
        console.print(f"By window: {_title(main)} {result.per_window[main]:.3f} on {n:,}.")
    _print_whole(console, _metrics_table(result))
    if result.by_modality and result.shuffled:
        shuffled = {f"{name} shuffled": scores for name, scores in result.shuffled.items()}
        _print_whole(console, _labels_table(result.by_modality | shuffled))
    _print_whole(console, _labels_table(result.per_label))
    if result.confusion and len(result.labels) <= _MOST_CLASSES_IN_A_MATRIX:
        _print_whole(console, _confusion_table(result.labels, result.confusion))
    for finding in result.findings:
        console.print(f"{finding.severity} ({finding.kind}): {finding.message}", soft_wrap=True)


def verdict(result: Evaluation) -> str:
    main = MAIN_METRIC[result.task]
    return (
        f"{result.model}: {_title(main)} {result.metrics[main]:.3f} on {counted(result.n, 'row')}, "
        f"protocol {result.protocol}{', adapted to each subject' * bool(result.adapt)}. "
        f"That is {'above' if result.above_chance else 'not above'} "
        f"chance ({result.chance:.3f}; p = {result.p_value:.3f})."
    )


def print_scores(scores: Mapping[str, Mapping[str, float]]) -> None:
    """A bundle's scores, a column for each set of rows."""
    table = _table("", *map(_title, scores))
    for metric in next(iter(scores.values())):
        table.add_row(_title(metric), *(f"{metrics[metric]:.3f}" for metrics in scores.values()))
    _print_whole(_console(), table)


def print_ranking(result: ChannelRanking) -> None:
    console = _console()
    for title, ranked in (("electrode", result.channels), ("band", result.bands)):
        table = _table(title, "loss without it", "spread")
        for each in ranked:
            table.add_row(shortened(each.name), f"{each.drop:.3f}", f"{each.spread:.3f}")
        _print_whole(console, table)
    table = _table("electrodes kept", _title(result.metric))
    for subset in result.curve:
        table.add_row(str(subset.count), f"{subset.score:.3f}")
    _print_whole(console, table)
    console.print(result.verdict, soft_wrap=True)


def print_inspection(found: Inspection) -> None:
    console = _console()
    console.print(
        f"{found.file}: {counted(len(found.channels), 'channel')} at {found.rate:g} Hz, "
        f"{found.duration:,.1f} s with {counted(found.gaps, 'gap')}, read as {found.unit}.",
        soft_wrap=True,
    )
    table = _table("channel", "quality", "usable", "µV")
    for name, own in found.quality.items():
        table.add_row(shortened(name), own.verdict, f"{own.usable:.0%}", f"{own.microvolts:g}")
    _print_whole(console, table)
    for title, names in (("Not EEG", found.other_channels), ("Annotations", found.annotations)):
        if names:
            console.print(f"{title}: {listed(names, 30)}.", soft_wrap=True)


def print_recipes(recipes: Sequence[Mapping[str, Any]]) -> None:
    console = _console()
    for recipe in recipes:
        console.print(f"{recipe['name']} ({', '.join(recipe['modalities'])})", style="bold")
        console.print(recipe["description"], soft_wrap=True)
        presets = recipe["presets"]
        table = _table("setting", *presets)
        for key in sorted(presets["fast"]):
            values = (settings[key] for settings in presets.values())
            table.add_row(key, *("auto" if value is None else str(value) for value in values))
        _print_whole(console, table)


def _metrics_table(result: Evaluation) -> Table:
    columns: dict[str, Score] = {shortened(result.model): result}
    if result.as_given:
        columns["as given (leaks)"] = result.as_given
    if result.baseline and result.baseline.metrics != result.metrics:
        columns[f"{result.baseline.model} baseline"] = result.baseline
    table = _table("95% intervals", *columns)
    for metric in result.metrics:
        table.add_row(_title(metric), *(_with_interval(s, metric) for s in columns.values()))
    return table


def _with_interval(score: Score, metric: str) -> str:
    bounds = score.intervals.get(metric)
    return f"{score.metrics[metric]:.3f}" + (" [{:.2f}, {:.2f}]".format(*bounds) if bounds else "")


def _labels_table(per_label: Mapping[str, Mapping[str, float]]) -> Table:
    table = _table("", *map(_title, next(iter(per_label.values()))))
    for label, scores in per_label.items():
        cells = (f"{v:,}" if name == "support" else f"{v:.3f}" for name, v in scores.items())
        table.add_row(shortened(label), *cells)
    return table


def _confusion_table(labels: Sequence[str], confusion: Sequence[Sequence[int]]) -> Table:
    table = _table("true \\ predicted", *(shortened(label, 8) for label in labels))
    for label, counts in zip(labels, confusion, strict=True):
        table.add_row(shortened(label), *(f"{count:,}" if count else "." for count in counts))
    return table


def _table(corner: str, *headings: str) -> Table:
    table = Table(corner, box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="right")
    return table


def _print_whole(console: Console, table: Table) -> None:
    """At its full width, since squeezing a table into the window would cut its numbers."""
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)  # Labels are users' text.


def _title(metric: str) -> str:
    return _TITLES.get(metric, metric.replace("_", " "))
