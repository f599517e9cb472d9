"""Likelihood ratios outside a case: a quick comparison, and a lab's own calibration."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.imaging.load import load_image
from earlab.core.likelihood import fitting as fitting
from earlab.core.likelihood.calibration import (
    Calibration,
    LikelihoodRatio,
    load_calibration,
    observe_ear,
)
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.locator import with_side
from earlab.core.match.patch.matcher import PatchMatcher, load_matcher
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample
from earlab.workspace.executors import in_order

if TYPE_CHECKING:
    from earlab.workspace import Workspace

Skipped = Callable[[Sample, EarLabError], object]


def compare(
    first: PathLike | Sample, second: PathLike | Sample, workspace: "Workspace | None" = None
) -> LikelihoodRatio:
    """Score two images' best ears, or two samples' own, with a ratio where one is valid.

    A workspace lends the models and the calibration that it has adopted. Nothing is stored.
    """
    samples = [each if isinstance(each, Sample) else Sample(Path(each)) for each in (first, second)]
    images = [load_image(sample.image) for sample in samples]
    (matcher, locator), seen = _models(workspace), []
    for sample, image in zip(samples, images, strict=True):
        if not (ear := sample.ear or next(iter(locator.locate(image)), None)):
            return LikelihoodRatio(None, withheld=f"no ear was found in {sample.image.name}")
        seen.append(observe_ear(matcher, image, with_side(image, ear)))
    calibration = workspace.cases.calibration() if workspace else load_calibration()
    return calibration.weigh(matcher, *seen)


def calibrate(
    samples: Sequence[Sample],
    population: str,
    workspace: "Workspace | None" = None,
    progress: Progress = silent,
    skipped: Skipped | None = None,
) -> Calibration:
    """Fit a calibration to people that the matcher has never learnt from.

    Two images that share an ``occasion`` attribute never form a pair of one person, and pairs
    stay within one ``source``. `population` says who the people are, and is shown with every
    ratio. `skipped` hears of unusable images.
    """
    if not population.strip():
        raise EarLabError("say who the people are: the population is shown with every ratio")
    if len({sample.subject for sample in samples} - {None}) < fitting.LEAST_PEOPLE:
        raise EarLabError(f"a calibration needs images of {fitting.LEAST_PEOPLE} or more subjects")
    matcher, shots = _models(workspace)[0], prepare_samples(samples, workspace, progress, skipped)
    pairs = fitting.score_pairs(shots, matcher, progress)
    return fitting.fit_calibration(pairs, matcher, population.strip())


def prepare_samples(
    samples: Sequence[Sample],
    workspace: "Workspace | None" = None,
    progress: Progress = silent,
    skipped: Skipped | None = None,
) -> list[fitting.CalibrationSample]:
    """Describe the samples' ears on all cores. Copies of one image count once."""
    matcher, locator = _models(workspace)
    shoot, shots = partial(fitting.prepare_sample, matcher=matcher, locator=locator), {}
    for done, (sample, shot) in enumerate(in_order(shoot, samples)):
        progress(Step("Describing ears", done, len(samples)))
        if isinstance(shot, fitting.CalibrationSample):
            shots[shot.digest] = shot
        elif skipped:
            skipped(sample, shot)
    return list(shots.values())


def _models(workspace: "Workspace | None") -> tuple[PatchMatcher, Locator]:
    if workspace:
        return workspace.matcher(), workspace.locator()
    return load_matcher(), load_locator()
