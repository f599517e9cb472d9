from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import earlab
from earlab.core.files import shipped
from earlab.core.geometry import opposite
from earlab.core.match import Template, load_matcher
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.patch.nuisance import NuisanceSubspace
from earlab.core.match.patch.patches import Grids, PatchSearch
from earlab.core.match.patch.region import RegionSettings
from earlab.core.match.patch.settings import PatchSettings
from earlab.core.modelfile import model_bytes, read_settings, settings_array
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture(scope="module")
def samples():
    return read_manifest(shipped("sample_data") / "manifest.csv")


def template_of(sample):
    return load_matcher().template(earlab.load_image(sample.image), sample.ear)


@pytest.mark.parametrize("search", [PatchSearch(), PatchSearch(1, 0.02, 0.5)])
def test_patch_scores_agree_with_their_definition(search):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-40, 40, (2, 5, 4, 16), np.int8)
    wa, wb = rng.choice([0, 0.5, 1, 1], (2, 5, 4)).astype(np.float32)
    cells, expected = list(np.ndindex(5, 4)), np.full((2, 5, 4), -1.0)
    for p in cells:
        for q in cells:
            shift = np.subtract(q, p)
            if abs(shift).max() <= search.shift and wa[p] * wb[q] > 0:
                near = [(c, tuple(c + shift)) for c in cells if abs(np.subtract(c, p)).max() <= 1]
                near = [(c, d) for c, d in near if d in cells]
                total = sum(wa[c] * wb[d] * (a[c].astype(int) @ b[d]) / 127**2 for c, d in near)
                score = total / (sum(wa[c] * wb[d] for c, d in near) + search.weight_prior)
                score -= search.shift_cost * shift @ shift
                expected[0][p], expected[1][q] = (
                    max(expected[0][p], score),
                    max(expected[1][q], score),
                )
    found = search.best_patches(Grids(a[None], wa[None]), Grids(b[None], wb[None]))
    assert found[0] == pytest.approx(expected, abs=1e-5)


def test_a_score_is_symmetric_and_ignores_the_rest_of_the_gallery(samples):
    matcher, (probe, *others) = load_matcher(), map(template_of, samples[:6])
    together = matcher.scores(probe, others)
    assert together == pytest.approx([matcher.scores(t, [probe])[0] for t in others], abs=1e-4)


def test_weak_patterns_are_removed_in_part_by_ridge_regression():
    rng = np.random.default_rng(0)
    patterns, features = rng.normal(size=(3, 10, 4)), rng.normal(size=(10, 4))
    weights = rng.choice([0, 0.3, 1], 10)
    fit = Ridge(alpha=7, fit_intercept=False)
    fit.fit(rows := patterns.reshape(3, -1).T, features.ravel(), weights.repeat(4))
    expected = features - fit.predict(rows).reshape(10, 4)
    nuisance = NuisanceSubspace(patterns[:0]).extended(patterns, ridge=7)
    assert nuisance.remove(features, weights) == pytest.approx(expected, abs=1e-5)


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
    values, rows = load_matcher().fuse(np.array([first + second], float), labels)
    assert values[0, 0] > values[0, 1]
    assert rows.tolist() == [[0, len(first)]]


def test_a_subject_with_one_ear_or_equal_ears_has_that_score():
    values, _ = load_matcher().fuse(np.array([[2.5, -1, 900, -1]]), np.array([0, 1, 2, 1]))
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
    shown = matcher.explain(dirty, template_of(sample))
    x, y = (ear.to_image(shown.probe_points) - (ear.cx, ear.cy)).transpose(2, 0, 1)
    assert np.isnan(shown.agreement[(x < -1) & (y < -1)]).all()  # The paint is in whole pixels.
    assert np.nanmedian(shown.agreement[y > 10]) > 0.5
    with pytest.raises(earlab.EarLabError, match="too little"):
        matcher.template(image, ear, np.ones_like(covered))


@pytest.mark.parametrize("flip", [False, True])
def test_matched_parts_are_the_same_places_on_the_ear(samples, flip):
    matcher, image, ear = load_matcher(), earlab.load_image(samples[0].image), samples[0].ear
    x, y = ear.to_image(np.array([0.2, 0.15]))
    other, photo = replace(ear, cx=x, cy=y), image
    if flip:
        other = replace(other, cx=image.shape[1] - x, angle=-ear.angle, side=opposite(ear.side))
        photo = image[:, ::-1]
    shown = matcher.explain(matcher.template(image, ear), matcher.template(photo, other))
    counted = np.isfinite(shown.agreement)
    there = other.to_image(shown.reference_points[counted])
    there[:, 0] = image.shape[1] - there[:, 0] if flip else there[:, 0]
    errors = np.linalg.norm(ear.to_frame(there) - shown.probe_points[counted], axis=1)
    assert np.median(errors) < 0.125  # Half of how far the second ellipse was moved.


