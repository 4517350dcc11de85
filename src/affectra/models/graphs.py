"""ONNX graphs for models that are a few products, written out in ONNX's own text form."""

from typing import TYPE_CHECKING

import numpy as np

from affectra.arrays import Array

if TYPE_CHECKING:
    import onnx

OPSET = 23

_OVER_VECTORS = """
model (float[batch, 1, {n_features}] values) => (float[batch, {n_outputs}] outputs) {{
    vectors = Flatten(values)
    {body}
}}
"""


def parsed_graph(body: str, n_features: int, n_outputs: int, **arrays: Array) -> "onnx.ModelProto":
    """`body` makes `outputs` from `vectors`, (batch, n_features), and the named arrays."""
    source = _OVER_VECTORS.format(body=body, n_features=n_features, n_outputs=n_outputs)
    return graph_of(source, **arrays)


def graph_of(source: str, **arrays: Array) -> "onnx.ModelProto":
    from onnx import numpy_helper, parser

    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {OPSET}]>{source}')
    for name, array in arrays.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
    return model
