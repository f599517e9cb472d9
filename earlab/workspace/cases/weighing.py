"""Likelihood ratios with a workspace's models and population, and a lab's own calibration."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging.load import load_image
from earlab.core.likelihood.calibration import (
    AnyCalibration,
    Calibration,
    calibration_id,
    fit_calibration,
    load_calibration,
)
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.result import EarUsed, LikelihoodRatio, Role
from earlab.core.likelihood.trials import CalibrationSample, make_trials, prepare_sample
from earlab.core.likelihood.validation import LEAST_PEOPLE
from earlab.core.likelihood.weigh import check_set_sizes, replay_score, weigh_ears
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.selection import select_ear
from earlab.core.match import WorkspaceMatcher, load_matcher, shipped_matcher
from earlab.core.names import name_key
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample
from earlab.workspace.datasets import read_people
from earlab.workspace.executors import in_order
from earlab.workspace.images import digest_file
from earlab.workspace.population_sources import Skipped

if TYPE_CHECKING:
    from earlab.workspace import Workspace

Images = PathLike | Sample | Iterable[PathLike | Sample]
"""One side of a comparison."""


class Basis(NamedTuple):
    """The ids that a result would carry if it were made now."""

    matcher_id: str
    calibration_id: str
    population_id: str | None


def compare(
    questioned: Images,
    reference: Images,
    workspace: "Workspace | None" = None,
    progress: Progress = silent,
) -> LikelihoodRatio:
    """Compare one person's ears with another's, and give a likelihood ratio where one is valid.

    Parameters
    ----------
    questioned, reference : path, Sample, or a list of them
        Each side's images, of either ear. A sample's side, hint or ellipse says which ear is meant,
        and its subject is left out of the reference population.
    workspace : Workspace, optional
        Lends its models, its calibration and its reference population. Nothing is stored.

    Returns
    -------
    LikelihoodRatio
        It has `score`, `log10_lr` and `withheld`, and its `ears` say which ears were used.

    Examples
    --------
    >>> from earlab.core.files import shipped
    >>> folder = shipped("sample_data") / "gallery" / "R03"
    >>> result = compare(folder / "R03-left-turned.jpg", [folder / "R03-left.jpg"])
    >>> result.withheld, [used.ear.side for used in result.ears]
    (None, ['left', 'left'])
    """
    first, second = _as_samples(questioned), _as_samples(reference)
    check_set_sizes(len(first), len(second))
    samples, locator = [*first, *second], workspace.locator() if workspace else load_locator()
    roles: list[Role] = ["questioned" for _ in first]
    roles += ["reference" for _ in second]
    sides: dict[Role, list[EvidenceEar]] = {"questioned": [], "reference": []}
    missed, found = [], in_threads(partial(_read_ear, locator), samples)
    for role, sample, item in zip(roles, samples, found, strict=True):
        if isinstance(item, str):
            missed.append(EarUsed(role, sample.image.name, None, problem=item))
        else:
            sides[role].append(item)
    if lacking := next((used for used in missed if not sides[used.role]), None):
        reason = f"{lacking.problem} in {lacking.name}"
        if lacking.problem != "no ear was found":
            reason = f"in {lacking.name}, {lacking.problem}"
        return LikelihoodRatio(None, withheld=reason, ears=tuple(missed))

    parties = parties_of(samples, workspace) if workspace else []
    result = weigh(workspace, sides["questioned"], sides["reference"], parties, progress=progress)
    ears = sorted([*result.ears, *missed], key=lambda used: used.role != "questioned")
    return replace(result, ears=tuple(ears))


def parties_of(samples: Sequence[Sample], workspace: "Workspace") -> list[str]:
    """Return the samples' subjects and their files' hashes, if there is a population to leave."""
    if not workspace.populations.current_id():
        return []
    parties = [sample.subject for sample in samples if sample.subject]
    for sample in samples:
        with suppress(FileError):  # An enrolled ear outlives its photo.
            parties.append(digest_file(sample.image).sha256)
    return parties


def weigh(
    workspace: "Workspace | None",
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    parties: Iterable[str] = (),
    population_id: str | None = None,
    progress: Progress = silent,
) -> LikelihoodRatio:
    """Give two sets of ears one score, and one ratio where that is valid. Nothing is stored.

    Parameters
    ----------
    workspace : Workspace or None
    questioned, reference : sequence of EvidenceEar
    parties : iterable of str
        The names of people to leave out of the population, or the SHA-256 of their photos.
    population_id : str, optional
        The hash of a population to use in place of the workspace's current one.
    """
    calibration = workspace.cases.calibration() if workspace else load_calibration()
    matcher, described = _matcher_for(workspace, calibration), None
    locator = workspace.locator() if workspace else load_locator()
    if workspace and isinstance(calibration, Calibration):
        populations = workspace.populations
        population = populations.get(population_id) if population_id else populations.current()
        if population_id and not population:
            raise EarLabError(f"the reference population {population_id[:16]} is no longer here")
        if population:
            described = populations.described(population, matcher, progress)
            parties = populations.known_as(parties)
    first, second = ([_assessed(locator, x) for x in side] for side in (questioned, reference))
    return weigh_ears(matcher, calibration, first, second, described, parties)


def replay(
    workspace: "Workspace",
    logged: LikelihoodRatio,
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    matcher: WorkspaceMatcher,
) -> float | None:
    """Return a logged result's score, worked out again; None if its population has gone."""
    described = None
    if logged.population_id:
        if not (population := workspace.populations.get(logged.population_id)):
            return None
        described = workspace.populations.described(population, matcher)
    return replay_score(matcher, logged, questioned, reference, described)


