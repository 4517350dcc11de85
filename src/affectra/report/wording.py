"""The words and tables that the terminal and the HTML reports share."""

from collections.abc import Mapping

from affectra.errors import counted, shortened
from affectra.evaluation.metrics import MAIN_METRIC
from affectra.evaluation.result import Evaluation, Score
from affectra.experiments.channels import ChannelRanking
from affectra.experiments.comparison import Comparison
from affectra.experiments.reproduction import Reproduction
from affectra.report.printing import Grid

_TITLES = {
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "weighted_f1": "weighted F1",
    "f1": "F1",
    "ece": "calibration error",
    "roc_auc": "ROC AUC",
    "pr_auc": "PR AUC",
    "pearson_r": "Pearson's r",
    "mae": "mean absolute error",
}


def title_of(metric: str) -> str:
    return _TITLES.get(metric, metric.replace("_", " "))


def verdict(result: Evaluation) -> str:
    main = MAIN_METRIC[result.task]
    text = (
        f"{result.model}: {title_of(main)} {result.metrics[main]:.3f} "
        f"on {counted(result.n, 'row')}, "
        f"protocol {result.protocol}{', adapted to each subject' * bool(result.adapt)}. "
        f"That is {'above' if result.above_chance else 'not above'} "
        f"chance ({result.chance:.3f}; p = {result.p_value:.3f})."
    )
    if windows := result.per_window:
        text += f" By window it is {windows[main]:.3f}, on {int(windows['n']):,}."
    return text


def evaluation_grids(result: Evaluation) -> list[Grid]:
    columns: dict[str, Score] = {shortened(result.model): result}
    if result.as_given:
        columns["as given (leaks)"] = result.as_given
    if result.baseline and result.baseline.metrics != result.metrics:
        columns[f"{result.baseline.model} baseline"] = result.baseline
    rows = [
        [title_of(m), *(_with_interval(s, m) for s in columns.values())] for m in result.metrics
    ]
    grids = [Grid("Scores", ["95% intervals", *columns], rows)]
    if result.by_modality and result.shuffled:
        shuffled = {f"{name} shuffled": scores for name, scores in result.shuffled.items()}
        grids.append(scores_grid("By modality", result.by_modality | shuffled))
    return [*grids, scores_grid("By label", result.per_label)]


def scores_grid(title: str, named: Mapping[str, Mapping[str, float]]) -> Grid:
    rows = [
        [
            shortened(name),
            *(f"{v:,}" if k in ("support", "n") else f"{v:.3f}" for k, v in scores.items()),
        ]
        for name, scores in named.items()
    ]
    return Grid(title, ["", *map(title_of, next(iter(named.values())))], rows)


def comparison_grids(result: Comparison) -> list[Grid]:
    headings = ["", title_of(result.metric), "range over seeds", "train, s", "predict, ms"]
    rows = [
        [
            *(shortened(entry.model), _with_interval(entry, result.metric)),
            f"{min(entry.by_seed):.3f} to {max(entry.by_seed):.3f}",
            *(f"{entry.train_seconds:.3g}", f"{entry.predict_ms:.2g}"),
        ]
        for entry in result.recipes
    ]
    pairs = [
        [
            f"{shortened(p.better)} over {shortened(p.worse)}",
            f"{p.difference:+.3f}",
            f"{p.p_adjusted:.3f}",
            "yes" if p.significant else "no",
        ]
        for p in result.pairs
    ]
    if anova := result.anova:
        pairs.append([f"ANOVA over all: F = {anova['f']:.2f}", "", f"{anova['p_value']:.3f}", ""])
    tests = Grid("Paired tests", ["", "difference", "p, Holm-corrected", "clear"], pairs)
    return [Grid("Recipes", headings, rows), *[tests] * bool(pairs)]


def reproduction_grids(result: Reproduction) -> list[Grid]:
    headings = ["accuracy", "published", "permissive (leaks)", f"fair ({result.fair.protocol})"]
    rows = [
        [
            line.model,
            *(
                "-" if x is None else f"{x:.3f}"
                for x in (line.published, line.permissive, line.fair)
            ),
        ]
        for line in result.table
    ]
    return [Grid("Side by side", headings, rows)]


def ranking_grids(result: ChannelRanking) -> list[Grid]:
    grids = [
        Grid(
            title,
            ["", "loss without it", "spread"],
            [[shortened(e.name), f"{e.drop:.3f}", f"{e.spread:.3f}"] for e in ranked],
        )
        for title, ranked in (("Electrodes", result.channels), ("Bands", result.bands))
        if ranked
    ]
    rows = [[str(subset.count), f"{subset.score:.3f}"] for subset in result.curve]
    return [*grids, Grid("Score by number of electrodes", ["kept", title_of(result.metric)], rows)]


def _with_interval(score: Score, metric: str) -> str:
    bounds = score.intervals.get(metric)
    return f"{score.metrics[metric]:.3f}" + (" [{:.2f}, {:.2f}]".format(*bounds) if bounds else "")
