"""Trained networks to ONNX in 8 bits: a quarter of the size, and two or three times as quick.

Weights use seven of the bits, so that processors without VNNI instructions do not overflow.
"""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_dynamic, quantize_static
from torch import nn

from earlab.core.arrays import Array


@contextmanager
def _quietly() -> Iterator[None]:
    """Keep the exporter's and the quantiser's advice to programmers from reaching users."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)


@_quietly()
def export_convolutional(
    net: nn.Module, examples: Sequence[Array], free_axes: Sequence[int]
) -> bytes:
    """Quantise to the ranges seen in `examples`. Each head's last layer stays float."""
    model = _export(net, examples[0], free_axes)
    feeds = ({"pixels": pixels} for pixels in examples)
    with TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(feeds, None)),
            QuantFormat.QDQ,
            per_channel=True,
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            nodes_to_exclude=_heads(model),
        )
        return path.read_bytes()


@_quietly()
def export_transformer(net: nn.Module, example: Array) -> bytes:
    """Quantise the large matrices, leaving each input's range to be found as it comes."""
    model = _export(net, example, [])
    sizes = {tensor.name: min(tensor.dims, default=0) for tensor in model.graph.initializer}
    large = [
        node.name for node in model.graph.node if any(sizes.get(i, 0) > 256 for i in node.input)
    ]
    with TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        quantize_dynamic(model, path, ["MatMul"], True, reduce_range=True, nodes_to_quantize=large)
        return path.read_bytes()


def _heads(model: onnx.ModelProto) -> list[str]:
    """Return the nodes whose results pass through no further layer of weights."""
    heads, feeds_a_layer = [], set[str]()
    for node in reversed(model.graph.node):
        is_head = feeds_a_layer.isdisjoint(node.output)
        if is_head:
            heads.append(node.name)
        if not is_head or node.op_type in ("Conv", "Gemm"):
            feeds_a_layer.update(node.input)
    return heads


def _export(net: nn.Module, example: Array, free_axes: Iterable[int]) -> onnx.ModelProto:
    buffer = io.BytesIO()
    torch.onnx.export(
        net.eval(),
        (torch.from_numpy(example),),
        buffer,  # type: ignore[arg-type]
        input_names=["pixels"],
        dynamic_axes={"pixels": {axis: f"axis{axis}" for axis in free_axes}},
        opset_version=17,
        dynamo=False,
    )
    return onnx.load_from_string(buffer.getvalue())
