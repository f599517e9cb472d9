"""Finding a clip's best ears: search now and then, and follow each ear in between."""

import math
from dataclasses import dataclass, field, replace
from itertools import count

from earlab.core.arrays import Image
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.video import Clip, Field, Still
from earlab.core.locate.locator import Locator
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, Step, silent
from earlab.core.quality import detail_px

SEARCH_EVERY_S, FOLLOW_EVERY_S = 0.5, 0.075
_PER_TRACK, _APART_S, _MOST_TRACKS = 4, 0.3, 8
_ASSUMED_RATE = 25  # Only for pacing the search of a clip that has no clock.
_OPEN_ASPECT = 0.55  # An ear that faces the camera is at least this wide for its height.


@dataclass(frozen=True, slots=True)
class TrackedEar:
    """One ear in one frame. Sightings of one `track` are the same ear, followed through."""

    track: int
    index: int
    time_s: float | None
    field: Field
    ear: Ear
    height_px: float  # As recorded.
    quality: float
    thumbnail: Image


@dataclass
class _Track:
    number: int
    ear: Ear
    best: list[tuple[float, TrackedEar]] = field(default_factory=list)

    def note(self, still: Still, now: float) -> None:
        """Keep this view if it beats those just before it."""
        ear, height = self.ear, 2 * self.ear.semi_major / still.enlarged
        view = min(1.0, ear.semi_minor / ear.semi_major / _OPEN_ASPECT) ** 2
        detail = min(detail_px(still.image, ear), 4 * height)
        quality = math.sqrt(height * detail) * view * ear.confidence
        near = [seen for then, seen in self.best if abs(now - then) < _APART_S]
        if all(quality > seen.quality for seen in near):
            where = self.number, still.index, still.time_s, still.field
            new = TrackedEar(*where, ear, height, quality, normalize(still.image, ear, 96, 1.3))
            kept = [(now, new), *(pair for pair in self.best if abs(now - pair[0]) >= _APART_S)]
            self.best = sorted(kept, key=lambda pair: -pair[1].quality)[:_PER_TRACK]


def best_ears(
    clip: Clip,
    locator: Locator,
    top: int = 12,
    pixel_aspect: float | None = None,
    progress: Progress = silent,
) -> list[TrackedEar]:
    """Return a clip's best views by size, sharpness and view, best first, a few for each ear.

    Every track's best comes before any track's second best, so that one person who stands near
    the camera does not crowd out the others. Memory does not grow with the clip's length.
    """
    numbers, tracks, ended = count(1), list[_Track](), list[tuple[int, TrackedEar]]()
    searched = followed = -math.inf

    def end(finished: list[_Track]) -> None:
        ended.extend((rank, seen) for t in finished for rank, (_, seen) in enumerate(t.best))
        ended[:] = sorted(ended, key=lambda pair: (pair[0], -pair[1].quality))[:top]

    for frame in clip.frames():
        progress(Step("Finding the best ears", frame.index, len(clip)))
        now = frame.index / _ASSUMED_RATE if frame.time_s is None else frame.time_s
        search = abs(now - searched) >= SEARCH_EVERY_S
        if not (search or (tracks and abs(now - followed) >= FOLLOW_EVERY_S)):
            continue
        still, followed = clip.still(frame, pixel_aspect=pixel_aspect), now
        moved = [_follow(locator, still.image, track.ear) for track in tracks]
        before, tracks = tracks, []
        for track, ear in zip(before, moved, strict=True):
            if ear and not any(_overlap(ear, other.ear) for other in tracks):
                track.ear = ear
                tracks.append(track)
            else:
                end([track])
        if search:
            searched = now
            for ear in locator.locate(still.image):
                if len(tracks) < _MOST_TRACKS and not any(_overlap(ear, t.ear) for t in tracks):
                    tracks.append(_Track(next(numbers), ear))
        for track in tracks:
            track.note(still, now)
    end(tracks)
    return [seen for _, seen in ended]


def _follow(locator: Locator, image: Image, before: Ear) -> Ear | None:
    """Snap to the ear where it was or, if it has moved further, search closely around."""
    ear = locator.refit(image, replace(before, side=None)).ear
    if ear.confidence < 0.8:
        reach = 3 * before.semi_major
        box = Box(before.cx - reach, before.cy - reach, before.cx + reach, before.cy + reach)
        ear = next(iter(locator.locate(image, box)), ear)
    inside = 0 < ear.cx < image.shape[1] and 0 < ear.cy < image.shape[0]
    return ear if inside and ear.confidence >= 0.5 else None


def _overlap(first: Ear, second: Ear) -> bool:
    return math.hypot(first.cx - second.cx, first.cy - second.cy) < first.semi_major
