"""Figures, as SVG. Each function draws one, from plain arrays."""

import io
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure as Canvas
from matplotlib.patches import Circle

from affectra.arrays import Array, Floats
from affectra.eeg.electrodes import scalp_position
from affectra.errors import shortened

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "affectra",
    "text.parse_math": False,  # Labels are users' text.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_BLUE, _RED, _MOST_NAMED = "#3b6ea5", "#b5482f", 60


@dataclass
class Figure:
    title: str
    svg: str = ""
    wide: bool = False


def lines(
    title: str, series: Mapping[str, tuple[Any, Any]], x: str, y: str, guide: Any = None
) -> Figure:
    """`guide` is a dotted line, as its xs and ys."""
    with _drawn(figure := Figure(title)) as axes:
        drawn = [axes.plot(*xy, marker="." if len(xy[0]) < 30 else "")[0] for xy in series.values()]
        if guide is not None:
            axes.plot(*guide, ":", color="grey")
        if len(series) > 1:
            axes.legend(drawn, [shortened(name, 24) for name in series], fontsize=8)
        axes.set(xlabel=x, ylabel=y)
    return figure


def bars(
    title: str, values: Mapping[str, float], x: str, bounds: Any = None, guide: float | None = None
) -> Figure:
    """`bounds` is a low and a high for each."""
    with _drawn(figure := Figure(title), height=max(1.6, 0.22 * len(values) + 0.8)) as axes:
        places, sizes = np.arange(len(values)), np.array(list(values.values()))
        axes.barh(places, sizes, color=np.where(sizes < 0, _RED, _BLUE))
        if bounds is not None:
            axes.hlines(places, *np.transpose(bounds), color="black")
        if guide is not None:
            axes.axvline(guide, linestyle=":", color="grey")
        axes.set_yticks(places, [shortened(name, 40) for name in values])
        axes.set(xlabel=x, ylim=(len(values) - 0.4, -0.6))
    return figure


def dots(title: str, xs: Floats, ys: Floats, x: str, y: str) -> Figure:
    with _drawn(figure := Figure(title)) as axes:
        step = len(xs) // 1000 + 1
        axes.plot(xs[::step], ys[::step], ".", color=_BLUE, alpha=0.4)
        axes.set(xlabel=x, ylabel=y)
    return figure


def matrix(
    title: str, values: Array, down: Sequence[str], across: Sequence[str], x: str, y: str
) -> Figure:
    """Counts are written in their cells, and shaded by their share of their row."""
    are_counts = values.dtype.kind == "i"
    with _drawn(figure := Figure(title), height=4 if len(values) > 1 else 1.8) as axes:
        shades = values / values.sum(axis=1, keepdims=True).clip(min=1) if are_counts else values
        axes.imshow(shades, cmap="Blues", vmin=0, aspect="auto", interpolation="none")
        for (row, column), count in (
            np.ndenumerate(values) if are_counts and len(values) < 16 else ()
        ):
            colour = "white" if shades[row, column] > shades.max() / 2 else "black"
            axes.text(column, row, count, ha="center", va="center", color=colour, fontsize=8)
        if len(across) == values.shape[1] <= _MOST_NAMED:
            axes.set_xticks(
                range(len(across)), [shortened(n, 16) for n in across], rotation=60, ha="right"
            )
        if len(down) == len(values) <= _MOST_NAMED or len(values) == 1:
            axes.set_yticks(range(len(down)), [shortened(name, 16) for name in down])
        axes.set(xlabel=x, ylabel=y)
    return figure


def scalp(title: str, values: Mapping[str, float]) -> list[Figure]:
    """None, unless some electrodes have standard names."""
    placed = {name: place for name in values if (place := scalp_position(name))}
    if not placed:
        return []
    with _drawn(figure := Figure(title), height=4) as axes:
        sizes = np.array([values[name] for name in placed])
        limit = max(np.abs(sizes).max(), 1e-9)
        axes.add_patch(Circle((0, 0), 1.12, fill=False))
        axes.plot([-0.1, 0, 0.1], [1.115, 1.25, 1.115], color="black", linewidth=1)
        style = {"cmap": "RdBu", "vmin": -1.5 * limit, "vmax": 1.5 * limit, "edgecolors": "grey"}
        discs = axes.scatter(
            *np.transpose(list(placed.values())), 600 if len(placed) < 25 else 190, sizes, **style
        )
        for name, place in placed.items():
            axes.text(*place, name, ha="center", va="center", fontsize=8 if len(placed) < 25 else 5)
        axes.figure.colorbar(discs, shrink=0.7)
        axes.set(aspect="equal", xlim=(-1.25, 1.25), ylim=(-1.25, 1.3))
        axes.axis("off")
    return [figure]


def timeline(title: str, spans: Mapping[str, Sequence[tuple[float, float]]], x: str) -> Figure:
    """A lane for each label, with the starts and lengths of its spans."""
    with _drawn(figure := Figure(title, wide=True), 9.6, 0.3 * len(spans) + 1) as axes:
        for lane, own in enumerate(spans.values()):
            axes.broken_barh(own, (lane - 0.4, 0.8), color=f"C{lane % 10}")
        axes.set_yticks(range(len(spans)), [shortened(name, 24) for name in spans])
        axes.set(xlabel=x, ylim=(len(spans) - 0.4, -0.6))
    return figure


@contextmanager
def _drawn(figure: Figure, width: float = 4.8, height: float = 3.4) -> Iterator[Any]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):  # About missing glyphs.
        canvas = Canvas((width, height), layout="constrained")
        yield canvas.subplots()
        figure.svg = _svg(canvas)


def _svg(canvas: Canvas) -> str:
    canvas.savefig(text := io.StringIO(), format="svg")
    return re.sub(r"^.*?(?=<svg)|<metadata>.*?</metadata>", "", text.getvalue(), flags=re.DOTALL)
