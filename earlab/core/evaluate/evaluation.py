"""One call that measures a locator and a method on labelled images."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate import metrics
from earlab.core.evaluate.bootstrap import Estimate
from earlab.core.evaluate.detection import FOUND_DICE, Detection, detection_figures, ear_for
from earlab.core.evaluate.identification import SearchResults, each_image, run_searches
from earlab.core.evaluate.protocols import Fold, find_protocol
from earlab.core.geometry import Ear
from earlab.core.imaging.load import to_grey
from earlab.core.likelihood.ratios import cllr, cllr_min, fit_logistic
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.locator import with_side
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.match.papers.descriptor_matcher import DEFAULT, DescriptorMatcher, parse_method
from earlab.core.match.patch.matcher import PatchMatcher, load_matcher
from earlab.core.normalize import long_axis_ellipse
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample

Ears = Literal["located", "labelled", "cpr", "whole"]
MAX_SCORES = 20_000_000
FEWEST_PEOPLE = 10  # For the figures that need people to be left out: open set and ratios.


@dataclass(frozen=True, slots=True)
class Setup:
    """What to measure, and how.

    Parameters
    ----------
    method : str
        ``default``, or one of the papers' such as ``bsif-svm``.
    protocol : str
        A name in `protocols.PROTOCOLS`, or ``COLUMN=VALUE`` for the rows to enrol.
    ears : {"located", "labelled", "cpr", "whole"}
        Locate every ear; take labelled ellipses, and locate the rest; locate with a CPR trained on
        the people that the protocol sets aside; or take each image as a normalised ear.
    long_axis : bool
        Normalise along the longest chord of each ear's outline, not by its ellipse.
    grey : bool
        Drop colour as each image is read.
    fmrs, fpirs : tuple of float
        The shares at which FNMR and FNIR are given.
    """

    method: str = DEFAULT
    protocol: str = "first"
    ears: Ears = "located"
    long_axis: bool = False
    grey: bool = False
    fmrs: tuple[float, ...] = metrics.FMRS
    fpirs: tuple[float, ...] = metrics.FPIRS

    def __post_init__(self) -> None:
        find_protocol(self.protocol)
        metrics.check_rates(self.fmrs + self.fpirs)
        if self.long_axis and self.ears == "whole":
            raise EarLabError("whole images are normalised already, so they have no long axis")

    def classic(self) -> DescriptorMatcher | None:
        """Return the papers' method that is named, or None for the default one."""
        return None if self.method.strip().lower() == DEFAULT else parse_method(self.method)


class Mistake(NamedTuple):
    """An error in words, with the images that show it as ``(caption, sample, ear)``."""

    sample: Sample
    what: str
    views: list[tuple[str, Sample, Ear | None]]


