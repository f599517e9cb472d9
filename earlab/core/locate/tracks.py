"""An ear's track through a clip, and what its frames are good for together."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from dataclasses import field as dataclass_field
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, Ellipse, Side
from earlab.core.imaging.averaging import AveragedFrames, average_ears
from earlab.core.imaging.video import Clip, Field
from earlab.core.progress import Progress, silent

_LIKE_VIEW = 0.08  # The spread of the log of the ellipse's aspect, among views that count as alike.
_NEIGHBOURS = 2  # On each side, over which an ellipse's aspect is steadied.


@dataclass(frozen=True, slots=True)
class TrackedEar:
    """One ear in one frame.

    Attributes
    ----------
    track : int
        The number of its `Track`.
    index, time_s, field, damaged
        As its frame's `Still` has them.
    height_px : float
        The ear's length, in recorded pixels.
    quality : float
        From size, sharpness and view. Higher is better; it only ranks.
    """

    track: int
    index: int
    time_s: float | None
    field: Field
    ear: Ear
    height_px: float
    quality: float
    damaged: bool
    jpeg: bytes = dataclass_field(repr=False)

    @property
    def thumbnail(self) -> Image:
        """The upright ear, small. It is kept compressed, as a long clip has very many."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_UNCHANGED))


@dataclass(frozen=True)
class Track:
    """One ear of one person, for as long as it stays in view.

    Attributes
    ----------
    number : int
        From 1, in the order of first showing.
    ears : tuple of TrackedEar
        In the order of their frames. Not every frame was looked at; see `ear_at`.
    stream, pixel_aspect
        The video track, and the aspect of the stills in which the ellipses lie.
    """

    number: int
    side: Side | None
    ears: tuple[TrackedEar, ...] = dataclass_field(repr=False)
    stream: int
    pixel_aspect: float

    @property
    def first(self) -> TrackedEar:
        return self.ears[0]

    @property
    def last(self) -> TrackedEar:
        return self.ears[-1]

    @cached_property
    def best(self) -> TrackedEar:
        """The view of the highest quality."""
        return max(self.ears, key=lambda seen: seen.quality)

    def ranked(self, reference: Ellipse | None = None) -> list[TrackedEar]:
        """Return the views, best first: by quality, or by closeness to a reference's view.

        An ellipse narrows as the head turns, so its aspect stands for the view. Among like views,
        quality still decides.
        """
        merits = np.array([seen.quality for seen in self.ears])
        if reference is not None:
            aspects = np.log([seen.ear.semi_minor / seen.ear.semi_major for seen in self.ears])
            padded = np.pad(aspects, _NEIGHBOURS, "edge")
            near = np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1)
            apart = np.median(near, axis=1) - math.log(reference.semi_minor / reference.semi_major)
            merits = np.log(merits + 1e-9) - (apart / _LIKE_VIEW) ** 2 / 2
        return [self.ears[place] for place in np.argsort(-merits, kind="stable")]

    def ear_at(self, index: int) -> Ear | None:
        """Return the ear in any frame from the first to the last, and None beyond them."""
        if not self.first.index <= index <= self.last.index:
            return None
        place = bisect_left(self.ears, index, key=lambda seen: seen.index)
        before, after = self.ears[place - 1], self.ears[place]
        if after.index == index:
            return after.ear
        share = (index - before.index) / (after.index - before.index)
        nearer = before.ear if share < 0.5 else after.ear
        cx, cy = (
            start + share * (end - start)
            for start, end in zip(before.ear.values()[:2], after.ear.values()[:2], strict=True)
        )
        return replace(nearer, cx=cx, cy=cy)

    def facts(self) -> dict[str, Any]:
        """Return where the track lies in its clip, as JSON values."""
        return {
            "track": self.number,
            "stream": self.stream,
            "side": self.side,
            "first_frame": self.first.index,
            "last_frame": self.last.index,
            "start_s": self.first.time_s,
            "end_s": self.last.time_s,
            "frame": self.best.index,
            "time_s": self.best.time_s,
            "height_px": self.best.height_px,
        }


def average_track(
    clip: Clip, track: Track, first: int, last: int, progress: Progress = silent
) -> AveragedFrames:
    """Register a track's frames from `first` to `last` on the best of them, and average them."""
    indices = range(max(first, track.first.index), min(last, track.last.index) + 1)
    ears = {index: ear for index in indices if (ear := track.ear_at(index))}
    if len(ears) < 2:
        raise EarLabError(
            f"choose two or more of the frames {track.first.index} to {track.last.index}, "
            f"in which track {track.number} is seen"
        )
    anchor = next((seen.index for seen in track.ranked() if seen.index in ears), indices[0])
    return average_ears(clip, ears, anchor, track.pixel_aspect, progress)
