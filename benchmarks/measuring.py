"""Clocks, peak memory and table rows, for every benchmark."""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from affectra.evaluation.result import Score
from affectra.progress import log

AFFECTRA = [sys.executable, "-m", "affectra"]
# A small go-between, since a child's peak memory counts that of the process that started it.
_PEAK_MEMORY = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak if sys.platform == "darwin" else peak * 1024)
"""

Part = Callable[[Path, Path], None]
"""Takes the data folder and a scratch folder, and prints rows of a Markdown table."""


def run_parts(description: str | None, *parts: Part) -> None:
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(named), help=", ".join(named))
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            named[name](arguments.data, Path(scratch))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(command: Sequence[object]) -> bytes:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout


def peak_megabytes(command: Sequence[object]) -> float:
    return int(run([sys.executable, "-c", _PEAK_MEMORY, *command])) / 1e6


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def score_row(title: str, score: Score, *metrics: str) -> None:
    shown = (
        "{} {:.3f} [{:.3f}, {:.3f}]".format(name, score.metrics[name], *score.intervals[name])
        for name in metrics
    )
    baseline = getattr(score, "baseline", None)
    beside = f"{baseline.metrics[metrics[0]]:.3f}" if baseline else ""
    row(title, f"{score.n:,}", "; ".join(shown), beside)