@dataclass(slots=True)
class Evaluation:
    """An evaluation's results.

    Parameters
    ----------
    models : dict
        The id of each model that was used.
    ears : dict
        The ear that was used for each sample that was read, by position.
    problems : list of FileError
        Images that could not be used. Each counts as a failure.
    figures : dict
        Lists of figures under their headings.
    ratios : two arrays, optional
        Genuine and impostor log10 likelihood ratios, each calibrated on other people.
    """

    setup: Setup
    samples: Sequence[Sample]
    models: dict[str, str] = field(default_factory=dict)
    ears: dict[int, Ear | None] = field(default_factory=dict)
    problems: list[FileError] = field(default_factory=list)
    figures: dict[str, list[Estimate]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    record: SearchResults | None = None
    ratios: tuple[Array, Array] | None = None

    def figure(self, key: str) -> Estimate:
        """Return a figure by its key, such as ``rank_1``, ``eer`` or ``found``."""
        return {each.key: each for group in self.figures.values() for each in group}[key]


def evaluate(
    samples: Sequence[Sample],
    setup: Setup = Setup(),
    locator: Locator | None = None,
    matcher: PatchMatcher | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Measure detection on the samples with an ellipse, and recognition on those with a subject.

    With no `locator` or `matcher`, the shipped one is used.
    """
    result = Evaluation(setup, samples)
    scorer = setup.classic() or matcher or load_matcher()
    planned, training = find_protocol(setup.protocol).split(samples)
    folds = _usable_folds(samples, planned, scorer)
    enrolled = {index for fold in folds for index in (*fold.gallery, *fold.probes)}
    judged = {index for index, sample in enumerate(samples) if sample.ellipse} - set(training)
    judged = judged if setup.ears in ("located", "cpr") else set()
    if not folds:
        reason = "the protocol finds no subject with both an enrolled image and a probe"
        if not judged:
            raise EarLabError(f"there is nothing to measure: {reason}, and no ellipse is tested")
        if planned:
            result.notes.append(f"Recognition is not measured: {reason}.")
    if setup.ears == "cpr":
        if not training:
            raise EarLabError(f"the {setup.protocol} protocol sets nobody aside to train CPR")
        teachers = [samples[index] for index in training]
        locator = train_locator(teachers, CascadeSettings(proposals=False), progress)
    elif setup.ears != "whole":
        locator = locator or load_locator()
    if locator and setup.ears != "whole":
        result.models["locator"] = locator.id
    if folds:
        result.models["matcher"] = scorer.id if isinstance(scorer, PatchMatcher) else scorer.key

    describe = scorer.template if isinstance(scorer, PatchMatcher) else scorer.features
    work, features = _reader(samples, setup, locator, describe if folds else None), {}
    wanted = sorted(enrolled | judged)
    read = each_image([samples[index] for index in wanted], work, "Reading ears", progress)
    for index, outcome in zip(wanted, read, strict=True):
        if isinstance(outcome, FileError):
            result.problems.append(outcome)
        else:
            result.ears[index], features[index] = outcome
    if not result.ears:
        raise EarLabError(f"no image could be read. The first: {result.problems[0]}")
    if judged:
        _add_detection(result, sorted(judged))
    if folds:
        features = {index: found for index, found in features.items() if found is not None}
        if failed := len(enrolled - set(features)):
            result.notes.append(
                f"No ear came from {failed:,} of {len(enrolled):,} images. A search that needed "
                "one counts as an error."
            )
        if repeated := _repeated(samples, folds):
            result.notes.append(f"{repeated} is both enrolled and a probe, which flatters.")
        people = min(len({samples[i].subject for i in f.gallery if i in features}) for f in folds)
        record = run_searches(samples, folds, features, scorer, progress, people >= FEWEST_PEOPLE)
        _add_recognition(result, record)
    return result


def _usable_folds(
    samples: Sequence[Sample], folds: Sequence[Fold], scorer: DescriptorMatcher | PatchMatcher
) -> list[Fold]:
    """Return the folds that have a search to make, refusing now what would fail later."""
    usable, scores = [], 0
    for fold in folds:
        subjects = [samples[index].subject or "" for index in fold.gallery]
        if {samples[index].subject for index in fold.probes} & set(subjects):
            if isinstance(scorer, DescriptorMatcher):
                scorer.check(subjects)
            usable.append(fold)
            scores += len(fold.probes) * len(fold.gallery)
    if scores > MAX_SCORES:
        raise EarLabError(
            f"this test has {scores:,} pairs, over the limit of {MAX_SCORES:,}: use fewer images"
        )
    return usable


def _reader(
    samples: Sequence[Sample],
    setup: Setup,
    locator: Locator | None,
    describe: Callable[[Image, Ear | None], Any] | None,
) -> Callable[[Sample, Image], tuple[Ear | None, Any]]:
    """Return the function that gives a sample's ear and features; either may be None."""
    rows = Counter(sample.image for sample in samples)

    def read(sample: Sample, image: Image) -> tuple[Ear | None, Any]:
        image = to_grey(image) if setup.grey else image
        if locator is None or setup.ears == "whole":
            return None, describe(image, None) if describe else None
        if setup.ears == "labelled" and sample.ear:
            ear: Ear | None = with_side(image, sample.ear)
        else:
            ear = ear_for(sample, locator.locate(image), rows[sample.image])
        if not (ear and describe and sample.subject):
            return ear, None
        cut = long_axis_ellipse(locator.outline(image, ear), ear) if setup.long_axis else ear
        return ear, describe(image, Ear(*cut.values(), ear.side))

    return read


def _repeated(samples: Sequence[Sample], folds: Sequence[Fold]) -> Path | None:
    """Return an image whose ear some fold both enrols and searches with."""
    ears = [(sample.image, sample.subject, sample.side) for sample in samples]
    for fold in folds:
        if both := {ears[i] for i in fold.gallery} & {ears[i] for i in fold.probes}:
            return min(image for image, _, _ in both)
    return None


def _add_detection(result: Evaluation, judged: Sequence[int]) -> None:
    for index in judged:
        sample, ear = result.samples[index], result.ears.get(index)
        if truth := sample.ear:
            result.detections.append(detection := Detection(sample, truth, ear))
            if detection.dice <= FOUND_DICE:
                what = f"Dice {detection.dice:.2f} with the label" if ear else "no ear located"
                views = [("Labelled", sample, truth), ("Located", sample, ear)]
                result.mistakes.append(Mistake(sample, what, list(views)))
    result.figures["Detection"] = detection_figures(result.detections)


def _add_recognition(result: Evaluation, record: SearchResults) -> None:
    searches, setup, figures = record.searches, result.setup, result.figures
    result.record, trials = record, searches.trials()
    figures["Identification"] = metrics.rank_figures(searches)
    figures["Verification"] = metrics.verification_figures(trials, setup.fmrs)
    if record.open_set:
        figures["Open set"] = metrics.open_set_figures(record.open_set, setup.fpirs)
        result.notes.append(
            "Open set: each fifth of the people is left out of the gallery in turn, and there is "
            "no rank limit."
        )
        result.ratios = cross_calibrated(trials)
    else:
        result.notes.append(f"Open-set figures and ratios need {FEWEST_PEOPLE} enrolled people.")
    if result.ratios:
        note = "each half of the people calibrated on the other"
        figures["Likelihood ratios"] = [
            Estimate("cllr", "Cllr", cllr(*result.ratios), unit="", note=note),
            Estimate("cllr_min", "Cllr-min", cllr_min(*result.ratios), unit=""),
        ]
    ranks = searches.ranks()
    result.mistakes += [_mistake(result, record, *each) for each in enumerate(ranks) if each[1] > 1]


def cross_calibrated(trials: metrics.Trials) -> tuple[Array, Array] | None:
    """Return genuine and impostor log10 ratios, or None if the scores support none.

    The pairs within each half of the people are calibrated on those within the other half.
    """
    halves = [
        (
            trials.genuine[(trials.genuine_people % 2 == half) & np.isfinite(trials.genuine)],
            trials.impostor[(trials.impostor_people % 2 == half).all(axis=0)],
        )
        for half in (0, 1)
    ]
    if not all(len(own) > 1 < len(others) and own.mean() > others.mean() for own, others in halves):
        return None
    first, second = (fit_logistic(*half).log10_lr for half in halves)
    genuine, impostor = (np.append(second(a), first(b)) for a, b in zip(*halves, strict=True))
    return genuine, impostor


def _mistake(result: Evaluation, record: SearchResults, search: int, rank: float) -> Mistake:
    scores, own = record.searches.scores[search], record.searches.persons[search]
    shown = [("Probe", record.probes[search])]
    if np.isnan(scores).all():
        what = "no ear to search with"
    elif np.isinf(rank):
        what = "no ear of this subject could be enrolled"
    else:
        taken = int(np.nanargmax(np.where(np.arange(len(scores)) == own, np.nan, scores)))
        what = f"taken for {record.subjects[taken]}; own rank {rank:.0f}"
        shown += [
            (f"{title}, score {scores[person]:.2f}", record.matches[search, person])
            for title, person in (("Ranked first", taken), ("Same subject", own))
        ]
    views = [(caption, result.samples[index], result.ears.get(index)) for caption, index in shown]
    return Mistake(views[0][1], what, views)
