"""Fitting a `ScoreModel` to trials, and bounding it by the ratios of people left out."""

from dataclasses import replace
from itertools import compress

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.likelihood import ratios
from earlab.core.likelihood.curve import PERCENTILES
from earlab.core.likelihood.model import FULL_SET, Grade, ScoreModel
from earlab.core.likelihood.sets import ALL_OPPOSITE, CONDITIONS, FEW_IMAGES, OPPOSITE
from earlab.core.likelihood.trials import SET_SIZES, CalibrationTrials
from earlab.core.likelihood.validation import (
    LEAST_PAIRS,
    LEAST_PEOPLE,
    is_enough,
    trial_weights,
    validate,
)

Bounds = tuple[float, float]
WIDEST: Bounds = (-2.0, 4.0)
"""In log10. Beyond these, a mislabelled photo or an unfitting population is the likelier cause."""

_FOLDS = 4
_MOST_GRADES = 5
_PAIRS_FOR_A_GRADE = 300
_FITTED_TRIALS = 30_000  # Of each kind. More would change no fitted number that matters.
_RIDGE = 3e-4  # It also keeps the slope finite where the two kinds do not overlap.
# Few sources have large sets, and what small sets gain must not be carried on to them in full.
_FEW_IMAGES_RIDGE = 0.12
_MOST_DRIFT = 3  # With more, a small change of conditions would move a ratio far.
_STEEPEST_BOUND = 2.5  # In log10, for a difficulty of 1.


def fit_model(trials: CalibrationTrials, widest: Bounds = WIDEST) -> tuple[ScoreModel, Array]:
    """Return a model, and each trial's log10 ratio from a fit that had neither of its people.

    Trials that would be withheld get 0. The bounds stay within `widest`.
    """
    usable = trials[trials.usable]
    single = (usable.images == 1).all(axis=1)
    people = _people(usable)
    if people < LEAST_PEOPLE or not is_enough(usable[single]):
        raise EarLabError(
            f"a calibration needs {LEAST_PAIRS} comparisons of one person, on different occasions, "
            f"from {LEAST_PEOPLE} or more people; these images give "
            f"{usable.genuine[single].sum()} from {people}"
        )
    model = _fit_curve(usable)
    held_out = _held_out(usable)
    opposite = usable.conditions[:, OPPOSITE] > ALL_OPPOSITE
    if not _is_informative(usable[opposite], held_out[opposite]):
        hardest = list(model.hardest)
        hardest[OPPOSITE] = 0.0
        model = replace(model, hardest=tuple(hardest))
    several = usable.images.prod(axis=1) >= FULL_SET
    model = replace(
        model,
        grades=_grades(
            "single or near-identical pictures", model, usable[single], held_out[single], widest
        ),
        set_grades=_grades(
            "several separate pictures", model, usable[several], held_out[several], widest
        ),
    )
    if all(grade.bounds == (0, 0) for grade in model.grades):
        raise EarLabError("the ratios of people left out of the fit were no better than none")

    log10_lr = np.zeros(len(trials))
    log10_lr[trials.usable] = held_out.clip(*model.bounds(usable.conditions))
    log10_lr[model.log10_lr(trials.scores, trials.conditions) == 0] = 0
    return model, log10_lr


def _fit_curve(trials: CalibrationTrials) -> ScoreModel:
    """Minimise Cllr, which is logistic regression with the two kinds weighted equally."""
    from scipy.optimize import minimize
    from scipy.special import expit

    easiest, hardest = np.percentile(trials.conditions, [1, 99.9], axis=0)
    easiest[FEW_IMAGES] = -np.log(np.prod(SET_SIZES[-1]))
    weights = trial_weights(trials)
    # Trials are thinned by their weights, so that a small source loses none.
    chances = (_FITTED_TRIALS * weights).clip(max=1)
    kept = np.random.default_rng(0).random(len(trials)) < chances
    trials, weights = trials[kept], (weights / chances)[kept] / 2
    strangers = trials.scores[~trials.genuine]
    centre, spread = float(strangers.mean()), max(float(strangers.std()), 1e-9)
    scores, signs = (trials.scores - centre) / spread, np.where(trials.genuine, 1.0, -1.0)
    conditions = (trials.conditions - easiest).clip(0)
    ridges = _RIDGE * np.array([1, 0, 1, *[1] * len(CONDITIONS)])
    ridges[3 + FEW_IMAGES] = _FEW_IMAGES_RIDGE

    def cost(values: Array) -> tuple[float, Array]:
        log_slope, midpoint, drift = values[:3]
        difficulty = conditions @ values[3:]
        slope = np.exp(log_slope - difficulty)
        fading = slope * np.exp(-drift * difficulty)
        ln_lr = slope * scores - midpoint * fading
        by_lr = -signs * weights * expit(-signs * ln_lr)
        by_difficulty = by_lr * (drift * midpoint * fading - ln_lr)
        gradient = [by_lr @ ln_lr, -by_lr @ fading, midpoint * by_lr @ (fading * difficulty)]
        value = weights @ np.logaddexp(0, -signs * ln_lr) + ridges @ values**2
        return value, np.append(gradient, by_difficulty @ conditions) + 2 * ridges * values

    start = np.array([0, 2, 1, *[0.1] * len(CONDITIONS)])
    limits = [(-8, 1.5), (0, None), (0, _MOST_DRIFT), *[(0, 5)] * len(CONDITIONS)]
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=limits).x
    log_slope, midpoint, drift = fitted[:3].tolist()
    return ScoreModel(
        weights=tuple(fitted[3:].round(5).tolist()),
        easiest=tuple(easiest.round(5).tolist()),
        hardest=tuple(hardest.round(5).tolist()),
        slope=float(np.exp(log_slope)) / spread,
        centre=centre,
        midpoint=midpoint * spread,
        drift=drift,
    )


