"""From a torch network to an ONNX graph."""

import logging
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import rewriter
from onnxscript.rewriter import pattern
from transformers import PreTrainedModel

from affectra.data.pieces import Pieces
from affectra.errors import AffectraError
from affectra.models.graphs import OPSET
from affectra.models.network import Network
from affectra.models.probes import WithTokens


def network_graph(network: Network, pieces: Pieces) -> onnx.ModelProto:
    """A float graph that takes `Pieces.batch` of equal lengths, so that it needs no mask."""
    # A size of one would be taken for a constant, so the example has two of the longest piece.
    batch = pieces.batch(np.full(2, pieces.lengths.argmax()))
    example = {name: torch.from_numpy(array) for name, array in batch.items()}
    try:
        program = _exported(network, example)
    except AffectraError:
        # Some families, T5 among them, export only with their attention written out in full.
        for module in network.modules():
            if isinstance(module, PreTrainedModel):
                module.set_attn_implementation("eager")
        program = _exported(network, example)
    rewriter.rewrite(program.model, [pattern.RewriteRule(_split_heads, _whole_heads, _is_plain)])
    return _without_provenance(program.model_proto)


def _exported(network: Network, example: dict[str, torch.Tensor]) -> Any:
    free = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    exporter_log = logging.getLogger("torch.onnx")
    level = exporter_log.level
    exporter_log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.onnx.export(
                _Positional(network.cpu(), list(example)).eval(),
                (list(example.values()),),
                input_names=list(example),
                output_names=["outputs", "tokens"][: 1 + isinstance(network, WithTokens)],
                dynamic_shapes=([free] * len(example),),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise AffectraError(
            f"this encoder can't be exported to ONNX ({type(error.__cause__).__name__}). "
            "Choose another with --set encoder=NAME."
        ) from error
    finally:
        exporter_log.setLevel(level)


class _Positional(torch.nn.Module):
    """The network with its inputs in a list, which is how the exporter names them."""

    def __init__(self, network: Network, names: list[str]) -> None:
        super().__init__()
        self.network, self.names = network, names

    def forward(self, inputs: list[torch.Tensor]) -> torch.Tensor:
        outputs: torch.Tensor = self.network(**dict(zip(self.names, inputs, strict=True)))
        return outputs


def _split_heads(op: Any, query: Any, key: Any, value: Any) -> Any:
    """Attention as torch writes it, with four copies made only to reorder the heads."""
    loosely = {"_allow_other_inputs": True, "_allow_other_attributes": True}
    heads = (op.Transpose(op.Reshape(x, **loosely), perm=[0, 2, 1, 3]) for x in (query, key, value))
    attended = op.Attention(*heads, **loosely, _outputs=["attended"])
    return op.Reshape(op.Transpose(attended, perm=[0, 2, 1, 3]), **loosely, _outputs=["joined"])


def _is_plain(_: Any, query: Any, key: Any, value: Any, joined: Any, **others: Any) -> bool:
    return all(x.shape is not None and len(x.shape) == 3 for x in (query, key, value, joined))


def _whole_heads(op: Any, query: Any, key: Any, value: Any, attended: Any, **_: Any) -> Any:
    node = attended.producer()
    heads = {"q_num_heads": node.inputs[0].shape[1], "kv_num_heads": node.inputs[1].shape[1]}
    return op.Attention(query, key, value, *node.inputs[3:], **heads, **node.attributes)


def _without_provenance(model: onnx.ModelProto) -> onnx.ModelProto:
    """Drop the exporter's stack traces, which name the trainer's folders."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.initializer]
    for part in [*parts, *graph.input, *graph.output, *graph.value_info]:
        part.ClearField("metadata_props")
    return model
