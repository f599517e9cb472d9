"""The matcher's training loss: tell each ear's other view from everyone else's."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, pad

from earlab.core.match.patch.patches import SHIFT, SHIFT_COST, THIN
from earlab.core.match.patch.region import CELLS, GRID, cell_weights, vignette
from earlab.training.networks import run

_SHIFTS = torch.cartesian_prod(*[torch.arange(-SHIFT, SHIFT + 1)] * 2)
_WEIGHTS = torch.from_numpy(cell_weights(vignette())).flatten()
# [cell, shift]: the cell that each one meets. Off the grid it is an extra one, of no weight.
_MET = (
    pad(torch.arange(CELLS).view(GRID[::-1]), [SHIFT] * 4, value=CELLS)
    .unfold(0, 2 * SHIFT + 1, 1)
    .unfold(1, 2 * SHIFT + 1, 1)
    .reshape(CELLS, -1)
)
_PAIRED = (_WEIGHTS[:, None] * pad(_WEIGHTS, (0, 1))[_MET]).T
# [shift, patch, cell]: each cell's share of a patch's score.
_SHARES = _PAIRED[:, None] * avg_pool2d(
    torch.eye(CELLS).view(-1, *GRID[::-1]), 3, 1, 1, divisor_override=1
).flatten(1)
_SHARES /= _SHARES.sum(dim=2, keepdim=True) + THIN
_COSTS = (SHIFT_COST * _SHIFTS.square().sum(dim=1, keepdim=True) + 2 * (_PAIRED == 0))[..., None]
_COUNTED = _WEIGHTS**2 / _WEIGHTS.square().sum()


def contrastive_loss(parts: int, sharpness: float, net: nn.Module, regions: Tensor) -> Tensor:
    """Cross-entropy over the batch, for each patch by itself and for the whole ear's score.

    Patches alone are far harder to tell apart, so they go on teaching when whole ears are easy.
    Each of the `parts` of a cell's features is judged alone too.
    """
    loss = torch.zeros(())
    for cells in run(net, regions).bfloat16().chunk(parts, dim=2):
        best = sharpness * best_patches(*cells.chunk(2)).float()
        whole = 2.7 * torch.tensordot(_COUNTED, best, 1)
        loss = loss + _COUNTED @ _cross_entropy(best) + _cross_entropy(whole) / 2
    return loss / parts


def best_patches(probes: Tensor, others: Tensor) -> Tensor:
    """Return the matcher's patch scores ``[cell, other, probe]`` for ``[ear, cell, feature]``."""
    met = pad(others.transpose(0, 1), (0, 0, 0, 0, 0, 1)).index_select(0, _MET.flatten())
    cosines = met.view(CELLS, -1, met.shape[2]) @ probes.permute(1, 2, 0).contiguous()
    by_shift = cosines.view(CELLS, len(_SHIFTS), -1).transpose(0, 1)
    scores = torch.baddbmm(-_COSTS.to(cosines), _SHARES.to(cosines), by_shift)
    return scores.amax(dim=0).view(CELLS, len(others), len(probes))


def _cross_entropy(logits: Tensor) -> Tensor:
    """Return the mean over rows and columns, where the true pairs lie on the diagonal."""
    both = logits.log_softmax(dim=-1) + logits.log_softmax(dim=-2)
    return -both.diagonal(dim1=-1, dim2=-2).mean(dim=-1) / 2
