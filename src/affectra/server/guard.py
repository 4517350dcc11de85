"""What every request passes first: host, origin, token and size. It also keeps the metrics."""

import hmac
import ipaddress
import time
from urllib.parse import urlsplit

from prometheus_client import CollectorRegistry, Counter, Histogram
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from affectra.server.limits import Limits, Refusal, too_much

_OPEN_PATHS = ("/", "/page.js", "/page.css", "/healthz")
_COUNTED_PATHS = ("/v1/predict", "/v1/explain", "/v1/models")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; media-src blob:; img-src data:; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refused(refusal: Refusal) -> Response:
    headers = {429: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}.get(refusal.status)
    return JSONResponse(
        {"detail": str(refusal).encode(errors="replace").decode()}, refusal.status, headers
    )


class Guard:
    def __init__(
        self, app: ASGIApp, token: str | None, limits: Limits, registry: CollectorRegistry
    ) -> None:
        self.app, self.token, self.limits = app, token, limits
        self.requests = Counter(
            "affectra_requests", "Requests.", ["path", "status"], registry=registry
        )
        self.seconds = Histogram(
            "affectra_request_seconds", "Time to answer.", ["path"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers, began, received = Headers(scope=scope), time.perf_counter(), 0
        is_upload = headers.get("content-type", "").startswith("multipart/")
        most = self.limits.upload_bytes if is_upload else self.limits.json_bytes
        path = scope["path"] if scope["path"] in _COUNTED_PATHS else "other"

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > most:
                raise too_much("bytes", most)
            return message

        async def sent(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                self.requests.labels(path, message["status"]).inc()
                self.seconds.labels(path).observe(time.perf_counter() - began)
            await send(message)

        refusal = self._refusal(scope["path"], headers, most)
        await (refused(refusal) if refusal else self.app)(scope, counted, sent)
        return None

    def _refusal(self, path: str, headers: Headers, most: int) -> Refusal | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            name, origins_host = urlsplit(f"//{host}").hostname or "", urlsplit(origin or "").netloc
        except ValueError:
            return Refusal(400, "the Host or the Origin isn't an address.")
        # Without this, any web page could reach the server under a name of its own.
        if not self.token and not is_loopback(name):
            return Refusal(403, "without a token, the Host must be localhost or 127.0.0.1.")
        if origin is not None and origins_host != host:
            return Refusal(403, "requests from other sites' pages are refused.")
        given = headers.get("authorization", "").encode("latin-1")
        if (
            self.token
            and path not in _OPEN_PATHS
            and not hmac.compare_digest(given, f"Bearer {self.token}".encode())
        ):
            return Refusal(401, "give the token, in the header Authorization: Bearer TOKEN.")
        return too_much("bytes", most) if int(headers.get("content-length", 0)) > most else None
