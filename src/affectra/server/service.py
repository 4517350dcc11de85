"""The work behind each route."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from starlette.datastructures import UploadFile
from starlette.responses import Response

from affectra.data.readers.memory import column_table
from affectra.data.sources import is_headset_file, names_electrodes, recorded_modality
from affectra.data.table import Layout, Table
from affectra.data.writers import write_file
from affectra.errors import AffectraError, listed, shortened
from affectra.explaining.occlusion import explanations
from affectra.runtime.model import Model, Options
from affectra.server.limits import Limits, Refusal, too_much
from affectra.server.queues import Batcher
from affectra.server.schema import Asked
from affectra.server.uploads import Uploads

_JSON = msgspec.json.Encoder(enc_hook=str)
_TEXTS_IN_A_SMALL_REQUEST, _CHARACTERS_IN_A_SMALL_REQUEST = 32, 8000


class Job(NamedTuple):
    model: Model
    options: Options
    tables: Sequence[Table]
    format: str
    uploads: Uploads


Answer = Callable[[Job], Response]


def as_json(content: Any) -> Response:
    return Response(_JSON.encode(content), media_type="application/json")


class Service:
    def __init__(self, models: dict[str, Model], limits: Limits) -> None:
        self.models, self.limits = models, limits
        self._batchers = {
            model: Batcher(model.prediction(Options()), limits.waiting_texts)
            for model in models.values()
            if "text" in model.modalities
        }

    def batcher_for(self, asked: Asked) -> Batcher | None:
        """If the request is a few plain texts."""
        is_plain = asked.texts and asked == Asked(asked.texts, asked.model)
        is_small = (
            len(asked.texts) <= _TEXTS_IN_A_SMALL_REQUEST
            and sum(map(len, asked.texts)) <= _CHARACTERS_IN_A_SMALL_REQUEST
        )
        return self._batchers.get(self._model(asked, ["text"])) if is_plain and is_small else None

    def run(self, answer: Answer, asked: Asked, files: Sequence[UploadFile]) -> Response:
        if files and asked.texts:
            raise Refusal(422, "send texts or files, not both.")
        layout = Layout(
            {"text": asked.column} if asked.column else {}, rate=asked.rate, unit=asked.unit
        )
        options = Options(layout, asked.timeline, asked.min_confidence)
        with tempfile.TemporaryDirectory(prefix="affectra-") as scratch:
            uploads = Uploads(files, Path(scratch), self.limits)
            try:
                model = self._model(asked, _kinds_of(uploads.paths))
                if not files and "text" not in model.modalities:
                    raise Refusal(
                        422, f"this model reads {model.modality}, not text. Upload a file."
                    )
                typed = [column_table("the texts", "text", asked.texts, layout)]
                tables = (
                    uploads.tables(layout, model.modalities, asked.timeline) if files else typed
                )
                return answer(Job(model, options, tables, asked.format, uploads))
            except AffectraError as error:
                raise Refusal(422, uploads.renamed(str(error))) from None

    def predictions(self, job: Job) -> Response:
        found = job.model.prediction(job.options).results(job.tables)
        results = replace(found, rows=(list(map(job.uploads.own_name, row)) for row in found.rows))
        if job.format == "json":
            rows = [dict(zip(results.columns, row, strict=True)) for row in results.rows]
            return as_json({"predictions": rows})
        write_file(results, path := job.uploads.folder / f"labelled.{job.format}")
        headers = {"Content-Disposition": f"attachment; filename={path.name}"}
        return Response(path.read_bytes(), media_type="application/octet-stream", headers=headers)

    def explanations(self, job: Job) -> Response:
        if sum(table.n_rows for table in job.tables) > self.limits.rows_explained:
            raise too_much("rows to explain", self.limits.rows_explained)
        found = explanations(job.model.scorer, job.tables)
        rows = [each.to_dict() | {"input": job.uploads.own_name(each.input)} for each in found]
        return as_json({"explanations": rows})

    def _model(self, asked: Asked, kinds: Sequence[str]) -> Model:
        """The one named, or else the first that reads the likeliest kind of input."""
        if asked.model is not None:
            if asked.model not in self.models:
                raise Refusal(
                    404, f"there is no model '{shortened(asked.model)}'. Try {listed(self.models)}."
                )
            return self.models[asked.model]
        fitting = (
            model for kind in kinds for model in self.models.values() if kind in model.modalities
        )
        if (model := next(fitting, None)) is None:
            raise Refusal(
                422, f"no model of {kinds[0]} is loaded. Start the server with --model DIR."
            )
        return model


def _kinds_of(paths: Sequence[Path]) -> list[str]:
    if not paths:
        return ["text"]
    if recorded := recorded_modality(paths):
        return [recorded, "video"] if recorded == "audio" else [recorded]
    if paths[0].suffix == ".npy":
        return ["sequence"]
    return (
        ["eeg"]
        if names_electrodes(paths[0])
        else ["text", "features", *["eeg"] * is_headset_file(paths[0])]
    )
