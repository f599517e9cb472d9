"""The papers' experiments on AMI and IIT Delhi, by the same code as any other evaluation."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import FileError
from earlab.core.evaluate import published
from earlab.core.evaluate.bootstrap import Estimate
from earlab.core.evaluate.identification import Result, SearchResults, each_image, run_searches
from earlab.core.evaluate.metrics import rank_figures, verification_figures
from earlab.core.evaluate.protocols import AMI_NAME, PROTOCOLS
from earlab.core.geometry import Ear
from earlab.core.imaging.find import find_images
from earlab.core.locate import locate
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.match import Template, find_matcher
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample

_STRIP_NAME = re.compile(r"(\d+)_\d+")
_STRIP_FOLDERS = {"125": "Delhi-1", "221": "Delhi-2"}


class ReproducedResult(NamedTuple):
    """One cell of a paper's table, with ours.

    `condition` is the protocol on IIT Delhi, and ``cpr`` or ``whole`` on AMI. `even` is rank-1 for
    the probes of even-numbered subjects, on whom no setting was chosen; `folds` is each fold's.
    """

    dataset: str
    method: str
    condition: str
    rank_1: Estimate
    published_rank_1: float
    even: float | None
    folds: dict[str, float]
    eer: Estimate | None = None
    published_eer: float | None = None


def find_sets(folder: Path) -> dict[str, list[Sample]]:
    """Return whichever of AMI, Delhi-1 and Delhi-2 lie under a folder, by their makers' names."""
    if not folder.is_dir():
        raise FileError(folder, "there is no such folder")
    sets: dict[str, dict[str, Sample]] = {}
    for path in find_images([folder.resolve()]):
        if found := AMI_NAME.fullmatch(path.stem):
            name = "AMI"
        elif path.parent.name in _STRIP_FOLDERS and (found := _STRIP_NAME.fullmatch(path.stem)):
            name = _STRIP_FOLDERS[path.parent.name]
        else:
            continue
        # A second copy of a set would put each probe in the gallery.
        sets.setdefault(name, {}).setdefault(path.stem.lower(), Sample(path, found[1]))
    return {name: list(samples.values()) for name, samples in sorted(sets.items())}


def reproduce_ami(
    samples: Sequence[Sample], progress: Progress = silent
) -> Iterator[ReproducedResult]:
    """Yield Pflug and Busch's rows. With no ellipses, CPR learns from the shipped locator's."""
    folds, training = PROTOCOLS["ami"].split(samples)
    teachers = [samples[index] for index in training]
    if not any(sample.ellipse for sample in teachers):
        teachers = _all_read(each_image(teachers, _label, "Locating ears for CPR", progress))
    locator = train_locator(teachers, CascadeSettings(proposals=False), progress)
    methods = {name: find_matcher(f"{name}-lda") for name, _ in published.AMI}

    def describe(_: Sample, image: Image) -> dict[tuple[str, str], Template]:
        ears: dict[str, Ear | None] = {"cpr": locator.locate(image)[0], "whole": None}
        return {(n, c): m.template(image, ears[c]) for n, m in methods.items() for c in ears}

    tested = sorted({index for fold in folds for index in (*fold.gallery, *fold.probes)})
    read = _all_read(each_image([samples[i] for i in tested], describe, "Describing", progress))
    for (name, classifier), figures in published.AMI.items():
        method = f"{name}-{classifier}"
        for condition, (eer, rank_1) in zip(("cpr", "whole"), figures, strict=True):
            features = {i: each[name, condition] for i, each in zip(tested, read, strict=True)}
            record = run_searches(samples, folds, features, find_matcher(method), progress)
            ours = verification_figures(record.trials, ())[0]
            row = _row("AMI", method, condition, record, rank_1)
            yield row._replace(eer=ours, published_eer=eer)


def reproduce_delhi(
    dataset: str, samples: Sequence[Sample], progress: Progress = silent
) -> Iterator[ReproducedResult]:
    """Yield Benzaoui, Hezil and Boukrouche's rows for ``Delhi-1`` or ``Delhi-2``."""
    strips = _all_read(each_image(samples, lambda _, image: image, "Reading", progress))
    for name, kernels in published.DELHI.items():
        methods = [f"{name}-{kernel}" for kernel in ("svm", "rbf")]
        describer = find_matcher(methods[0])  # The two kernels read the same features.
        features = {index: describer.template(strip, None) for index, strip in enumerate(strips)}
        for method, figures in zip(methods, kernels, strict=True):
            for (column, protocol), rank_1 in zip(published.DELHI_COLUMNS, figures, strict=True):
                if column == dataset:
                    folds = PROTOCOLS[protocol].split(samples).folds
                    record = run_searches(samples, folds, features, find_matcher(method), progress)
                    yield _row(dataset, method, protocol, record, rank_1)


def _label(sample: Sample, image: Image) -> Sample:
    ears = locate(image)
    return replace(sample, ellipse=ears[0], side=ears[0].side) if ears else sample


def _all_read(outcomes: Sequence[Result | FileError]) -> list[Result]:
    """Stop at a damaged image: a set with one missing is not the published set."""
    results = []
    for outcome in outcomes:
        if isinstance(outcome, FileError):
            raise outcome
        results.append(outcome)
    return results


def _row(
    dataset: str, method: str, condition: str, record: SearchResults, rank_1: float
) -> ReproducedResult:
    hits, folds = 100.0 * (record.searches.ranks() == 1), np.array(record.folds)
    even = np.array([int(subject) % 2 == 0 for subject in record.subjects])[record.searches.persons]
    by_fold = {name: float(hits[folds == name].mean()) for name in dict.fromkeys(record.folds)}
    ours, untuned = (
        rank_figures(record.searches)[0],
        float(hits[even].mean()) if even.any() else None,
    )
    return ReproducedResult(dataset, method, condition, ours, rank_1, untuned, by_fold)
