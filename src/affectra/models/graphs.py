"""ONNX graphs for models that are a few products, written out in ONNX's own text form."""

from typing import TYPE_CHECKING

import numpy as np

from affectra.arrays import Array

if TYPE_CHECKING:
    import onnx

OPSET = 23

_OVER_VECTORS = """
model (float[batch, n, {n_features}] values) => (float[batch, {n_outputs}] outputs) {{
    steps_axis = Constant<value = int64[1] {{1}}>()
    vectors = ReduceMean<keepdims = 0>(values, steps_axis)
    {body}
}}
"""


def parsed_graph(body: str, n_features: int, n_outputs: int, **arrays: Array) -> "onnx.ModelProto":
    """`body` makes `outputs` from the named arrays and `vectors`, each piece's mean step."""
    source = _OVER_VECTORS.format(body=body, n_features=n_features, n_outputs=n_outputs)
    return graph_of(source, **arrays)


def graph_of(source: str, **arrays: Array) -> "onnx.ModelProto":
    from onnx import numpy_helper, parser

    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {OPSET}]>{source}')
    for name, array in arrays.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(array, np.float32), name))
    return model


def chained(first: "onnx.ModelProto", second: "onnx.ModelProto") -> "onnx.ModelProto":
    """`second`, a graph over vectors, applied to the outputs of `first`."""
    from onnx import compose, helper, numpy_helper

    model = compose.add_prefix(first, "first/", rename_inputs=False)
    graph, (given,), (taken,) = model.graph, model.graph.output, second.graph.input
    second = compose.add_prefix(second, "second/", rename_outputs=False)
    graph.initializer.append(numpy_helper.from_array(np.array([1]), "joint"))
    if len(taken.type.tensor_type.shape.dim) == 3:
        graph.node.append(
            helper.make_node("Unsqueeze", [given.name, "joint"], [f"second/{taken.name}"])
        )
    else:
        graph.node.append(helper.make_node("Identity", [given.name], [f"second/{taken.name}"]))
    graph.node.extend(second.graph.node)
    graph.initializer.extend(second.graph.initializer)
    given.CopyFrom(second.graph.output[0])
    domains = {opset.domain for opset in model.opset_import}
    model.opset_import.extend(o for o in second.opset_import if o.domain not in domains)
    return model
