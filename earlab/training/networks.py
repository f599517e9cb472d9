"""Network layers and the training loop, shared by the locator and the matcher."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load, load_file, save
from torch import Tensor, nn

from earlab.core.arrays import Array
from earlab.core.files import write_atomically
from earlab.core.progress import Progress, Step

BACKBONE = "timm/resnet18.a1_in1k"
BACKBONE_REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"
_CHECKPOINT_STEPS = 100


def convolution(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    """Return a convolution with batch normalisation and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class Residual(nn.Module):
    """ResNet's basic block, with its parts named as in the published weights."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.conv1, self.bn1, _ = convolution(inputs, outputs, stride)
        self.conv2, self.bn2, _ = convolution(outputs, outputs)
        self.downsample = convolution(inputs, outputs, 2, 1)[:2] if stride == 2 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(
            self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)
        )


class Trunk(nn.Module):
    """The start of an ImageNet ResNet-18; gives features at strides 8 and 16."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.conv1, self.bn1, _ = convolution(3, 64, 2, 7)
        self.layer1 = nn.Sequential(Residual(64, 64), Residual(64, 64))
        self.layer2 = nn.Sequential(Residual(64, 128), Residual(128, 128))
        self.layer3 = nn.Sequential(Residual(128, 256))
        if pretrained:
            weights = load_file(
                hf_hub_download(BACKBONE, "model.safetensors", revision=BACKBONE_REVISION)
            )
            self.load_state_dict({name: weights[name] for name in self.state_dict()})

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        x = nn.functional.max_pool2d(self.bn1(self.conv1(x)).relu_(), 3, 2, 1)
        fine = self.layer2(self.layer1(x))
        return fine, self.layer3(fine)


def run(net: nn.Module, inputs: Tensor) -> Tensor:
    """Apply a network in bfloat16, which about doubles its speed on recent processors."""
    with torch.autocast("cpu", torch.bfloat16):
        outputs: Tensor = net(inputs.contiguous(memory_format=torch.channels_last))
    return outputs.float()


def fit(
    net: nn.Module,
    batch: Callable[[np.random.Generator], Sequence[Array]],
    loss: Callable[..., Tensor],
    steps: int,
    rate: float,
    seed: int,
    progress: Progress,
    muon: bool = False,
    checkpoint: Path | None = None,
) -> None:
    """Minimise ``loss(net, *batch)`` by AdamW on a cosine schedule, making batches meanwhile.

    With `muon`, the inner convolutions use Muon, which needs about half the steps from scratch.
    With a `checkpoint`, the weights are kept in that file as they go, and a stopped run resumes
    from them; the optimiser's moments are gathered afresh.
    """
    first = _resume(net, checkpoint) if checkpoint else 0
    net.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = _optimisers(net, rate, muon)
    with ThreadPoolExecutor(1) as pool:
        ahead = deque(
            pool.submit(batch, np.random.default_rng([seed, first + n])) for n in range(3)
        )
        recent: deque[float] = deque(maxlen=100)
        for step in range(first, steps):
            ahead.append(pool.submit(batch, np.random.default_rng([seed, step + 3])))
            error = loss(net, *map(torch.from_numpy, ahead.popleft().result()))
            net.zero_grad(set_to_none=False)
            error.backward()
            nn.utils.clip_grad_norm_(net.parameters(), 5)
            warm_up = min(1, (step + 1) / 60, (step + 1 - first) / 10)
            share = warm_up * (1 + math.cos(math.pi * step / steps)) / 2
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * share
                optimiser.step()
            recent.append(error.item())
            if checkpoint and ((step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps):
                state = {name: value.contiguous() for name, value in net.state_dict().items()}
                write_atomically(checkpoint, save({**state, "steps": torch.tensor(step + 1)}))
            progress(
                Step(
                    f"Training the {type(net).__name__.lower()}",
                    step + 1,
                    steps,
                    sum(recent) / len(recent),
                )
            )
    net.eval()


def _resume(net: nn.Module, checkpoint: Path) -> int:
    """Load a checkpoint's weights, if there is one, and return the steps that they have had."""
    if not checkpoint.exists():
        return 0
    state = load(checkpoint.read_bytes())
    done = int(state.pop("steps"))
    net.load_state_dict(state)
    return done


def _optimisers(net: nn.Module, rate: float, muon: bool) -> list[torch.optim.Optimizer]:
    matrices, others = [], []
    for weights in net.parameters():
        if muon and weights.ndim == 4 and weights.shape[1] > 1:
            # Muon takes only matrices, so it gets flat views of the same memory.
            weights.grad = torch.zeros_like(weights)
            flat, slope = (
                x.permute(0, 2, 3, 1).view(len(x), -1) for x in (weights.data, weights.grad)
            )
            flat.grad = slope
            matrices.append(flat)
        else:
            others.append(weights)
    adam = torch.optim.AdamW(others, rate, weight_decay=0.05, fused=True)
    if not matrices:
        return [adam]
    return [adam, torch.optim.Muon(matrices, rate, 0.05, 0.9, adjust_lr_fn="match_rms_adamw")]
