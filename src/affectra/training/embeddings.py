"""What a frozen encoder makes of each row, computed once and then read from the cache."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from affectra.arrays import Floats
from affectra.cache import Cache
from affectra.data.examples import content_of
from affectra.data.pieces import OK, FrontEnd, Pieces, Scores
from affectra.data.scanning import Scanner
from affectra.data.streams import stream_of
from affectra.errors import counted
from affectra.models.probes import Probe
from affectra.progress import log, progress_bar
from affectra.threads import in_threads
from affectra.training.hardware import Hardware
from affectra.version import __version__

_VALUES_IN_A_CHUNK = 8_000_000  # Enough for most clips to find others of their length.
_TEXTS_IN_A_CHUNK, _STEPS_IN_A_BATCH = 2048, 2048
_REVISION = 3  # Raise it when a front end or an encoder computes something else.


def embeddings(
    probe: Probe,
    front_end: FrontEnd,
    cells: Sequence[Any],
    hardware: Hardware,
    tokens: bool,
    keep: bool = True,
) -> Scores:
    """A piece for each filled cell: its summary as the outputs, and its tokens if asked."""
    own = {
        name: value
        for name, value in vars(front_end).items()
        if name[0] != "_" and name != "tokenizer"
    }
    settings = [__version__, _REVISION, _digest(probe), hardware.bfloat16, tokens, own]
    cache, rows = Cache(settings), [row for row, cell in enumerate(cells) if cell]
    digests = [content_of(cells[row]) for row in rows]
    flat = {d: np.frombuffer(value, "<f4") for d, value in cache.read(digests * keep).items()}
    missing = {d: cells[row] for d, row in zip(digests, rows, strict=True) if d not in flat}
    log.info(
        "Encoding the %s of %s on %s; %s in the cache.",
        *(front_end.modalities[0], counted(len(missing), "row"), hardware, f"{len(flat):,}"),
    )
    waiting = iter(missing)
    with progress_bar("Encoding", len(missing)) as advance:
        for chunk in _chunks(front_end, list(missing.values())):
            found = embedded(probe, chunk, hardware, tokens)
            new = {
                next(waiting): _packed(*row)
                for row in zip(found.filled(), stream_of(found), strict=True)
            }
            cache.write({d: value.astype("<f4").tobytes() for d, value in new.items() if keep})
            flat |= new
            advance(len(new))
    width = probe.head.in_features
    summaries = np.reshape([flat[digest][:width] for digest in digests], (-1, width))
    streams = [flat[d][width + 1 :].reshape(int(flat[d][width]), -1) for d in digests if tokens]
    status = [OK if cell else "missing" for cell in cells]
    return Scores(summaries, np.array(rows, np.int64), np.ones(len(rows)), status, streams)


@torch.no_grad()
def embedded(probe: Probe, pieces: Pieces, hardware: Hardware, tokens: bool = False) -> Scores:
    """Each piece's unscaled summary as its outputs."""
    probe.to(hardware.device).eval()
    summaries = np.empty((len(pieces), probe.head.in_features), np.float32)
    kept: dict[int, Floats] = {}
    most = (
        _STEPS_IN_A_BATCH if pieces.lengths.max(initial=0) > 1 else 16
    )  # Else a step is an image.
    for indices in pieces.unpadded_batches(most):
        found = hardware.call(probe.read, pieces.batch(indices))
        summaries[indices], streams = (each.float().cpu().numpy() for each in found)
        kept.update(zip(indices.tolist(), streams, strict=True) if tokens else ())
    return replace(pieces.scored(summaries), tokens=[kept[at] for at in range(len(kept))])


def _packed(summary: Floats, tokens: Floats | None) -> Floats:
    tail: list[Any] = [] if tokens is None else [[len(tokens)], tokens.ravel()]
    return np.concatenate([summary, *tail], dtype=np.float32)


def _chunks(front_end: FrontEnd, cells: Sequence[Any]) -> Iterator[Pieces]:
    if isinstance(front_end, Scanner):
        return _gathered(in_threads(front_end.whole, cells))
    starts = range(0, len(cells), _TEXTS_IN_A_CHUNK)
    return (front_end.prepare({"text": cells[at : at + _TEXTS_IN_A_CHUNK]}) for at in starts)


def _gathered(recordings: Iterable[Pieces]) -> Iterator[Pieces]:
    chunk: list[Pieces] = []
    size = 0
    for pieces in recordings:
        chunk.append(pieces)
        size += sum(steps.size for steps in pieces.steps.values())
        if size >= _VALUES_IN_A_CHUNK:
            yield Pieces.joined(chunk)
            chunk, size = [], 0
    if chunk:
        yield Pieces.joined(chunk)


def _digest(probe: Probe) -> str:
    digest = hashlib.sha256()
    for tensor in probe.encoder.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()
