"""A loaded model."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from affectra.arrays import Floats, numbered
from affectra.atomic import replacing
from affectra.data.frames import extended_frame, is_frame
from affectra.data.pieces import Inputs
from affectra.data.readers import Source, tables_in
from affectra.data.table import Layout
from affectra.data.targets import Task
from affectra.data.writers import write_file
from affectra.errors import AffectraError
from affectra.runtime import bundle
from affectra.runtime.graph import Graph
from affectra.runtime.results import predicted_rows, with_progress


class Model:
    """A bundle, ready to predict. One model can serve many threads."""

    def __init__(self, name: str | Path = "text", threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise AffectraError(f"threads must be 1 or more, not {threads}.")
        path = bundle.find_manifest(name)
        self.name, self.folder = str(name), path.parent.resolve()
        self.manifest = bundle.read_manifest(path)
        self._front_end = bundle.load_front_end(self.manifest, self.folder)
        self._graph = Graph(self.folder / bundle.GRAPH, threads)
        first = self.manifest.first_output
        self._own_outputs = slice(first, first + len(self.labels))
        if self._own_outputs.stop > self._graph.n_outputs:
            raise bundle.damaged(self.folder, "it has more labels than outputs")

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.task}, {', '.join(self.labels)}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.manifest.labels

    @property
    def task(self) -> Task:
        return self.manifest.task

    def predict(
        self,
        source: Source,
        *,
        timeline: bool = False,
        min_confidence: float = 0.0,
        output: str | os.PathLike[str] | None = None,
        **layout: Any,
    ) -> Any:
        """Every row of `source`, in order, with its prediction added.

        `source` is a text, a path, a list of texts or dicts, or a pandas or polars frame. A frame
        comes back as a frame of the same kind, and anything else as a list of dicts. With `output`,
        rows are streamed to that file instead. `layout` takes the fields of `Layout`.
        """
        tables = tables_in(source, Layout(**layout), document=timeline, avoiding=output)
        results = predicted_rows(self.score, self.manifest, tables, timeline, min_confidence)
        results = with_progress(results)
        if output:
            return write_file(results, Path(output))
        if is_frame(source):
            return extended_frame(source, results, tables[0].require("text") if timeline else None)
        return [dict(zip(results.columns, row, strict=True)) for row in results.rows]

    def score(self, inputs: Inputs) -> tuple[Floats, Sequence[str]]:
        """Probabilities or values, (n_rows, n_labels), and a status for each row.

        A row whose status isn't "ok" holds NaN.
        """
        # Real tables repeat themselves ("Great!", retweets), so each distinct row runs once.
        twins = numbered(zip(*inputs.values(), strict=True))
        firsts = np.unique(twins, return_index=True)[1].tolist()
        distinct = {name: [cells[at] for at in firsts] for name, cells in inputs.items()}
        pieces = self._front_end.prepare(distinct)
        outputs = self._graph.outputs(pieces)[twins, self._own_outputs]
        status = [pieces.status[at] for at in twins.tolist()]
        return self.manifest.calibration.estimates(outputs, self.task), status

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Copy the bundle to a folder, which appears whole or not at all."""
        bundle.check_replaceable(Path(folder))
        with replacing(Path(folder)) as draft:
            draft.mkdir()
            for name in self.manifest.files:
                shutil.copyfile(self.folder / name, draft / name)
            self.manifest.write(draft / bundle.MANIFEST)


def load(name: str | Path = "text", *, threads: int | None = None) -> Model:
    """Load `text`, `text-fine`, or a folder that `train` wrote. It uses every core by default."""
    return Model(name, threads)
