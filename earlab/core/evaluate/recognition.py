"""From a test's searches to its figures, its errors, and its differences from another's."""

from collections.abc import Sequence

import numpy as np

from earlab.core.arrays import Array
from earlab.core.evaluate import metrics
from earlab.core.evaluate.bootstrap import Estimate, drawn_means, measured, share
from earlab.core.evaluate.identification import SearchResults
from earlab.core.evaluate.results import Evaluation, Mistake
from earlab.core.likelihood.ratios import cllr, cllr_min, fit_logistic

FEWEST_PEOPLE = 10  # For the figures that need people to be left out: open set and ratios.


def add_recognition(result: Evaluation, record: SearchResults, enough_people: bool) -> None:
    """Add the figures and the errors of identification and verification to `result`."""
    setup, figures, trials = result.setup, result.figures, record.trials
    result.record = record
    figures["Identification"] = metrics.rank_figures(record.searches)
    figures["Verification"] = metrics.verification_figures(trials, setup.fmrs)
    if record.open_set:
        figures["Open set"] = metrics.open_set_figures(record.open_set, setup.fpirs)
        result.notes.append(
            "Open set: each fifth of the people is left out of the gallery in turn, and there is "
            "no rank limit."
        )
    if enough_people:
        result.ratios = cross_calibrated(trials)
    else:
        result.notes.append(f"Open-set figures and ratios need {FEWEST_PEOPLE} enrolled people.")
    if result.ratios:
        note = "each half of the people calibrated on the other"
        figures["Likelihood ratios"] = [
            Estimate("cllr", "Cllr", cllr(*result.ratios), unit="", note=note),
            Estimate("cllr_min", "Cllr-min", cllr_min(*result.ratios), unit=""),
        ]
    genuine = trials.genuine[np.isfinite(trials.genuine)]
    if len(genuine) and len(trials.impostor) and genuine.mean() < trials.impostor.mean():
        result.notes.append(
            f"With {result.name}, true pairs score lower than strangers. If its scores are "
            "distances, negate them."
        )
    for search, rank in enumerate(record.searches.ranks()):
        if rank > 1:
            result.mistakes.append(_mistake(result, record, search, rank))


def breakdown(record: SearchResults, column: str, value: str, chosen: Array) -> list[Estimate]:
    """Return rank-1 and the EER of the searches whose probes are `chosen` among the samples."""
    kept = chosen[record.probes]
    if not kept.any():
        return []
    searches = metrics.Searches(record.searches.scores[kept], record.searches.persons[kept])
    hits, note = searches.ranks() == 1, f"{kept.sum():,} searches"
    rank_1 = share(f"rank_1[{column}={value}]", f"{value}: rank-1", hits, searches.persons, note)
    eer = metrics.verification_figures(searches.trials(), ())[0]
    return [rank_1, eer._replace(key=f"eer[{column}={value}]", title=f"{value}: EER", note="")]


def paired_differences(first: SearchResults, second: SearchResults) -> list[Estimate]:
    """Return the second test's rank-1 and EER less the first's. Both made the same searches."""
    gains = (second.searches.ranks() == 1).astype(float) - (first.searches.ranks() == 1)
    rank_1 = drawn_means(gains, first.searches.persons)
    before, after = (
        metrics.error_rates(record.trials, (), len(first.subjects))[:, 0]
        for record in (first, second)
    )
    return [
        measured("rank_1", "Rank-1", 100 * rank_1, "points"),
        measured("eer", "EER", 100 * (after - before), "points"),
    ]


def cross_calibrated(trials: metrics.Trials) -> tuple[Array, Array] | None:
    """Return genuine and impostor log10 ratios, or None if the scores support none.

    The pairs within each half of the people are calibrated on those within the other half.
    """
    halves: list[Sequence[Array]] = []
    for half in (0, 1):
        genuine = trials.genuine[(trials.genuine_people % 2 == half) & np.isfinite(trials.genuine)]
        impostor = trials.impostor[(trials.impostor_people % 2 == half).all(axis=0)]
        if min(len(genuine), len(impostor)) < 2 or genuine.mean() <= impostor.mean():
            return None
        halves.append((genuine, impostor))
    even, odd = halves
    from_even, from_odd = (fit_logistic(own, others).log10_lr for own, others in halves)
    return (
        np.append(from_odd(even[0]), from_even(odd[0])),
        np.append(from_odd(even[1]), from_even(odd[1])),
    )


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
        for title, person in (("Ranked first", taken), ("Same subject", own)):
            shown.append((f"{title}, score {scores[person]:.2f}", record.matches[search, person]))
    views = [(caption, result.samples[index], result.ears.get(index)) for caption, index in shown]
    return Mistake(views[0][1], what, views)
