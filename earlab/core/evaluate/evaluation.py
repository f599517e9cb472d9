"""One call that measures a locator, and one method or several, on labelled images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate import detection, metrics, recognition
from earlab.core.evaluate.bootstrap import Estimate
from earlab.core.evaluate.identification import MAX_SCORES, each_image, run_all_pairs, run_searches
from earlab.core.evaluate.precomputed import Precomputed
from earlab.core.evaluate.protocols import Fold, column_values, find_protocol, natural_order
from earlab.core.evaluate.reading import DetectionTruth, SampleReader, SampleReading
from earlab.core.evaluate.results import Evaluation, MethodComparison, Mistake
from earlab.core.files import PathLike
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.match import DEFAULT, Matcher, Method, Template, find_matcher
from earlab.core.names import Spellings
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.core.wording import counted

Ears = Literal["located", "labelled", "cpr", "whole"]
MAX_GROUPS = 50


@dataclass(frozen=True, slots=True)
class Setup:
    """What to measure, and how.

    Parameters
    ----------
    method : str, path, callable or Matcher
        ``default``; one of the papers', such as ``bsif-svm``; a matcher's ``.npz`` or ``.onnx``
        file; a function from a normalised region to a vector; or a `FeatureTable` or `ScoreMatrix`.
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
    by : tuple of str
        Columns. The main figures are also given for each value that the probes have in them.
    masks : path, optional
        A folder of masks, named like the images, to judge detection by.
    """

    method: Method = DEFAULT
    protocol: str = "first"
    ears: Ears = "located"
    long_axis: bool = False
    grey: bool = False
    fmrs: tuple[float, ...] = metrics.FMRS
    fpirs: tuple[float, ...] = metrics.FPIRS
    by: tuple[str, ...] = ()
    masks: PathLike | None = None

    def __post_init__(self) -> None:
        find_protocol(self.protocol)
        metrics.check_rates([*self.fmrs, *self.fpirs])
        if self.long_axis and self.ears == "whole":
            raise EarLabError("whole images are normalised already, so they have no long axis")
        if isinstance(self.by, str):
            object.__setattr__(self, "by", (self.by,))


def evaluate(
    samples: Sequence[Sample],
    setup: Setup = Setup(),
    locator: Locator | None = None,
    matcher: Matcher | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Measure detection on the labelled ears, and recognition on the samples with a subject.

    Parameters
    ----------
    samples : sequence of Sample
        Such as `read_manifest` gives.
    setup : Setup
    locator, matcher : optional
        In place of the shipped locator, and of the shipped matcher as the ``default`` method.
    progress : callable
        Is given each `Step`, and may raise `Cancelled`.

    Returns
    -------
    Evaluation
        Its ``figure(key)`` gives a value with its 95% interval. Rates are in per cent.

    Examples
    --------
    >>> import earlab
    >>> from earlab.core.files import shipped
    >>> samples = earlab.read_manifest(shipped("sample_data") / "manifest.csv")[:8]
    >>> evaluate(samples, Setup("hog-nn")).figure("found").value
    100.0
    """
    return evaluate_methods(samples, [setup.method], setup, locator, matcher, progress).first


def evaluate_methods(
    samples: Sequence[Sample],
    methods: Sequence[Method],
    setup: Setup = Setup(),
    locator: Locator | None = None,
    matcher: Matcher | None = None,
    progress: Progress = silent,
) -> MethodComparison:
    """Measure several methods on the same ears and searches, each image being read once.

    `methods` take the place of the setup's own. The other parameters are those of `evaluate`.

    Returns
    -------
    MethodComparison
        Each method's `Evaluation`, and its paired differences from the first.
    """
    samples = _with_one_spelling(samples)
    matchers = _named_matchers(methods, matcher)
    groups = {column: _groups(samples, column) for column in setup.by}
    protocol = find_protocol(setup.protocol)
    planned, training = protocol.split(samples)
    folds = _usable_folds(samples, planned, matchers, protocol.all_pairs)
    tested = sorted(set(range(len(samples))) - set(training))
    truth = DetectionTruth(
        samples,
        tested if setup.ears in ("located", "cpr") else [],
        Path(setup.masks) if setup.masks else None,
    )
    shared = Evaluation(setup, samples, notes=_notes_on_plan(planned, folds, truth))

    describers = {
        name: each for name, each in matchers.items() if not isinstance(each, Precomputed)
    }
    searched = {index for fold in folds for index in (*fold.gallery, *fold.probes)}
    wanted = {index for indexes in truth.rows.values() for index in indexes}
    wanted |= searched if describers else set()
    readings: dict[int, SampleReading] = {}
    if wanted:
        locator = _locator_for(setup, [samples[index] for index in training], locator, progress)
        shared.models |= {"locator": locator.id} if locator else {}
        reader = SampleReader(samples, setup, locator, describers if folds else {})
        readings = _read(shared, sorted(wanted), reader, progress)
    if truth.rows:
        _add_detection(shared, truth, readings)

    evaluations = {}
    for (name, each), method in zip(matchers.items(), methods, strict=True):
        result = evaluations[name] = _copy_for(shared, name, method)
        if folds:
            templates = _templates(samples, searched, readings, name, each)
            _add_searches(result, folds, templates, each, progress)
        for column, values in groups.items():
            result.figures[f"By {column}"] = _breakdown(result, column, values)
    first, *others = evaluations.values()
    differences = {
        other.name: recognition.paired_differences(first.record, other.record)
        for other in others
        if first.record and other.record
    }
    return MethodComparison(evaluations, differences)


