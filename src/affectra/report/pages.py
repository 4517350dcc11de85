"""Any result as a report."""

from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from affectra.errors import AffectraError, counted, shortened
from affectra.evaluation.result import Evaluation
from affectra.experiments.channels import ChannelRanking
from affectra.experiments.comparison import Comparison
from affectra.experiments.reproduction import Reproduction
from affectra.explaining.occlusion import Explanation
from affectra.progress import log
from affectra.report import figures, wording
from affectra.report.evaluation_page import evaluation_page
from affectra.report.looks import explanation_verdict
from affectra.report.page import Page, Passage

_MOST_EXPLAINED, _MOST_BARS = 50, 32


def save_report(
    result: Any, path: str | PathLike[str], figures: str | PathLike[str] | None = None
) -> None:
    """Save what `evaluate`, `compare`, `reproduce`, `channels` or `explain` gave as one HTML file.

    `figures` is a folder in which to save each figure as SVG as well.
    """
    _page_of(result).save(Path(path), Path(figures) if figures else None)


def training_reporter(
    full: str | PathLike[str] | None,
) -> Callable[[Path, Evaluation, Sequence[Any]], None]:
    """A bundle gets passed around, so its report quotes nothing. One at `full` does."""

    def report(path: Path, result: Evaluation, maps: Sequence[Any]) -> None:
        log.info("%s", wording.verdict(result))
        evaluation_page(result, maps, quotes=False).save(path)
        if full:
            evaluation_page(result, maps).save(Path(full))

    return report


def _page_of(result: Any) -> Page:
    match result:
        case Evaluation():
            return evaluation_page(result)
        case Comparison():
            blocks = [*wording.comparison_grids(result), _comparison_figure(result, "Scores")]
            return Page("Comparison of recipes", result.verdict, result.findings, blocks)
        case Reproduction():
            blocks = [*wording.reproduction_grids(result), *wording.comparison_grids(result.fair)]
            blocks += map(
                _comparison_figure, (result.permissive, result.fair), ("Permissive", "Fair")
            )
            return Page(f"Reproduction of {result.study}", result.verdict, result.findings, blocks)
        case ChannelRanking():
            blocks = [*_ranking_figures(result), *wording.ranking_grids(result)]
            return Page("Electrodes and bands", result.verdict, result.findings, blocks)
        case [*found] if all(isinstance(each, Explanation) for each in found):
            verdict = (
                f"Explained: {counted(len(found[:_MOST_EXPLAINED]), 'row')} of {len(found):,}. "
                "Blue parts speak for the prediction, and red ones against it. "
                "A weight is what is lost without a part."
            )
            blocks = [
                block for each in found[:_MOST_EXPLAINED] for block in _explanation_blocks(each)
            ]
            return Page("Explanation", verdict, None, blocks)
    raise AffectraError(f"there is no report of a {type(result).__name__}.")


def _comparison_figure(result: Comparison, title: str) -> Any:
    scores = {entry.model: entry.metrics[result.metric] for entry in result.recipes}
    bounds = [e.intervals.get(result.metric, (scores[e.model],) * 2) for e in result.recipes]
    return figures.bars(title, scores, wording.title_of(result.metric), bounds)


def _ranking_figures(result: ChannelRanking) -> Iterator[Any]:
    yield from figures.scalp(
        "Loss without each electrode", {e.name: e.drop for e in result.channels}
    )
    counts, scores = zip(*((subset.count, subset.score) for subset in result.curve), strict=True)
    chance = (counts[0], counts[-1]), (result.chance,) * 2
    metric = wording.title_of(result.metric)
    yield figures.lines(
        "How few suffice", {"": (counts, scores)}, "electrodes kept", metric, chance
    )


def _explanation_blocks(found: Explanation) -> Iterator[Any]:
    title, text = f"Row {found.row}: {explanation_verdict(found)}", found.input
    words = sorted((p for p in found.parts if p.kind == "word"), key=lambda part: part.start or 0)
    largest, pieces, at = max((abs(word.weight) for word in words), default=0) or 1, [], 0
    for word in words:
        pieces += [(text[at : int(word.start or 0)], 0.0), (word.name, word.weight / largest)]
        at = int(word.end or 0)
    yield Passage(title, [*pieces, (text[at:] if words else shortened(text, 200), 0.0)])
    if found.modalities:
        yield figures.bars("Each modality", found.modalities, "weight")
    for kind in dict.fromkeys(part.kind for part in found.parts if part.kind != "word"):
        parts = sorted((p for p in found.parts if p.kind == kind), key=lambda p: p.start or 0)
        weights = {part.name: part.weight for part in parts}
        yield figures.bars(f"Each {kind}", dict(list(weights.items())[:_MOST_BARS]), "weight")
        yield from figures.scalp("On the scalp", weights) if kind == "channel" else ()
