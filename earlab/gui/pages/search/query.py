"""One search, from listed images to pictures of candidates. It runs in a job."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear
from earlab.core.match.patch.matcher import MARGIN
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.gui.pages.search.cover import Stroke, mask_of
from earlab.gui.state.ear_selection import find_ears
from earlab.gui.state.pixel_cache import PixelCache
from earlab.workspace import Workspace
from earlab.workspace.gallery import Probe, Ranking
from earlab.workspace.images import ImageFile

_PICTURE_HEIGHT = 300


class ProbeRequest(NamedTuple):
    """An image to search with. Without an `ear`, its best one is taken."""

    file: ImageFile
    ear: Ear | None
    strokes: Sequence[Stroke]


class QueryResult(NamedTuple):
    """The probes that were used, why others were not, and the candidates with their pictures."""

    probes: list[Sample]
    passed_over: list[str]
    ranking: Ranking
    pictures: list[Image]


def run_search(
    workspace: Workspace,
    cache: PixelCache,
    wishes: Sequence[ProbeRequest],
    method: str,
    top: int,
    progress: Progress,
) -> QueryResult:
    """Search with all the images together. Their own files are no candidates."""
    probes, samples, passed_over = [], [], []
    for count, (file, ear, strokes) in enumerate(wishes):
        progress(Step("Reading the probes", count, len(wishes)))
        try:
            pixels = cache.load(file.path)
            ears = [ear] if ear else [found.ear for found in find_ears(workspace, file.id, pixels)]
            if not ears:
                raise FileError(file.path, "no ear was found")
        except FileError as error:
            passed_over.append(f"{file.path.name}: {error.cause}")
            continue
        covered = mask_of(strokes, pixels.shape) if strokes else None
        probes.append(Probe(_surroundings(pixels, ears[0]), ears[0], covered))
        samples.append(Sample(file.path, None, ears[0].side, ears[0]))
    if not probes:
        raise EarLabError("; ".join(passed_over))
    gallery = workspace.gallery
    ranking = gallery.search(probes, top, method, [each.image for each in samples], progress)
    pictures = [gallery.picture(each.entry) for each in ranking.candidates]
    regions = [picture.region(_PICTURE_HEIGHT, MARGIN) for picture in pictures]
    return QueryResult(samples, passed_over, ranking, regions)


def _surroundings(pixels: Image, ear: Ear) -> Image:
    """Blank all but the ear's surroundings, so that many large photos fit in memory.

    Zeros that are never written take no memory. A crop would move the ear, and so change how the
    warp rounds, and the score would differ from the command's.
    """
    centre, reach = np.array([ear.cx, ear.cy]), 2.5 * max(ear.semi_major, ear.semi_minor) + 4
    (left, top), (right, bottom) = np.array([centre - reach, centre + reach]).clip(0).astype(int)
    kept = np.zeros(pixels.shape, np.uint8)
    kept[top:bottom, left:right] = pixels[top:bottom, left:right]
    return kept
