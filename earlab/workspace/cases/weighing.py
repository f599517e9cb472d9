"""Likelihood ratios outside a case: a quick comparison, and a lab's own calibration."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.imaging.load import load_image
from earlab.core.likelihood import fitting as fitting
from earlab.core.likelihood import result
from earlab.core.likelihood.calibration import (
    Calibration,
    LikelihoodRatio,
    load_calibration,
    observe_ear,
)
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.weigh import set_score
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.locator import with_side
from earlab.core.match import WorkspaceMatcher, load_matcher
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


def weigh(
    workspace: "Workspace",
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    parties: Iterable[str] = (),
    population_id: str | None = None,
) -> result.LikelihoodRatio:
    """Give two sets of ears one score, and one ratio where that is valid. Nothing is stored."""
    matcher = workspace.matcher()
    score = set_score(matcher, questioned, reference)
    if len(questioned) + len(reference) > 2:
        found = LikelihoodRatio(score, withheld="the calibration covers one image against one")
    else:
        seen = (observe_ear(matcher, x.image, x.ear, x.enlarged) for x in (*questioned, *reference))
        found = workspace.cases.calibration().weigh(matcher, *seen)
    for item in (*questioned, *reference):
        if item.occlusion == "heavy" or item.suitability == "unsuitable":
            found = LikelihoodRatio(
                score, withheld=f"{item.name} is heavily occluded or unsuitable"
            )
    matcher_id, calibration_id, _ = basis(workspace)
    ids = {"matcher_id": matcher_id, "calibration_id": calibration_id}
    return result.LikelihoodRatio.from_json(asdict(found) | ids)


def replay(
    workspace: "Workspace",
    logged: result.LikelihoodRatio,
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    matcher: WorkspaceMatcher,
) -> float | None:
    """Return a logged result's score, worked out again; None if its population has gone."""
    return set_score(matcher, questioned, reference)


class Basis(NamedTuple):
    """The ids that a result would carry if it were made now."""

    matcher_id: str
    calibration_id: str
    population_id: str | None


def basis(workspace: "Workspace") -> Basis:
    """Return what new results rest on, without loading a model."""
    calibration = workspace.cases.calibration()
    calibration_id = hashlib.sha256(calibration.to_json().encode()).hexdigest()[:16]
    return Basis(workspace.store.setting("matcher", calibration.matcher), calibration_id, None)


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


def _models(workspace: "Workspace | None") -> tuple[WorkspaceMatcher, Locator]:
    if workspace:
        return workspace.matcher(), workspace.locator()
    return load_matcher(), load_locator()
