"""The likelihood ratios' figures, with each source left out of the fit in turn.

Half of a source's people are the reference population of the other half, and a ratio that is
withheld, or has no ear to rest on, counts as 1. Nothing is written.
"""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

from benchmarks.sets import data_folder, each, read_set, show
from earlab.core.arrays import Array
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import fit_within
from earlab.core.likelihood import sets
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.fitting import fit_model
from earlab.core.likelihood.model import ScoreModel
from earlab.core.likelihood.normalisation import Normaliser
from earlab.core.likelihood.observation import EarObservation
from earlab.core.likelihood.ratios import cllr
from earlab.core.likelihood.standing_out import stand_out_threshold
from earlab.core.likelihood.trials import (
    CalibrationSample,
    CalibrationTrials,
    TrialSets,
    make_trials,
)
from earlab.core.locate import load_locator
from earlab.core.locate.selection import choose_among
from earlab.core.match import load_matcher
from earlab.core.sample import Sample
from earlab.training.calibration import CAUTIOUS_BOUNDS, SOURCES, describe_sources
from earlab.workspace import Workspace
from earlab.workspace.cases.weighing import compare, weigh

# The numbers of questioned and reference images, and the target for Cllr.
_ROWS: dict[str, dict[tuple[int, int], float | str]] = {
    "AMI": {(1, 1): 0.2, (1, 5): ""},
    "IIT Delhi": {(1, 1): 0.2},
    "CFP": {(1, 1): 0.8, (1, 2): ""},
    "EarVN": {(1, 1): 0.8, (1, 10): 0.35, (5, 10): 0.15},
}
_ENROLLED = {"EarVN": 10, "AMI": 3}
_SPLITS = 6


def is_even(subject: str) -> bool:
    """Say whether a person is one of those on whom no setting was chosen."""
    return int(subject.split()[-1]) % 2 == 0


def ratios_of(model: ScoreModel, trials: CalibrationTrials) -> Array:
    """Return log10 ratios, with 0 for those that are withheld."""
    return np.where(trials.usable, model.log10_lr(trials.scores, trials.conditions), 0)


def missed_shares(data: Path, samples: Sequence[CalibrationSample], source: str) -> Array:
    """Return the share of a source's photos that gave no ear: of all, and of the even half's."""
    photos = [is_even(row.subject or "1") for row in read_set(data, SOURCES[source])]
    ears = [is_even(sample.subject) for sample in samples if sample.source == source]
    return np.array([1 - len(ears) / len(photos), 1 - sum(ears) / sum(photos)])


def show_left_out(data: Path, samples: Sequence[CalibrationSample], trials: TrialSets) -> None:
    """Print each source's figures under a calibration that was fitted to the other three."""
    even_people = np.array([is_even(x) for x in np.unique([x.subject for x in samples])])
    for source, rows in _ROWS.items():
        inside = trials.with_population.source == source
        tested = trials.with_population[inside]
        model = fit_model(trials.with_population[~inside])[0]
        ratios = ratios_of(model, tested)
        genuine, even = tested.genuine, even_people[tested.first] & even_people[tested.second]
        missed = missed_shares(data, samples, source)
        for images, target in rows.items():
            among = (tested.images == images).all(axis=1) & ~tested.degraded
            costs = [cllr(ratios[x & genuine], ratios[x & ~genuine]) for x in (among, among & even)]
            both_have_ears = (1 - missed ** images[0]) * (1 - missed ** images[1])
            whole, half = both_have_ears * costs + (1 - both_have_ears)
            withheld = (ratios[among] == 0).mean()
            figures = (
                f"{whole:.3f} (even {half:.3f}); with ears {costs[0]:.3f} (even {costs[1]:.3f}), "
                f"{withheld:.1%} of those withheld"
            )
            show("{}: Cllr, {} against {}".format(source, *images), target, figures)
            if (source, images) == ("AMI", (1, 5)):
                _show_rate(
                    "AMI: strangers under 1/10, against five",
                    "50%",
                    ratios < -1,
                    among & ~genuine,
                    even,
                )
        _show_rate(f"{source}: strangers above 100", "0.1%", ratios > 2, ~genuine, even)
        single = (tested.images == 1).all(axis=1) & ~tested.degraded
        _show_rate(
            f"{source}: the same, one against one", "0.1%", ratios > 2, single & ~genuine, even
        )
        _show_rate(f"{source}: true pairs under 1/100", "1%", ratios < -2, genuine, even)

        _show_small_population([x for x in samples if x.source == source], model)

        cohort = trials.with_cohort
        ratios = ratios_of(fit_model(cohort[~inside], CAUTIOUS_BOUNDS)[0], cohort[inside])
        cost = cllr(ratios[single & genuine], ratios[single & ~genuine])
        show(f"{source}: Cllr with no population, 1 against 1", "", f"{cost:.3f}")


