"""Parquet, a batch at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from affectra.data.table import Layout, Row, Table
from affectra.errors import AffectraError


def read_parquet(path: Path, layout: Layout) -> Table:
    with _opened(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows

    def rows() -> Iterator[Row]:
        with _opened(path) as file:
            batches = (
                zip(*(column.to_pylist() for column in batch.columns), strict=True)
                for batch in file.iter_batches(batch_size=1024, use_threads=False)
            )
            yield from enumerate(chain.from_iterable(batches), start=1)

    return Table(str(path), schema.names, rows, layout, n_rows, schema.types)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        # A buffer keeps a row group of millions from being read at once.
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, ValueError) as error:
        raise AffectraError(f"{path} can't be read as Parquet ({error}).") from None
