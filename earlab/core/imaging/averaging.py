"""Registering a clip's frames on an ear, and averaging them to lower the noise.

Frames are only shifted, turned and scaled. The maps are kept, so that a replay estimates nothing.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.geometry import Box, Ear, transform_points
from earlab.core.imaging.load import MAX_PIXELS, to_grey
from earlab.core.imaging.video import Clip, Field, Still
from earlab.core.imaging.warp import resample
from earlab.core.progress import Progress, Step, silent

MAX_FRAMES = 250
REACH = 1.5
"""How far the average goes from the ear's centre, in ear lengths."""

_WINDOW, _WINDOW_LENGTHS = 64, 1.5  # The side of what is registered: in pixels, and in ears.
_ALIKE = 0.9  # The share of the usual correlation below which a frame shows something else.
_LEAST_ALIKE = 0.5
_SPLINE_PX = 4
# Beyond this circle lies the background, which does not move with the head.
_WEIGHED = cv2.circle(np.zeros((_WINDOW, _WINDOW), np.uint8), (32, 32), 30, 1, cv2.FILLED)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 25, 1e-4)


@dataclass(frozen=True, slots=True)
class AveragedFrames:
    """The mean of registered frames, round one ear, at the size of the frames' own pixels.

    Attributes
    ----------
    image, ear
        The picture, and the anchor's ear in it.
    anchor : Still
        The frame that the others were laid on. Its image is the same part of that frame alone.
    maps : mapping of int to ndarray
        For each frame that was used, the 2x3 similarity from `image` to its still.
    left_out : tuple of int
        The frames of the range that were damaged, or that could not be registered.
    """

    image: Image
    ear: Ear
    anchor: Still
    maps: Mapping[int, Array]
    left_out: tuple[int, ...]

    def facts(self) -> dict[str, Any]:
        """Return the anchor's `Still.facts`, and all else that `replay_average` needs, as JSON."""
        return self.anchor.facts() | {
            "size": list(self.image.shape[1::-1]),
            "frames": list(self.maps),
            "maps": [matrix.ravel().tolist() for matrix in self.maps.values()],
            "left_out": list(self.left_out),
        }


class _Cutout(NamedTuple):
    """A part of a still: its pixels, its top left corner, and the whole still's size."""

    pixels: Image
    corner: Array
    whole: Array

    @classmethod
    def of(cls, image: Image, box: Box) -> "_Cutout":
        whole = np.array(image.shape[1::-1])
        (left, top), (right, bottom) = _bounds(box.corners(), whole)
        return cls(image[top:bottom, left:right].copy(), np.array([left, top]), whole)


def average_ears(
    clip: Clip,
    ears: Mapping[int, Ear],
    anchor: int,
    pixel_aspect: float | None = None,
    progress: Progress = silent,
) -> AveragedFrames:
    """Register frames on one of them, and average them.

    Parameters
    ----------
    ears
        By frame, roughly where the ear is. An interlaced clip gives its first fields.
    anchor
        The frame whose place, size and turn the average takes.
    """
    if len(ears) > MAX_FRAMES:
        raise EarLabError(f"up to {MAX_FRAMES} frames can be averaged, and not {len(ears):,}")
    base, cutouts = None, {}
    for still in _stills(clip, sorted(ears), None, pixel_aspect, progress):
        if still.index == anchor:
            part = _Cutout.of(still.image, _around(ears[anchor], REACH))
            base = replace(still, image=part.pixels)
        elif still.damaged:
            continue
        # There is room for the frame to be turned and moved.
        cutouts[still.index] = _Cutout.of(still.image, _around(ears[still.index], 2 * REACH))
    if base is None:
        raise FileError(clip.path, f"frame {anchor} is damaged or cut off")
    total, maps = _Sum(*base.image.shape[1::-1]), {}
    for index, from_anchor in _register(cutouts, ears, anchor).items():
        to_still = np.round((from_anchor @ _shift(part.corner))[:2], 6)
        if total.add(cutouts[index], to_still):
            maps[index] = to_still
    ear = ears[anchor].transformed(_shift(-part.corner))
    return AveragedFrames(total.mean(), ear, base, maps, tuple(sorted(set(ears) - set(maps))))


