"""One self-contained HTML file: a verdict, findings, then tables, passages and figures."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from affectra.atomic import replacing
from affectra.evaluation.findings import Finding
from affectra.report.figures import Figure
from affectra.version import __version__


class Passage(NamedTuple):
    title: str
    pieces: Sequence[tuple[str, float]]
    """Stretches of text, each with a weight from -1 to 1."""


@dataclass
class Page:
    title: str
    verdict: str
    findings: Sequence[Finding] | None = None
    blocks: list[Any] = field(default_factory=list)
    """Grids, passages and figures."""

    def save(self, path: Path, figures: Path | None = None) -> None:
        """`figures` is a folder in which to save each figure as well."""
        loader = jinja2.FileSystemLoader(Path(__file__).parent)
        environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        environment.filters |= {
            "base64": lambda s: base64.b64encode(s.encode()).decode(),
            "slug": _slug,
        }
        html = environment.get_template("page.html").render(page=self, version=__version__)
        with replacing(path) as draft:
            draft.write_text(html, "utf-8", "replace")
        drawn = (block for block in self.blocks if isinstance(block, Figure))
        for number, figure in enumerate(drawn, start=1) if figures else ():
            with replacing(Path(figures or "", f"{number:02}-{_slug(figure.title)}.svg")) as draft:
                draft.write_text(figure.svg, "utf-8", "replace")


def _slug(title: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", title.lower()))[:60]