def _show_small_population(samples: Sequence[CalibrationSample], model: ScoreModel) -> None:
    """Print figures for single images against 30 people with one photo each, in five draws."""
    kinds: tuple[list[float], list[float]] = [], []
    for seed in range(5):
        rng = random.Random(seed)
        ears = {x.subject: x.versions[0] for x in rng.sample(samples, len(samples))}
        population = {name: ears[name] for name in rng.sample(sorted(ears), 30)}
        order = {name: rng.random() for name in sorted(ears)}
        others = [x for x in samples if x.subject not in population]
        others = sorted(others, key=lambda x: order[x.subject])[:160]
        tested = [x.versions[0] for x in others]
        ratios, misfit = _single_ratios(list(population.values()), tested, model)
        sound = np.array([not ear.problem for ear in tested])
        ratios = np.where(np.outer(sound, sound) & ~misfit, ratios, 0)
        same = np.equal.outer(*[[x.subject for x in others]] * 2)
        kinds[0].extend(ratios[same & ~np.eye(len(same), dtype=bool)])
        kinds[1].extend(ratios[~same])
    genuine, impostor = map(np.array, kinds)
    figures = f"{cllr(genuine, impostor):.3f}; {(impostor > 2).mean():.3%}"
    show(f"{samples[0].source}: with 30 ears, Cllr; strangers above 100", "", figures)


def _single_ratios(
    population: Sequence[EarObservation], ears: Sequence[EarObservation], model: ScoreModel
) -> tuple[Array, Array]:
    """Return ``[ear, ear]``: log10 ratios, and whether the population was found not to fit."""
    templates, looks = [x.template for x in population], [x.appearance for x in population]
    normaliser = Normaliser(load_matcher(), templates, np.arange(len(looks)), np.array(looks))
    sides = normaliser.table(ears), np.eye(len(ears)), np.eye(len(ears))
    ratios = model.log10_lr(sets.set_scores(*sides), sets.set_conditions(*sides))
    return ratios, sets.misfits(*sides)


def _show_rate(what: str, target: str, hits: Array, among: Array, even: Array) -> None:
    figures = f"{hits[among].mean():.3%} of {among.sum():,} (even {hits[among & even].mean():.3%})"
    show(what, target, figures)


def show_misfits(samples: Sequence[CalibrationSample], model: ScoreModel) -> None:
    """Print what becomes of strangers' pairs when the population is another source's."""
    shuffled, ears = random.Random(0).sample(samples, len(samples)), {}
    for source in SOURCES:
        firsts = {x.subject: x.versions[0] for x in shuffled if x.source == source}
        ears[source] = [ear for ear in firsts.values() if not ear.problem][:80]
    for source, population in ears.items():
        figures = []
        for other in (name for name in ears if name != source):
            strangers = ~np.eye(len(ears[other]), dtype=bool)
            ratios, misfit = (x[strangers] for x in _single_ratios(population, ears[other], model))
            figures.append(f"{other} {misfit.mean():.0%}; {((ratios > 2) & ~misfit).mean():.2%}")
        show(f"Population of {source}: withheld; strangers above 100", "", ", ".join(figures))


