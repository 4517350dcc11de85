"""The server and explanations: python -m benchmarks.serving DATA [PART]...

Run it on an idle machine. Everything listens on the loopback, and the clients share the cores.
"""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

import affectra
from benchmarks.measuring import AFFECTRA, row, run_parts, seconds
from benchmarks.text_model.corpus import csv_rows

_STOCK = """
import sys, fastapi, transformers, uvicorn
app = fastapi.FastAPI()
pipeline = transformers.pipeline("text-classification", sys.argv[1], top_k=None)
@app.post("/v1/predict")
def predict(body: dict):
    return {"predictions": pipeline(body["texts"])}
uvicorn.run(app, port=int(sys.argv[3]), log_level="warning")
"""


@contextmanager
def served(*command: object) -> Iterator[tuple[int, int]]:
    """The port, and the server's process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*map(str, command), "--port", str(port)]) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.1)
            yield port, server.pid
        finally:
            server.terminate()


def throughput(data: Path, scratch: Path) -> None:
    from benchmarks.peers import POPULAR_SHAPE, saved_classifier

    texts, rates = _texts(data), []
    stock = sys.executable, "-c", _STOCK, saved_classifier(POPULAR_SHAPE, scratch)
    for title, command in (("stock pipeline", stock), ("Affectra", (*AFFECTRA, "serve"))):
        with served(*command) as (port, _):
            _load(port, texts, 2, 1)
            status, waits = _load(port, texts, 32, 10)
            rates.append(32 / np.mean(waits))
            row(
                title,
                f"{rates[-1]:.0f} a second",
                f"{rates[-1] / rates[0]:.1f} x",
                str(dict(status)),
            )


def latency(data: Path, scratch: Path) -> None:
    texts, model = _texts(data)[:500], affectra.load("text")
    direct = np.median([seconds(partial(model.predict, [text])) for text in texts])
    with served(*AFFECTRA, "serve") as (port, _):
        _load(port, texts, 1, 1)
        over_http = np.median(_load(port, texts, 1, 3)[1])
    row("one client", f"Python {direct * 1e3:.1f} ms", f"HTTP {over_http * 1e3:.1f} ms")


def overload(data: Path, scratch: Path) -> None:
    """Eight texts a request, from clients that never back off."""
    texts = _texts(data)
    with served(*AFFECTRA, "serve") as (port, process):
        for title, clients, length in (
            ("before", 16, 5),
            *[("overload", 500, 20)] * 3,
            ("after", 16, 5),
        ):
            status, _ = _load(port, texts, clients, length, each=8)
            rates = {code: round(count / length) for code, count in status.items()}
            row(
                title,
                f"{rates} a second",
                f"{psutil.Process(process).memory_info().rss / 1e6:.0f} MB",
            )


def explaining(data: Path, scratch: Path) -> None:
    words, model = " ".join(_texts(data)).split(), affectra.load("text")
    texts = [" ".join(words[at : at + 30]) for at in range(0, 1500, 30)]
    predicting = min(seconds(partial(model.predict, texts)) for _ in range(5))
    one = np.median([seconds(partial(affectra.explain, [text], model)) for text in texts])
    row("a text of 30 words", f"as long as predicting {50 * one / predicting:.0f}")

    random, drops = np.random.default_rng(0), []
    for found in affectra.explain(_texts(data)[:300], model):
        if len(parts := found.parts) > 5:
            gone = parts[:3], [parts[at] for at in random.choice(len(parts), 3, replace=False)]
            ordered = sorted(parts, key=lambda part: part.start)
            rest = [" ".join(part.name for part in ordered if part not in own) for own in gone]
            after = [own[f"p_{found.prediction}"] or 0 for own in model.predict(rest)]
            drops.append(found.confidence - np.array(after))
    row(
        f"three words out of {len(drops)} texts",
        "top {:.3f}; random {:.3f}".format(*np.mean(drops, 0)),
    )


def _texts(data: Path) -> list[str]:
    rows = csv_rows(data / "text" / "goemotions.csv")
    return [cells["text"] for cells in rows if cells["split"] == "test"]


def _load(
    port: int, texts: Sequence[str], clients: int, length: float, each: int = 1
) -> tuple[Counter[int], list[float]]:
    """How many answers had each status, and how long each took."""
    status, waits, waiting = Counter[int](), [], cycle(texts)
    head = "POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

    async def client(end: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (began := time.perf_counter()) < end:
            body = json.dumps({"texts": [next(waiting) for _ in range(each)]})
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", answer)[1]))
            status[int(answer[9:12])] += 1
            waits.append(time.perf_counter() - began)
        writer.close()

    async def everyone() -> None:
        await asyncio.gather(*(client(time.perf_counter() + length) for _ in range(clients)))

    asyncio.run(everyone())
    return status, waits


if __name__ == "__main__":
    run_parts(__doc__, throughput, latency, overload, explaining)