def _held_out(trials: CalibrationTrials) -> Array:
    """Return each trial's unbounded ratio from a fit without either of its people.

    People who were compared with each other in a source are left out together.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    people = max(trials.first.max(), trials.second.max()) + 1
    offsets = people * np.unique(trials.source, return_inverse=True)[1]
    first, second, count = trials.first + offsets, trials.second + offsets, offsets.max() + people
    compared = coo_array((np.ones(len(trials)), (first, second)), (count, count))
    groups = connected_components(compared, directed=False)[1][first]
    folds = np.unique(groups, return_inverse=True)[1] % _FOLDS
    log10_lr = np.zeros(len(trials))
    for fold in np.unique(folds):
        left_out, absent = folds == fold, np.zeros(people, bool)
        absent[trials.first[left_out]] = absent[trials.second[left_out]] = True
        rest = trials[~absent[trials.first] & ~absent[trials.second]]
        if rest.genuine.any() and not rest.genuine.all():
            model = _fit_curve(rest)
            log10_lr[left_out] = model.unbounded(
                trials.scores[left_out], trials.conditions[left_out]
            )
    return log10_lr


def _is_informative(trials: CalibrationTrials, log10_lr: Array) -> bool:
    if not is_enough(trials) or _people(trials) < LEAST_PEOPLE:
        return False
    return validate("", trials, log10_lr).cllr < 1


def _grades(
    kind: str, model: ScoreModel, trials: CalibrationTrials, held_out: Array, widest: Bounds
) -> tuple[Grade, ...]:
    """Validate overlapping ranges of difficulty, from the easiest to the hardest."""
    if not is_enough(trials):
        return ()
    difficulty = model.difficulty(trials.conditions)
    count = int(np.clip(trials.genuine.sum() // _PAIRS_FOR_A_GRADE, 1, _MOST_GRADES))
    steps = np.linspace(0, 1, count + 2)
    edges = np.quantile(difficulty, steps, weights=trial_weights(trials), method="inverted_cdf")
    ranges = [(difficulty >= edges[n]) & (difficulty <= edges[n + 2]) for n in range(count)]
    enough = [is_enough(trials[among]) for among in ranges]
    if not any(enough):
        return ()
    ranges, places = list(compress(ranges, enough)), edges[1:-1][enough]
    bounds = _smoothed(
        places, np.array([_bounds(trials[x], held_out[x]) for x in ranges]).clip(*widest)
    )
    grades = []
    for number, among in enumerate(ranges):
        part, (low, high) = trials[among], bounds[number].tolist()
        name = f"{kind}, of difficulty {number + 1} on a scale of {len(ranges)}"
        true_pairs, strangers = (
            _percentiles(part.scores[chosen], trial_weights(part)[chosen])
            for chosen in (part.genuine, ~part.genuine)
        )
        validation = validate(name, part, held_out[among].clip(low, high))
        grades.append(Grade(float(places[number]), (low, high), true_pairs, strangers, validation))
    return tuple(grades)


def _smoothed(difficulties: Array, bounds: Array) -> Array:
    """Narrow bounds ``[grade, 2]`` until they change slowly, and no harder grade has wider ones."""
    widths = np.minimum.accumulate(np.abs(bounds))
    for grade in reversed(range(len(widths) - 1)):
        room = _STEEPEST_BOUND * (difficulties[grade + 1] - difficulties[grade])
        widths[grade] = np.minimum(widths[grade], widths[grade + 1] + room)
    narrowed: Array = (widths * [-1, 1]).round(2)
    return narrowed


def _bounds(trials: CalibrationTrials, log10_lr: Array) -> tuple[float, float]:
    """Return the empirical bounds (ELUB), narrowed until they hold in every source by itself.

    CalibrationTrials share people, so the bounds also stay within what that many people could show.
    """
    genuine, weights = trials.genuine, trial_weights(trials)
    low, high = ratios.empirical_bounds(
        log10_lr[genuine], log10_lr[~genuine], (weights[genuine], weights[~genuine])
    )
    for name in np.unique(trials.source):
        among = trials.source == name
        if is_enough(trials[among]) and _people(trials[among]) >= LEAST_PEOPLE:
            low = max(low, -_longest_odds(-log10_lr[among & genuine]))
            high = min(high, _longest_odds(log10_lr[among & ~genuine]))
    people = _people(trials)
    couples = np.sort([trials.first, trials.second], axis=0)[:, ~genuine]
    strangers = len(np.unique(couples[0] * (couples.max() + 1) + couples[1]))
    return max(low, -np.log10(people)), min(high, np.log10(strangers))


def _longest_odds(misleading: Array) -> float:
    """Return the greatest x, in log10, up to which at most one in x of these ratios reach x."""
    steps = np.arange(0, 6, 0.01)
    holds = np.logical_and.accumulate(ratios.tippett(misleading, steps) <= 10**-steps)
    return float(steps[holds][-1])


def _people(trials: CalibrationTrials) -> int:
    return len(np.unique(trials.first[trials.genuine]))


def _percentiles(scores: Array, weights: Array) -> tuple[float, ...]:
    values = np.percentile(scores, PERCENTILES, weights=weights, method="inverted_cdf")
    return tuple(values.round(3).tolist())
