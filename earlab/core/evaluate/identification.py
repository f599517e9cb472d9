"""Running a protocol's searches on templates that were made once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate.metrics import Searches, Trials
from earlab.core.evaluate.protocols import Fold
from earlab.core.imaging.load import load_image
from earlab.core.match import Matcher, Scores, Template, best_per_subject
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample

Result = TypeVar("Result")
OPEN_SET_ROUNDS = 5
MAX_SCORES = 20_000_000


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
    trials : Trials
        The scores that verification is judged on.
    open_set : Trials, optional
        Searches with a fifth of the people left out of the gallery, each fifth in turn.
    """

    searches: Searches
    subjects: list[str]
    probes: Array
    folds: list[str]
    matches: Array
    trials: Trials
    open_set: Trials | None = None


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
    templates: Mapping[int, Template],
    matcher: Matcher,
    progress: Progress = silent,
    open_set: bool = False,
) -> SearchResults:
    """Search with every probe whose subject the fold enrols.

    `templates` has the template of each sample that has one, by position. A probe that has none,
    or whose subject has none enrolled, is a search that failed.
    """
    used = [index for fold in folds for index in (*fold.gallery, *fold.probes)]
    subjects, person = _number_people(samples, used)
    parts, rounds = [], []
    for number, fold in enumerate(folds):
        progress(Step("Searching", number, len(folds)))
        rank = _ranker(fold, templates, person, matcher, progress)
        probes = np.array(fold.probes, int)
        mated = np.isin(person[probes], person[fold.gallery])
        scores, matches = rank(np.ones(len(subjects), bool))
        parts.append((scores[mated], matches[mated], probes[mated], [fold.name] * mated.sum()))
        for turn in range(OPEN_SET_ROUNDS if open_set else 0):
            group = (np.arange(len(subjects)) + turn) % OPEN_SET_ROUNDS
            searches = Searches(rank(group > 0).values, person[probes])
            rounds.append(_open_trials(searches, group[person[probes]], mated))
    scores, matches, probes, names = (np.concatenate(part) for part in zip(*parts, strict=True))
    searches, opened = Searches(scores, person[probes]), None
    if rounds:
        opened = Trials(*(np.concatenate(part, axis=-1) for part in zip(*rounds, strict=True)))
    trials = searches.trials()
    return SearchResults(searches, subjects, probes, names.tolist(), matches, trials, opened)


def run_all_pairs(
    samples: Sequence[Sample],
    fold: Fold,
    templates: Mapping[int, Template],
    matcher: Matcher,
    progress: Progress = silent,
) -> SearchResults:
    """Score every pair of the fold's enrolled images once, and search with each among the rest.

    A subject's score is their best image's. Pairs from one photo are left out, and so are pairs of
    one subject's opposite ears.
    """
    subjects, person = _number_people(samples, fold.gallery)
    everyone = np.array(fold.gallery)
    usable = np.array([index in templates for index in everyone])
    alike = np.full((len(everyone), len(everyone)), -np.inf)
    described = [templates[index] for index in everyone[usable]]
    alike[np.ix_(usable, usable)] = matcher.score_matrix(described, described, progress)

    _, photo = np.unique([str(samples[index].image) for index in everyone], return_inverse=True)
    side = np.array([{"left": -1, "right": 1, None: 0}[samples[index].side] for index in everyone])
    people = person[everyone]
    same_person = people[:, None] == people
    opposite = side[:, None] * side < 0
    counted = (photo[:, None] != photo) & ~(same_person & opposite)
    alike[~counted] = -np.inf

    once = np.triu(counted, 1)
    first, second = (once & same_person).nonzero()
    one, other = (once & ~same_person & np.isfinite(alike)).nonzero()
    strangers = np.array([people[one], people[other]], np.int32)
    trials = Trials(alike[first, second], people[first], alike[one, other], strangers)

    is_probe = (counted & same_person).any(axis=1)
    values, rows = best_per_subject(alike[is_probe], people)
    scored = np.isfinite(values)
    searches = Searches(np.where(scored, values, np.nan), people[is_probe])
    matches, names = np.where(scored, everyone[rows], -1), [fold.name] * int(is_probe.sum())
    return SearchResults(searches, subjects, everyone[is_probe], names, matches, trials)


def _number_people(samples: Sequence[Sample], used: Sequence[int]) -> tuple[list[str], Array]:
    """Return the used samples' subjects, and each sample's number among them; -1 if unused."""
    subjects = sorted({samples[index].subject or "" for index in used})
    numbers = {name: number for number, name in enumerate(subjects)}
    person = np.full(len(samples), -1)
    for index in used:
        person[index] = numbers[samples[index].subject or ""]
    return subjects, person


def _ranker(
    fold: Fold,
    templates: Mapping[int, Template],
    person: Array,
    matcher: Matcher,
    progress: Progress,
) -> Callable[[Array], Scores]:
    """Return a function that scores the fold's probes with only the marked people enrolled."""
    gallery = np.array([index for index in fold.gallery if index in templates], int)
    usable = np.flatnonzero([index in templates for index in fold.probes])
    enrolled = [templates[index] for index in gallery]
    probes = [templates[fold.probes[place]] for place in usable]
    alike = matcher.score_matrix(probes, enrolled, progress) if probes and enrolled else None

    def rank(present: Array) -> Scores:
        shape = len(fold.probes), len(present)
        scores = Scores(np.full(shape, np.nan), np.full(shape, -1, np.int32))
        kept = np.flatnonzero(present[person[gallery]])
        if len(kept) and alike is not None:
            people, labels = np.unique(person[gallery[kept]], return_inverse=True)
            names = [f"{label:09}" for label in labels]  # These sort as the labels do.
            ranker = matcher.enrol([enrolled[place] for place in kept], names, progress)
            values, rows = ranker.scores(probes, alike[:, kept])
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
