"""Running an ONNX graph over pieces, on every core."""

import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime

from affectra.arrays import Floats, Ints
from affectra.data.pieces import Pieces
from affectra.runtime.bundle import damaged
from affectra.threads import available_cores

STEPS_IN_A_BATCH = 256
"""Few enough that a layer's activations stay in a core's cache."""

# On a CPU this fused kernel takes six times as long as the two that it replaces.
_SLOWER_FUSED = ["SkipLayerNormFusion"]


class Graph:
    """Each thread runs whole batches alone, which scales better than sharing each product."""

    def __init__(self, path: Path, threads: int | None = None) -> None:
        self.threads = threads or available_cores()
        self._all_cores = threading.Lock()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for every shape that it has seen.
        options.log_severity_level = 3
        onnxruntime.disable_telemetry_events()
        try:
            self.session = onnxruntime.InferenceSession(
                path, options, ["CPUExecutionProvider"], disabled_optimizers=_SLOWER_FUSED
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise damaged(path, error) from None
        self.n_outputs: int = self.session.get_outputs()[0].shape[-1]
        self._inputs = {given.name for given in self.session.get_inputs()}

    def outputs(self, pieces: Pieces) -> Floats:
        """(n_pieces, n_outputs)."""
        return self.run(pieces)[0]

    def run(self, pieces: Pieces) -> tuple[Floats, list[Floats]]:
        """The outputs, and each piece's tokens if the graph gives any."""
        outputs = np.empty((len(pieces), self.n_outputs), np.float32)
        tokens: dict[int, Floats] = {}

        def run(indices: Ints) -> None:
            batch = {name: x for name, x in pieces.batch(indices).items() if name in self._inputs}
            outputs[indices], *more = self.session.run(None, batch)
            tokens.update(zip(indices.tolist(), *more, strict=True) if more else ())

        batches = list(pieces.unpadded_batches(STEPS_IN_A_BATCH))
        if len(batches) == 1:
            run(batches[0])
        elif batches:
            with self._all_cores, ThreadPoolExecutor(self.threads) as pool:
                list(pool.map(run, batches))
        return outputs, [tokens[at] for at in range(len(tokens))]
