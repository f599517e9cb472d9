import numpy as np
import pytest

from earlab.core.align import MARGIN, align
from earlab.core.geometry import Ellipse
from earlab.core.imaging.warp import BLANK

FIRST, SECOND = Ellipse(100, 120, 40, 20, 15), Ellipse(400, 300, 90, 70, -40)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("marks", [0, 5])
def test_alignment_never_warps_and_mirrors_only_when_asked(mirror, marks):
    pairs = np.random.default_rng(0).uniform(0, 300, (marks, 2, 2))
    for which, matrix in enumerate(align(FIRST, SECOND, mirror, pairs).to_images):
        stretches = np.linalg.svd(matrix[:, :2], compute_uv=False)
        assert stretches[0] == pytest.approx(stretches[1])
        assert (np.linalg.det(matrix[:, :2]) < 0) == (mirror and which == 1)


@pytest.mark.parametrize("mirror", [False, True])
def test_ellipses_or_two_marks_are_brought_together(mirror):
    tops = np.array([[ellipse.outline()[at] for ellipse in (FIRST, SECOND)] for at in (0, 32)])
    marks = np.array([[[90, 100], [420, 250]], [[110, 150], [380, 330]]], float)
    for points, alignment in (
        (tops, align(FIRST, SECOND, mirror)),
        (marks, align(FIRST, SECOND, mirror, marks)),
    ):
        assert alignment.to_view(0, points[:, 0]) == pytest.approx(
            alignment.to_view(1, points[:, 1])
        )


@pytest.mark.parametrize("true_pixels", [False, True])
def test_what_lies_outside_a_tight_crop_is_blank_and_never_smeared(true_pixels):
    crop, ear = np.full((80, 40, 3), 230, np.uint8), Ellipse(20, 40, 40, 20, 0)
    view = align(ear, ear).view(0, crop, true_pixels)
    assert set(np.unique(view)) == {BLANK, 230}
    assert (view == 230).mean() == pytest.approx(80 * 40 / (MARGIN * 80) ** 2, abs=0.005)


def test_true_pixels_are_the_recorded_values_and_no_others():
    image = np.random.default_rng(0).choice([10, 90, 200], (300, 300)).astype(np.uint8)
    assert set(np.unique(align(FIRST, SECOND).view(0, image, true_pixels=True))) == {10, 90, 200}
