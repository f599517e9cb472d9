"""Training the aligner onward through the matcher's own score, on ears seen from two sides.

Its first training knows the true place of each photo, and so can pair only photos of one view. An
aligner that stops there matches a profile with a three-quarter view worse than no aligner does.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import affine_grid, grid_sample, smooth_l1_loss

from earlab.core.arrays import Array
from earlab.core.network import Network
from earlab.training.degrade import any_of
from earlab.training.matcher import aligner, patch_cnn
from earlab.training.matcher.design import REGION, SETTINGS
from earlab.training.matcher.losses import PatchLoss
from earlab.training.matcher.pairs import PairSampler, vignette
from earlab.training.matcher.views import WHOLE_EAR, SharedWarp, photograph_wide
from earlab.training.networks import run
from earlab.training.warm_start import warm_start

_REAL, _RENDERED = 17, 15  # People in a batch.
_ANCHOR = 0.1  # The weight of staying near the labelled ellipse.
_STEADINESS = 1.0  # The weight of placing one photo alike, however it was misplaced.
_DRIFT = 0.3  # The weight of doing so on average, where the nuisance patterns expect the ears.


def batch(people: PairSampler, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return some people's wide photos, then their second ones, and how to misplace each."""
    pairs = []
    for group, count, warp in ((people.real, _REAL, 0.06), (people.rendered, _RENDERED, 0.03)):
        for number in rng.permutation(len(group))[:count]:
            shape, photos = SharedWarp.random(rng, warp, WHOLE_EAR), []
            for ear in group[number].two_views(rng):
                other = any_of(any_of(people.real, rng).views, rng)
                shown = ear.among(other, rng) if rng.random() < 0.5 else ear
                poor = rng.random() < 0.25
                photos.append(photograph_wide(shown, shape, aligner.ZOOM_OUT, poor, rng))
            pairs.append(photos)
    wide = np.concatenate(np.swapaxes(pairs, 0, 1))[:, None].astype(np.float32)
    amounts = rng.uniform(0.2, 1, (len(wide), 1, 1))
    errors = aligner.MISPLACEMENT * rng.standard_normal((len(wide), 2, 3)) * amounts
    return wide, (np.eye(2, 3) + errors).astype(np.float32)


class AlignedMatchLoss:
    """The patch network's loss on ears as the aligner places them. Only the aligner learns.

    Parameters
    ----------
    patch_network : Network
        As it is exported.
    example : (photos, misplacements)
        A `batch`.
    """

    def __init__(self, patch_network: Network, example: tuple[Array, Array]) -> None:
        self._patch_cnn = patch_cnn.PatchCnn()
        regions = _cut(torch.from_numpy(example[0]), torch.from_numpy(example[1]), REGION.size)
        warm_start(patch_cnn.for_regions(self._patch_cnn), patch_network.onnx, regions.numpy())
        self._patch_cnn.requires_grad_(False)
        self._loss = PatchLoss(SETTINGS.aligned_search, patch_cnn.PARTS, patch_cnn.SHARPNESS)

    def __call__(self, net: nn.Module, photos: Tensor, placements: Tensor) -> Tensor:
        """Return the loss of a `batch`."""

        def aligned(start: Tensor) -> Tensor:
            return aligner.corrected(start, run(net, _cut(photos, start, aligner.INPUT.size)))

        elsewhere = placements.roll(1, dims=0)
        with torch.no_grad():  # Half of the photos are in their second pass.
            again = torch.rand(len(photos), 1, 1) < 0.5
            placements = torch.where(again, aligned(placements), placements)
        placements, from_elsewhere = aligned(placements), aligned(elsewhere)
        unsteadiness = smooth_l1_loss(placements / aligner.UNIT, from_elsewhere / aligner.UNIT)
        errors = (placements - torch.eye(2, 3)) / aligner.UNIT
        return (
            self._loss(self._patch_cnn, _cut(photos, placements, patch_cnn.INPUT))
            + _STEADINESS * unsteadiness
            + _ANCHOR * smooth_l1_loss(errors, torch.zeros_like(errors))
            + _DRIFT * errors.mean(dim=0).square().mean()
        )


def _cut(photos: Tensor, placements: Tensor, size: tuple[int, int]) -> Tensor:
    """Return networks' inputs from wide photos, with a gradient for each one's placement."""
    to_photo = placements * torch.tensor([1, 1, 1 / REGION.margin]) / aligner.ZOOM_OUT
    grid = affine_grid(to_photo, [len(photos), 1, size[1], size[0]], align_corners=False)
    regions = grid_sample(photos, grid, padding_mode="border", align_corners=False)
    visible = torch.tensor(vignette(size))
    variance, mean = torch.var_mean(regions[:, :, visible > 0.5, None], dim=2, keepdim=True)
    return (regions - mean) / ((variance + 1e-3).sqrt() + REGION.contrast_floor) * visible
