"""Finding every ear in a clip: search now and then, and follow each ear in between."""

import math
from collections import Counter
from dataclasses import replace

import cv2

from earlab.core.arrays import Image
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.video import Clip, Still
from earlab.core.locate.locator import Locator
from earlab.core.locate.tracks import Track, TrackedEar
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, Step, silent
from earlab.core.quality import detail_px

SEARCH_EVERY_S, FOLLOW_EVERY_S = 0.5, 0.075
_OPEN_ASPECT = 0.55  # An ear that faces the camera is at least this wide for its height.


def find_tracks(
    clip: Clip, locator: Locator, pixel_aspect: float | None = None, progress: Progress = silent
) -> list[Track]:
    """Return every track of an ear in a clip, in the order of first showing."""
    live, ended = list[list[TrackedEar]](), list[list[TrackedEar]]()
    searched = followed = -math.inf
    for frame in clip.frames():
        progress(Step("Finding the ears", frame.index, len(clip)))
        now = clip.pace_s(frame.index)
        search = now - searched >= SEARCH_EVERY_S
        if not (search or (live and now - followed >= FOLLOW_EVERY_S)):
            continue
        still, followed = clip.still(frame, pixel_aspect=pixel_aspect), now
        before, live = live, []
        for track in before:
            ear = _follow(locator, still.image, track[-1].ear)
            if ear and not any(_overlap(ear, other[-1].ear) for other in live):
                track.append(_sighting(still, ear))
                live.append(track)
            else:
                ended.append(track)
        if search:
            searched = now
            for ear in locator.locate(still.image):
                if not any(_overlap(ear, track[-1].ear) for track in live):
                    live.append([_sighting(still, ear)])
    tracks = []
    aspect = clip.pixel_aspect if pixel_aspect is None else pixel_aspect
    for number, ears in enumerate(sorted(ended + live, key=lambda ears: ears[0].index), 1):
        side = Counter(seen.ear.side for seen in ears).most_common(1)[0][0]
        numbered = tuple(replace(seen, track=number) for seen in ears)
        tracks.append(Track(number, side, numbered, clip.stream, aspect))
    return tracks


def best_ears(
    clip: Clip, locator: Locator, pixel_aspect: float | None = None, progress: Progress = silent
) -> list[TrackedEar]:
    """Return a few views of each track by quality. Every track's best comes before any second."""
    ranked: list[tuple[int, TrackedEar]] = []
    for track in find_tracks(clip, locator, pixel_aspect, progress):
        views: list[TrackedEar] = []
        for seen in track.ranked():
            if len(views) < 4 and all(abs(seen.index - x.index) >= 0.3 * clip.rate for x in views):
                views.append(seen)
        ranked += enumerate(views)
    return [seen for _, seen in sorted(ranked, key=lambda pair: (pair[0], -pair[1].quality))]


def _sighting(still: Still, ear: Ear) -> TrackedEar:
    height = 2 * ear.semi_major / still.enlarged
    view = min(1.0, ear.semi_minor / ear.semi_major / _OPEN_ASPECT) ** 2
    detail = min(detail_px(still.image, ear), 4 * height)
    quality = math.sqrt(height * detail) * view * ear.confidence
    jpeg = cv2.imencode(".jpg", normalize(still.image, ear, 96, 1.3, blank=True))[1].tobytes()
    where = still.index, still.time_s, still.field
    return TrackedEar(0, *where, ear, height, quality, still.damaged, jpeg)


def _follow(locator: Locator, image: Image, before: Ear) -> Ear | None:
    """Snap to the ear where it was or, if it has moved further, search closely around."""
    ear = locator.refit(image, replace(before, side=None)).ear
    if ear.confidence < 0.8:
        reach = 3 * before.semi_major
        box = Box(before.cx - reach, before.cy - reach, before.cx + reach, before.cy + reach)
        ear = next(iter(locator.locate(image, box)), ear)
    inside = 0 < ear.cx < image.shape[1] and 0 < ear.cy < image.shape[0]
    return ear if inside and ear.confidence >= 0.5 and ear.side == before.side else None


def _overlap(first: Ear, second: Ear) -> bool:
    return math.hypot(first.cx - second.cx, first.cy - second.cy) < first.semi_major
