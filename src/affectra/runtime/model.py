"""A loaded model."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from affectra.arrays import Floats
from affectra.atomic import replacing
from affectra.data.frames import extended_frame, is_frame
from affectra.data.modalities import column_of
from affectra.data.pieces import Inputs
from affectra.data.readers import Source
from affectra.data.sources import tables_in
from affectra.data.table import Layout
from affectra.data.targets import Task
from affectra.data.writers import write_file
from affectra.errors import AffectraError, require_extra
from affectra.evaluation.adaptation import adapts
from affectra.progress import log
from affectra.runtime import bundle
from affectra.runtime.items import rows_with_inputs
from affectra.runtime.loading import load_scorer
from affectra.runtime.results import Prediction, with_progress


class Model:
    """A bundle, ready to predict. One model can serve many threads."""

    def __init__(self, name: str | Path = "text", threads: int | None = None) -> None:
        if threads is not None and threads < 1:
            raise AffectraError(f"threads must be 1 or more, not {threads}.")
        path = bundle.find_manifest(name)
        self.name, self.folder = str(name), path.parent.resolve()
        self.scorer = load_scorer(path, threads)
        self.manifest = self.scorer.manifest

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
        """What it reads, such as "text", "audio" or "text+audio"."""
        return "+".join(self.modalities)

    @property
    def modalities(self) -> tuple[str, ...]:
        return self.scorer.modalities

    def predict(
        self,
        source: Source,
        *,
        timeline: bool = False,
        min_confidence: float = 0.0,
        adapt: str | None = None,
        baseline: Source | None = None,
        transcribe: bool | str = False,
        output: str | os.PathLike[str] | None = None,
        **layout: Any,
    ) -> Any:
        """Every row of `source`, in order, with its prediction added.

        `source` is a text, a path, an array, a list of those or of dicts, or a pandas or polars
        frame. A frame comes back as a frame of the same kind, and anything else as a list of
        dicts. With `output`, rows are streamed to that file instead.

        `adapt="subject"` reads each person's rows against their own average, and `baseline` reads
        all rows against that source's. `transcribe` fills in missing words with Whisper, or with
        the model that it names. `layout` takes the fields of `Layout`.
        """
        reading = Layout(**layout)
        prediction = self.prediction(reading, timeline, min_confidence, adapt, baseline, transcribe)
        tables = tables_in(
            source, reading, modalities=prediction.reads, document=timeline, avoiding=output
        )
        results = with_progress(prediction.results(tables), self.modality)
        if output:
            return write_file(results, Path(output))
        if is_frame(source):
            split = column_of(tables[0], "text") if timeline and not prediction.scanner else None
            return extended_frame(source, results, timeline, split)
        return [dict(zip(results.columns, row, strict=True)) for row in results.rows]

    def prediction(
        self,
        layout: Layout,
        timeline: bool = False,
        min_confidence: float = 0.0,
        adapt: str | None = None,
        baseline: Source | None = None,
        transcribe: bool | str = False,
    ) -> Prediction:
        """`predict`, ready for tables."""
        scorer = self.scorer
        if baseline is not None:
            tables = map(scorer.viewing, tables_in(baseline, layout, modalities=self.modalities))
            rows = [row for t in tables for _, row in rows_with_inputs(t, self.modalities, True)]
            scorer = scorer.adapted_to({m: [row[m] for row in rows] for m in self.modalities})
        elif self.manifest.adapted and not adapt:
            log.warning("This model was trained to adapt. Give --baseline or --adapt subject.")
        fill = None
        if transcribe:
            require_extra("transcribe", "Transcribing")
            from affectra.models.transcriber import transcriber

            fill = transcriber(transcribe).filled
        return Prediction(
            scorer, timeline, min_confidence, adapts(adapt) and baseline is None, fill
        )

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
                is_member = (self.folder / name).is_dir()
                (shutil.copytree if is_member else shutil.copyfile)(
                    self.folder / name, draft / name
                )
            self.manifest.write(draft / bundle.MANIFEST)


def load(name: str | Path = "text", *, threads: int | None = None) -> Model:
    """Load `text`, `text-fine`, `speech` or a folder that `train` wrote. It uses every core."""
    return Model(name, threads)
