"""Tables whose rows name their own fields: JSON Lines, a JSON array, a list of dicts."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

from affectra.data.readers.decoding import TextFile
from affectra.data.table import Layout, Row, Table
from affectra.errors import AffectraError, shortened

MOST_COLUMNS = 16_384

Records = Callable[[], Iterator[tuple[int, Any]]]


def read_json(file: TextFile, layout: Layout) -> Table:
    top = list(islice((line.strip() for line in file.lines() if line.strip()), 2))
    if not top:
        raise AffectraError(f"{file.name} is empty.")
    if top[0].startswith("[") or top[0] == "{" or len(top) == 1:
        whole = _as_records(_parsed("".join(file.lines()), file.name, first_line=1))
        return records_table(file.name, lambda: enumerate(whole, start=1), layout)

    def records() -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(file.lines(), start=1):
            if line.strip():
                yield number, _parsed(line.rstrip(), file.name, number)

    return records_table(file.name, records, layout)


def records_table(name: str, records: Records, layout: Layout) -> Table:
    keys: dict[Any, None] = {}
    n_rows = 0
    for number, record in records():
        if not isinstance(record, Mapping):
            raise AffectraError(
                f"{name}, row {number}: {shortened(repr(record))} has no named fields.\n"
                '  Write each row as an object, such as {"text": "..."}.'
            )
        keys.update(dict.fromkeys(record))
        n_rows += 1
        if len(keys) > MOST_COLUMNS:
            raise AffectraError(f"{name} has over {MOST_COLUMNS:,} columns, which is the limit.")

    def rows() -> Iterator[Row]:
        for number, record in records():
            yield number, [record.get(key) for key in keys]

    return Table(name, list(map(str, keys)), rows, layout, n_rows)


def _as_records(value: Any) -> list[Any]:
    """An array of rows, one row, or an object of columns, as pandas writes by default."""
    if isinstance(value, list):
        return value
    if not (isinstance(value, dict) and all(isinstance(c, list | dict) for c in value.values())):
        return [value]
    rows: defaultdict[object, dict[str, Any]] = defaultdict(dict)
    for name, column in value.items():
        for key, cell in column.items() if isinstance(column, dict) else enumerate(column):
            rows[key][name] = cell
    return list(rows.values())


def _parsed(text: str, name: str, first_line: int) -> Any:
    try:
        value = json.loads(text, strict=False)
        if "\\ud" in text.lower():  # Half an emoji, as a cut tweet has, can't be written out.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise AffectraError(
            f"{name}, row {line} isn't JSON ({getattr(error, 'msg', error)}).\n"
            '  Write an object a line, such as {"text": "..."}.'
        ) from None
    return value
