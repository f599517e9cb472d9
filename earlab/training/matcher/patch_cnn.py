"""The matcher's own network, which describes each cell by what lies close to it.

Its view is kept narrow on purpose. A network that sees the whole ear learns the few real people
by heart, writes one name into every cell, and matches new people worse the longer it trains.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, normalize

from earlab.training.matcher.design import REGION
from earlab.training.networks import convolution

INPUT = (8 * REGION.grid[0], 8 * REGION.grid[1])
PARTS, DEPTH = 2, 32  # A cell's features: the wider view's, then the closer view's.
SHARPNESS = 30  # Of its loss.


class PatchCnn(nn.Module):
    """A region of size `INPUT` to `PARTS` unit vectors for each cell.

    While it learns it may shorten those of hopeless cells, so that they disturb it less.
    """

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            convolution(1, 48, 2, 6), convolution(48, 96, 2, 4), _Block(96, 3)
        )
        self.coarse = nn.Sequential(convolution(96, 192, 2, 4), _Block(192, 1))
        self.wide, self.close = _head(192, 1), nn.Sequential(_Block(96, 1), _head(96, 2))
        self.lengths = nn.Conv2d(192, PARTS, 1)
        nn.init.constant_(self.lengths.get_parameter("bias"), 1.5)

    def forward(self, pixels: Tensor) -> Tensor:
        fine = self.stem(pixels)
        coarse = self.coarse(fine)
        parts = [normalize(part.float(), dim=1) for part in (self.wide(coarse), self.close(fine))]
        if self.training:
            lengths = self.lengths(coarse).float().sigmoid().chunk(PARTS, dim=1)
            parts = [part * length for part, length in zip(parts, lengths, strict=True)]
        return torch.cat(parts, dim=1).flatten(2).transpose(1, 2)


def for_regions(net: PatchCnn) -> nn.Module:
    """Return the network as it is exported, reading a region at the matcher's own size."""
    return nn.Sequential(_Shrink(), net)


class _Shrink(nn.Module):
    """A region of the matcher's size to `INPUT`, as two products that ONNX can hold."""

    def __init__(self) -> None:
        super().__init__()
        self.across, self.down = (
            interpolate(torch.eye(old)[None, None], (old, new), mode="bilinear", antialias=True)[
                0, 0
            ]
            for old, new in zip(REGION.size, INPUT, strict=True)
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.down.T @ pixels @ self.across


class _Block(nn.Module):
    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        mix, norm, _ = convolution(width, width, size=1)
        nn.init.constant_(norm.get_parameter("weight"), 0.3)
        self.change = nn.Sequential(convolution(width, width, size=size), mix, norm)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(x + self.change(x))


def _head(width: int, stride: int) -> nn.Module:
    out = nn.Conv2d(width, DEPTH, stride, stride, bias=False)
    return nn.Sequential(out, nn.BatchNorm2d(DEPTH))
