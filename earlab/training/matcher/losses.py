"""The matcher's training loss: tell each ear's other view from everyone else's."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from earlab.core.match.patch.patches import PatchSearch
from earlab.training.matcher.design import CELL_WEIGHTS, REGION

_WHOLE_EAR_SHARPNESS = 2.7  # A mean over patches varies less than one patch does.


class PatchLoss:
    """Cross-entropy over a batch, for each patch by itself and for the whole ear's score.

    Patches alone are far harder to tell apart, so they go on teaching when whole ears are easy.

    Parameters
    ----------
    search : PatchSearch
    parts : int
        A cell's features are in this many parts, and each is judged alone.
    sharpness : float
        The inverse of the softmax's temperature.
    device : str
    """

    def __init__(self, search: PatchSearch, parts: int, sharpness: float, device: str = "cpu"):
        self._parts, self._sharpness, self._device = parts, sharpness, device
        # bfloat16 about doubles the speed of processors that have it, and is very slow on others.
        self._halved = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
        count, reach, side = REGION.cell_count, search.shift, 2 * search.shift + 1
        weights = torch.from_numpy(CELL_WEIGHTS).flatten()
        # [cell, shift]: the cell that each one meets. Off the grid it is an extra, weightless one.
        numbers = pad(torch.arange(count).view(REGION.grid[::-1]), [reach] * 4, value=count)
        met = numbers.unfold(0, side, 1).unfold(1, side, 1).reshape(count, -1)
        paired = (weights[:, None] * pad(weights, (0, 1))[met]).T
        # [shift, patch, cell]: each cell's share of a patch's score.
        alone = torch.eye(count).view(-1, *REGION.grid[::-1])
        shares = paired[:, None] * avg_pool2d(alone, 3, 1, 1, divisor_override=1).flatten(1)
        shares /= shares.sum(dim=2, keepdim=True) + search.weight_prior
        squared_shifts = torch.from_numpy(search.shifts).square().sum(dim=1, keepdim=True)
        costs = search.shift_cost * squared_shifts + 2 * (paired == 0)
        self._met, self._shares = met.flatten().to(device), shares.to(device)
        self._costs = costs[..., None].to(device)
        self._counted = (weights**2 / weights.square().sum()).to(device)

    def __call__(self, net: nn.Module, regions: Tensor) -> Tensor:
        """Return the loss of a batch of first views and then the same people's second views."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._halved):
            cells = net(regions.to(self._device, memory_format=torch.channels_last))
        return self.of_cells(cells)

    def of_cells(self, cells: Tensor) -> Tensor:
        """Return the loss of a network's output, ``[view, cell, feature]``."""
        losses = []
        for part in (cells.bfloat16() if self._halved else cells).chunk(self._parts, dim=2):
            best = self._sharpness * self.best_patches(*part.chunk(2)).float()
            whole = _WHOLE_EAR_SHARPNESS * torch.tensordot(self._counted, best, 1)
            losses.append(self._counted @ _cross_entropy(best) + _cross_entropy(whole) / 2)
        return torch.stack(losses).mean()

    def best_patches(self, probes: Tensor, others: Tensor) -> Tensor:
        """Return the patch scores ``[cell, other, probe]`` of two ``[ear, cell, feature]``."""
        count = probes.shape[1]
        met = pad(others.transpose(0, 1), (0, 0, 0, 0, 0, 1)).index_select(0, self._met)
        cosines = met.view(count, -1, met.shape[2]) @ probes.permute(1, 2, 0).contiguous()
        by_shift = cosines.view(count, len(self._shares), -1).transpose(0, 1)
        scores = torch.baddbmm(-self._costs.to(cosines), self._shares.to(cosines), by_shift)
        return scores.amax(dim=0).view(count, len(others), len(probes))


def _cross_entropy(logits: Tensor) -> Tensor:
    """Return the mean over rows and columns, where the true pairs lie on the diagonal."""
    both = logits.log_softmax(dim=-1) + logits.log_softmax(dim=-2)
    return -both.diagonal(dim1=-1, dim2=-2).mean(dim=-1) / 2
