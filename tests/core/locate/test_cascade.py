import numpy as np
import pytest

from earlab.core.geometry import Ellipse
from earlab.core.locate.cpr.cascade import (
    advance,
    as_updates,
    densest,
    fern_bins,
    read_differences,
    residuals,
    to_ellipses,
    to_poses,
)
from earlab.core.locate.cpr.ferns import choose_fern
from earlab.core.locate.cpr.landmarks import MARGIN, VIEW, outline_radii


def random_ellipses(rng, count):
    return rng.uniform([40, 40, 15, 8, -179], [60, 50, 25, 14, 179], (count, 5))


def test_features_are_read_in_each_ellipses_own_frame():
    rng = np.random.default_rng(0)
    view, rows = rng.integers(0, 256, (90, 110), np.uint8), random_ellipses(rng, 7)
    pairs = rng.uniform(-1, 1, (6, 2, 2)).astype(np.float32)
    found = read_differences(view[None], to_poses(rows)[None], pairs)
    for restart, row in enumerate(rows):
        x, y = np.floor(Ellipse(*row).to_image(pairs)).astype(int).T
        assert list(found[:, restart]) == list(view[y[0], x[0]].astype(int) - view[y[1], x[1]])


@pytest.mark.parametrize("value", [np.nan, np.inf, -1e30])
def test_a_lost_pose_reads_inside_the_view(value):
    poses, pairs = np.full((1, 5, 3), value, np.float32), np.ones((2, 2, 2), np.float32)
    assert not read_differences(np.full((1, 4, 4), 9, np.uint8), poses, pairs).any()


def test_applying_a_residual_reaches_the_target():
    rng = np.random.default_rng(1)
    start, target = to_poses(random_ellipses(rng, 20)), random_ellipses(rng, 20)
    updates = as_updates(residuals(start, to_poses(target)))
    advance(start[None], np.arange(20, dtype=np.uint8), updates, start[None])
    assert to_ellipses(start) == pytest.approx(target, abs=0.01)


def test_the_densest_restart_wins_over_the_mean():
    rows = np.tile([50.0, 50, 20, 12, 0], (7, 1))
    rows[:, 0] = [10, 20, 30, 79.5, 80, 80.5, 150]
    winner, density = densest(to_poses(rows))
    assert (winner, density) == (4, pytest.approx(3 / 7, abs=0.01))


def test_the_chosen_fern_uses_the_telling_feature():
    rng = np.random.default_rng(0)
    differences = rng.integers(-60, 60, (30, 2000)).astype(np.int16)
    wanted = np.sign(differences[17])[:, None].astype(np.float32)
    features, thresholds = choose_fern(differences, wanted, 200, rng)
    assert 17 in features
    expected = 2 ** np.arange(4, -1, -1) @ (differences[features] > thresholds[:, None])
    assert list(fern_bins(differences[features], thresholds)) == list(expected)


def test_rays_meet_a_square_at_its_sides_and_corners():
    square = (np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + MARGIN) * VIEW / 2 / MARGIN
    assert outline_radii(square)[::4] == pytest.approx([1, 2**0.5] * 4)