def _with_one_spelling(samples: Sequence[Sample]) -> list[Sample]:
    """Spell each subject's name one way. A row that shows no ear is nobody's probe."""
    spellings, named = Spellings(), []
    for sample in samples:
        subject = None if detection.shows_no_ear(sample) else sample.subject
        named.append(replace(sample, subject=spellings.resolve(subject) if subject else None))
    return named


def _named_matchers(methods: Sequence[Method], default: Matcher | None) -> dict[str, Matcher]:
    if not methods:
        raise EarLabError("there is no method to measure")
    matchers: dict[str, Matcher] = {}
    for method in methods:
        matcher = find_matcher(method, default)
        name = Path(method).name.strip() if isinstance(method, str | Path) else matcher.id
        matchers[f"{name} ({len(matchers) + 1})" if name in matchers else name] = matcher
    return matchers


def _groups(samples: Sequence[Sample], column: str) -> list[str]:
    values = [value or "(none)" for value in column_values(samples, column)]
    if (count := len(set(values))) > MAX_GROUPS:
        raise EarLabError(f"{column} has {count:,} values, over the limit of {MAX_GROUPS} groups")
    return values


def _usable_folds(
    samples: Sequence[Sample],
    folds: Sequence[Fold],
    matchers: Mapping[str, Matcher],
    all_pairs: bool,
) -> list[Fold]:
    """Return the folds that have a search to make, refusing now what would fail later."""
    usable, scores = [], 0
    for fold in folds:
        subjects = [samples[index].subject or "" for index in fold.gallery]
        if not {samples[index].subject for index in fold.probes} & set(subjects):
            continue
        for name, matcher in matchers.items():
            if all_pairs and matcher.learns_from_gallery:
                raise EarLabError(
                    f"{name} learns from a gallery, so it has no score for a pair alone: use "
                    "another protocol, or the classifier nn"
                )
            matcher.check(subjects)
        usable.append(fold)
        scores += len(fold.gallery if all_pairs else fold.probes) * len(fold.gallery)
    if scores > MAX_SCORES:
        raise EarLabError(
            f"this test has {scores:,} pairs, over the limit of {MAX_SCORES:,}: use fewer images"
        )
    return usable


def _notes_on_plan(
    planned: Sequence[Fold], folds: Sequence[Fold], truth: DetectionTruth
) -> list[str]:
    """Say what will not be measured, and refuse a test in which that is everything."""
    no_search = "the protocol finds no subject with both an enrolled image and a probe"
    own_output = (
        f"Detection leaves out {counted(truth.left_out, 'image')} whose ellipses are a locator's "
        "own, accepted unchanged. Those that are left are the harder ones."
    )
    if not (folds or truth.rows):
        no_truth = "no ellipse is tested"
        if truth.left_out:
            no_truth = "every ellipse is a locator's own, accepted unchanged"
        raise EarLabError(f"there is nothing to measure: {no_search}, and {no_truth}")
    notes = [own_output] if truth.left_out else []
    if planned and not folds:
        notes.append(f"Recognition is not measured: {no_search}.")
    return notes


def _locator_for(
    setup: Setup, teachers: Sequence[Sample], given: Locator | None, progress: Progress
) -> Locator | None:
    if setup.ears == "whole":
        return None
    if setup.ears != "cpr":
        return given or load_locator()
    if not teachers:
        raise EarLabError(f"the {setup.protocol} protocol sets nobody aside to train CPR")
    return train_locator(teachers, CascadeSettings(proposals=False), progress)