def replay_average(path: PathLike, facts: Mapping[str, Any], progress: Progress = silent) -> Image:
    """Return the picture that `AveragedFrames.facts` describes."""
    clip = Clip(path, stream=facts["stream"])
    maps = dict(zip(facts["frames"], np.reshape(facts["maps"], (-1, 2, 3)), strict=True))
    width, height = facts["size"]
    if not (0 < width * height <= MAX_PIXELS // 10 and 0 < len(maps) <= MAX_FRAMES):
        raise EarLabError("the record of an average is damaged")
    total = _Sum(width, height)
    for still in _stills(clip, sorted(maps), facts["field"], facts["pixel_aspect"], progress):
        whole = _Cutout(still.image, np.zeros(2, int), np.array(still.image.shape[1::-1]))
        total.add(whole, maps[still.index])
    return total.mean()


class _Sum:
    """A running sum of resampled frames. A pixel counts only the frames that show it."""

    def __init__(self, width: int, height: int) -> None:
        self._sum, self._count = np.zeros((height, width, 3)), np.zeros((height, width, 1))
        self._corners = Box(0, 0, width, height).corners()
        self._y, self._x = np.mgrid[:height, :width] + 0.5

    def add(self, cutout: _Cutout, to_still: Array) -> bool:
        """Add a frame, unless its cutout lacks a part that the still has."""
        from scipy.ndimage import map_coordinates

        # A spline depends a little on all that it is given, so the map alone decides that.
        low, high = _bounds(transform_points(to_still, self._corners), cutout.whole, _SPLINE_PX)
        (left, top), (right, bottom) = low - cutout.corner, high - cutout.corner
        height, width = cutout.pixels.shape[:2]
        if min(left, top) < 0 or right > width or bottom > height:
            return False
        x, y = (row[0] * self._x + row[1] * self._y + row[2] for row in to_still)
        shown = (x > 0) & (y > 0) & (x < cutout.whole[0]) & (y < cutout.whole[1])
        places = [y - low[1] - 0.5, x - low[0] - 0.5]
        for channel in range(3):
            plane = cutout.pixels[top:bottom, left:right, channel]
            self._sum[..., channel] += shown * map_coordinates(plane, places, float, mode="mirror")
        self._count[..., 0] += shown
        return True

    def mean(self) -> Image:
        # Rounding twice keeps a processor's last bits from deciding an exact half.
        mean: Array = np.rint(np.round(self._sum / self._count.clip(1), 6))
        return mean.clip(0, 255).astype(np.uint8)


def _register(
    cutouts: Mapping[int, _Cutout], ears: Mapping[int, Ear], anchor: int
) -> dict[int, Array]:
    """Return, for the frames that show the anchor's view, the 3x3 map from its still to theirs.

    Each is registered on the anchor by its correlation (ECC), and then on the mean of all.
    """
    greys = {index: to_grey(cutout.pixels) for index, cutout in cutouts.items()}

    def window(index: int, to_still: Array) -> Array:
        to_cutout = _shift(-cutouts[index].corner) @ to_still
        seen = resample(greys[index], to_cutout, _WINDOW, _WINDOW).astype(np.float32)
        return cv2.GaussianBlur(seen, (0, 0), 1.5)

    places = {index: _window_to_still(ears[index]) for index in cutouts}
    target, alike = window(anchor, places[anchor]), {}
    for motion in (cv2.MOTION_TRANSLATION, cv2.MOTION_AFFINE):
        for index, place in places.items():
            alike[index], correction = _correlate(target, window(index, place), motion)
            places[index] = place @ correction
        least = max(_LEAST_ALIKE, _ALIKE * float(np.median(list(alike.values()))))
        places = {i: place for i, place in places.items() if i == anchor or alike[i] >= least}
        target = np.mean([window(index, place) for index, place in places.items()], axis=0)
    return {index: place @ np.linalg.inv(places[anchor]) for index, place in places.items()}


def _correlate(target: Array, moving: Array, motion: int) -> tuple[float, Array]:
    """Return the best correlation, and the similarity from the target's window to the other."""
    try:
        start = np.eye(2, 3, dtype=np.float32)
        alike, found = cv2.findTransformECC(target, moving, start, motion, _STOP, _WEIGHED, 1)
    except cv2.error:  # It did not converge.
        return 0.0, np.eye(3)
    cos, sin = (found[0, 0] + found[1, 1]) / 2, (found[1, 0] - found[0, 1]) / 2
    centre = np.full(2, _WINDOW / 2)
    moved = transform_points(found, centre - 0.5) + 0.5  # OpenCV puts centres on whole numbers.
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return alike, _shift(moved) @ turn @ _shift(-centre)


def _stills(
    clip: Clip,
    indices: Sequence[int],
    field: Field | None,
    aspect: float | None,
    progress: Progress,
) -> Iterator[Still]:
    wanted = set(indices)
    for frame in clip.frames(indices[0]):
        progress(Step("Averaging frames", frame.index - indices[0], indices[-1] - indices[0] + 1))
        if frame.index in wanted:
            yield clip.still(frame, field, aspect)
        if frame.index >= indices[-1]:
            return


def _around(ear: Ear, lengths: float) -> Box:
    reach = lengths * 2 * ear.semi_major
    return Box(ear.cx - reach, ear.cy - reach, ear.cx + reach, ear.cy + reach)


def _window_to_still(ear: Ear) -> Array:
    box = _around(ear, _WINDOW_LENGTHS / 2)
    step = (box.right - box.left) / _WINDOW
    return np.array([[step, 0, box.left], [0, step, box.top], [0, 0, 1]])


def _bounds(points: Array, size: Array, margin: int = 0) -> tuple[Array, Array]:
    """Return the corners of the whole pixels that hold the points, within a picture."""
    low = np.clip(np.floor(points.min(axis=0).round(3)) - margin, 0, size - 1).astype(int)
    high = np.clip(np.ceil(points.max(axis=0).round(3)) + margin, low + 1, size).astype(int)
    return low, high


def _shift(by: Array) -> Array:
    return np.array([[1.0, 0, by[0]], [0, 1, by[1]], [0, 0, 1]])
