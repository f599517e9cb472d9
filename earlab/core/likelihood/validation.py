"""Judging held-out ratios, with intervals that resample people and not pairs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from earlab.core.arrays import Array
from earlab.core.likelihood import ratios
from earlab.core.likelihood.curve import TIPPETT_AT, Validation
from earlab.core.likelihood.observation import LEAST_PX
from earlab.core.likelihood.sets import CONDITIONS
from earlab.core.likelihood.trials import CalibrationTrials

LEAST_PEOPLE = 20
LEAST_PAIRS = 60
"""Of each kind, for a figure to be given."""

PRIORS_AT = np.linspace(-2.5, 2.5, 21)
"""The log10 prior odds at which a record holds the empirical cross-entropy (ECE)."""

_DRAWS = 1000

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class ConditionRecord:
    """One row of a validation record. Intervals hold 95% of 1,000 draws of the people."""

    validation: Validation
    cllr_interval: Interval
    misleading_genuine_interval: Interval
    misleading_impostor_interval: Interval
    genuine_under_hundredth: float
    impostor_over_hundred: float
    withheld: float  # The share of its comparisons, which count as a ratio of 1.
    ece: tuple[float, ...]  # At `PRIORS_AT`.
    ece_min: tuple[float, ...]

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        """Return the row that `dataclasses.asdict` and JSON stored."""
        parts: dict[str, Any] = {}
        for name, value in values.items():
            if name == "validation":
                parts[name] = Validation.from_json(value)
            elif name.endswith("interval") or name.startswith("ece"):
                count = len(PRIORS_AT) if name.startswith("ece") else 2
                parts[name] = tuple(np.array(value, float).reshape(count).tolist())
            else:
                parts[name] = float(value)
        return cls(**parts)


def trial_weights(trials: CalibrationTrials) -> Array:
    """Weigh trials so that each kind sums to 1, and that within it the sources count equally.

    Within a source, single images count as much as all sets together. A group with few trials of
    either kind, or few people, counts less.
    """
    sources = np.unique(trials.source, return_inverse=True)[1]
    groups = 2 * sources + (trials.images > 1).any(axis=1)
    kinds = trials.genuine.astype(int)
    counts = np.zeros((groups.max() + 1, 2))
    np.add.at(counts, (groups, kinds), 1)
    people = [
        len(np.unique(trials.first[trials.genuine & (groups == x)])) for x in range(len(counts))
    ]
    importance = np.minimum(counts.min(axis=1) / LEAST_PAIRS, np.divide(people, LEAST_PEOPLE))
    importance = importance.clip(1e-6, 1)
    weights = importance[groups] / counts[groups, kinds]
    weights /= np.bincount(kinds, weights)[kinds]
    return np.asarray(weights)


def is_enough(trials: CalibrationTrials) -> bool:
    """Say whether there are enough trials of both kinds to give a figure."""
    return bool(min(trials.genuine.sum(), (~trials.genuine).sum()) >= LEAST_PAIRS)


def validate(condition: str, trials: CalibrationTrials, log10_lr: Array) -> Validation:
    """Return the figures of some trials' held-out ratios."""
    genuine, weights = trials.genuine, trial_weights(trials)
    kinds = log10_lr[genuine], log10_lr[~genuine]
    shares = weights[genuine], weights[~genuine]
    sources = [trials.source == name for name in np.unique(trials.source)]
    costs = [
        ratios.cllr(log10_lr[among & genuine], log10_lr[among & ~genuine])
        for among in sources
        if is_enough(trials[among])
    ]
    cllr = ratios.cllr(*kinds, shares)
    same, different = (
        tuple(ratios.tippett(values, TIPPETT_AT, share).round(4).tolist())
        for values, share in zip(kinds, shares, strict=True)
    )
    return Validation(
        condition,
        people=len(np.unique(trials.first[genuine])),
        genuine_pairs=len(kinds[0]),
        impostor_pairs=len(kinds[1]),
        cllr=round(cllr, 4),
        worst_cllr=round(max(costs) if len(costs) > 1 else cllr, 4),
        cllr_min=round(ratios.cllr_min(*kinds, shares), 4),
        misleading_genuine=round(float(shares[0] @ (kinds[0] < 0)), 4),
        misleading_impostor=round(float(shares[1] @ (kinds[1] > 0)), 4),
        tippett_genuine=same,
        tippett_impostor=different,
        sources=max(len(costs), 1),
    )


