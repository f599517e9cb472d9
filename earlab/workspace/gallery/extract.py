"""From a photo's file to what the gallery stores. This runs on threads or on a cluster."""

from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, dice
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.locate.selection import select_ear
from earlab.core.match import Template, load_matcher
from earlab.core.sample import Sample
from earlab.workspace.gallery.records import encode_picture
from earlab.workspace.images import Digest, digest_file
from earlab.workspace.models import load_once

_STILL_FITS_DICE = 0.85


class EnrolmentSettings(NamedTuple):
    """How to treat each photo. Models go by file (None if shipped), so that this is small."""

    whole: bool
    locator: Path | None
    matcher: Path | None
    locator_id: str
    matcher_id: str


class EnrolmentTask(NamedTuple):
    """A sample, and whether its ellipse was made for what its file held before."""

    sample: Sample
    ellipse_is_older: bool = False


class EnrolmentRecord(NamedTuple):
    """One ear, ready to store. `passed_over` counts the photo's other, smaller ears."""

    digest: Digest
    ear: Ear | None
    picture: bytes
    template: Template
    passed_over: int


class NoEar(NamedTuple):
    """A photo that gave no ear. `unclear` is the reason, if it has ears to choose from."""

    digest: Digest
    unclear: str | None


def extract(settings: EnrolmentSettings, task: EnrolmentTask) -> EnrolmentRecord | NoEar:
    """Read a sample's photo and describe its ear."""
    locator = load_once(load_locator, settings.locator)
    matcher = load_once(load_matcher, settings.matcher)
    if (locator.id, matcher.id) != (settings.locator_id, settings.matcher_id):
        raise EarLabError("a worker has other models: install one release of EarLab on them all")
    sample = task.sample
    image, digest = load_image(sample.image), digest_file(sample.image)
    ear, passed_over = None, 0
    if not settings.whole:
        selection = select_ear(sample, image, locator)
        if not (ear := selection.ear):
            return NoEar(digest, selection.problem if selection.found else None)
        if selection.basis == "dominant":
            passed_over = len(selection.found) - 1
        if task.ellipse_is_older and all(
            dice(ear, found) < _STILL_FITS_DICE for found in locator.locate(image)
        ):
            raise EarLabError(
                "the photo has changed since it was enrolled, and its old ellipse no longer fits "
                "an ear: correct the ellipse, or remove it"
            )
    template = matcher.template(image, ear)
    return EnrolmentRecord(digest, ear, encode_picture(image, ear), template, passed_over)
