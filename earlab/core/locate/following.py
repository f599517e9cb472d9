"""Following one ear from picture to picture, by its look and by the locator."""

import math
import statistics
from collections import Counter, deque
from dataclasses import replace

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear, Side
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.video import Still
from earlab.core.imaging.warp import resample
from earlab.core.locate.locator import Locator
from earlab.core.locate.tracks import TrackedEar
from earlab.core.normalize import normalize
from earlab.core.quality import detail_px

_EAR_PX, _PATCH_PX = 16, 26  # An ear and its surroundings, as they are matched.
_FIRST_REACH, _REACH = 4, 2  # In ear lengths: before its speed is known, and after.
# One minus the correlation of two looks. Past the least, it must be usual for this track.
_LEAST_CHANGE, _MOST_CHANGE, _USUAL_CHANGES = 0.08, 0.4, 4
_UNSEEN_S = 1.0
_SEEN, _GROWTH = 0.5, 1.35
_OPEN_ASPECT = 0.55  # An ear that faces the camera is at least this wide for its height.
_DAMAGED_QUALITY = 0.1


class Follower:
    """One ear as it is followed, forwards or backwards in time.

    Its look carries it through frames in which the locator doubts it. A sudden change of look
    ends it, since two tracks of one person do less harm than one track of two.

    Attributes
    ----------
    sightings : list of TrackedEar
        Up to the last in which the locator saw the ear.
    ear : Ear
        Where it is now.
    """

    def __init__(self, still: Still, time_s: float, ear: Ear, locator: Locator) -> None:
        self.sightings, self.ear = [_sighting(still, ear, locator)], ear
        self._locator = locator
        self._unseen: list[TrackedEar] = []
        self._sides = Counter([ear.side])
        self._patch = _surroundings(still.image, ear, _PATCH_PX)
        self._changes: deque[float] = deque(maxlen=9)
        self._time_s = self._seen_s = time_s
        self._velocity: Array | None = None

    @property
    def side(self) -> Side | None:
        """The side that most frames showed."""
        return self._sides.most_common(1)[0][0]

    @property
    def is_seen(self) -> bool:
        """Whether the locator saw the ear in the last picture."""
        return not self._unseen

    def follow(self, still: Still, time_s: float) -> bool:
        """Move on to the next picture, and return whether the ear is still there."""
        if abs(time_s - self._seen_s) > _UNSEEN_S and self._unseen:
            return False
        if (moved := self._match(still.image, time_s)) is None:
            return False
        if elapsed_s := time_s - self._time_s:
            self._velocity = np.subtract(moved.values()[:2], self.ear.values()[:2]) / elapsed_s
        self._time_s = time_s
        [ear] = self._locator.correct(still.image, [replace(moved, side=None)])
        is_ear = ear.confidence >= _SEEN and overlap(ear, moved)
        is_ear &= 1 / _GROWTH < ear.semi_major / moved.semi_major < _GROWTH
        if is_ear:
            self._sides[ear.side] += 1
        if is_ear and ear.side == self.side:
            self.sightings += [*self._unseen, _sighting(still, ear, self._locator)]
            self.ear, self._seen_s, self._unseen = ear, time_s, []
        else:
            self.ear = replace(moved, confidence=min(ear.confidence, _SEEN))
            self._unseen.append(_sighting(still, self.ear, self._locator))
        self._patch = _surroundings(still.image, self.ear, _PATCH_PX)
        return True

    def _match(self, image: Image, time_s: float) -> Ear | None:
        """Return the ear, moved to where its last look is now."""
        ear, reach = self.ear, _FIRST_REACH
        if self._velocity is not None:
            ear, reach = _shifted(ear, self._velocity * (time_s - self._time_s)), _REACH
        area = _surroundings(image, ear, _PATCH_PX + 2 * reach * _EAR_PX)
        _, alike, _, corner = cv2.minMaxLoc(
            cv2.matchTemplate(area, self._patch, cv2.TM_CCOEFF_NORMED)
        )
        usual = statistics.median(self._changes or [_MOST_CHANGE])
        if 1 - alike > min(_MOST_CHANGE, max(_LEAST_CHANGE, _USUAL_CHANGES * usual)):
            return None
        self._changes.append(1 - alike)
        ear = _shifted(ear, (np.array(corner) / _EAR_PX - reach) * 2 * ear.semi_major)
        return ear if 0 < ear.cx < image.shape[1] and 0 < ear.cy < image.shape[0] else None


def overlap(first: Ear, second: Ear) -> bool:
    """Return whether two ellipses are of the same ear."""
    return math.hypot(first.cx - second.cx, first.cy - second.cy) < first.semi_major


def _shifted(ear: Ear, by: Array) -> Ear:
    return replace(ear, cx=ear.cx + by[0], cy=ear.cy + by[1])


def _surroundings(image: Image, ear: Ear, size: int) -> Image:
    step = 2 * ear.semi_major / _EAR_PX
    to_image = np.array([[step, 0, ear.cx - step * size / 2], [0, step, ear.cy - step * size / 2]])
    return cv2.GaussianBlur(to_grey(resample(image, to_image, size, size)), (0, 0), 0.8)


def _sighting(still: Still, ear: Ear, locator: Locator) -> TrackedEar:
    ear = locator.assess(still.image, ear)
    height = 2 * ear.semi_major / still.enlarged
    view = min(1.0, ear.semi_minor / ear.semi_major / _OPEN_ASPECT) ** 2
    detail = min(detail_px(still.image, ear), 4 * height)
    quality = math.sqrt(height * detail) * view * ear.confidence * (1 - (ear.covered or 0))
    if still.damaged:
        quality *= _DAMAGED_QUALITY
    jpeg = cv2.imencode(".jpg", normalize(still.image, ear, 96, 1.3, blank=True))[1].tobytes()
    where = still.index, still.time_s, still.field
    return TrackedEar(0, *where, ear, height, quality, still.damaged, jpeg)
