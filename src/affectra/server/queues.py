"""Two bounded queues, so that a long upload never holds up a short text."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

from affectra.data.modalities import missing_cell
from affectra.runtime.items import Item
from affectra.runtime.results import Prediction
from affectra.server.limits import busy

T = TypeVar("T")
Rows = list[dict[str, Any]]


class Batcher:
    """Whatever arrives while one batch runs makes the next, so a lone request never waits."""

    def __init__(self, prediction: Prediction, most_waiting: int) -> None:
        self.prediction, self.most_waiting = prediction, most_waiting
        self._waiting: list[tuple[Sequence[str], asyncio.Future[Rows]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)

    async def rows(self, texts: Sequence[str]) -> Rows:
        if sum(len(own) for own, _ in self._waiting) >= self.most_waiting:
            raise busy()
        answer: asyncio.Future[Rows] = asyncio.get_running_loop().create_future()
        self._waiting.append((texts, answer))
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await answer

    async def _drain(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            work = self._thread.submit(self._rows, [text for texts, _ in batch for text in texts])
            await asyncio.wait([outcome := asyncio.wrap_future(work)])
            error, at = outcome.exception(), 0
            for texts, answer in batch:
                if not answer.done():  # Its client may have left.
                    answer.set_exception(error) if error else answer.set_result(
                        outcome.result()[at : at + len(texts)]
                    )
                at += len(texts)

    def _rows(self, texts: Sequence[str]) -> Rows:
        blank = {name: missing_cell(name) for name in self.prediction.reads}
        found = self.prediction.answers([Item(blank | {"text": text}, []) for text in texts])
        columns = ["text", *self.prediction.added_columns]
        return [dict(zip(columns, [texts[at], *cells], strict=True)) for at, cells in found]


class Jobs:
    def __init__(self, most_waiting: int) -> None:
        self._free, self._threads = most_waiting, ThreadPoolExecutor(2)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Taken before an upload is read, so that a refusal comes at once."""
        if not self._free:
            raise busy()
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._threads.submit(work))
