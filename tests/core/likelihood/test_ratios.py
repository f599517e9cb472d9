import json
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from llreval.quick_eval import tarnon_2_eer_cllr_mincllr
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from earlab.core.errors import EarLabError, FileError
from earlab.core.likelihood import ratios
from earlab.core.likelihood.calibration import (
    Calibration,
    Condition,
    EarObservation,
    load_calibration,
)
from earlab.core.likelihood.fitting import (
    FOLDS,
    CalibrationSample,
    ScoredPairs,
    fit_calibration,
    score_pairs,
)
from earlab.core.match.patch.matcher import load_matcher

IMPOSTOR = norm.ppf((np.arange(2000) + 0.5) / 2000)
GENUINE = norm.ppf((np.arange(200) + 0.5) / 200) + 3
RATIOS = [ratios.LogisticCalibration(3, -4.5).log10_lr(scores) for scores in (GENUINE, IMPOSTOR)]
# Its templates are numbers, and two of them score their sum.
MATCHER = SimpleNamespace(id="sums", scores=lambda probe, others: probe + np.array(others, float))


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


@pytest.fixture(scope="module")
def calibration():
    rng, shots = np.random.default_rng(0), []
    matcher = SimpleNamespace(id="sums", scores=lambda a, b: np.reshape(b, (-1, 16)) @ a)
    for person in range(40):
        own = rng.normal(size=16)
        for shot in range(6):
            seen = EarObservation(own + rng.normal(0, 0.9, 16), "left", 120, 0.6)
            shots.append(CalibrationSample(str(person), "", str(shot // 2), b"", [seen]))
    pairs = score_pairs(shots, matcher)
    (found,) = pairs.values()
    assert (found.first % FOLDS == found.second % FOLDS).all()
    return fit_calibration(pairs, matcher, "Made-up people.")


def test_the_hardest_source_sets_the_bounds():
    rng, people = np.random.default_rng(0), np.arange(4000) % 40
    same, hard = np.arange(4000) < 2000, np.arange(4000) // 40 % 2 == 0

    def fit(source):
        pairs = ScoredPairs(scores, people, np.where(same, people, (people + FOLDS) % 40), source)
        return fit_calibration({Condition(96, "similar"): pairs}, MATCHER, "").cells[0]

    scores = rng.normal(size=4000) + same * np.where(hard, 2, 6)
    mixed, apart = fit(hard * 0), fit(hard * 1)
    assert apart.bounds[0] > mixed.bounds[0] and apart.worst_cllr > 1.3 * apart.cllr


def test_pairs_of_one_occasion_are_left_out(calibration):
    (cell,) = calibration.cells
    assert cell.condition == Condition(96, "similar") and cell.genuine_pairs == 40 * 12
    assert cell.cllr_min <= cell.cllr < 0.7


def test_a_source_counts_the_same_however_many_pairs_it_has():
    rng, people = np.random.default_rng(0), np.arange(400) % 40
    hard, easy = (
        ScoredPairs(
            np.r_[rng.normal(mean, 1, 400), rng.normal(0, 1, 400)],
            np.r_[people, people],
            np.r_[people, (people + 4) % 40],
            np.full(800, source),
        )
        for source, mean in enumerate((2, 5))
    )
    once, thrice, alone = (
        fit_calibration(
            {Condition(96, "similar"): ScoredPairs(*map(np.concatenate, zip(*parts, strict=True)))},
            MATCHER,
            "x",
        ).cells[0]
        for parts in ([hard, easy], [hard, hard, hard, easy], [hard])
    )
    assert once.line[:2] == pytest.approx(thrice.line[:2], rel=1e-3)
    assert once.line.offset < alone.line.offset - 0.2
    assert once.cllr == pytest.approx(thrice.cllr, abs=0.02) and once.cllr < once.worst_cllr
    assert (once.genuine_pairs, thrice.genuine_pairs) == (800, 1600)


def test_ratios_are_clipped_and_name_their_population(calibration):
    ear, (cell,) = EarObservation(500.0, "left", 120, 0.6), calibration.cells
    weight = calibration.weigh(MATCHER, ear, ear)
    assert weight.clipped and weight.log10_lr == cell.bounds[1]
    assert "Population: Made-up people." in weight.sentences()
    even = ear._replace(template=-cell.line.offset / cell.line.slope / 2)
    assert calibration.weigh(MATCHER, even, even).log10_lr == pytest.approx(0)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"side": "right"}, "opposite ears"),
        ({"side": None}, "not known"),
        ({"pixels": 20}, "too small or blurred"),
        ({"pixels": 60}, "too few people"),
        ({"aspect": 0.2}, "edge on"),
        ({"aspect": 1.5}, "views differ"),
    ],
)
def test_the_ratio_is_withheld_with_the_reason(calibration, change, reason):
    ear = EarObservation(1.0, "left", 120, 0.6)
    weight = calibration.weigh(MATCHER, ear._replace(**change), ear)
    assert (weight.score, weight.log10_lr) == (2, None) and reason in weight.withheld


def test_another_matcher_or_a_failed_validation_gets_no_ratio(calibration):
    ear = EarObservation(1.0, "left", 120, 0.6)
    assert "another matcher" in replace(calibration, matcher="x").weigh(MATCHER, ear, ear).withheld
    failed = replace(calibration, cells=(replace(calibration.cells[0], cllr=1.0),))
    assert "did not pass" in failed.weigh(MATCHER, ear, ear).withheld


def test_a_calibration_is_stored_whole_and_damage_is_named(calibration, tmp_path):
    calibration.save(path := tmp_path / "c.json")
    assert load_calibration(path) == calibration
    values = json.loads(path.read_text())
    values["cells"][0]["line"][0] = -1
    for text in (json.dumps(values), "[]", "{", "[" * 100_000):
        with pytest.raises(EarLabError, match="not a calibration"):
            Calibration.from_json(text)
    with pytest.raises(FileError):
        load_calibration(tmp_path / "absent.json")


def test_the_shipped_calibration_is_for_the_shipped_matcher():
    assert load_calibration().matcher == load_matcher().id, "run python -m benchmarks.ratios"
