"""One ear's fit, with every stage of every restart kept for replay."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earlab.core.arrays import Array, Points
from earlab.core.geometry import Ear, Ellipse, transform_points
from earlab.core.locate.cpr.cascade import Cascade, residuals, to_ellipses, to_poses


@dataclass(frozen=True)
class CprTrace:
    """The `ear` that CPR reached from restarts scattered round `proposal`."""

    ear: Ear
    proposal: Ear
    winner: int
    cascade: Cascade
    view_poses: Array  # [stage + 1, 5, restart] in the view that CPR read.
    view_to_image: Array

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
        middle = np.median(self.view_poses, axis=2, keepdims=True)
        spread: Array = np.linalg.norm(residuals(middle, self.view_poses), axis=2).mean(axis=1) / 2
        return spread

    def error(self, truth: Ellipse) -> Array:
        """Return, by stage, the winning restart's distance from `truth`, in ear lengths."""
        path = to_poses(self.poses[:, self.winner])
        error: Array = np.linalg.norm(residuals(to_poses(np.array([truth.values()])), path), axis=1)
        return error / 2