def show_standing_out(data: Path, samples: Sequence[CalibrationSample]) -> None:
    """Print how often the right person stands out, and anybody when that person is not enrolled.

    False alarms are rare, so each source is split into a gallery and probes several times.
    """
    matcher, rng = load_matcher(), np.random.default_rng(0)
    for source, count in _ENROLLED.items():
        own = [sample for sample in samples if sample.source == source]
        names, people = np.unique([sample.subject for sample in own], return_inverse=True)
        templates = [sample.versions[0].template for sample in own]
        alike, searches = matcher.score_matrix(templates, templates), []
        for _ in range(_SPLITS):
            shuffled = [rng.permutation(np.flatnonzero(people == x)) for x in range(len(names))]
            enrolled = np.concatenate([rows[:count] for rows in shuffled])
            probes = np.concatenate([rows[count:] for rows in shuffled])
            scores = matcher.fuse(alike[probes][:, enrolled], people[enrolled]).values
            for row, person in zip(scores, people[probes], strict=True):
                is_right = row.argmax() == person and _stands_out(row)
                is_alarm = _stands_out(np.delete(row, person))
                searches.append((is_right, is_alarm, is_even(names[person])))
        right, alarms, even = np.array(searches).T
        whole, half = (1 - missed_shares(data, samples, source)) * (
            right.mean(),
            right[even].mean(),
        )
        figures = f"{whole:.1%} of {len(right):,} (even {half:.1%})"
        show(f"{source}: searches that stand out rightly", "30%" * (source == "EarVN"), figures)
        everyone = np.ones_like(even)
        _show_rate(f"{source}: the same, for people not enrolled", "1%", alarms, everyone, even)


def _stands_out(scores: Array) -> bool:
    leading = np.sort(scores)[::-1]
    return bool(leading[0] > stand_out_threshold(leading, len(leading)))


def show_shrinking(data: Path, workspace: Workspace) -> None:
    """Print how far the shipped ratio rises while the score falls, as photos shrink by 4%."""
    rows = read_set(data, "ami")
    workspace.populations.freeze([x for x in rows if not is_even(x.subject or "1")][::3], "AMI")
    views = {(x.subject, x.attributes["view"]): x for x in rows}
    people = sorted({x.subject for x in rows if x.subject and is_even(x.subject)})[:6]
    pairs = [(views[x, "front"], views[x, "right"]) for x in people]
    pairs += [(views[x, "front"], views[y, "up"]) for x, y in pairwise(people)]
    for name, lender in (("with", workspace), ("without", None)):
        rises = np.concatenate(each(partial(_rises, lender), pairs))
        figures = (
            f"{rises.max():.2f}x at most, {np.percentile(rises, 99):.2f}x in 99% of {len(rises)}"
        )
        show(f"AMI: rise in the ratio while the score falls, {name} a population", "1.3x", figures)


def _rises(workspace: Workspace | None, pair: tuple[Sample, Sample]) -> Array:
    photo, other = (load_image(sample.image) for sample in pair)
    locator, results = load_locator(), []
    reference = [EvidenceEar(other, locator.locate(other)[0])]
    for longest in 320 * 0.96 ** np.arange(56):
        small = fit_within(photo, round(longest))
        if ear := choose_among(locator.locate(small)).ear:
            results.append(weigh(workspace, [EvidenceEar(small, ear)], reference))
    rises = [
        10 ** (after.log10_lr - before.log10_lr)
        for before, after in pairwise(results)
        if before.log10_lr is not None and after.log10_lr is not None
        if (after.score or 0) < (before.score or 0)
    ]
    return np.array(rises)


def show_time(data: Path, workspace: Workspace) -> None:
    """Print the time of five files against five, once a population of 500 is loaded."""
    rows = [replace(x, ellipse=None, side=None) for x in read_set(data, "ami")]
    workspace.populations.freeze(rows[14:], "AMI")
    times = []
    for _ in range(6):
        began = perf_counter(), process_time()
        compare(rows[:5], rows[7:12], workspace)
        times.append((perf_counter() - began[0], process_time() - began[1]))
    figures = "{:.2f} s ({:.2f} s of CPU)".format(*np.median(times[1:], axis=0))
    show("Five images against five, with 500 in the population", "0.3 s", figures)


def main(data: Path) -> None:
    """Print the whole table."""
    samples = describe_sources(data)
    trials = make_trials(samples, load_matcher())
    show_left_out(data, samples, trials)
    show_misfits(samples, fit_model(trials.with_population)[0])
    show_standing_out(data, samples)
    with TemporaryDirectory() as folder, Workspace(folder) as workspace:
        show_shrinking(data, workspace)
        show_time(data, workspace)


if __name__ == "__main__":
    main(data_folder())
