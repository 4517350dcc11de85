"""A frozen network's vector for each recording, computed once and then read from the cache."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import Pieces
from affectra.data.recordings import Excerpt
from affectra.errors import counted
from affectra.models.network import Network
from affectra.progress import log, progress_bar
from affectra.speech.front_end import Speech
from affectra.threads import in_threads
from affectra.training.cache import FeatureCache
from affectra.training.hardware import Hardware
from affectra.training.trainer import network_outputs
from affectra.version import __version__

_FRAMES_IN_A_CHUNK = 100_000  # Enough for most clips to find others of their length.
_REVISION = 1  # Raise it when a front end or an encoder computes something else.


def embeddings(
    network: Network, front_end: Speech, excerpts: Sequence[Excerpt], hardware: Hardware
) -> Floats:
    """The mean over each recording's pieces of what the head reads: (n_rows, width)."""
    settings = {
        "version": [__version__, _REVISION],
        "weights": _digest(network),
        "bfloat16": hardware.bfloat16,
    }
    cache = FeatureCache(settings | asdict(front_end))
    digests = [excerpt.digest() for excerpt in excerpts]
    vectors = cache.read(digests)
    missing = {d: e for d, e in zip(digests, excerpts, strict=True) if d not in vectors}
    log.info(
        "Encoding %s on %s; %s in the cache.",
        *(counted(len(missing), "recording"), hardware, f"{len(vectors):,}"),
    )
    waiting = iter(missing)
    with progress_bar("Encoding", len(missing)) as advance:
        for chunk in _chunks(in_threads(front_end.whole, missing.values())):
            pooled = embedded(network, chunk, hardware)
            new = {next(waiting): vector for vector in pooled}
            cache.write(new)
            vectors |= new
            advance(len(new))
    return np.stack([vectors[digest] for digest in digests])


def embedded(network: Network, pieces: Pieces, hardware: Hardware) -> Floats:
    """(n_rows, width)."""
    return pieces.scored(network_outputs(network, pieces, hardware, embed=True)).filled()


def _chunks(recordings: Iterable[Pieces]) -> Iterator[Pieces]:
    chunk: list[Pieces] = []
    frames = 0
    for pieces in recordings:
        chunk.append(pieces)
        frames += int(pieces.lengths.sum())
        if frames >= _FRAMES_IN_A_CHUNK:
            yield Pieces.joined(chunk)
            chunk, frames = [], 0
    if chunk:
        yield Pieces.joined(chunk)


def _digest(network: Network) -> str:
    digest = hashlib.sha256()
    for tensor in network.encoder.state_dict().values():
        digest.update(tensor.cpu().contiguous().numpy().data)
    return digest.hexdigest()
