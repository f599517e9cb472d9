"""Reading an evaluation's images once: their ears, and every method's templates."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate.detection import (
    FOUND_DICE,
    JudgedImage,
    TrueEar,
    is_locators_own,
    shows_no_ear,
    truth_of,
    truths_in_mask,
)
from earlab.core.geometry import Ear, dice
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import image_size, load_image, to_grey
from earlab.core.locate import Locator
from earlab.core.locate.selection import choose_among, select_ear
from earlab.core.match import Matcher, Template
from earlab.core.normalize import long_axis_ellipse
from earlab.core.sample import Sample

if TYPE_CHECKING:
    from earlab.core.evaluate.evaluation import Setup


class SampleReading(NamedTuple):
    """One sample's ear, all that were located in its image, and each method's template."""

    ear: Ear | None
    located: Sequence[Ear]
    templates: Mapping[str, Template]


class SampleReader:
    """Turns a sample and its pixels into a `SampleReading`. Threads may share it."""

    def __init__(
        self,
        samples: Sequence[Sample],
        setup: "Setup",
        locator: Locator | None,
        matchers: Mapping[str, Matcher],
    ) -> None:
        self._setup, self._locator, self._matchers = setup, locator, matchers
        self._rows = Counter(sample.image for sample in samples)

    def __call__(self, sample: Sample, image: Image) -> SampleReading:
        locator, setup = self._locator, self._setup
        if setup.grey:
            image = to_grey(image)
        if locator is None:
            return SampleReading(None, (), self._templates(image, None))
        located: Sequence[Ear] = ()
        if setup.ears == "labelled":
            ear = select_ear(sample, image, locator).ear
        else:
            located = locator.locate(image)
            ear = self._automatic_ear(sample, image, locator, located)
        if not (ear and sample.subject):
            return SampleReading(ear, located, {})
        cut = ear
        if setup.long_axis:
            cut = Ear(*long_axis_ellipse(locator.outline(image, ear), ear).values(), ear.side)
        return SampleReading(ear, located, self._templates(image, cut))

    def _automatic_ear(
        self, sample: Sample, image: Image, locator: Locator, located: Sequence[Ear]
    ) -> Ear | None:
        """Choose as enrolment would if the sample had no ellipse, which here is only the truth."""
        if sample.hint:
            return select_ear(replace(sample, ellipse=None), image, locator).ear
        if sample.ellipse and self._rows[sample.image] > 1:  # It tells the image's rows apart.
            located = [ear for ear in located if dice(ear, sample.ellipse) > FOUND_DICE]
        return choose_among(located, sample.side).ear

    def _templates(self, image: Image, ear: Ear | None) -> dict[str, Template]:
        return {name: matcher.template(image, ear) for name, matcher in self._matchers.items()}


class DetectionTruth:
    """The images on which the locator is judged, and their labelled ears.

    An image is left out if any of its ellipses is a locator's own output, since a model would then
    be scored against itself.

    Attributes
    ----------
    rows : dict
        The positions of each judged image's samples.
    left_out : int
        How many images were left out for that reason.
    """

    def __init__(
        self, samples: Sequence[Sample], tested: Sequence[int], masks: Path | None
    ) -> None:
        self._samples = samples
        self._masks = _mask_files(samples, masks) if masks else {}
        by_image = defaultdict(list)
        for index in tested:
            by_image[samples[index].image].append(index)
        self.rows: dict[Path, list[int]] = {}
        self.left_out = 0
        for image, indexes in by_image.items():
            rows = [samples[index] for index in indexes]
            if image in self._masks:
                self.rows[image] = indexes
            elif any(row.ellipse and is_locators_own(row) for row in rows):
                self.left_out += 1
            elif any(truth_of(row) or shows_no_ear(row) for row in rows):
                self.rows[image] = indexes

    def judge(self, image: Path, located: Sequence[Ear]) -> JudgedImage:
        """Return an image's labelled ears beside the located ones."""
        rows = [self._samples[index] for index in self.rows[image]]
        truths: list[tuple[Sample, TrueEar]]
        if image in self._masks:
            truths = [(rows[0], truth) for truth in truths_in_mask(self._read_mask(image))]
        else:
            truths = [(row, truth) for row in rows if (truth := truth_of(row))]
        return JudgedImage(rows[0], truths, located)

    def _read_mask(self, image: Path) -> Image:
        mask = load_image(self._masks[image])
        if image.exists() and mask.shape[1::-1] != tuple(image_size(image)):
            raise FileError(self._masks[image], f"its size is not that of {image.name}")
        return mask if mask.ndim == 2 else mask.max(axis=2)


def _mask_files(samples: Sequence[Sample], folder: Path) -> dict[Path, Path]:
    """Return each image's mask: the file of its name, in like sub-folders if there are several."""
    by_stem = defaultdict(list)
    for mask in find_images([folder]):
        by_stem[mask.stem].append(mask)
    found = {}
    for image in {sample.image for sample in samples}:
        masks = by_stem[image.stem]
        if len(masks) > 1:
            masks = [mask for mask in masks if mask.parent.name == image.parent.name]
        if len(masks) > 1:
            raise EarLabError(f"both {masks[0]} and {masks[1]} could be the mask of {image}")
        if masks:
            found[image] = masks[0]
    if not found:
        raise FileError(folder, "holds no mask that is named like one of the images")
    return found
