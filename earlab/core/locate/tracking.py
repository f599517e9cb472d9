"""Finding every ear in a clip: search now and then, and follow each ear in between.

The clip is cut into short stretches. Other threads search what has moved in each stretch's last
frame, while this one decodes and follows. An ear that a search finds anew is followed back to
where it came in.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.sampling import Scene
from earlab.core.imaging.video import Clip, Frame, Still
from earlab.core.imaging.warp import BLANK
from earlab.core.locate.following import Follower, overlap
from earlab.core.locate.locator import Locator
from earlab.core.locate.selection import SURE
from earlab.core.locate.tracks import Track, TrackedEar
from earlab.core.parallel import threads
from earlab.core.progress import Progress, Step, silent

SEARCH_EVERY_S, FOLLOW_EVERY_S = 0.5, 0.075
_DEEPLY_EVERY_S = 0.9
_WHOLE_EVERY_S = 5  # How long the parts in which nothing moves go unsearched.
_MARGIN_PX = 96  # Round what has moved.
_SMALL_PIXELS = 720 * 576
_AHEAD = 6  # Stretches that may be held in memory.
_LISTED, _LISTED_APART_S = 4, 0.3

_Looks = Sequence[tuple[Still, float]]  # Pictures with their times.


class _Stretch(NamedTuple):
    """Frames to follow ears through, and where and how to search the last, which is `end`."""

    frames: list[Frame]
    end: Still
    regions: list[Box]
    deeply: bool


def find_tracks(
    clip: Clip, locator: Locator, pixel_aspect: float | None = None, progress: Progress = silent
) -> list[Track]:
    """Return every track of an ear in a clip, in the order of first showing.

    Parameters
    ----------
    pixel_aspect
        In place of the clip's own.
    """
    aspect = clip.pixel_aspect if pixel_aspect is None else pixel_aspect
    tracker, stretches = _Tracker(locator), _stretches(clip, aspect, progress)
    with threads() as workers:
        few = workers._replace(width=min(workers.width, _AHEAD))
        with closing(few.submit_all(lambda part: _search(part, locator), stretches)) as searches:
            for stretch, search in searches:
                if tracker.live or search.result():
                    frames = stretch.frames[:-1]
                    stills = [clip.still(frame, None, aspect, exact=False) for frame in frames]
                    looks = [(still, clip.pace_s(still.index)) for still in [*stills, stretch.end]]
                    tracker.follow(looks)
                    tracker.admit(search.result(), looks)
    return tracker.tracks(clip.stream, aspect)


def best_ears(
    clip: Clip, locator: Locator, pixel_aspect: float | None = None, progress: Progress = silent
) -> list[TrackedEar]:
    """Return a few views of each track by quality. Every track's best comes before any second."""
    ranked: list[tuple[int, TrackedEar]] = []
    apart = _LISTED_APART_S * clip.rate
    for track in find_tracks(clip, locator, pixel_aspect, progress):
        views: list[TrackedEar] = []
        for seen in track.ranked():
            if len(views) < _LISTED and all(abs(seen.index - x.index) >= apart for x in views):
                views.append(seen)
        ranked += enumerate(views)
    return [seen for _, seen in sorted(ranked, key=lambda pair: (pair[0], -pair[1].quality))]


