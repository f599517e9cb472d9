"""The Search page's work: from listed images or a clip to pictures of candidates. Jobs run it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, Side
from earlab.core.locate import is_doubtful
from earlab.core.match import is_default
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.gui.pages.search.agreement import EarPicture
from earlab.gui.pages.search.cover import Stroke, corrected_mask
from earlab.gui.state.ear_selection import find_ears
from earlab.gui.state.pixel_cache import PixelCache
from earlab.workspace import Workspace
from earlab.workspace.gallery import Candidate, EarFilter, EarMatch, Probe, Ranking
from earlab.workspace.gallery.records import photo_notice
from earlab.workspace.images import ImageFile

if TYPE_CHECKING:
    from earlab.core.locate.clip_probes import TrackProbe

MOST_EARS = 60
_CARD_HEIGHT, _LARGE_HEIGHT = 300, 480


class ProbeRequest(NamedTuple):
    """An image to search with. Without an `ear`, its dominant one is taken."""

    file: ImageFile
    ear: Ear | None
    strokes: Sequence[Stroke]


class ProbeSet(NamedTuple):
    """One person's probes, each with its file, and what the user should know about them."""

    probes: list[Probe]
    samples: list[Sample]
    warnings: list[str]


class SearchSettings(NamedTuple):
    """What the user has chosen beside the probe."""

    method: str
    top: int
    side: Side | None
    attributes: dict[str, str]


class QueryResult(NamedTuple):
    """A ranking, with its probes' files and a picture of each candidate."""

    samples: list[Sample]
    warnings: list[str]
    ranking: Ranking
    pictures: list[EarPicture]


class ShownMatch(NamedTuple):
    """One of a candidate's ears. `notice` says why its photo cannot be used, if it cannot."""

    match: EarMatch
    picture: EarPicture
    notice: str

    @property
    def is_doubtful(self) -> bool:
        """Whether the locator doubted the ellipse with which it was enrolled."""
        ear = self.match.entry.ear
        return ear is not None and is_doubtful(ear)


def photo_probes(
    workspace: Workspace, cache: PixelCache, requests: Sequence[ProbeRequest], progress: Progress
) -> ProbeSet:
    """Read the images, and take an ear from each."""
    found = ProbeSet([], [], [])
    for count, (file, ear, strokes) in enumerate(requests):
        progress(Step("Reading the probes", count, len(requests)))
        try:
            pixels = cache.load(file.path)
            ears = [ear] if ear else [each.ear for each in find_ears(workspace, file.id, pixels)]
            if not ears:
                raise FileError(file.path, "no ear was found")
        except FileError as error:
            found.warnings.append(f"Left out {file.path.name}: {error.cause}.")
            continue
        ear = ears[0]
        if len(ears) > 1:
            found.warnings.append(f"{file.path.name} has {len(ears)} ears: check which was used.")
        if len(requests) > 1 and is_doubtful(ear):
            found.warnings.append(f"{file.path.name} has a doubtful fit: check its ellipse.")
        covered = corrected_mask(workspace.locator(), pixels, ear, strokes) if strokes else None
        found.probes.append(Probe(_surroundings(pixels, ear), ear, covered))
        found.samples.append(Sample(file.path, None, ear.side, ear))
    if not found.probes:
        raise EarLabError(" ".join(found.warnings))
    return found


def track_probes(clip: Path, probe: "TrackProbe") -> ProbeSet:
    """Return a track's averaged views, each with the best frame of its range as its sample."""
    track, found = probe.track, ProbeSet([], [], [])
    for view in probe.views:
        seen = next(each for each in track.ranked() if each.index in view.frames)
        attributes = {
            "frame": str(seen.index),
            "stream": str(track.stream),
            "track": str(track.number),
            "pixel_aspect": str(track.pixel_aspect),
            "averaged": " ".join(map(str, sorted(view.frames))),
        }
        found.probes.append(Probe(view.image, view.ear))
        found.samples.append(Sample(clip, None, seen.ear.side, seen.ear, attributes))
    return found


def run_search(
    workspace: Workspace, found: ProbeSet, settings: SearchSettings, progress: Progress
) -> QueryResult:
    """Search with all the probes together. Their own photos are no candidates."""
    own = [each.image for each in found.samples if "frame" not in each.attributes]
    among = EarFilter(settings.side, settings.attributes)
    gallery = workspace.gallery
    ranking = gallery.search(found.probes, settings.top, settings.method, own, progress, among)
    pictures: list[EarPicture] = []
    for candidate in ranking.candidates:
        progress(Step("Reading pictures", len(pictures), len(ranking.candidates)))
        pixels, ear = gallery.picture(candidate.entry)
        explanation = gallery.explain(ranking, candidate.entry, candidate.probe)
        tiled = not is_default(ranking.method)
        pictures.append(EarPicture.of(pixels, ear, _CARD_HEIGHT, explanation, tiled))
    return QueryResult(found.samples, found.warnings, ranking, pictures)


def open_candidate(
    workspace: Workspace, ranking: Ranking, candidate: Candidate, progress: Progress
) -> tuple[EarPicture, list[ShownMatch]]:
    """Return a picture of the probe, and the candidate's best ears, the shown one included."""
    gallery, probe = workspace.gallery, ranking.probes[candidate.probe]
    matches = gallery.matches(ranking, candidate)
    rest = [each for each in matches[MOST_EARS:] if each.entry == candidate.entry]
    shown: list[ShownMatch] = []
    for match in matches[:MOST_EARS] + rest:
        progress(Step("Reading pictures", len(shown), len(matches)))
        pixels, ear = gallery.picture(match.entry)
        explanation = gallery.explain(ranking, match.entry, candidate.probe)
        tiled = not is_default(ranking.method)
        picture = EarPicture.of(pixels, ear, _LARGE_HEIGHT, explanation, tiled)
        shown.append(ShownMatch(match, picture, photo_notice(gallery.photo_state(match.entry))))
    return EarPicture.of(probe.image, probe.ear, _LARGE_HEIGHT), shown


def _surroundings(pixels: Image, ear: Ear) -> Image:
    """Blank all but the ear's surroundings, so that many large photos fit in memory.

    Zeros that are never written take no memory. A crop would move the ear, and so change how the
    warp rounds, and the score would differ from the command's.
    """
    centre, reach = np.array([ear.cx, ear.cy]), 3 * max(ear.semi_major, ear.semi_minor) + 4
    (left, top), (right, bottom) = np.array([centre - reach, centre + reach]).clip(0).astype(int)
    kept = np.zeros(pixels.shape, np.uint8)
    kept[top:bottom, left:right] = pixels[top:bottom, left:right]
    return kept
