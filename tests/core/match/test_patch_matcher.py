from dataclasses import replace

import cv2
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import earlab
from earlab.core.files import shipped
from earlab.core.geometry import opposite
from earlab.core.imaging.load import save_image
from earlab.core.match.patch.adapt import adapt_matcher, within_whitening
from earlab.core.match.patch.matcher import Template, load_matcher, subject_scores
from earlab.core.match.patch.nuisance import NuisanceSubspace
from earlab.core.match.patch.patches import SHIFT, SHIFT_COST, THIN, best_patches
from earlab.core.match.patch.region import cut
from earlab.core.sample import Sample
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture(scope="module")
def samples():
    return read_manifest(shipped("sample_data") / "manifest.csv")


def template_of(sample):
    return load_matcher().template(earlab.load_image(sample.image), sample.ear)


def test_patch_scores_agree_with_their_definition():
    rng = np.random.default_rng(0)
    a, b = rng.integers(-40, 40, (2, 5, 4, 16), np.int8)
    wa, wb = rng.choice([0, 0.5, 1, 1], (2, 5, 4)).astype(np.float32)
    cells, expected = list(np.ndindex(5, 4)), np.full((2, 5, 4), -1.0)
    for p in cells:
        for q in cells:
            shift = np.subtract(q, p)
            if abs(shift).max() <= SHIFT and wa[p] * wb[q] > 0:
                near = [(c, tuple(c + shift)) for c in cells if abs(np.subtract(c, p)).max() <= 1]
                near = [(c, d) for c, d in near if d in cells]
                total = sum(wa[c] * wb[d] * (a[c].astype(int) @ b[d]) / 127**2 for c, d in near)
                score = total / (sum(wa[c] * wb[d] for c, d in near) + THIN)
                score -= SHIFT_COST * shift @ shift
                expected[0][p], expected[1][q] = (
                    max(expected[0][p], score),
                    max(expected[1][q], score),
                )
    assert best_patches(a, wa, b[None], wb[None])[0] == pytest.approx(expected, abs=1e-5)


def test_a_score_is_symmetric_and_ignores_the_rest_of_the_gallery(samples):
    matcher, (probe, *others) = load_matcher(), map(template_of, samples[:6])
    together = matcher.scores(probe, others)
    assert together == pytest.approx([matcher.scores(t, [probe])[0] for t in others], abs=1e-4)


def test_usual_patterns_are_removed_by_weighted_least_squares():
    rng = np.random.default_rng(0)
    patterns, features = rng.normal(size=(3, 10, 4)), rng.normal(size=(10, 4))
    weights = rng.choice([0, 0.3, 1], 10)
    fit = LinearRegression(fit_intercept=False)
    fit.fit(rows := patterns.reshape(3, -1).T, features.ravel(), weights.repeat(4))
    expected = features - fit.predict(rows).reshape(10, 4)
    assert NuisanceSubspace(patterns).remove(features, weights) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([4, 4, 4], [5, 0, 0]),  # Several good matches beat a lucky one.
        ([12, 0, 0, 0], [4, 4, 4, 4]),  # A clear match needs no others.
        ([3], [3.5, *[0] * 20]),  # Many tries are allowed for.
    ],
)
def test_a_subjects_ears_are_weighed_together(first, second):
    labels = np.repeat([0, 1], [len(first), len(second)])
    values, rows = subject_scores(np.array([first + second], float), labels)
    assert values[0, 0] > values[0, 1]
    assert rows.tolist() == [[0, len(first)]]


def test_a_subject_with_one_ear_or_equal_ears_has_that_score():
    values, _ = subject_scores(np.array([[2.5, -1, 900, -1]]), np.array([0, 1, 2, 1]))
    assert values[0] == pytest.approx([2.5, -1, 900])


def test_a_stored_template_scores_as_a_fresh_one(samples):
    first, second = map(template_of, samples[:2])
    stored = Template.from_bytes(first.to_bytes())
    assert load_matcher().scores(stored, [second]) == load_matcher().scores(first, [second])
    with pytest.raises(earlab.EarLabError, match="damaged"):
        Template.from_bytes(first.to_bytes()[:-1])


def test_a_mirrored_ear_matches_its_original(samples):
    image, ear = earlab.load_image(samples[0].image), samples[0].ear
    mirrored = replace(ear, cx=image.shape[1] - ear.cx, angle=-ear.angle, side=opposite(ear.side))
    assert (
        load_matcher().template(image[:, ::-1], mirrored).vector @ template_of(samples[0]).vector
        > 0.98
    )


@pytest.mark.parametrize("side", ["left", "right"])
def test_what_is_painted_over_does_not_count(samples, side):
    sample = next(sample for sample in samples if sample.side == side)
    matcher, image, ear = load_matcher(), earlab.load_image(sample.image), sample.ear
    covered, spoilt = np.zeros(image.shape[:2], np.uint8), image.copy()
    corner = np.s_[: int(ear.cy), : int(ear.cx)]
    covered[corner], spoilt[corner] = 1, 0
    clean, dirty = (matcher.template(pixels, ear, covered) for pixels in (image, spoilt))
    assert np.array_equal(clean.patches, dirty.patches)
    agreement = matcher.agreement(dirty, template_of(sample))
    assert np.isnan(agreement[3, 2])
    assert agreement[8, 5] > 0.5
    with pytest.raises(earlab.EarLabError, match="too little"):
        matcher.template(image, ear, np.ones_like(covered))


def test_whitening_damps_what_varies_within_a_person():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(50, 2)).repeat(8, axis=0) + rng.normal(0, [1, 0.1], (400, 2))
    matrix = within_whitening(features, np.arange(400) // 8, caution=0)
    assert matrix[1, 1] / matrix[0, 0] == pytest.approx(10, rel=0.15)


def test_adapting_learns_what_a_labs_camera_adds_to_every_ear(tmp_path, samples):
    rng, rows = np.random.default_rng(0), []
    stains = [cv2.resize(rng.normal(0, 25, (18, 12)), (112, 168)) for _ in range(2)]
    for sample in samples:
        stain = stains[0] + rng.normal() * stains[1]
        region = (cut(earlab.load_image(sample.image), sample.ear) + stain).clip(0, 255)
        save_image(path := tmp_path / f"{sample.image.stem}.png", region.astype(np.uint8))
        rows.append(Sample(path, sample.subject))
    result = adapt_matcher(rows, whole=True)
    assert result.after > result.before + 0.1


def test_an_adapted_matcher_is_tested_on_other_people_and_saves(tmp_path, samples):
    people = sorted({sample.subject for sample in samples})[:12]
    result = adapt_matcher([sample for sample in samples if sample.subject in people])
    assert result.people == 4
    assert result.after > 0.5
    result.matcher.save(tmp_path / "ours.npz")
    assert load_matcher(tmp_path / "ours.npz").id == result.matcher.id != load_matcher().id
    with pytest.raises(earlab.EarLabError, match="at least 12 people"):
        adapt_matcher(samples[:6])
