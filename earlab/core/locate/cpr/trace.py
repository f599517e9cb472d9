"""How one ear was found, with every stage of every restart kept for replay."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earlab.core.arrays import Array, Points
from earlab.core.geometry import Ear, Ellipse, transform_points
from earlab.core.locate.cpr.cascade import (
    Cascade,
    densities,
    residuals,
    spread_of,
    to_ellipses,
    to_poses,
)


@dataclass(frozen=True)
class CprTrace:
    """How one ear was found, from the first guess to the vote. Ellipses are in image pixels.

    Attributes
    ----------
    ear : Ear
        The result: where the winning restart ended, unless `kept`.
    proposal : Ear
        What the starts were scattered round: the verifier's ellipse or, with no networks, the
        starts' median.
    winner : int
        The restart with the most `votes`.
    guess : Ear or None
        The proposer's guess that the verifier began from, if the proposer had a part.
    kept : bool
        Snap found nothing better than the ellipse that it was given, so `ear` is that ellipse.
    """

    ear: Ear
    proposal: Ear
    winner: int
    cascade: Cascade
    view_poses: Array  # [stage + 1, 5, restart] in the view that CPR read.
    view_to_image: Array
    guess: Ear | None = None
    kept: bool = False

    @cached_property
    def votes(self) -> Array:
        """``[restart]``: how closely the others end round each restart, from 0 to 1."""
        return densities(self.view_poses[-1])

    @cached_property
    def poses(self) -> Array:
        """``[stage + 1, restart, 5]`` as `Ellipse.values`, in image pixels."""
        rows = to_ellipses(self.view_poses).astype(float)
        linear, turn = self.view_to_image[:, :2], np.radians(rows[..., 4])
        up = np.stack([np.sin(turn), -np.cos(turn)], axis=-1) @ linear.T
        rows[..., :2] = transform_points(self.view_to_image, rows[..., :2])
        rows[..., 2:4] *= np.hypot(*linear[0])
        rows[..., 4] = np.degrees(np.arctan2(up[..., 0], -up[..., 1]))
        return rows

    def pixel_pairs(self, stage: int) -> Points:
        """Return the ``[5, 2, (x, y)]`` points that a stage's fern read for the winning restart."""
        ellipse = Ellipse(*to_ellipses(self.view_poses[stage])[self.winner])
        return transform_points(self.view_to_image, ellipse.to_image(self.cascade.pairs[stage]))

    def spread(self) -> Array:
        """Return, by stage, the restarts' mean distance from their median, in ear lengths."""
        return spread_of(self.view_poses)

    def error(self, truth: Ellipse) -> Array:
        """Return, by stage, the winning restart's distance from `truth`, in ear lengths."""
        path = to_poses(self.poses[:, self.winner])
        error: Array = np.linalg.norm(residuals(to_poses(np.array([truth.values()])), path), axis=1)
        return error / 2