def _read(
    result: Evaluation, wanted: Sequence[int], reader: SampleReader, progress: Progress
) -> dict[int, SampleReading]:
    readings = {}
    samples = [result.samples[index] for index in wanted]
    outcomes = each_image(samples, reader, "Reading ears", progress)
    for index, outcome in zip(wanted, outcomes, strict=True):
        if isinstance(outcome, FileError):
            result.problems.append(outcome)
        else:
            readings[index], result.ears[index] = outcome, outcome.ear
    if not readings:
        raise EarLabError(f"no image could be read. The first: {result.problems[0]}")
    return readings


def _add_detection(
    result: Evaluation, truth: DetectionTruth, readings: Mapping[int, SampleReading]
) -> None:
    images = []
    for image, (first, *_) in truth.rows.items():
        judged = truth.judge(image, readings[first].located if first in readings else ())
        images.append(judged)
        result.detections += judged.detections()
        if judged.located and not judged.truths:
            what, sample = "an ear was located where there is none", judged.sample
            result.mistakes.append(Mistake(sample, what, [("Located", sample, judged.located[0])]))
    for each in result.detections:
        if each.dice <= detection.FOUND_DICE:
            what = f"Dice {each.dice:.2f} with the label" if each.ear else "no ear located"
            views = [("Labelled", each.sample, each.truth.ear), ("Located", each.sample, each.ear)]
            result.mistakes.append(Mistake(each.sample, what, views))
    figures = detection.detection_figures(result.detections) if result.detections else []
    result.figures["Detection"] = figures + detection.precision_figures(images)
    if any(not hit for image in images if image.truths for hit in image.hits()):
        result.notes.append("Precision counts an ear that nobody labelled as a false alarm.")


def _copy_for(shared: Evaluation, name: str, method: Method) -> Evaluation:
    return replace(
        shared,
        setup=replace(shared.setup, method=method),
        name=name,
        models=dict(shared.models),
        figures=dict(shared.figures),
        notes=list(shared.notes),
        mistakes=list(shared.mistakes),
    )


def _templates(
    samples: Sequence[Sample],
    searched: set[int],
    readings: Mapping[int, SampleReading],
    name: str,
    matcher: Matcher,
) -> dict[int, Template]:
    found = {}
    for index in searched:
        if isinstance(matcher, Precomputed):
            template = matcher.look_up(samples[index])
        else:
            template = readings[index].templates.get(name) if index in readings else None
        if template:
            found[index] = template
    return found


def _add_searches(
    result: Evaluation,
    folds: Sequence[Fold],
    templates: Mapping[int, Template],
    matcher: Matcher,
    progress: Progress,
) -> None:
    samples = result.samples
    result.models["matcher"] = matcher.id
    searched = {index for fold in folds for index in (*fold.gallery, *fold.probes)}
    if failed := len(searched) - len(templates):
        result.notes.append(
            f"No ear came from {failed:,} of {len(searched):,} images. A search that needed one "
            "counts as an error."
        )
    enrolled = ({samples[i].subject for i in fold.gallery if i in templates} for fold in folds)
    enough_people = min(map(len, enrolled)) >= recognition.FEWEST_PEOPLE
    if find_protocol(result.setup.protocol).all_pairs:
        record = run_all_pairs(samples, folds[0], templates, matcher, progress)
    else:
        if repeated := _repeated(samples, folds):
            result.notes.append(f"{repeated} is both enrolled and a probe, which flatters.")
        record = run_searches(samples, folds, templates, matcher, progress, enough_people)
    recognition.add_recognition(result, record, enough_people)


def _repeated(samples: Sequence[Sample], folds: Sequence[Fold]) -> Path | None:
    """Return an image whose ear some fold both enrols and searches with."""
    ears = [(sample.image, sample.subject, sample.side) for sample in samples]
    for fold in folds:
        if both := {ears[i] for i in fold.gallery} & {ears[i] for i in fold.probes}:
            return min(image for image, _, _ in both)
    return None


def _breakdown(result: Evaluation, column: str, values: Sequence[str]) -> list[Estimate]:
    figures = []
    value_of = {id(sample): value for sample, value in zip(result.samples, values, strict=True)}
    for value in sorted(set(values), key=natural_order):
        if own := [each for each in result.detections if value_of[id(each.sample)] == value]:
            found = detection.found_figure(own)
            figures.append(found._replace(key=f"found[{column}={value}]", title=f"{value}: found"))
        if result.record:
            chosen = np.array(values) == value
            figures += recognition.breakdown(result.record, column, value, chosen)
    return figures
