import json
from dataclasses import replace

import numpy as np
import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.likelihood import ratios
from earlab.core.likelihood.calibration import load_calibration, read_calibration
from earlab.core.likelihood.curve import Curve
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.fitting import fit_model
from earlab.core.likelihood.model import KNEE, TEMPER
from earlab.core.likelihood.poorer_copies import poorer_copy
from earlab.core.likelihood.sets import CONDITIONS, OPPOSITE
from earlab.core.likelihood.trials import CalibrationTrials, make_trials
from earlab.core.likelihood.validation import record_conditions, trial_weights
from earlab.core.locate import load_locator
from earlab.core.match import load_matcher
from earlab.workspace.formats.manifest import read_manifest


def normal_trials(separation, count=4000, source=""):
    """Unit normals, whose true ln LR is ``separation * (score - separation / 2)``."""
    rng, first = np.random.default_rng(count), np.arange(count) % 200 + 200 * bool(source)
    genuine = np.arange(count) < count // 2
    second = np.where(genuine, first, first // 10 * 10 + (first + rng.integers(1, 10, count)) % 10)
    yes, conditions = np.ones(count, bool), np.full((count, len(CONDITIONS)), 0.2)
    conditions[:, OPPOSITE:] = 0
    scores = rng.normal(size=count) + separation * genuine
    images = np.ones((count, 2), int)
    return CalibrationTrials(
        scores, conditions, first, second, np.full(count, source), images, ~yes, yes
    )


def test_the_fit_finds_the_true_line():
    trials = normal_trials(2, 20_000)
    curve = fit_model(trials)[0].curve(trials.conditions[0])
    assert curve.line[:2] == pytest.approx((2, -2), abs=0.1)


def test_the_line_bends_only_above_a_ratio_of_ten_and_a_discount_scales_it_all():
    curve = Curve(ratios.LogisticCalibration(np.log(10), 0), (-2, 4), TEMPER, KNEE)
    scores = (-1, 0.5, 1, 3)
    assert [curve.log10_lr(x)[0] for x in scores] == pytest.approx([-1, 0.5, 1, 1.9])
    discounted = [curve.scaled(0.75).log10_lr(x)[0] for x in scores]
    assert discounted == pytest.approx([0.75 * curve.log10_lr(x)[0] for x in scores])


def test_clean_photos_give_small_and_cut_off_copies_to_calibrate_on():
    sample, locator = read_manifest(shipped("sample_data") / "manifest.csv")[0], load_locator()
    image = load_image(sample.image)
    original = EvidenceEar(image, locator.locate(image)[0])
    copies = [poorer_copy(original, 120, locator, np.random.default_rng(n)) for n in range(40)]
    ears = [copy.ear for copy in copies if copy]
    small = [ear for ear in ears if 2 * ear.semi_major < 85]
    cut = [ear for ear in ears if ear.covered > original.ear.covered + 0.05]
    assert min(len(small), len(cut), copies.count(None)) >= 4
    assert len(small) + len(cut) == len(ears)
    assert max(ear.covered for ear in cut) > 0.3
    assert {ear.side for ear in ears} == {sample.side}


def test_it_holds_for_new_people_before_another_camera(calibration, studio):
    fresh = make_trials(studio(seed=1, shared=2).samples(60), studio.matcher).with_population
    log10_lr = calibration.with_population.log10_lr(fresh.scores, fresh.conditions)
    same, different = log10_lr[fresh.genuine], log10_lr[~fresh.genuine]
    assert ratios.cllr(same, different) < ratios.cllr_min(same, different) + 0.06 < 0.5
    assert (different > 2).mean() < 0.001 and same.min() >= -2


@pytest.mark.parametrize("name", ["with_population", "with_cohort"])
def test_the_shipped_ratio_never_jumps_as_an_ear_shrinks(name):
    model, sizes = getattr(load_calibration(), name), 300 * 0.96 ** np.arange(66)
    # In the last row a whole large set shrinks at once, which moves the ratio a little further.
    for few_images, most in ((0, 1.3), (-1, 1.3), (-3, 1.4)):
        conditions = np.tile([0, 0, 0.15, 0.05, 0.05, 0.5, 0, few_images], (len(sizes), 1))
        conditions[:, :2] = np.sqrt(np.hypot(20 / sizes, 0.1))[:, None]
        for score in np.arange(-2, 20):
            assert np.abs(np.diff(model.log10_lr(score, conditions))).max() < np.log10(most)


def test_the_hardest_source_sets_the_bounds():
    both = CalibrationTrials.joined([normal_trials(6), normal_trials(1, source="hard")])
    mixed = replace(both, source=np.full(len(both), ""))
    [apart], [together] = (fit_model(each)[0].grades[:1] for each in (both, mixed))
    assert apart.validation.sources == 2 and apart.validation.worst_cllr > apart.validation.cllr
    assert together.bounds[0] <= apart.bounds[0] < 0 < apart.bounds[1] <= together.bounds[1]


def test_a_source_counts_the_same_however_many_trials_it_has():
    both = CalibrationTrials.joined([normal_trials(5, 400), normal_trials(2, 8000, "large")])
    weights = trial_weights(both)
    assert weights[both.genuine & (both.source == "large")].sum() == pytest.approx(0.5)


def test_images_of_one_occasion_are_never_compared_as_one_person(studio):
    samples = [x._replace(occasion=str(int(x.occasion) // 2)) for x in studio().samples(20, 4)]
    trials = make_trials(samples, studio.matcher).with_population
    assert (trials.genuine & (trials.images == 1).all(axis=1)).sum() == 20 * 8
    one_sitting = [sample._replace(occasion="Monday") for sample in samples]
    with pytest.raises(EarLabError, match="on different occasions"):
        fit_model(make_trials(one_sitting, studio.matcher).with_population)


def test_people_may_be_in_several_sources(studio):
    samples = studio().samples(30, 8)
    second = [x._replace(source="second") for x in samples[8:] if int(x.occasion) >= 4]
    first = [x for x in samples if int(x.occasion) < 4]
    trials = make_trials(first + second, studio.matcher).with_population
    held_out = fit_model(trials)[1]
    assert ratios.cllr(held_out[trials.genuine], held_out[~trials.genuine]) < 0.6


def test_scores_that_tell_nothing_are_refused():
    with pytest.raises(EarLabError, match="no better than none"):
        fit_model(normal_trials(0))


@pytest.mark.parametrize(
    ("condition", "reason"), [("opposite ears", "opposite ears"), ("view", "views differ")]
)
def test_a_condition_that_was_not_validated_gets_no_ratio(calibration, trials, condition, reason):
    conditions = trials.with_population.conditions[0].copy()
    conditions[CONDITIONS.index(condition)] = 1
    assert reason in calibration.with_population.curve(conditions)


def test_intervals_follow_the_number_of_people_and_not_of_pairs():
    trials = normal_trials(2, 400)

    def width(trials):
        low, high = record_conditions(trials, trials.scores - 1)[0].cllr_interval
        assert low < ratios.cllr(*(trials.scores[x] - 1 for x in (trials.genuine, ~trials.genuine)))
        return high - low

    assert width(CalibrationTrials.joined([trials] * 9)) == pytest.approx(width(trials), abs=1e-3)


def test_a_calibration_is_stored_whole_and_damage_is_named(calibration, tmp_path):
    calibration.save(path := tmp_path / "c.json")
    assert load_calibration(path) == calibration
    with pytest.raises(FileError, match="already exists"):
        calibration.save(path)
    values = json.loads(path.read_text())
    values["with_cohort"]["slope"] = -1
    for text in (json.dumps(values), "[]", "{", "[" * 100_000):
        with pytest.raises(EarLabError, match="not a calibration"):
            read_calibration(text)
    with pytest.raises(FileError):
        load_calibration(tmp_path / "absent.json")


def test_the_shipped_calibration_is_for_the_shipped_matcher():
    assert load_calibration().matcher == load_matcher().id, "run earlab retrain calibration"
