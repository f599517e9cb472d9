"""From two sets of ears to one score and one likelihood ratio."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.likelihood import sets
from earlab.core.likelihood.banded import BandedCalibration
from earlab.core.likelihood.calibration import AnyCalibration, Calibration, calibration_id
from earlab.core.likelihood.curve import Curve
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.normalisation import DescribedPopulation, ScoreTable, cohort_table
from earlab.core.likelihood.observation import EarObservation, observe_ear
from earlab.core.likelihood.population import LEAST_STRANGERS
from earlab.core.likelihood.result import EarUsed, LikelihoodRatio, Role
from earlab.core.match import WorkspaceMatcher
from earlab.core.parallel import in_threads

MOST_IMAGES = 100
"""On each side of a comparison."""

DISCOUNT = 0.75
"""What is left of a log ratio where an examiner found the ears limited or partly occluded."""


def weigh_ears(
    matcher: WorkspaceMatcher,
    calibration: AnyCalibration,
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    population: DescribedPopulation | None = None,
    parties: Iterable[str] = (),
) -> LikelihoodRatio:
    """Score two sets of ears, and give the ratio if their conditions are validated.

    Parameters
    ----------
    matcher, calibration
    questioned, reference
        Each side's ears, all of which are taken to be one person's.
    population
        As this matcher sees it. Without one, the matcher's own cohort stands in.
    parties
        Names, or the SHA-256 of photos, of people to leave out of the population.
    """
    check_set_sizes(len(questioned), len(reference))
    items = [*questioned, *reference]
    ears = list(in_threads(partial(observe_ear, matcher), items))
    result = LikelihoodRatio(
        None,
        population=calibration.population,
        matcher_id=matcher.id,
        calibration_id=calibration_id(calibration),
    )
    if population is None:
        table = cohort_table(matcher, ears)
    else:
        table, left_out = _without_parties(matcher, population, ears, parties)
        result = replace(
            result,
            population=population.frozen.description,
            population_id=population.frozen.id,
            left_out=tuple(sorted(left_out)),
            calibrated_on=calibration.population,
        )

    is_questioned = np.arange(len(ears)) < len(questioned)
    sides = np.array([is_questioned, ~is_questioned])
    shares = sets.shares_of(table, sets.sound_members(table, sides))
    first, second = shares[:1], shares[1:]
    conditions = sets.set_conditions(table, first, second)[0, 0]
    result = replace(
        result,
        score=sets.set_scores(table, first, second).item(),
        ears=_ears_used(items, ears, shares.sum(axis=0), len(questioned)),
        opposite=bool(conditions[sets.OPPOSITE] > sets.ALL_OPPOSITE),
    )
    if matcher.id != calibration.matcher:
        reason = "the calibration was made for another matcher; make one with earlab calibrate"
        return result.withhold(reason)
    if isinstance(calibration, BandedCalibration):
        return _by_band(result, calibration, ears)
    if population and table.strangers is None:
        return result.withhold(
            f"fewer than {LEAST_STRANGERS} people are left in the reference population, once the "
            "parties are taken out"
        )
    if spoilt := next((used for used in result.ears if used.share and used.problem), None):
        return result.withhold(f"in {spoilt.name or f'the {spoilt.role} image'}, {spoilt.problem}")
    if sets.misfits(table, first, second).item():
        return result.withhold(
            "the references are plainly unlike the pictures of the reference population, so "
            "strangers could look alike; use a population that was photographed as they were"
        )
    return _by_curve(result, calibration, table, shares, conditions, _discount(items, shares))


def replay_score(
    matcher: WorkspaceMatcher,
    logged: LikelihoodRatio,
    questioned: Sequence[EvidenceEar],
    reference: Sequence[EvidenceEar],
    population: DescribedPopulation | None = None,
) -> float:
    """Work a result's score out again, with the shares and the parties that it records."""
    ears = list(in_threads(partial(observe_ear, matcher), [*questioned, *reference]))
    table = _table(matcher, ears, population, frozenset(logged.left_out))
    shares = np.array([used.share for used in logged.ears if used.ear] or [1, 1])
    if len(shares) != len(ears):
        raise EarLabError(f"the result rests on {len(shares)} ears, but {len(ears)} were given")
    is_questioned = np.arange(len(ears))[None] < len(questioned)
    return float(sets.set_scores(table, shares * is_questioned, shares * ~is_questioned).item())