def basis(workspace: "Workspace", population_id: str | None = None) -> Basis:
    """Return what `weigh` would rest on, without loading a model."""
    calibration = workspace.cases.calibration()
    matcher_id = workspace.models.adopted("matcher") or calibration.matcher
    population_id = population_id or workspace.populations.current_id()
    uses_population = isinstance(calibration, Calibration)
    return Basis(
        matcher_id, calibration_id(calibration), population_id if uses_population else None
    )


def calibrate(
    samples: PathLike | Iterable[Sample],
    population: str,
    workspace: "Workspace | None" = None,
    progress: Progress = silent,
    skipped: Skipped | None = None,
) -> Calibration:
    """Fit and validate a calibration, on people whom the matcher has never learnt from.

    Parameters
    ----------
    samples : path, or iterable of Sample
        A manifest, a folder with a sub-folder for each subject, or samples. Two images that share
        an ``occasion`` attribute are never compared as one person, and comparisons stay within one
        ``source``.
    population : str
        Who the people are. It is shown with every ratio.
    workspace : Workspace, optional
        Lends its models. To use the result there, give it to ``workspace.cases.adopt``.
    skipped : callable, optional
        Hears of each image that could not be used, and why.

    Returns
    -------
    Calibration
    """
    if not (population := " ".join(population.split())):
        raise EarLabError("say who the people are: the population is shown with every ratio")
    samples = read_people(samples) if isinstance(samples, str | os.PathLike) else list(samples)
    if len({name_key(sample.subject) for sample in samples if sample.subject}) < LEAST_PEOPLE:
        raise EarLabError(f"a calibration needs images of {LEAST_PEOPLE} or more subjects")
    matcher = workspace.matcher() if workspace else load_matcher()
    trials = make_trials(prepare_samples(samples, workspace, progress, skipped), matcher, progress)
    progress(Step("Fitting and validating", 0, 0))
    return fit_calibration(trials, matcher.id, population)


def prepare_samples(
    samples: Sequence[Sample],
    workspace: "Workspace | None" = None,
    progress: Progress = silent,
    skipped: Skipped | None = None,
) -> list[CalibrationSample]:
    """Describe the samples' ears on all cores. Copies of one image count once."""
    matcher = workspace.matcher() if workspace else load_matcher()
    locator = workspace.locator() if workspace else load_locator()
    prepare, prepared = partial(prepare_sample, matcher=matcher, locator=locator), {}
    for done, (sample, outcome) in enumerate(in_order(prepare, samples), 1):
        progress(Step("Describing ears", done, len(samples)))
        if isinstance(outcome, CalibrationSample):
            prepared[outcome.digest] = outcome
        elif skipped:
            skipped(sample, outcome)
    return list(prepared.values())


def _as_samples(images: Images) -> list[Sample]:
    listed = [images] if isinstance(images, str | os.PathLike | Sample) else list(images)
    for each in listed:
        if not isinstance(each, str | os.PathLike | Sample):
            raise EarLabError(f"compare takes paths or samples, not a {type(each).__name__}")
    return [each if isinstance(each, Sample) else Sample(Path(each)) for each in listed]


def _read_ear(locator: Locator, sample: Sample) -> EvidenceEar | str:
    """Return a sample's ear, or why it has none."""
    image = load_image(sample.image)
    selection = select_ear(sample, image, locator)
    if not selection.ear:
        return selection.problem
    return EvidenceEar(image, selection.ear, sample.image.name)


def _assessed(locator: Locator, item: EvidenceEar) -> EvidenceEar:
    """Return an ear with its detected cover, which a drawn ellipse does not have yet."""
    if item.ear.covered is not None:
        return item
    return replace(item, ear=locator.assess(item.image, item.ear))


def _matcher_for(workspace: "Workspace | None", calibration: AnyCalibration) -> WorkspaceMatcher:
    """Return the adopted matcher or else, of those that have shipped, the calibration's own."""
    if workspace and workspace.models.adopted("matcher"):
        return workspace.matcher()
    return shipped_matcher(calibration.matcher) or load_matcher()
