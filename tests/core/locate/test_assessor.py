from dataclasses import replace

import numpy as np
import pytest

import earlab
from earlab.core.geometry import Ear, dice
from earlab.core.locate import is_doubtful, load_locator
from earlab.core.locate.assessor import Assessor
from earlab.core.normalize import region_to_image

SAME_PIXELS = np.eye(2, 3)


def mask_of(image, ear):
    return load_locator().cover_mask(image, ear, SAME_PIXELS, *image.shape[1::-1])


def in_frame(image, ear):
    """Each pixel's place in the ear's own frame."""
    return ear.to_frame(np.indices(image.shape[1::-1]).T + 0.5)


def test_a_clear_ear_fits_well_and_is_not_covered(photo):
    (ear,) = earlab.locate(photo[0])
    assert ear.fit == pytest.approx(dice(ear, photo[1]), abs=0.06)
    assert ear.covered < 0.1
    assert not is_doubtful(ear)
    again = load_locator().assess(photo[0], replace(ear, fit=None, covered=None))
    assert (again.fit, again.covered) == pytest.approx((ear.fit, ear.covered), abs=0.015)


def test_fit_follows_the_true_overlap_of_drawn_ellipses(samples):
    rng, stated, true = np.random.default_rng(0), [], []
    for sample in samples[:24:4]:
        image, ear = earlab.load_image(sample.image), sample.ear
        for spread in (0.02, 0.08, 0.16, 0.24):
            slip = rng.normal(0, spread, 5) * [ear.semi_major, ear.semi_major, 0, 0, 60]
            drawn = Ear(*(ear.values() + slip))
            stated.append(load_locator().assess(image, drawn).fit)
            true.append(dice(drawn, ear))
    assert np.corrcoef(stated, true)[0, 1] > 0.9
    assert np.abs(np.subtract(stated, true)).mean() < 0.07


def test_an_ellipse_on_no_ear_is_doubtful(photo):
    image, ear = photo
    for astray in (replace(ear, cx=ear.cx - 2 * ear.semi_major), replace(ear, cx=-500)):
        assert is_doubtful(load_locator().assess(image, astray))
    assert load_locator().assess(image, replace(ear, cx=-500)).covered == 1


@pytest.mark.parametrize("colour", [(30, 25, 20), (240, 240, 240), (200, 30, 40)])
def test_a_hat_over_the_top_of_the_ear_is_masked(photo, colour):
    image, truth = photo
    frame = in_frame(image, truth)
    hat, inside = frame[..., 1] < -0.3, np.hypot(frame[..., 0], frame[..., 1]) < 1
    image = np.where(hat[..., None], np.uint8(colour), image)
    (ear,) = earlab.locate(image)
    assert dice(ear, truth) > 0.8
    assert ear.covered == pytest.approx(hat[inside].mean(), abs=0.12)
    mask = mask_of(image, ear)
    assert mask[inside & hat].mean() > 0.6
    assert mask[inside & ~hat].mean() < 0.15


def test_what_the_frame_cuts_off_is_covered_and_inside_the_ellipse(photo):
    image, truth = photo
    edge = round(truth.cx + 0.35 * truth.semi_minor)
    (ear,) = earlab.locate(image[:, :edge])
    inside = np.linalg.norm(in_frame(image, truth), axis=2) < 1
    assert dice(ear, truth) > 0.8
    assert ear.covered == pytest.approx(inside[:, edge:].sum() / inside.sum(), abs=0.12)
    mask = load_locator().cover_mask(image[:, :edge], ear, SAME_PIXELS, *image.shape[1::-1])
    assert (mask[:, edge:] == 1).all()
    assert mask[:50, :edge].max() < 0.01


def test_a_mask_can_be_had_in_a_mirrored_region(photo):
    image, ear = photo
    image = np.where(in_frame(image, ear)[..., :1] > 0.3, np.uint8(20), image)
    plain, mirrored = (
        load_locator().cover_mask(image, ear, region_to_image(ear, 20, 30, 1, flip), 20, 30)
        for flip in (False, True)
    )
    assert plain[15, 17] > 0.5 > plain[15, 5]
    assert mirrored == pytest.approx(plain[:, ::-1], abs=0.05)


def test_a_stored_assessor_judges_alike(photo):
    assessor = load_locator().assessor
    view = *photo, region_to_image(photo[1], 20, 30), 20, 30
    stored = Assessor.from_arrays(assessor.arrays())
    assert (stored.cover_mask(*view) == assessor.cover_mask(*view)).all()


def test_snap_never_lowers_the_fit(samples):
    rng, locator, kept = np.random.default_rng(0), load_locator(), []
    for sample in samples[:40:4]:
        image, ear = earlab.load_image(sample.image), sample.ear
        slip = rng.normal(0, 0.15, 5) * [ear.semi_major, ear.semi_major, 0, 0, 60]
        (found,) = locator.trace(image)
        for drawn in (Ear(*(ear.values() + slip)), found.proposal, replace(ear, cx=40)):
            trace = locator.refit(image, drawn)
            assert trace.ear.fit >= locator.assess(image, drawn).fit
            assert trace.kept == (trace.ear.values() == drawn.values())
            assert trace.ear.side
            kept.append(trace.kept)
    assert any(kept)
    assert not all(kept)