def record_conditions(trials: CalibrationTrials, log10_lr: Array) -> tuple[ConditionRecord, ...]:
    """Return the rows of a validation record, the first of which is for all the trials."""
    return tuple(
        _record(name, trials[chosen], log10_lr[chosen])
        for name, chosen in _conditions(trials)
        if is_enough(trials[chosen])
    )


def _conditions(trials: CalibrationTrials) -> Iterator[tuple[str, Array]]:
    values = dict(zip(CONDITIONS, trials.conditions.T, strict=True))
    questioned, reference = trials.images.T
    single = (questioned == 1) & (reference == 1)
    # The size of two equal ears that would be as hard as the pair is.
    size_px = LEAST_PX * np.sqrt(2) / values["blur"] ** 2
    yield "all comparisons", np.ones(len(trials), bool)
    yield "one against one", single
    yield "one against one, 100 px or more", single & (size_px >= 100)
    yield "one against one, 50 to 100 px", single & (size_px >= 50) & (size_px < 100)
    yield "one against one, under 50 px", single & (size_px < 50)
    yield "one against one, similar views", single & (values["view"] < 0.25)
    yield "one against one, different views", single & (values["view"] >= 0.25)
    yield "one against one, partly hidden", single & (values["cover"] >= 0.2)
    yield "one against one, opposite ears", single & (values["opposite ears"] > 0.5)
    yield "one against 2 or 3", (questioned == 1) & (reference > 1) & (reference <= 3)
    yield "one against 5 or 10", (questioned == 1) & (reference > 3)
    yield "several against several", questioned > 1
    if len(names := np.unique(trials.source)) > 1:
        for name in names:
            yield f"source: {name or 'unnamed'}", trials.source == name


def _record(condition: str, trials: CalibrationTrials, log10_lr: Array) -> ConditionRecord:
    genuine, weights = trials.genuine, trial_weights(trials)
    kinds = log10_lr[genuine], log10_lr[~genuine]
    shares = weights[genuine], weights[~genuine]
    toward_truth = np.where(genuine, log10_lr, -log10_lr)
    costs = _resampled(trials, weights, np.logaddexp(0, -toward_truth * np.log(10)) / np.log(2))
    validation = validate(condition, trials, log10_lr)
    same, different = (
        _interval(rates) if rates.any() else (0.0, round(min(3 / validation.people, 1), 4))
        for rates in _resampled(trials, weights, toward_truth < 0)
    )
    best = ratios.best_ratios(*kinds, shares)
    return ConditionRecord(
        validation,
        cllr_interval=_interval((costs[0] + costs[1]) / 2),
        misleading_genuine_interval=same,
        misleading_impostor_interval=different,
        genuine_under_hundredth=round(float(shares[0] @ (kinds[0] < -2)), 5),
        impostor_over_hundred=round(float(shares[1] @ (kinds[1] > 2)), 5),
        withheld=round(float(weights @ (log10_lr == 0)) / 2, 4),
        ece=tuple(round(ratios.cross_entropy(*kinds, x, shares), 4) for x in PRIORS_AT),
        ece_min=tuple(round(ratios.cross_entropy(*best, x, shares), 4) for x in PRIORS_AT),
    )


def _resampled(trials: CalibrationTrials, weights: Array, values: Array) -> tuple[Array, Array]:
    """Return the means of `values` over genuine and over impostor trials, for each draw of people.

    A person who is drawn m times counts m times, and a pair of strangers by the product.
    """
    from scipy.sparse import coo_array

    people, places = np.unique([trials.first, trials.second], return_inverse=True)
    first, second = places.reshape(2, -1)
    count, genuine = len(people), trials.genuine
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _DRAWS)

    def sums(amounts: Array) -> Array:
        own = np.bincount(first[genuine], amounts[genuine], count)
        pairs = coo_array((amounts[~genuine], (first[~genuine], second[~genuine])), (count, count))
        return np.array([draws @ own, ((draws @ pairs.tocsr()) * draws).sum(axis=1)])

    same, different = sums(weights * values) / sums(weights).clip(1e-12)
    return same, different


def _interval(values: Array) -> Interval:
    low, high = np.percentile(values, [2.5, 97.5]).round(4).tolist()
    return low, high
