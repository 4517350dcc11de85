"""The routes, and running them."""

import socket
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from affectra.errors import AffectraError
from affectra.progress import log
from affectra.runtime.model import Model
from affectra.server.guard import Guard, is_loopback, refused
from affectra.server.limits import Limits, Refusal, too_much
from affectra.server.queues import Jobs
from affectra.server.schema import Asked, described
from affectra.server.service import Answer, Service, as_json
from affectra.version import __version__

_PAGE = {"/": "page.html", "/page.js": "page.js", "/page.css": "page.css"}
_SHORTEST_TOKEN = 8


def create_app(
    models: Sequence[Model], token: str | None = None, limits: Limits | None = None
) -> FastAPI:
    limits, registry = limits or Limits(), CollectorRegistry()
    named = {Path(model.name).resolve().name: model for model in models}
    if len(named) < len(models):
        raise AffectraError("two of the models have one name. Rename a folder.")
    service, jobs = Service(named, limits), Jobs(limits.waiting_jobs)
    # The usual pages of documentation load scripts from other sites.
    app = FastAPI(title="Affectra", version=__version__, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, token=token, limits=limits, registry=registry)
    app.add_exception_handler(Refusal, lambda _, refusal: refused(refusal))
    app.add_exception_handler(AffectraError, lambda _, error: refused(Refusal(422, str(error))))
    app.add_exception_handler(ClientDisconnect, lambda *_: Response(status_code=400))

    async def answered(request: Request, answer: Answer, may_batch: bool) -> Response:
        if request.headers.get("content-type", "").startswith("multipart/"):
            with jobs.place():
                async with request.form(max_files=10 * limits.files) as form:
                    files = [v for _, v in form.multi_items() if isinstance(v, UploadFile)]
                    if len(files) > limits.files:
                        raise too_much("files", limits.files)
                    fields: dict[str, Any] = {k: v for k, v in form.items() if isinstance(v, str)}
                    fields |= {"texts": form.getlist("texts")} if "texts" in fields else {}
                    return await jobs.run(
                        partial(service.run, answer, _asked(request, fields, files), files)
                    )
        asked = _asked(request, _decoded(await request.body()), ())
        if len(asked.texts) > limits.texts:
            raise too_much("texts", limits.texts)
        if may_batch and (batcher := service.batcher_for(asked)):
            return as_json({"predictions": await batcher.rows(asked.texts)})
        with jobs.place():
            return await jobs.run(partial(service.run, answer, asked, ()))

    @app.post("/v1/predict", openapi_extra=described("predictions"))
    async def predict(request: Request) -> Response:
        """A row for each text, recording or row of a table, as `affectra predict` gives."""
        return await answered(request, service.predictions, may_batch=True)

    @app.post("/v1/explain", openapi_extra=described("explanations"))
    async def explain(request: Request) -> Response:
        """The parts behind each prediction, as `affectra explain` gives."""
        return await answered(request, service.explanations, may_batch=False)

    @app.get("/v1/models")
    async def list_models() -> dict[str, list[dict[str, Any]]]:
        facts = ("task", "labels", "modalities")
        return {
            "models": [{"name": n} | {f: getattr(m, f) for f in facts} for n, m in named.items()]
        }

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics")
    async def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    async def page(request: Request) -> Response:
        return FileResponse(Path(__file__).with_name(_PAGE[request.scope["path"]]))

    for path in _PAGE:
        app.add_api_route(path, page, include_in_schema=False)
    return app


def serve(models: Sequence[Model], host: str, port: int, token: str | None) -> None:
    if not is_loopback(host) and len(token or "") < _SHORTEST_TOKEN:
        raise AffectraError(
            f"on {host} others can reach the server, so it needs a token of "
            f"{_SHORTEST_TOKEN} characters or more.\n"
            "  Put one in the environment variable AFFECTRA_TOKEN, or leave out --host."
        )
    if not 0 <= port < 2**16:
        raise AffectraError(f"the port lies from 0 to 65535, not {port}.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    config = uvicorn.Config(
        create_app(models, token), access_log=False, log_level="warning", server_header=False
    )
    with socket.create_server((host, port), family=family, backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log.info(
            "Serving on http://%s:%d",
            f"[{host}]" if ":" in host else host,
            listener.getsockname()[1],
        )
        uvicorn.Server(config).run([listener])


def _decoded(body: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise Refusal(
            400, f'the body should be JSON, as in {{"texts": ["..."]}}. {error}'
        ) from None


def _asked(request: Request, fields: dict[str, Any], files: Sequence[UploadFile]) -> Asked:
    if "texts" not in fields and not files:
        raise Refusal(422, 'send {"texts": [...]}, or upload files.')
    try:
        return msgspec.convert(dict(request.query_params) | fields, Asked, strict=False)
    except msgspec.ValidationError as error:
        raise Refusal(422, str(error)) from None
