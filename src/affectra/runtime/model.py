"""A loaded model."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affectra.arrays import Floats
from affectra.atomic import replacing
from affectra.data.frames import extended_frame, is_frame
from affectra.data.modalities import column_of, read_cells
from affectra.data.pieces import Inputs
from affectra.data.readers import Source
from affectra.data.sources import tables_in
from affectra.data.table import Layout
from affectra.data.targets import Task
from affectra.data.writers import write_file
from affectra.errors import AffectraError
from affectra.evaluation.adaptation import adapts
from affectra.progress import log
from affectra.runtime import bundle
from affectra.runtime.graph import Graph
from affectra.runtime.results import Prediction, with_progress
from affectra.runtime.scoring import Scorer


class Model:
    """A bundle, ready to predict. One model can serve many threads."""

    def __init__(self, name: str | Path = "text", threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise AffectraError(f"threads must be 1 or more, not {threads}.")
        path = bundle.find_manifest(name)
        self.name, self.folder = str(name), path.parent.resolve()
        self.manifest = bundle.read_manifest(path)
        front_end, steps = bundle.load_front_end(self.manifest, self.folder)
        graph = Graph(self.folder / bundle.GRAPH, threads)
        self.scorer = Scorer(self.manifest, front_end, steps, graph)
        if self.manifest.first_output + len(self.labels) > graph.n_outputs:
            raise bundle.damaged(self.folder, "it has more labels than outputs")

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.task}, {', '.join(self.labels)}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.manifest.labels

    @property
    def task(self) -> Task:
        return self.manifest.task

    @property
    def modality(self) -> str:
        """What it reads, such as "text" or "audio"."""
        return self.scorer.modality

    def predict(
        self,
        source: Source,
        *,
        timeline: bool = False,
        min_confidence: float = 0.0,
        adapt: str | None = None,
        baseline: Source | None = None,
        output: str | os.PathLike[str] | None = None,
        **layout: Any,
    ) -> Any:
        """Every row of `source`, in order, with its prediction added.

        `source` is a text, a path, an array, a list of those or of dicts, or a pandas or polars
        frame. A frame comes back as a frame of the same kind, and anything else as a list of
        dicts. With `output`, rows are streamed to that file instead.

        `adapt="subject"` reads each person's rows against their own average, and `baseline` reads
        all rows against that source's. `layout` takes the fields of `Layout`.
        """
        reading = Layout(**layout)
        prediction = self.prediction(reading, timeline, min_confidence, adapt, baseline)
        tables = tables_in(
            source, reading, modality=self.modality, document=timeline, avoiding=output
        )
        results = with_progress(prediction.results(tables), self.modality)
        if output:
            return write_file(results, Path(output))
        if is_frame(source):
            split = column_of(tables[0], "text") if timeline and self.modality == "text" else None
            return extended_frame(source, results, timeline, split)
        return [dict(zip(results.columns, row, strict=True)) for row in results.rows]

    def prediction(
        self,
        layout: Layout,
        timeline: bool,
        min_confidence: float,
        adapt: str | None,
        baseline: Source | None,
    ) -> Prediction:
        """`predict`, ready for tables."""
        if baseline is None:
            if self.manifest.adapted and not adapt:
                log.warning("This model was trained to adapt. Give --baseline or --adapt subject.")
            return Prediction(self.scorer, timeline, min_confidence, adapts(adapt))
        tables = tables_in(baseline, layout, modality=self.modality)
        cells = [
            cell for t in tables for _, cell in read_cells(self.scorer.viewing(t), self.modality)
        ]
        return Prediction(self.scorer.adapted_to({self.modality: cells}), timeline, min_confidence)

    def score(self, inputs: Inputs) -> tuple[Floats, Sequence[str]]:
        """Probabilities or values, (n_rows, n_labels), and a status for each row.

        A row whose status isn't "ok" holds NaN.
        """
        return self.scorer.estimates(inputs)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Copy the bundle to a folder, which appears whole or not at all."""
        bundle.check_replaceable(Path(folder))
        with replacing(Path(folder)) as draft:
            draft.mkdir()
            for name in self.manifest.files:
                shutil.copyfile(self.folder / name, draft / name)
            self.manifest.write(draft / bundle.MANIFEST)


def load(name: str | Path = "text", *, threads: int | None = None) -> Model:
    """Load `text`, `text-fine`, `speech` or a folder that `train` wrote. It uses every core."""
    return Model(name, threads)
