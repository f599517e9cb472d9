"""Starting a network from the weights of an exported one."""

import numpy as np
import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from earlab.core.arrays import Array

_WEIGHT_SPREAD = 0.04


def warm_start(net: nn.Module, exported: bytes, pixels: Array) -> None:
    """Give `net` the weights of the like-named layers of a quantised ONNX network.

    Exporting folds each batch normalisation into its convolution. Here they are parted again, with
    the statistics of the example batch `pixels`, so that `net` computes what the export did.
    Layers and outputs that the export lacks stay as they are.
    """
    layers = _read_layers(onnx.load_from_string(exported))
    modules = list(net.named_modules())
    hooks = []
    with torch.no_grad():
        for (name, module), (_, following) in zip(modules, [*modules[1:], ("", None)], strict=True):
            if name not in layers or not isinstance(module, nn.Conv2d | nn.Linear):
                continue
            weight, bias = layers[name]
            if isinstance(following, nn.BatchNorm2d):
                gain = weight.flatten(1).std(dim=1).clamp(min=1e-6) / _WEIGHT_SPREAD
                module.weight.copy_(weight / gain[:, None, None, None])
                hooks.append(following.register_forward_pre_hook(_Unfold(gain, bias)))
            elif module.bias is not None:
                module.weight[: len(weight)], module.bias[: len(bias)] = weight, bias
        net.eval()(torch.from_numpy(pixels))
    for hook in hooks:
        hook.remove()


class _Unfold:
    """Sets a batch normalisation to compute ``gain * x + bias`` on inputs like those it sees."""

    def __init__(self, gain: Tensor, bias: Tensor) -> None:
        self._gain, self._bias = gain, bias

    def __call__(self, norm: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        state = {
            "running_mean": mean,
            "running_var": variance,
            "weight": self._gain * (variance + 1e-5).sqrt(),
            "bias": self._gain * mean + self._bias,
        }
        norm.load_state_dict(state, strict=False)


def _read_layers(model: onnx.ModelProto) -> dict[str, tuple[Tensor, Tensor]]:
    """Return each layer's float weight and bias, by the name of the module that it came from."""
    values = {tensor.name: to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "DequantizeLinear" and node.input[0] in values:
            whole, scale = values[node.input[0]], values[node.input[1]]
            values[node.output[0]] = (whole.T * scale).T.astype(np.float32)
    return {
        _module_name(node.name): (
            torch.tensor(values[node.input[1]]),
            torch.tensor(values[node.input[2]]),
        )
        for node in model.graph.node
        if node.op_type in ("Conv", "Gemm")
    }


def _module_name(node_name: str) -> str:
    """Turn ``/trunk/layer1/layer1.0/conv1/Conv`` into ``trunk.layer1.0.conv1``."""
    scopes = node_name.split("/")[1:-1]
    return ".".join(scope.rsplit(".", 1)[-1] for scope in scopes)
