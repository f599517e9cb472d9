import math

import numpy as np
import pytest
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy.stats import entropy, norm
from sklearn.linear_model import LogisticRegression

from earlab.core.errors import EarLabError
from earlab.core.likelihood import ratios

IMPOSTOR = norm.ppf((np.arange(2000) + 0.5) / 2000)
GENUINE = norm.ppf((np.arange(200) + 0.5) / 200) + 3
RATIOS = [ratios.LogisticCalibration(3, -4.5).log10_lr(scores) for scores in (GENUINE, IMPOSTOR)]


def test_two_unit_normals_three_apart_give_the_known_figures():
    assert ratios.cllr(*RATIOS) == pytest.approx(0.2388664937, abs=1e-10)
    assert ratios.cllr_min(*RATIOS) == pytest.approx(0.2288457093, abs=1e-10)
    assert ratios.empirical_bounds(*RATIOS) == (-1.99, 2.51)
    assert ratios.fit_logistic(GENUINE, IMPOSTOR) == pytest.approx(
        (3.0131, -4.5197, False), abs=5e-5
    )


@pytest.mark.parametrize("seed", range(4))
def test_independent_packages_agree_even_with_ties(seed):
    rng = np.random.default_rng(seed)
    same, different = rng.normal(2, 1.5, 80).round(1), rng.normal(0, 1, 500).round(1)
    _, cost, least = tarnon_2_eer_cllr_mincllr(same * math.log(10), different * math.log(10))
    assert ratios.cllr(same, different) == pytest.approx(cost)
    assert ratios.cllr_min(same, different) == pytest.approx(least)
    model = LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-10)
    model.fit(np.r_[same, different][:, None], [1] * 80 + [0] * 500)
    expected = model.coef_.item(), model.intercept_.item(), False
    assert ratios.fit_logistic(same, different) == pytest.approx(expected, abs=1e-4)


def test_separated_classes_are_penalised_and_reversed_ones_refused():
    line = ratios.fit_logistic(GENUINE + 20, IMPOSTOR)
    assert line.penalised and 0 < line.slope < 10
    with pytest.raises(EarLabError, match="no higher"):
        ratios.fit_logistic(IMPOSTOR, GENUINE)


@pytest.mark.parametrize(
    ("ratio", "words"),
    [
        (2, "neither proposition"),
        (10, "about 10 times more probable if the images show the same person than"),
        (10, ": weak support"),
        (1 / 101, "100 times more probable if the images show different people than"),
        (1234, "1,200 times"),
        (1e7, "extremely strong"),
    ],
)
def test_ratios_in_words(ratio, words):
    assert words in ratios.in_words(math.log10(ratio))


def test_a_weight_counts_as_that_many_copies():
    rng = np.random.default_rng(0)
    counts = tuple(rng.integers(1, 4, len(each)) for each in RATIOS)
    copies = [each.repeat(count) for each, count in zip(RATIOS, counts, strict=True)]
    assert ratios.cllr(*RATIOS, counts) == pytest.approx(ratios.cllr(*copies))
    assert ratios.cllr_min(*RATIOS, counts) == pytest.approx(ratios.cllr_min(*copies))
    at = np.linspace(-3, 3, 7)
    assert ratios.tippett(RATIOS[0], at, counts[0]) == pytest.approx(ratios.tippett(copies[0], at))


def test_ratios_of_one_leave_the_entropy_of_the_prior():
    neutral = ratios.cross_entropy(np.zeros(2), np.zeros(3), log10_prior_odds=1)
    assert neutral == pytest.approx(entropy([10, 1], base=2))
