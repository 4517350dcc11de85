"""A loaded model."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from affectra.arrays import Floats
from affectra.atomic import replacing
from affectra.cluster import connected
from affectra.data.frames import extended_frame, is_frame
from affectra.data.modalities import column_of
from affectra.data.pieces import Inputs
from affectra.data.readers import Source
from affectra.data.sources import tables_in
from affectra.data.table import Layout, Table
from affectra.data.targets import Task
from affectra.data.writers import Results, write_file
from affectra.errors import AffectraError, require_extra
from affectra.evaluation.adaptation import adapts
from affectra.progress import log
from affectra.runtime import bundle
from affectra.runtime.items import rows_with_inputs
from affectra.runtime.jobs import resumable, rows_from_ray
from affectra.runtime.loading import load_scorer
from affectra.runtime.results import Prediction, takes_a_moment, with_progress


class Options(NamedTuple):
    """Those of `Model.predict`."""

    layout: Layout = Layout()
    timeline: bool = False
    min_confidence: float = 0.0
    adapt: str | None = None
    baseline: Source | None = None
    transcribe: bool | str = False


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
        ray: str | None = None,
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
        options = Options(Layout(**layout), timeline, min_confidence, adapt, baseline, transcribe)
        prediction = self.prediction(options)
        tables = tables_in(
            source, options.layout, modalities=prediction.reads, document=timeline, avoiding=output
        )
        with self.results(
            prediction, options, tables, Path(output) if output else None, ray
        ) as found:
            results = with_progress(found, self.modality)
            if output:
                return write_file(results, Path(output))
            if is_frame(source):
                split = (
                    column_of(tables[0], "text") if timeline and not prediction.scanner else None
                )
                return extended_frame(source, results, timeline, split)
            return [dict(zip(results.columns, row, strict=True)) for row in results.rows]

    @contextmanager
    def results(
        self,
        prediction: Prediction,
        options: Options,
        tables: Sequence[Table],
        output: Path | None,
        ray: str | None,
    ) -> Iterator[Results]:
        """To be read inside the block. A long job for an `output` resumes after a kill."""
        if ray:
            if prediction.adapt:
                raise AffectraError(
                    "--adapt reads all of a person's rows at once, so it can't go with --ray."
                )
            make = partial(
                _prediction, self.name if self.name in bundle.BUNDLED else self.folder, options
            )
            with connected(ray):
                yield prediction.results(
                    tables, rows=rows_from_ray(make, tables, self.modality != "text")
                )
        elif (
            output
            and (
                options.timeline or not takes_a_moment(sum(t.n_rows for t in tables), self.modality)
            )
            and options.baseline is None
        ):
            with resumable(output, self.folder, (self.name, options)) as kept:
                yield prediction.results(tables, kept)
        else:
            yield prediction.results(tables)

    def prediction(self, options: Options) -> Prediction:
        """`predict`, ready for tables."""
        layout, timeline, min_confidence, adapt, baseline, transcribe = options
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


def _prediction(name: str | Path, options: Options) -> Prediction:
    """For a worker of a cluster, which has one core."""
    return Model(name, threads=1).prediction(options)
