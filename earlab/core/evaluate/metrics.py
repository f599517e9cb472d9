"""Identification and verification figures from scores. A higher score is more alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.evaluate.bootstrap import Estimate, draw_people, rate, share
from earlab.core.jit import kernel

RANKS = (1, 5, 10)
FMRS = (0.01, 0.001)
FPIRS = (0.1, 0.01)


class Trials(NamedTuple):
    """Scores that should pass a threshold, and scores that should not, with the people in each.

    People are numbered from 0. A genuine score of minus infinity is a failure, which passes no
    threshold. `impostor_people` is ``[2, trial]``; -1 in its second row means nobody in particular.
    """

    genuine: Array
    genuine_people: Array
    impostor: Array
    impostor_people: Array


@dataclass(frozen=True, slots=True)
class Searches:
    """Probes' scores against enrolled people.

    Parameters
    ----------
    scores : array, [search, person]
        NaN where the two were not compared: the person is not enrolled, or an ear was not found.
    persons : int array, [search]
        Whose probe each one is.
    """

    scores: Array
    persons: Array

    def mate_scores(self) -> Array:
        """Return each search's score for its own person, or minus infinity."""
        own = self.scores[np.arange(len(self.persons)), self.persons]
        return np.where(np.isnan(own), -np.inf, own)

    def ranks(self) -> Array:
        """Return each probe's own person's place. Ties count against; a failure is infinite."""
        own = self.mate_scores()
        return np.where(np.isinf(own), np.inf, (self.scores >= own[:, None]).sum(axis=1))

    def cmc(self) -> Array:
        """Return rank-k as a share, for k from 1 to the most people that a search compared."""
        most = max(1, np.isfinite(self.scores).sum(axis=1).max())
        shares: Array = np.sort(self.ranks()).searchsorted(np.arange(1, most + 1), "right")
        return shares / len(self.persons)

    def trials(self) -> Trials:
        """Return every score as a verification trial."""
        strangers = np.isfinite(self.scores)
        strangers[np.arange(len(self.persons)), self.persons] = False
        search, other = strangers.nonzero()
        people = np.array([self.persons[search], other], np.int32)
        return Trials(self.mate_scores(), self.persons, self.scores[strangers], people)


def rank_figures(searches: Searches, ranks: Sequence[int] = RANKS) -> list[Estimate]:
    """Return rank-k for the ranks below the gallery's size."""
    places, people = searches.ranks(), len(searches.cmc())
    note = f"{len(places):,} searches, N = {people:,}"
    return [
        share(f"rank_{k}", f"Rank-{k}", places <= k, searches.persons, note if k == 1 else "")
        for k in ranks
        if k == 1 or k < people
    ]


def verification_figures(trials: Trials, fmrs: Sequence[float] = FMRS) -> list[Estimate]:
    """Return the EER, and the FNMR at each FMR."""
    rates, people = error_rates(trials, fmrs), len(np.unique(trials.genuine_people))
    note = f"{len(trials.genuine):,} genuine and {len(trials.impostor):,} impostor scores"
    figures = _at_limits("FNMR", "FMR", fmrs, rates[:, 1:], trials, "impostor scores")
    return [rate("eer", "EER", rates[:, 0], people, note), *figures]


def open_set_figures(trials: Trials, fpirs: Sequence[float] = FPIRS) -> list[Estimate]:
    """Return the FNIR at each FPIR. An impostor score is the best in a stranger's search."""
    rates = error_rates(trials, fpirs)[:, 1:]
    return _at_limits("FNIR", "FPIR", fpirs, rates, trials, "searches for strangers")