class _Tracker:
    """The ears that are being followed, and those that have gone."""

    def __init__(self, locator: Locator) -> None:
        self.live: list[Follower] = []
        self._locator = locator
        self._ended: list[Follower] = []
        self._taken: dict[int, list[Ear]] = {}  # By frame, in the present stretch.

    def follow(self, looks: _Looks) -> None:
        """Move every ear through a stretch. Of two that meet, the older goes on."""
        self._taken = {still.index: [] for still, _ in looks}
        for still, time_s in looks:
            before, self.live = self.live, []
            for follower in before:
                goes_on = self._step(follower, still, time_s)
                (self.live if goes_on else self._ended).append(follower)

    def admit(self, ears: Sequence[Ear], looks: _Looks) -> None:
        """Start a track for each ear in a stretch's last picture that has none."""
        *earlier, (end, end_s) = looks
        for ear in ears:
            followed = (each.ear for each in self.live if each.is_seen or each.side == ear.side)
            if any(overlap(other, ear) for other in followed):
                continue
            forwards, backwards = (Follower(end, end_s, ear, self._locator) for _ in range(2))
            for still, time_s in reversed(earlier):
                if not self._step(backwards, still, time_s):
                    break
            forwards.begin_with(backwards)
            self.live.append(forwards)

    def tracks(self, stream: int, aspect: float) -> list[Track]:
        """Return the tracks, but for doubtful ears that were seen only once."""
        runs = [
            (run, follower.side)
            for follower in self._ended + self.live
            for run in follower.runs()
            if len(run) > 1 or run[0].ear.confidence >= SURE
        ]
        runs.sort(key=lambda pair: (pair[0][0].index, pair[0][0].ear.cx))
        tracks = []
        for number, (run, side) in enumerate(runs, 1):
            ears = (replace(seen, track=number, ear=replace(seen.ear, side=side)) for seen in run)
            tracks.append(Track(number, side, tuple(ears), stream, aspect))
        return tracks

    def _step(self, follower: Follower, still: Still, time_s: float) -> bool:
        goes_on = follower.follow(still, time_s, self._taken[still.index])
        if goes_on and follower.is_seen:
            self._taken[still.index].append(follower.ear)
        return goes_on


def _stretches(clip: Clip, aspect: float, progress: Progress) -> Iterator[_Stretch]:
    whole_s = deeply_s = -math.inf
    searched = None
    for frames in _frames_by_stretch(clip, progress):
        end = clip.still(frames[-1], None, aspect, exact=False)
        now_s, scene = clip.pace_s(end.index), Scene(end.image)
        regions = scene.changes(searched, _MARGIN_PX)
        if now_s - whole_s >= _WHOLE_EVERY_S or 2 * sum(map(_area, regions)) > _area(scene.whole):
            regions = [scene.whole]
        deeply = bool(regions) and now_s - deeply_s >= _DEEPLY_EVERY_S
        if regions:
            searched = scene
        if deeply:
            deeply_s = now_s
            if regions == [scene.whole]:
                whole_s = now_s
        yield _Stretch(frames, end, regions, deeply)


def _frames_by_stretch(clip: Clip, progress: Progress) -> Iterator[list[Frame]]:
    # A small picture is quick to search, and its small ears are easily missed.
    every_s = SEARCH_EVERY_S / 2 if math.prod(clip.size) <= _SMALL_PIXELS else SEARCH_EVERY_S
    frames: list[Frame] = []
    ended_s = followed_s = -math.inf
    for frame in clip.frames(skim=True):
        progress(Step("Finding the ears", frame.index, len(clip)))
        now_s = clip.pace_s(frame.index)
        if now_s - followed_s >= FOLLOW_EVERY_S or frame.index == len(clip) - 1:
            frames.append(frame)
            followed_s = now_s
        # A stretch ends at the look that is nearest to its due time.
        if frames and followed_s - ended_s >= every_s - FOLLOW_EVERY_S / 2:
            yield frames
            frames, ended_s = [], followed_s
    if frames:
        yield frames


def _search(stretch: _Stretch, locator: Locator) -> list[Ear]:
    """Return the ears at a stretch's end, but none that a region's own edge cuts."""
    image, ears = stretch.end.image, []
    for region in stretch.regions:
        left, top, right, bottom = map(int, region)
        part = np.ascontiguousarray(image[top:bottom, left:right])
        for found in _search_deeply(part, locator) if stretch.deeply else locator.detect(part):
            ear = replace(found, cx=found.cx + left, cy=found.cy + top)
            shown = np.clip(ear.box().corners(), 0, image.shape[1::-1])
            if (shown >= (left, top)).all() and (shown <= (right, bottom)).all():
                ears.append(ear)
    return ears


def _search_deeply(image: Image, locator: Locator) -> list[Ear]:
    """Return the ears of all sizes.

    In a photo, the locator passes over ears that are much smaller than one that it has found. In a
    clip they are other people's, so what was found is hidden, and it looks again.
    """
    ears = found = locator.locate(image)
    while found:
        image = image.copy()
        for ear in found:
            left, top, right, bottom = np.maximum(0, ear.box()).astype(int)
            image[top:bottom, left:right] = BLANK
        new = (ear for ear in locator.detect(image) if ear.confidence >= SURE)
        found = [ear for ear in new if not any(overlap(other, ear) for other in ears)]
        ears = ears + found
    return ears


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
