"""Masks from and to polygons and run lengths, and the separate objects in one."""

from collections.abc import Sequence

import cv2
import numpy as np

from earlab.core.arrays import Array, Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.workspace.formats.common.text import number
from earlab.workspace.labels.marks import MAX_MASK_PIXELS, Mask

MAX_PIECES = 500
_SPECK_SHARE, _SPECK_PIXELS = 0.01, 16
_GAP = 0.5  # Of an object's length. Hair parts an ear by less, and a head parts two ears by more.


def from_runs(counts: Sequence[object], length: int) -> tuple[Array, int]:
    """Return the lines that a run-length code touches, as booleans, and the first one's number.

    `counts` alternate between background and mask, in lines of `length` pixels.
    """
    runs = np.array([number(count, "a run's length") for count in counts])
    if length < 1 or (runs < 0).any() or runs.sum() > MAX_MASK_PIXELS:
        raise EarLabError(f"the mask is damaged, or over the limit of {MAX_MASK_PIXELS:,} pixels")
    runs = runs[: len(runs) // 2 * 2].astype(np.int64)
    if not runs[1::2].any():
        return np.zeros((0, 0), bool), 0
    if length > MAX_MASK_PIXELS:
        raise EarLabError(f"the mask is over the limit of {MAX_MASK_PIXELS:,} pixels")
    first, runs[0] = divmod(int(runs[0]), length)
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    return np.pad(pixels, (0, -len(pixels) % length)).reshape(-1, length), first


def to_runs(lines: Array, first: int, count: int) -> list[int]:
    """Return the run lengths of `count` lines, of which `lines` are those from number `first`."""
    length = lines.shape[1]
    changes = np.flatnonzero(np.diff(lines.ravel(), prepend=False, append=False)) + first * length
    runs: list[int] = np.diff(changes, prepend=0, append=count * length).tolist()
    return runs if runs[-1] else runs[:-1]


def fill(polygon: Points, size: tuple[int, int]) -> Mask | None:
    """Return the pixels, of an image of `size`, whose centres lie inside a polygon."""
    left, top = np.floor(polygon.min(axis=0)).clip(0, size).astype(int).tolist()
    right, bottom = np.ceil(polygon.max(axis=0)).clip(0, size).astype(int).tolist()
    start, end = polygon, np.roll(polygon, -1, axis=0)
    centres = np.arange(top, bottom)[:, None] + 0.5
    rows, edges = np.nonzero((start[:, 1] <= centres) != (end[:, 1] <= centres))
    (x0, y0), (x1, y1) = start[edges].T, end[edges].T
    crossings = x0 + (centres[rows, 0] - y0) * (x1 - x0) / (y1 - y0)
    columns = np.ceil(crossings - 0.5).clip(left, right).astype(int) - left
    toggles = np.zeros((bottom - top, right - left + 1), bool)
    np.logical_xor.at(toggles, (rows, columns), True)
    return Mask.of(np.logical_xor.accumulate(toggles, axis=1)[:, :-1], left, top)


def union(masks: Sequence[Mask | None]) -> Mask | None:
    """Return the pixels that any of some masks has."""
    present = [mask for mask in masks if mask]
    if len(present) < 2:
        return present[0] if present else None
    boxes = np.array([mask.box() for mask in present], int)
    (left, top), (right, bottom) = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    if (right - left) * (bottom - top) > MAX_MASK_PIXELS:
        raise EarLabError(f"a mask is over the limit of {MAX_MASK_PIXELS:,} pixels")
    pixels = np.zeros((bottom - top, right - left), bool)
    for mask in present:
        paint(pixels, mask, True, left, top)
    return Mask.of(pixels, left, top)


def paint(canvas: Array, mask: Mask, value: int, left: int = 0, top: int = 0) -> None:
    """Set a mask's pixels in a canvas whose top-left pixel is the image's at `left`, `top`."""
    x, y = max(mask.left - left, 0), max(mask.top - top, 0)
    part = canvas[y : y + mask.height, x : x + mask.width]
    part[mask.to_array(part.shape[1], part.shape[0], left + x, top + y)] = value


def centre_points(mask: Mask) -> Points:
    """Return the centres of the pixels on a mask's edges, leaving out specks."""
    origin = np.array([mask.left, mask.top]) + 0.5
    points: Points = np.concatenate(_contours(mask.pixels())) + origin
    return points


def edge_points(mask: Mask) -> Points:
    """Return the corners of the pixels on a mask's edges, leaving out specks."""
    centres = centre_points(mask)
    return np.concatenate([centres - 0.5, centres + 0.5])


def outlines(mask: Mask) -> list[Points]:
    """Return a polygon along the pixels' edges for each piece of a mask, without its holes."""
    # At twice the size, each contour point is a quarter of a pixel from a corner of the original.
    doubled = mask.pixels().repeat(2, axis=0).repeat(2, axis=1)
    polygons = []
    for contour in _contours(doubled):
        corners = ((contour + 1) // 2 + (mask.left, mask.top)).astype(float)
        polygons.append(corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)])
    return polygons


def outline(mask: Mask) -> Points:
    """Return one polygon for a mask: its edge or, if it is in pieces, their convex hull."""
    polygons = outlines(mask)
    if len(polygons) == 1:
        return polygons[0]
    return cv2.convexHull(np.concatenate(polygons).astype(np.float32)).reshape(-1, 2).astype(float)


def separate(mask: Mask) -> list[Mask]:
    """Return the objects in a mask of a whole class. Pieces that lie close are one object.

    Specks stay with the largest object, so that no pixel is lost.
    """
    count, numbers, stats, _ = cv2.connectedComponentsWithStats(mask.pixels().astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    pieces = 1 + np.flatnonzero(~_are_specks(areas))
    if len(pieces) > MAX_PIECES:
        raise EarLabError(f"the mask is over the limit of {MAX_PIECES} pieces")
    owners = np.ones(count, int)
    owners[0] = 0
    boxes: list[Box] = []
    for piece in sorted(pieces, key=lambda piece: -areas[piece - 1]):
        left, top, width, height = stats[piece, :4].tolist()
        box = Box(left, top, left + width, top + height)
        index = next((i for i, known in enumerate(boxes) if are_close(known, box)), len(boxes))
        boxes[index : index + 1] = [box_round(box, *boxes[index : index + 1])]
        owners[piece] = index + 1
    if len(boxes) == 1:
        return [mask]
    owned = owners[np.asarray(numbers, np.int32)]
    found = (Mask.of(owned == owner, mask.left, mask.top) for owner in range(1, len(boxes) + 1))
    return [each for each in found if each]


def are_close(first: Box, second: Box) -> bool:
    """Say whether two boxes are near enough to hold pieces of one ear."""
    across = max(first.left - second.right, second.left - first.right)
    down = max(first.top - second.bottom, second.top - first.bottom)
    length = max(max(box.right - box.left, box.bottom - box.top) for box in (first, second))
    return max(across, down) <= _GAP * length


def box_round(*boxes: Box) -> Box:
    """Return the box that holds some boxes."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def _contours(pixels: Array) -> list[Array]:
    found, _ = cv2.findContours(pixels.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    specks = _are_specks(np.array([cv2.contourArea(contour) for contour in found]))
    return [each.reshape(-1, 2) for each, speck in zip(found, specks, strict=True) if not speck]


def _are_specks(areas: Array) -> Array:
    specks: Array = areas < min(max(_SPECK_SHARE * areas.max(), _SPECK_PIXELS), areas.max())
    return specks