def det_curve(trials: Trials, points: int = 400) -> tuple[Array, Array, Array]:
    """Return thresholds, and at each the share of false matches and of false non-matches."""
    genuine, impostor = np.sort(trials.genuine), np.sort(trials.impostor)
    passed = genuine[np.isfinite(genuine)]
    from_top = np.geomspace(1, max(1, len(impostor)), points).astype(int)[: points * impostor.size]
    thresholds = np.unique(
        np.concatenate([passed[:: 1 + len(passed) // points], impostor[-from_top]])
    )
    thresholds = thresholds[np.isfinite(thresholds)]
    false_matches = 1 - impostor.searchsorted(thresholds) / len(impostor)
    return thresholds, false_matches, genuine.searchsorted(thresholds) / len(genuine)


def _at_limits(
    miss: str, false: str, limits: Sequence[float], rates: Array, trials: Trials, counted: str
) -> list[Estimate]:
    figures, people = [], len(np.unique(trials.genuine_people))
    for limit, shares in zip(limits, rates.T, strict=True):
        key, title = f"{miss}_at_{false}_{limit:g}".lower(), f"{miss} at {false} {100 * limit:g}%"
        if len(trials.impostor) < (needed := math.ceil(3 / limit - 1e-9)):
            note = f"needs {needed:,} {counted}, has {len(trials.impostor):,}"
            figures.append(Estimate(key, title, None, note=note))
        else:
            figures.append(rate(key, title, shares, people))
    return figures


def check_rates(rates: Sequence[float]) -> None:
    """Refuse an FMR or FPIR that is not a share."""
    for value in rates:
        if not 1e-9 <= value < 1:
            raise EarLabError(f"a false match rate is a share, such as 0.01 for 1%, not {value}")


def error_rates(trials: Trials, limits: Sequence[float], people: int = 0) -> Array:
    """Return ``[draw, (EER, the miss rate at each limit of the false rate)]``.

    Two calls that give the same number of `people` make the same draws of them.
    """
    check_rates(limits)
    genuine, owners, impostor, pairs = trials
    people = people or 1 + max(owners.max(initial=0), pairs.max(initial=0))
    # A pair weighs the product of its two people's draws; the last column stands for nobody.
    draws = np.pad(draw_people(people).astype(float), ((0, 0), (0, 1)), constant_values=1)
    first = np.concatenate([owners, pairs[0]]).astype(np.int32)
    second = np.concatenate([np.full(len(owners), -1), pairs[1]]).astype(np.int32) % (people + 1)
    cell = pairs[0].astype(np.int64) * (people + 1) + second[len(owners) :]
    table = np.bincount(cell, minlength=(people + 1) ** 2).reshape(people + 1, -1)
    totals = np.column_stack([draws[:, owners].sum(axis=1), ((draws @ table) * draws).sum(axis=1)])
    scores = np.concatenate([genuine, impostor]).astype(float)
    order = np.argsort(-scores)[: np.isfinite(scores).sum()]
    ordered = scores[order], first[order], second[order], order < len(genuine)
    return _lower_threshold(*ordered, draws, totals, np.array(limits, float))


@kernel
def _lower_threshold(
    scores: Array,
    first: Array,
    second: Array,
    is_genuine: Array,
    draws: Array,
    totals: Array,
    limits: Array,
) -> Array:
    """For each draw, lower the threshold through falling scores until every figure is known."""
    rates, last = np.full((len(draws), 1 + len(limits)), np.nan), 0.0
    for limit in limits:
        last = max(last, limit)
    for draw in range(len(draws)):
        weights, genuine, impostor = draws[draw], totals[draw, 0], totals[draw, 1]
        if genuine == 0 or impostor == 0:
            continue
        rates[draw], rates[draw, 0] = 1.0, 0.5
        missed, matched, closest = genuine, 0.0, 1.0
        for i in range(len(scores)):
            if is_genuine[i]:
                missed -= weights[first[i]]
            else:
                matched += weights[first[i]] * weights[second[i]]
            if i + 1 < len(scores) and scores[i + 1] == scores[i]:
                continue
            fmr, fnmr = matched / impostor, missed / genuine
            for k in range(len(limits)):
                if fmr <= limits[k] + 1e-12:
                    rates[draw, 1 + k] = fnmr
            if abs(fmr - fnmr) < closest:
                closest, rates[draw, 0] = abs(fmr - fnmr), (fmr + fnmr) / 2
            if fmr >= fnmr and fmr > last + 1e-12:
                break
    return rates
