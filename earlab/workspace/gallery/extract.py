"""From a photo's file to what the gallery stores. This runs on threads or on a cluster."""

from pathlib import Path
from typing import NamedTuple

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.locator import with_side
from earlab.core.match.patch.matcher import Template, load_matcher
from earlab.core.sample import Sample
from earlab.workspace.gallery.records import encode_picture
from earlab.workspace.images import Digest, digest_file
from earlab.workspace.models import load_once


class EnrolmentSettings(NamedTuple):
    """How to treat each photo. Models go by file (None if shipped), so that this is small."""

    whole: bool
    locator: Path | None
    matcher: Path | None
    locator_id: str
    matcher_id: str


class EnrolmentRecord(NamedTuple):
    """One ear, ready to store."""

    digest: Digest
    ear: Ear | None
    picture: bytes
    template: Template


def extract(recipe: EnrolmentSettings, sample: Sample) -> EnrolmentRecord | None:
    """Read a sample's photo and describe its ear. Return None if it has no ear to be found."""
    locator = load_once(load_locator, recipe.locator)
    matcher = load_once(load_matcher, recipe.matcher)
    if (locator.id, matcher.id) != (recipe.locator_id, recipe.matcher_id):
        raise EarLabError("a worker has other models: install one release of EarLab on them all")
    image = load_image(sample.image)
    ear = None if recipe.whole else ear_of(sample, image, locator)
    if not (ear or recipe.whole):
        return None
    picture = encode_picture(image, ear)
    return EnrolmentRecord(digest_file(sample.image), ear, picture, matcher.template(image, ear))


def ear_of(sample: Sample, image: Image, locator: Locator) -> Ear | None:
    """Return a sample's own ear, or else the best that is found, preferring the side it names."""
    if ear := sample.ear:
        return with_side(image, ear)
    return min(locator.locate(image), key=lambda ear: ear.side != sample.side, default=None)
