"""Help with an ear's outline and covered part: suggestions, and neighbours that follow an edge."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear, Ellipse, transform_points
from earlab.core.imaging.warp import resample
from earlab.core.normalize import square_view
from earlab.workspace.labels.marks import Mask

if TYPE_CHECKING:
    from earlab.core.locate import Locator

REACH = 0.14
"""How far along an outline, as a share of its length, a dragged point takes its neighbours."""

_EAR_PIXELS, _VIEW = 96, 192
_STEPS = np.linspace(-1, 1, 13)
_FARTHEST = 0.05  # In ear lengths: how far a neighbour may leave its place to find an edge.
_STAY, _SMOOTH = 0.2, 0.4
_MASK_VIEW = 256


class EdgeMap:
    """How sharply an image changes round one ear."""

    def __init__(self, image: Image, ellipse: Ellipse) -> None:
        upright = Ellipse(*ellipse.values()[:4], 0)
        to_image = square_view(upright, _VIEW, _EAR_PIXELS, False)
        view = resample(image, to_image, _VIEW, _VIEW).astype(np.float32)
        smooth = cv2.GaussianBlur(view, (0, 0), 1.0).reshape(_VIEW, _VIEW, -1)
        changes = [np.gradient(smooth, axis=axis) for axis in (1, 0)]
        self._gradients = np.stack(changes, axis=-1)  # [row, col, colour, (x, y)]
        self._to_view = cv2.invertAffineTransform(to_image)
        self.ear_length = 2 * ellipse.semi_major

    def across(self, points: Points, normals: Points) -> Array:
        """Return the change along ``normals[n]`` at ``points[n, m]``, as ``[n, m]``."""
        cells = transform_points(self._to_view, points).astype(int).clip(0, _VIEW - 1)
        gradients = self._gradients[cells[..., 1], cells[..., 0]]
        change: Array = np.linalg.norm(np.einsum("nmcd,nd->nmc", gradients, normals), axis=-1)
        return change


def drag_outline(
    outline: Points, index: int, to: Points, edges: EdgeMap | None, pinned: Collection[int] = ()
) -> Points:
    """Move one point of an outline, and let its neighbours follow.

    Parameters
    ----------
    outline : array ``[n, (x, y)]``
    index : int
        The point that is dragged `to` a new place.
    edges : EdgeMap, optional
        With it, the neighbours settle on the strongest smooth edge near where they are pulled.
    pinned : collection of int
        Points that the annotator has placed. They stay, and so do the points beyond them.
    """
    shift = to - outline[index]
    moved = outline.astype(float)
    moved[index] = to
    chains = [_followers(outline, index, way, pinned) for way in (1, -1)]
    for followers, weights in chains:
        moved[followers] += weights[:, None] * shift
    if edges is None:
        return moved
    tangents = np.roll(moved, -1, axis=0) - np.roll(moved, 1, axis=0)
    normals = tangents[:, ::-1] * (1, -1) / np.hypot(*tangents.T).clip(1e-9)[:, None]
    freedom = min(float(np.hypot(*shift)), _FARTHEST * edges.ear_length)
    for followers, _ in chains:
        if followers:
            places = moved[followers, None] + freedom * _STEPS[:, None] * normals[followers, None]
            chosen = _best_path(edges.across(places, normals[followers]))
            moved[followers] = places[np.arange(len(followers)), chosen]
    return moved


def suggest_covered(locator: "Locator", image: Image, ear: Ear) -> Mask | None:
    """Return the pixels of an ear that the locator takes for hidden, if there are any."""
    height, width = image.shape[:2]
    box = np.array(ear.box()) + 0.3 * ear.semi_minor * np.array([-1, -1, 1, 1])
    left, top, right, bottom = box.clip(0, [width, height] * 2).round().astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    size = np.array([right - left, bottom - top])
    columns, rows = np.ceil(size / max(1, size.max() / _MASK_VIEW)).astype(int).tolist()
    to_image = np.column_stack([np.diag(size / (columns, rows)), (left, top)])
    hidden = locator.cover_mask(image, ear, to_image, columns, rows)
    return Mask.of(cv2.resize(hidden, size.tolist()) > 0.5, left, top)


def _followers(
    outline: Points, index: int, way: int, pinned: Collection[int]
) -> tuple[list[int], Array]:
    """Return the points on one side that follow a drag, and what share of it each takes."""
    order = (index + way * np.arange(len(outline) + 1)) % len(outline)
    along = np.cumsum(np.hypot(*np.diff(outline[order], axis=0).T))
    stops = [along[step] for step, point in enumerate(order[1:]) if point in pinned]
    reach = min([REACH * along[-1], *stops])
    count = int(np.searchsorted(along, reach * 0.999))
    return order[1 : count + 1].tolist(), 0.5 + 0.5 * np.cos(np.pi * along[:count] / (reach or 1))


def _best_path(strengths: Array) -> list[int]:
    """Return each point's step, by dynamic programming. The path starts and ends at no offset."""
    bends = _SMOOTH * len(strengths) * (_STEPS[:, None] - _STEPS) ** 2
    costs = _STAY * _STEPS**2 - strengths / max(float(strengths.max()), 2.0)
    middle = len(_STEPS) // 2
    total, came_from = bends[middle] + costs[0], []
    for cost in costs[1:]:
        options = total[:, None] + bends
        came_from.append(options.argmin(axis=0))
        total = options.min(axis=0) + cost
    path = [int((total + bends[middle]).argmin())]
    for earlier in reversed(came_from):
        path.append(int(earlier[path[-1]]))
    return path[::-1]
