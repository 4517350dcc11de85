"""What is scored for a table: its rows or, along a timeline, their sentences or segments."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

from affectra.data.dialogue import in_context
from affectra.data.modalities import has_modality, missing_cell, read_cells
from affectra.data.recordings import Unusable
from affectra.data.scanning import NO_RECORDING, Scanner
from affectra.data.table import Row, Table
from affectra.text.lexicon import Lexicon, own_idioms, shift_index
from affectra.text.sentences import sentence_spans

_ROWS_IN_A_BLOCK, _SIZE_OF_A_BLOCK = 2048, 250_000
_SIZE_OF_A_RECORDING = 4000  # As a text of this many characters, so that a block has about 60.


class Item(NamedTuple):
    """Something to score, and the cells that go before its answer."""

    inputs: dict[str, Any]
    cells: list[Any]
    subject: str = ""
    failure: tuple[str, str] | None = None
    """A modality that is known to be unusable, and why."""


def rows_with_inputs(
    table: Table, modalities: Sequence[str], context: bool
) -> Iterator[tuple[Row, dict[str, Any]]]:
    """Looks for the columns now, and reads the rows later. The table needs any one modality."""
    present = [m for m in modalities if has_modality(table, m)] or modalities[:1]
    columns: dict[str, Iterable[Any]] = {m: repeat(missing_cell(m)) for m in modalities}
    first, *others = (read_cells(table, modality) for modality in present)
    columns |= {m: (cell for _, cell in own) for m, own in zip(present[1:], others, strict=True)}
    if context and "text" in present and table.find("dialogue") is not None:
        columns["text"] = in_context(table, [text for _, text in read_cells(table, "text")])
    elif present[0] in columns:
        del columns[present[0]]
    return (
        (row, {present[0]: cell} | dict(zip(columns, cells, strict=True)))
        for (row, cell), *cells in zip(first, *columns.values(), strict=False)
    )


def sentences(items: Iterable[Item], at: int) -> Iterator[Item]:
    """The sentence stands in for the whole text, which would otherwise repeat on every row.

    Its shift index is over its own words and the net score of the sentence before.
    """
    lexicon = Lexicon(own_idioms())
    for item in items:
        document, cells, before = item.inputs["text"], item.cells, 0.0
        for start, end in list(sentence_spans(document)) or [(0, len(document))]:
            sentence = document[start:end]
            scores = [word.strength * word.modifier for word in lexicon.words(sentence)]
            shift, before = round(shift_index([before, *scores]), 3), sum(scores)
            own = [*cells[:at], sentence, *cells[at + 1 :], start, end, shift]
            yield item._replace(inputs=item.inputs | {"text": sentence}, cells=own)


def segments(items: Iterable[Item], scanner: Scanner, cleared: dict[str, Any]) -> Iterator[Item]:
    """Each recording's parts, beside its row's other inputs, less those that are `cleared`."""
    modality = scanner.modalities[0]
    for item in items:
        try:
            if not item.inputs[modality]:
                raise Unusable(NO_RECORDING)
            for part in scanner.parts(item.inputs[modality]):
                cells = [*item.cells, round(part.start, 3), round(part.end, 3)]
                yield item._replace(inputs=item.inputs | cleared | {modality: part}, cells=cells)
        except Unusable as cause:
            rest = item.inputs | {modality: missing_cell(modality)}
            yield Item(rest, [*item.cells, None, None], item.subject, (modality, str(cause)))


def blocks(items: Iterable[Item]) -> Iterator[list[Item]]:
    block: list[Item] = []
    size = 0
    for item in items:
        block.append(item)
        size += len(item.cells)
        for name, cell in item.inputs.items():
            size += len(cell) if name == "text" else _SIZE_OF_A_RECORDING * (name != "features")
        if len(block) == _ROWS_IN_A_BLOCK or size >= _SIZE_OF_A_BLOCK:
            yield block
            block, size = [], 0
    if block:
        yield block