def check_set_sizes(*counts: int) -> None:
    """Refuse a side with no images, or with too many."""
    if not all(0 < count <= MOST_IMAGES for count in counts):
        raise EarLabError(f"each side of a comparison takes from 1 to {MOST_IMAGES} images")


def _without_parties(
    matcher: WorkspaceMatcher,
    population: DescribedPopulation,
    ears: Sequence[EarObservation],
    parties: Iterable[str],
) -> tuple[ScoreTable, frozenset[int]]:
    """Score against the population, less the parties and anyone who has a copy of their photos."""
    left_out = frozenset(population.frozen.places_of(parties))
    while True:
        table = _table(matcher, ears, population, left_out)
        if not (copied := sets.people_with_copies(table)):
            return table, left_out
        left_out |= copied


def _table(
    matcher: WorkspaceMatcher,
    ears: Sequence[EarObservation],
    population: DescribedPopulation | None,
    left_out: frozenset[int],
) -> ScoreTable:
    if population and len(population.frozen.subjects) - len(left_out) >= LEAST_STRANGERS:
        return population.normaliser(left_out).table(ears)
    return cohort_table(matcher, ears)


def _ears_used(
    items: Sequence[EvidenceEar], ears: Sequence[EarObservation], shares: Array, questioned: int
) -> tuple[EarUsed, ...]:
    used: list[EarUsed] = []
    for item, ear, share in zip(items, ears, shares.tolist(), strict=True):
        role: Role = "questioned" if len(used) < questioned else "reference"
        size_px, visible = round(ear.size_px, 1), round(ear.visible, 3)
        used.append(EarUsed(role, item.name, item.ear, size_px, visible, share, ear.problem))
    return tuple(used)


def _discount(items: Sequence[EvidenceEar], shares: Array) -> float:
    """Return what is left of the log ratio, by the share of ears that an examiner has faulted."""
    faulted = [item.occlusion != "none" or item.suitability != "suitable" for item in items]
    return float(1 - (1 - DISCOUNT) * (shares @ faulted).max())


def _by_curve(
    result: LikelihoodRatio,
    calibration: Calibration,
    table: ScoreTable,
    shares: Array,
    conditions: Array,
    discount: float,
) -> LikelihoodRatio:
    model = calibration.with_cohort if table.strangers is None else calibration.with_population
    if isinstance(curve := model.curve(conditions), str):
        return result.withhold(curve)
    grade = model.grade_at(conditions)
    strangers = grade.strangers
    if table.strangers is not None:
        scores = shares[0] @ table.strangers / sets.set_spreads(table, shares[:1])
        strangers = tuple(np.sort(scores).round(2).tolist())
    result = replace(
        result,
        fallback=table.strangers is None,
        discounted=discount < 1,
        validation=grade.validation,
        strangers=strangers,
        true_pairs=grade.true_pairs,
    )
    return _with_ratio(result, curve.scaled(discount))


def _by_band(
    result: LikelihoodRatio, calibration: BandedCalibration, ears: Sequence[EarObservation]
) -> LikelihoodRatio:
    if len(ears) > 2:
        return result.withhold(
            "this calibration covers only single images; make another with earlab calibrate"
        )
    if objection := ears[0].objection or ears[1].objection:
        return result.withhold(objection)
    if isinstance(band := calibration.band(*ears), str):
        return result.withhold(band)
    return _with_ratio(replace(result, validation=band.validation), Curve(band.line, band.bounds))


def _with_ratio(result: LikelihoodRatio, curve: Curve) -> LikelihoodRatio:
    assert result.score is not None
    log10_lr, clipped = curve.log10_lr(result.score)
    return replace(result, log10_lr=log10_lr, clipped=clipped, curve=curve)