def test_centring_takes_out_what_a_population_shares(samples):
    matcher, templates = load_matcher(), [template_of(sample) for sample in samples[:12]]
    stain = np.random.default_rng(0).integers(-10, 11, templates[0].patches.shape, np.int8)
    stained = [replace(each, patches=each.patches // 2 + stain) for each in templates]
    mean = matcher.mean_features(stained[:10])
    first, second = (matcher.centred(each, mean) for each in (stained[-1], stained[0]))
    assert matcher.scores(first, [second]) < matcher.scores(stained[-1], stained[:1]) - 2


def with_settings(matcher, **changes):
    settings = replace(matcher.settings, **changes)
    return replace(matcher, encoder=replace(matcher.encoder, settings=settings))


@pytest.mark.parametrize(
    "changes",
    [
        {"region": RegionSettings(margin=1.3)},
        {"region": RegionSettings(fade_end=1.2)},
        {"region": RegionSettings(contrast_floor=9)},
        {"aligned_search": PatchSearch(shift_cost=0.1)},
        {"zooms": (0.8,)},
        {"contrast_window": 9},
        {"spread": 0.5},
        {"nearest": 3},
        {"detail_pixels": (1, 2), "detail_gains": (2, 2)},
        {"alignment_passes": 1},
    ],
)
def test_a_file_holds_each_setting_that_decides_a_score(samples, changes):
    def score(matcher):
        first, second = (matcher.template(earlab.load_image(x.image), x.ear) for x in samples[:2])
        return matcher.scores(first, [second])[0]

    changed = with_settings(load_matcher(), **changes)
    stored = PatchMatcher.from_arrays(changed.arrays())
    assert stored.id == changed.id != load_matcher().id
    assert score(stored) == score(changed) != score(load_matcher())


@pytest.mark.parametrize(
    "changes",
    [{"spread": 0}, {"nearest": -1}, {"colour": 1}, {"search": {"shift": 10**6}}, {"region": 3}],
)
def test_a_file_with_unusable_settings_is_refused(tmp_path, changes):
    settings = {**read_settings(PatchSettings(nearest=3).arrays()), **changes}
    arrays = {"gains": np.ones(4), "settings": settings_array(settings)}
    (tmp_path / "matcher.npz").write_bytes(model_bytes("matcher", arrays))
    with pytest.raises(earlab.EarLabError, match="damaged"):
        load_matcher(tmp_path / "matcher.npz")


def test_what_lies_outside_the_photo_does_not_count(samples):
    matcher, image, ear = load_matcher(), earlab.load_image(samples[0].image), samples[0].ear
    edge = round(ear.cy + 0.4 * ear.semi_major)
    cut, whole = matcher.template(image[:edge], ear), matcher.template(image, ear)
    shown = matcher.explain(cut, whole)
    heights = ear.to_image(shown.probe_points)[..., 1]
    assert np.isnan(shown.agreement[heights > edge + 1]).all()
    assert np.nanmedian(shown.agreement[heights < edge - 10]) > 0.8
    with pytest.raises(earlab.EarLabError, match="too little"):
        matcher.template(image[: round(ear.cy - ear.semi_major)], ear)


def test_a_cover_is_found_unless_the_user_gives_a_mask(samples):
    matcher, image, ear = load_matcher(), earlab.load_image(samples[0].image).copy(), samples[0].ear
    bare = matcher.template(image, ear)
    image[: round(ear.cy - 0.2 * ear.semi_major)] = (40, 60, 130)  # A cap.
    found = matcher.template(image, ear)
    cleared = matcher.template(image, ear, np.zeros(image.shape[:2], np.uint8))
    assert found.weights[1:4].sum() < 0.4 * bare.weights[1:4].sum()
    assert found.weights[7:].sum() > 0.9 * bare.weights[7:].sum()
    assert cleared.weights.sum() >= bare.weights.sum()


def test_alignment_undoes_most_of_an_ellipses_error(samples):
    matcher, errors = load_matcher(), []
    for sample in samples[:8]:
        image, ear = earlab.load_image(sample.image), sample.ear
        moved = replace(ear, cx=ear.cx + 0.08 * ear.semi_minor, angle=ear.angle + 7)
        first, second = (
            each.to_image(matcher.settings.region.cell_centres(matcher.template(image, each)))
            for each in (ear, moved)
        )
        unaligned = moved.to_image(ear.to_frame(first))
        errors.append([np.linalg.norm(x - first, axis=2).mean() for x in (second, unaligned)])
    after, before = np.mean(errors, axis=0)
    assert after < before / 2


def test_ears_and_whole_images_can_share_a_gallery(samples):
    matcher, image = load_matcher(), earlab.load_image(samples[0].image)
    strip = matcher.template(earlab.normalize(image, samples[0].ear), None)
    templates = [template_of(samples[0]), strip, template_of(samples[1])]
    alike = matcher.score_matrix(templates, templates)
    assert alike == pytest.approx(alike.T, abs=1e-4)
    assert alike[0, 1] == matcher.scores(templates[0], [strip])[0]
