"""Writing a model's files, and checking that they give what the trained model gives."""

from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from affectra.arrays import Floats
from affectra.data.pieces import FrontEnd, Inputs, Pieces, Trained
from affectra.errors import AffectraError
from affectra.progress import log
from affectra.runtime.bundle import GRAPH, Part
from affectra.runtime.graph import STEPS_IN_A_BATCH, Graph
from affectra.steps.chain import Steps
from affectra.training.quantize import has_large_matrices, observed_ranges, quantized
from affectra.version import __version__

# The mean over rows of a row's largest difference from the trained model.
INT8_TOLERANCE, FLOAT_TOLERANCE = 0.02, 0.001
ROWS_CHECKED, _RECORDINGS_CHECKED, _VIDEOS_CHECKED = 512, 128, 8
_LARGEST_GRAPH = 2**31 - 1  # Protocol Buffers' limit.


def write_model_files(
    folder: Path,
    front_end: FrontEnd,
    steps: Steps,
    model: Trained,
    inputs: Inputs,
    comparable: Callable[[Floats], Floats],
    exact: bool = False,
) -> dict[str, Any]:
    """Write the front end and the graph, and return the manifest's fields that describe them.

    The graph is int8 if that stays close to the trained model on `inputs`, and otherwise float.
    `comparable` turns outputs into probabilities, or values with a spread of about one.
    """
    folder.mkdir(exist_ok=True)
    settings, kinds = front_end.save(folder), steps.save(folder)
    most = ROWS_CHECKED if "text" in inputs else _RECORDINGS_CHECKED
    most = _VIDEOS_CHECKED if "video" in inputs else most
    filled = {name: list(filter(None, cells)) for name, cells in inputs.items()}
    sample = {name: cells[:: len(cells) // most + 1] for name, cells in filled.items()}
    pieces = steps.apply(front_end.prepare(sample))
    expected = comparable(pieces.scored(model.outputs(pieces)).by_row())
    reloaded = Steps.load(folder, kinds).apply(
        type(front_end).load(folder, settings).prepare(sample)
    )

    for precision, graph, tolerance in _graphs(model.graph(pieces), pieces, exact):
        if sum(len(tensor.raw_data) for tensor in graph.graph.initializer) > _LARGEST_GRAPH:
            raise AffectraError(f"in {precision} this model is over 2 GB, the limit for a bundle.")
        (folder / GRAPH).write_bytes(graph.SerializeToString())
        outputs = reloaded.scored(Graph(folder / GRAPH).outputs(reloaded)).by_row()
        gaps = np.abs(comparable(outputs) - expected).max(axis=1)
        gap = float(gaps[np.unique(pieces.rows)].mean())
        if gap <= tolerance:
            return {
                "front_end": Part(front_end.kind, settings),
                "steps": kinds,
                "files": tuple(sorted(file.name for file in folder.iterdir())),
                "versions": library_versions(),
                "export": {"precision": precision, "mean_gap": gap, "rows_checked": len(gaps)},
            }
        log.info("As %s, the model strays by %.3f, over the %g allowed.", precision, gap, tolerance)
    raise AffectraError(
        "the exported model doesn't match the trained one, so nothing was saved.\n"
        "  Choose another encoder with --set encoder=NAME."
    )


def _graphs(
    exact: onnx.ModelProto, pieces: Pieces, only_exact: bool
) -> Iterator[tuple[str, onnx.ModelProto, float]]:
    """The forms of a graph from fastest to most exact, each with its tolerance."""
    if not only_exact and has_large_matrices(exact):
        # Half of the rows set the scales, so that the check also meets values that they never saw.
        batches = list(map(pieces.batch, pieces.unpadded_batches(STEPS_IN_A_BATCH)))[::2]
        yield (
            "int8, fixed scales",
            quantized(exact, observed_ranges(exact, batches)),
            INT8_TOLERANCE,
        )
        yield "int8, per-token scales", quantized(exact), INT8_TOLERANCE
    yield "float32", exact, FLOAT_TOLERANCE


def library_versions() -> dict[str, str]:
    libraries = ("onnxruntime", "scikit-learn", "tokenizers", "torch", "transformers")
    return {"affectra": __version__} | {name: version(name) for name in libraries}
