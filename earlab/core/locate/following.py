"""Following one ear from picture to picture, by its look and by the locator."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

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
# A change is one minus the correlation of two looks. It breaks a track if it is `_SUDDEN` times
# as great as all near it, or as most near it, and also above the least for that test.
_MOST_CHANGE, _SUDDEN = 0.4, 4
_NEAR, _LEAST_BESIDE_ALL, _LEAST_BESIDE_MOST = 3, 0.03, 0.12
_UNSEEN_S = 1.0
_SEEN, _GROWTH = 0.5, 1.35
_OPEN_ASPECT = 0.55  # An ear that faces the camera is at least this wide for its height.
_DAMAGED_QUALITY = 0.1


class Follower:
    """One ear as it is followed, forwards or backwards in time.

    Its look carries it through frames in which the locator doubts it.

    Attributes
    ----------
    ear : Ear
        Where it is now.
    is_seen : bool
        Whether the locator saw it in the last picture.
    """

    def __init__(self, still: Still, time_s: float, ear: Ear, locator: Locator) -> None:
        self.ear, self.is_seen, self._locator = ear, True, locator
        self._sightings = [_sighting(still, ear, locator)]
        self._changes: list[float] = []  # From each sighting to the next.
        self._sides = Counter([ear.side])
        self._patch = _surroundings(still.image, ear, _PATCH_PX)
        self._time_s = self._seen_s = time_s
        self._velocity: Array | None = None

    @property
    def side(self) -> Side | None:
        """The side that most frames showed."""
        return self._sides.most_common(1)[0][0]

    def follow(self, still: Still, time_s: float, taken: Sequence[Ear]) -> bool:
        """Move on to the next picture, and return whether the ear is still there.

        It is not if it has run into one of the ears that others have `taken`.
        """
        if not self.is_seen and abs(time_s - self._seen_s) > _UNSEEN_S:
            return False
        moved, change = self._match(still.image, time_s)
        in_view = 0 < moved.cx < still.image.shape[1] and 0 < moved.cy < still.image.shape[0]
        if change > _MOST_CHANGE or not in_view or any(overlap(ear, moved) for ear in taken):
            return False
        if elapsed_s := time_s - self._time_s:
            self._velocity = np.subtract(moved.values()[:2], self.ear.values()[:2]) / elapsed_s
        self._time_s = time_s
        [ear] = self._locator.correct(still.image, [replace(moved, side=None)])
        like_size = 1 / _GROWTH < ear.semi_major / moved.semi_major < _GROWTH
        is_ear = ear.confidence >= _SEEN and like_size and overlap(ear, moved)
        if is_ear:
            self._sides[ear.side] += 1
        self.is_seen = is_ear and ear.side == self.side
        if self.is_seen:
            self.ear, self._seen_s = ear, time_s
        else:
            self.ear = replace(moved, confidence=min(ear.confidence, _SEEN / 2))
        self._sightings.append(_sighting(still, self.ear, self._locator))
        self._changes.append(change)
        self._patch = _surroundings(still.image, self.ear, _PATCH_PX)
        return True

    def begin_with(self, backwards: "Follower") -> None:
        """Take on, before any step of its own, what was followed back from the same sighting."""
        self._sightings, self._changes = backwards._sightings[::-1], backwards._changes[::-1]
        self._sides = backwards._sides

    def runs(self) -> Iterator[list[TrackedEar]]:
        """Yield the sightings, broken at each sudden change of look, and from seen to seen.

        Two tracks of one person do less harm than one track of two.
        """
        breaks = [n + 1 for n in range(len(self._changes)) if _is_sudden(self._changes, n)]
        for start, stop in pairwise([0, *breaks, len(self._sightings)]):
            run = self._sightings[start:stop]
            if seen := [n for n, each in enumerate(run) if each.ear.confidence >= _SEEN]:
                yield run[seen[0] : seen[-1] + 1]

    def _match(self, image: Image, time_s: float) -> tuple[Ear, float]:
        """Return the ear, moved to where its last look is now, and how much that has changed."""
        ear, reach = self.ear, _FIRST_REACH
        if self._velocity is not None:
            ear, reach = _shifted(ear, self._velocity * (time_s - self._time_s)), _REACH
        area = _surroundings(image, ear, _PATCH_PX + 2 * reach * _EAR_PX)
        corner = _peak(cv2.matchTemplate(area, self._patch, cv2.TM_CCOEFF_NORMED))
        ear = _shifted(ear, (corner / _EAR_PX - reach) * 2 * ear.semi_major)
        patch = _surroundings(image, ear, _PATCH_PX)
        return ear, 1 - cv2.matchTemplate(patch, self._patch, cv2.TM_CCOEFF_NORMED).item()


def overlap(first: Ear, second: Ear) -> bool:
    """Return whether two ellipses are of the same ear."""
    return math.hypot(first.cx - second.cx, first.cy - second.cy) < first.semi_major


def _is_sudden(changes: Sequence[float], place: int) -> bool:
    near = [*changes[max(0, place - _NEAR) : place], *changes[place + 1 : place + 1 + _NEAR]]
    if not near:
        return changes[place] > _LEAST_BESIDE_MOST
    beside_all = max(_LEAST_BESIDE_ALL, _SUDDEN * max(near))
    beside_most = max(_LEAST_BESIDE_MOST, _SUDDEN * statistics.median(near))
    return changes[place] > min(beside_all, beside_most)


def _peak(values: Array) -> Array:
    """Return the (x, y) of the greatest value, between pixels, by a parabola along each axis."""
    x, y = cv2.minMaxLoc(values)[3]
    peak = np.array([x, y], float)
    for axis, line in enumerate((values[y, x - 1 : x + 2], values[y - 1 : y + 2, x])):
        if len(line) == 3 and (bend := line[0] - 2 * line[1] + line[2]) < 0:
            peak[axis] += (line[0] - line[2]) / bend / 2
    return peak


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
