"""Rewriting a float ONNX graph to int8.

The usual dynamic quantisation takes one scale for a whole batch, so that a row's result depends
on its neighbours. Here scales are either fixed beforehand, which is fastest, or taken for each
token, which needs no sample and suits encoders with wilder outliers.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

from affectra.arrays import Array, Floats

# Without VNNI, x86 adds pairs of byte products in 16 bits, which seven-bit weights can't overflow.
_WEIGHT_LEVELS = 63
_LEVELS = 127
_SMALLEST_MATRIX = 1 << 16  # Heads stay in float: they cost nothing and decide everything.
_OUTLIER_QUANTILE, _SHARE_MOVED = 0.9, 0.75

Ranges = Mapping[str, Floats]
"""For each tensor that enters a large product, each channel's least and greatest: (2, width)."""


def quantized(model: onnx.ModelProto, ranges: Ranges | None = None) -> onnx.ModelProto:
    """A copy with its large products and tables in int8. With `ranges`, the scales are fixed."""
    return _Rewriter(model, ranges or {}).rewritten()


def has_large_matrices(model: onnx.ModelProto) -> bool:
    return any(node.output[0].startswith("int8/") for node in quantized(model).graph.node)


def observed_ranges(model: onnx.ModelProto, batches: Iterable[Mapping[str, Array]]) -> Ranges:
    rewriter = _Rewriter(model, {})
    probe, names = rewriter.rewritten(), list(rewriter.bytes_of)
    if not names:
        return {}
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probe.SerializeToString())
    ranges: dict[str, Floats] = {}
    for batch in batches:
        for name, tensor in zip(names, session.run(names, batch), strict=True):
            steps = tensor.reshape(-1, tensor.shape[-1])
            steps = np.concatenate([steps, ranges.get(name, 0 * steps[:1])])
            ranges[name] = np.array([steps.min(axis=0), steps.max(axis=0)])
    return ranges


class _Bytes(NamedTuple):
    """A tensor in int8, and what its product has to make up for."""

    values: str
    scale: str
    zero: str
    channel_scales: Floats | float = 1.0
    token_scales: str = ""


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, ranges: Ranges) -> None:
        self.model, self.ranges = model, ranges
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer}
        self.nodes: list[NodeProto] = []
        self.bytes_of: dict[str, _Bytes] = {}
        self.fused: set[str] = set()

    def rewritten(self) -> onnx.ModelProto:
        source = self.model.graph
        for node in source.node:
            takes_rows = node.op_type == "Gather" and not any(axis.i for axis in node.attribute)
            if node.op_type == "MatMul" and self._is_large_matrix(node.input[1]):
                self._product(node)
            elif takes_rows and self._is_large_matrix(node.input[0]):
                self._lookup(node)
            elif node.output[0] not in self.fused:
                self.nodes.append(node)
        used = {name for node in self.nodes for name in node.input}
        constants = [tensor for name, tensor in self.constants.items() if name in used]
        graph = helper.make_graph(self.nodes, source.name, source.input, source.output, constants)
        graph.value_info.extend(source.value_info)  # Known shapes let the runtime fuse more.
        opsets = [*self.model.opset_import, helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=self.model.ir_version)

    def _is_large_matrix(self, name: str) -> bool:
        tensor = self.constants.get(name)
        if tensor is None or tensor.data_type != TensorProto.FLOAT or len(tensor.dims) != 2:
            return False
        return bool(tensor.dims[0] * tensor.dims[1] >= _SMALLEST_MATRIX)

    def _product(self, node: NodeProto) -> None:
        name, output = node.input[0], node.output[0]
        if name not in self.bytes_of:
            self.bytes_of[name] = (self._fixed if name in self.ranges else self._by_token)(name)
        left = self.bytes_of[name]
        matrix = self._array(node.input[1]) * np.reshape(left.channel_scales, (-1, 1))
        weights, scales = _rounded(matrix, _WEIGHT_LEVELS, axis=0)
        inputs = left.values, self._constant(weights), left.scale, self._constant(scales[0])
        product = partial(
            self._op, "MatMulIntegerToFloat", *inputs, left.zero, domain="com.microsoft"
        )
        if left.token_scales:
            self._op("Mul", product(), left.token_scales, output=output)
        elif addition := self._bias_added_to(output):
            product("", addition.input[1], output=addition.output[0])
            self.fused.add(addition.output[0])
        else:
            product(output=output)

    def _bias_added_to(self, name: str) -> NodeProto | None:
        """The addition of a bias, if nothing else reads the tensor."""
        readers = [node for node in self.model.graph.node if name in node.input]
        if len(readers) != 1 or readers[0].op_type != "Add":
            return None
        bias = self.constants.get(readers[0].input[1])
        return readers[0] if bias and len(bias.dims) == 1 and bias.dims[0] > 1 else None

    def _fixed(self, name: str) -> _Bytes:
        """A few channels run ten times higher than the rest, and would set the scale for all.

        Most of their excess moves into the weights, after SmoothQuant (Xiao et al. 2023).
        """
        peaks = np.abs(self.ranges[name]).max(axis=0).clip(min=1e-6)
        excess = (peaks / np.quantile(peaks, _OUTLIER_QUANTILE)).clip(min=1) ** _SHARE_MOVED
        lows, highs = self.ranges[name] / excess
        step = max(highs.max() - lows.min(), 1e-6) / 255
        scale = self._constant(np.float32(step))
        zero = self._constant(np.uint8(round(-lows.min() / step)))
        evened = self._op("Mul", name, self._constant((1 / excess).astype(np.float32)))
        return _Bytes(self._op("QuantizeLinear", evened, scale, zero), scale, zero, excess)

    def _by_token(self, name: str) -> _Bytes:
        peaks = self._op("ReduceMax", self._op("Abs", name), self._constant(np.array([-1])))
        peaks = self._op("Max", peaks, self._constant(np.float32(1e-12)))
        scale, zero = self._constant(np.float32(1 / _LEVELS)), self._constant(np.uint8(128))
        evened = self._op("Mul", name, self._op("Reciprocal", peaks))
        values = self._op("QuantizeLinear", evened, scale, zero)
        return _Bytes(values, scale, zero, token_scales=peaks)

    def _lookup(self, node: NodeProto) -> None:
        table, scales = _rounded(self._array(node.input[0]), _LEVELS, axis=1)
        rows = self._op("Gather", self._constant(table), node.input[1])
        row_scales = self._op("Gather", self._constant(scales), node.input[1])
        floats = self._op("Cast", rows, to=TensorProto.FLOAT)
        self._op("Mul", floats, row_scales, output=node.output[0])

    def _array(self, name: str) -> Array:
        return numpy_helper.to_array(self.constants[name])

    def _constant(self, value: Array | np.generic) -> str:
        name = f"int8/constant{len(self.constants)}"
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def _op(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"int8/{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output


def _rounded(matrix: Floats, levels: int, axis: int) -> tuple[Array, Floats]:
    scales = np.abs(matrix).max(axis=axis, keepdims=True).clip(min=1e-12) / levels
    return np.round(matrix / scales).astype(np.int8), scales.astype(np.float32)
