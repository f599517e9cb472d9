"""Running a protocol's searches on features that were computed once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate.metrics import Searches, Trials
from earlab.core.evaluate.protocols import Fold
from earlab.core.imaging.load import load_image
from earlab.core.match.papers.classifiers import Scores
from earlab.core.match.papers.descriptor_matcher import DescriptorMatcher
from earlab.core.match.patch.matcher import PatchMatcher, subject_scores
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample

Result = TypeVar("Result")
OPEN_SET_ROUNDS = 5


@dataclass(frozen=True, slots=True)
class SearchResults:
    """What each search of a test was, and what it gave.

    Parameters
    ----------
    subjects : list of str
        The names of the people that `searches` numbers.
    probes, folds : [search]
        The probe's position among the samples, and the name of its fold.
    matches : int array, [search, person]
        The position of that person's most alike image, or -1.
    open_set : Trials, optional
        Searches with a fifth of the people left out of the gallery, each fifth in turn.
    """

    searches: Searches
    subjects: list[str]
    probes: Array
    folds: list[str]
    matches: Array
    open_set: Trials | None


def each_image(
    samples: Sequence[Sample],
    work: Callable[[Sample, Image], Result],
    what: str,
    progress: Progress,
) -> list[Result | FileError]:
    """Return, in order, each sample's result or why it has none. Every core is used."""

    def attempt(sample: Sample) -> Result | FileError:
        try:
            return work(sample, load_image(sample.image))
        except FileError as error:
            return error
        except EarLabError as error:
            return FileError(sample.image, str(error))

    results: list[Result | FileError] = []
    for result in in_threads(attempt, samples):
        results.append(result)
        progress(Step(what, len(results), len(samples)))
    return results


def run_searches(
    samples: Sequence[Sample],
    folds: Sequence[Fold],
    features: Mapping[int, Any],
    scorer: DescriptorMatcher | PatchMatcher,
    progress: Progress,
    open_set: bool = False,
) -> SearchResults:
    """Search with every probe whose subject the fold enrols.

    `features` has the vector or template of each sample that has one, by position. A probe that
    has none, or whose subject has none enrolled, is a search that failed.
    """
    named = {i: samples[i].subject or "" for fold in folds for i in (*fold.gallery, *fold.probes)}
    subjects = sorted(set(named.values()))
    person = np.full(len(samples), -1)
    person[list(named)] = [*map({name: n for n, name in enumerate(subjects)}.get, named.values())]
    parts, rounds = [], []
    for number, fold in enumerate(folds):
        progress(Step("Searching", number, len(folds)))
        rank = _ranker(fold, features, person, scorer, progress)
        probes = np.array(fold.probes, int)
        mated = np.isin(person[probes], person[fold.gallery])
        scores, matches = rank(np.ones(len(subjects), bool))
        parts.append((scores[mated], matches[mated], probes[mated], [fold.name] * mated.sum()))
        for turn in range(OPEN_SET_ROUNDS * open_set):
            group = (np.arange(len(subjects)) + turn) % OPEN_SET_ROUNDS
            searches = Searches(rank(group > 0).values, person[probes])
            rounds.append(_open_trials(searches, group[person[probes]], mated))
    scores, matches, probes, names = (np.concatenate(part) for part in zip(*parts, strict=True))
    trials = [np.concatenate(part, axis=-1) for part in zip(*rounds, strict=True)]
    searches, opened = Searches(scores, person[probes]), Trials(*trials) if trials else None
    return SearchResults(searches, subjects, probes, names.tolist(), matches, opened)


def _ranker(
    fold: Fold,
    features: Mapping[int, Any],
    person: Array,
    scorer: DescriptorMatcher | PatchMatcher,
    progress: Progress,
) -> Callable[[Array], Scores]:
    """Return a function that scores the fold's probes with only the marked people enrolled."""
    gallery = np.array([index for index in fold.gallery if index in features], int)
    usable = np.flatnonzero([index in features for index in fold.probes])
    enrolled, probes = [features[i] for i in gallery], [features[fold.probes[i]] for i in usable]
    if isinstance(scorer, PatchMatcher):
        alike = np.empty((len(probes), len(enrolled)), np.float32)
        for row, found in enumerate(
            in_threads(partial(scorer.scores, references=enrolled), probes)
        ):
            progress(Step("Comparing", row, len(probes)))
            alike[row] = found

    def rank(present: Array) -> Scores:
        shape = len(fold.probes), len(present)
        scores = Scores(np.full(shape, np.nan, np.float32), np.full(shape, -1, np.int32))
        kept = np.flatnonzero(present[person[gallery]])
        if len(kept) and probes:
            people, labels = np.unique(person[gallery[kept]], return_inverse=True)
            if isinstance(scorer, PatchMatcher):
                values, rows = subject_scores(alike[:, kept], labels)
            else:
                names = [f"{label:09}" for label in labels]  # These sort as the labels do.
                fitted = scorer.fit(np.array([enrolled[i] for i in kept]), names, progress)
                values, rows = fitted.scores(np.array(probes))
            scores.values[np.ix_(usable, people)] = values
            scores.rows[np.ix_(usable, people)] = gallery[kept][rows]
        return scores

    return rank


def _open_trials(searches: Searches, groups: Array, mated: Array) -> Trials:
    """Count group 0's probes as strangers' and group 1's as genuine, so each is both once."""
    best = np.nan_to_num(searches.scores, nan=-np.inf).max(axis=1)
    known, strangers = mated & (groups == 1), (groups == 0) & np.isfinite(best)
    people = np.array([searches.persons[strangers], np.full(strangers.sum(), -1)])
    return Trials(searches.mate_scores()[known], searches.persons[known], best[strangers], people)
