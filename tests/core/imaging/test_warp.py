import numpy as np
import pytest

from earlab.core.geometry import Ellipse
from earlab.core.imaging.warp import BLANK
from earlab.core.normalize import normalize


@pytest.mark.parametrize("height", [20, 400])
def test_what_lies_outside_the_photo_can_be_left_blank(height):
    photo, ear = np.full((100, 100, 3), 30, np.uint8), Ellipse(50, 80, 40, 20, 0)
    view, edge = normalize(photo, ear, height, blank=True), height * 3 // 4
    assert (view[:edge] == 30).all() and (view[edge:] == BLANK).all()
    assert (normalize(photo, ear, height) == 30).all()
