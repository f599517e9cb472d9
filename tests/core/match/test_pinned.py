"""One id always means the same templates and scores."""

import numpy as np
import pytest

from earlab.core.geometry import Ear
from earlab.core.match import load_matcher, shipped_matcher

RELEASE_0_1_0 = "db62f2e5dd1f3c1d"


def rings(bend):
    """Return a picture of uneven rings, which needs no decoder and no random numbers."""
    y, x = np.indices((200, 140))
    radius = np.hypot((x - 70) / 40, (y - 100) / 70) + bend * np.sin(x / 17) * np.cos(y / 23)
    return np.rint(128 + 90 * np.cos(9 * radius)).astype(np.uint8)


def measure(matcher):
    # The second ear is small, is a right one, and is cut by the frame.
    first = matcher.template(rings(0.1), Ear(70, 100, 75, 45, 5, "left"))
    second = matcher.template(rings(0.2)[::2, 30::2], Ear(20, 50, 37, 22, 0, "right"))
    whole = [matcher.template(rings(bend), None) for bend in (0.1, 0.25)]
    scores = [matcher.scores(first, [second])[0], matcher.scores(whole[0], whole[1:])[0]]
    return scores, first.vector[:4], first.patches[5, 3, ::32], int(second.weights.sum())


# Processors round 8-bit networks a little differently, hence the tolerances.
@pytest.mark.parametrize(
    ("model_id", "scores", "vector", "patch", "weight"),
    [
        # Each row was measured with the code that first shipped that matcher.
        (RELEASE_0_1_0, [8.685, 12.888], [0.035, -0.07, -0.009, -0.14], [-22, 12, -12, 3], 19624),
        (
            "a41da79795829832",
            [9.497, 10.266],
            [-0.027, 0.011, -0.017, -0.131],
            [-5, 5, -14, 12],
            19160,
        ),
    ],
)
def test_a_released_matcher_keeps_its_id_templates_and_scores(
    tmp_path, model_id, scores, vector, patch, weight
):
    shipped_matcher(model_id).save(tmp_path / "copy.npz")
    matcher = load_matcher(tmp_path / "copy.npz")
    found = measure(matcher)
    assert matcher.id == model_id
    assert found[0] == pytest.approx(scores, abs=0.15)
    assert found[1] == pytest.approx(vector, abs=0.015)
    assert found[2] == pytest.approx(patch, abs=3)
    assert found[3] == pytest.approx(weight, rel=0.02)
