"""Long predictions: going on after a kill, and running on Ray Data."""

import hashlib
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from affectra.atomic import remove_drafts
from affectra.cache import Cache
from affectra.data.stacking import Stack
from affectra.data.table import Table
from affectra.runtime.results import Prediction, Shard
from affectra.version import __version__

_MOST_TEXTS, _MOST_RECORDINGS, _LEAST_SHARDS, _ROWS_SENT = 200_000, 256, 16, 4096


@contextmanager
def resumable(output: Path, folder: Path, options: object) -> Iterator[Cache]:
    """Keeps the answers so far for one output and model, until the block succeeds."""
    model = [(str(file), file.stat().st_mtime_ns) for file in sorted(folder.rglob("*"))]
    name = hashlib.sha256(os.fsencode(output.resolve())).hexdigest()[:16]
    kept = Cache([__version__, model, repr(options)], f"unfinished-{name}")
    yield kept
    kept.remove()
    remove_drafts(output)


def rows_from_ray(
    make: Callable[[], Prediction], tables: Sequence[Table], reads_files: bool
) -> Iterator[list[Any]]:
    """In order. Each worker reads its own shards, and one that dies is replaced."""
    import ray

    stack = Stack(tables)
    size = min(_MOST_RECORDINGS if reads_files else _MOST_TEXTS, stack.n_rows // _LEAST_SHARDS + 1)
    shards = [
        (at, slice(first, first + size))
        for at, t in enumerate(tables)
        for first in range(0, t.n_rows, size)
    ]
    if not shards:
        return
    logging.getLogger(ray.data.__name__).setLevel(logging.ERROR)
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    work = ray.data.range(len(shards), override_num_blocks=len(shards)).map_batches(
        _Worker,
        batch_size=None,
        fn_constructor_args=(make, stack, shards, Path.cwd()),
        compute=ray.data.ActorPoolStrategy(
            min_size=1, max_size=len(shards), max_tasks_in_flight_per_actor=1
        ),
        num_cpus=1,
    )
    for sent in work.iter_rows():
        yield from pickle.loads(sent["rows"])  # Our own workers' bytes, since cells have any type.


class _Worker:
    def __init__(
        self, make: Callable[[], Prediction], stack: Stack, shards: Sequence[Shard], folder: Path
    ) -> None:
        with suppress(OSError):
            os.chdir(folder)  # Tables may name their files from there.
        self.prediction, self.stack, self.shards = make(), stack, shards

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[bytes]]:
        rows = self.prediction.rows(self.stack, [self.shards[at] for at in batch["id"]])
        return {
            "rows": [
                pickle.dumps(some) for some in iter(lambda: list(islice(rows, _ROWS_SENT)), [])
            ]
        }
