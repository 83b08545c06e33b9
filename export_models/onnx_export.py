"""Turn a torch network into ONNX, and prove that the two agree."""

import logging
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from inference.bundles.models import open_session

Exported = tuple[bytes, dict[str, float]]  # A graph, and how closely it follows torch

TOLERANCE = 2e-3  # Folding batch norm reorders float32 sums, on logits of up to about 50.


def to_onnx(
    network: nn.Module,
    examples: list[dict[str, Tensor]],
    outputs: list[str],
    dynamic_shapes: dict[str, Any] | None = None,
) -> Exported:
    """The graph traced on the first example, and its largest error against torch on all of them."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            kwargs=examples[0],
            input_names=list(examples[0]),
            output_names=outputs,
            dynamic_shapes=dynamic_shapes,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]  # Stack traces, with the paths of the machine that exported.
    serialised = proto.SerializeToString()
    error = max(check(network, serialised, example) for example in examples)
    return serialised, {"largest_difference": float(f"{error:.2g}")}


def check(network: nn.Module, graph: bytes, example: dict[str, Tensor]) -> float:
    """The largest difference between the two. Raises `ValueError` past `TOLERANCE`."""
    with torch.no_grad():
        expected = network(**example)
    expected = expected if isinstance(expected, tuple) else (expected,)
    actual = open_session(graph).run(None, {name: t.numpy() for name, t in example.items()})
    error = max(float(np.abs(e.numpy() - a).max()) for e, a in zip(expected, actual, strict=True))
    if not error <= TOLERANCE:
        raise ValueError(f"ONNX differs from torch by {error:.2g}.")
    return error
