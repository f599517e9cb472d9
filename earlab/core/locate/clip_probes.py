"""What a search takes from a clip: for each track, a few pictures that use its frames together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from earlab.core.arrays import Image
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.imaging.averaging import average_ears
from earlab.core.imaging.video import Clip
from earlab.core.locate.locator import Locator
from earlab.core.locate.tracking import find_tracks
from earlab.core.locate.tracks import Track
from earlab.core.progress import Progress, silent

_MOST_VIEWS = 3
_SPAN = 25  # Frames to an average.
_LEAST_QUALITY = 0.7  # Of the best view's, for a further one to be worth having.


class TrackView(NamedTuple):
    """The mean of some registered `frames`, and the ear in it."""

    image: Image
    ear: Ear
    frames: tuple[int, ...]


class TrackProbe(NamedTuple):
    """A track, and its views, best first. They are searched together, as one person's probes."""

    track: Track
    views: list[TrackView]


def clip_probes(
    path: PathLike, locator: Locator, pixel_aspect: float | None = None, progress: Progress = silent
) -> Iterator[TrackProbe]:
    """Yield a probe for each track of an ear, in each of a file's video tracks."""
    main = Clip(path, progress)
    for stream in main.streams:
        clip = main if stream == main.stream else Clip(path, progress, stream)
        for track in find_tracks(clip, locator, pixel_aspect, progress):
            yield track_probe(clip, track, locator, progress)


def track_probe(
    clip: Clip, track: Track, locator: Locator, progress: Progress = silent
) -> TrackProbe:
    """Average the frames round a track's best moments, and fit the ear anew in each average.

    The track that is returned has those better ellipses in the frames that were the anchors.
    """
    views, used, refitted = list[TrackView](), set[int](), dict[int, Ear]()
    for seen in track.ranked():
        if len(views) == _MOST_VIEWS or seen.quality < _LEAST_QUALITY * track.best.quality:
            break
        first = max(track.first.index, min(seen.index - _SPAN // 2, track.last.index - _SPAN + 1))
        span = range(first, first + _SPAN)
        if len(used.intersection(span)) > _SPAN // 3:
            continue
        used.update(span)
        ears = {index: ear for index in span if (ear := track.ear_at(index))}
        average = average_ears(clip, ears, seen.index, track.pixel_aspect, progress)
        ear = locator.refit(average.image, replace(average.ear, side=track.side)).ear
        views.append(TrackView(average.image, ear, tuple(average.maps)))
        refitted[seen.index] = ear.transformed(average.maps[seen.index])
    sightings = (replace(seen, ear=refitted.get(seen.index, seen.ear)) for seen in track.ears)
    return TrackProbe(replace(track, ears=tuple(sightings)), views)
