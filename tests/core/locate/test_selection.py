from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np
import pytest

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.geometry import Box, Ear, Ellipse, dice
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.core.locate.selection import choose_among, select_ear
from earlab.core.sample import Sample
from earlab.workspace.formats.manifest import read_manifest


def ear(cx, length=100, side="left", confidence=0.99, width=0.6):
    return Ear(cx, 200, length / 2, width * length / 2, 0, side, confidence)


@pytest.mark.parametrize(
    ("ears", "side", "basis", "chosen"),
    [
        ([], None, "none", None),
        ([ear(0)], None, "only", 0),
        ([ear(0, 50), ear(900)], None, "dominant", 1),
        ([ear(0, 90), ear(900)], None, "unclear", None),
        ([ear(0, 90, confidence=0.6), ear(900)], None, "dominant", 1),
        ([ear(0, 50), ear(900, confidence=0.6)], None, "unclear", None),
        ([ear(0, 90, "right"), ear(900)], "right", "side", 0),
        ([ear(0, 50, "right"), ear(900)], "right", "unclear", None),
        ([ear(0)], "right", "unclear", None),
        ([ear(0, side="right", width=0.4), ear(270, width=0.3)], None, "one head", 0),
        ([ear(0, side="right", width=0.4), ear(270, width=0.3)], "left", "side", 1),
        ([ear(0, side="right"), ear(450)], None, "unclear", None),  # Face to face.
        ([ear(0), ear(270, side="right")], None, "unclear", None),  # Back to back.
    ],
)
def test_the_rule_in_either_order(ears, side, basis, chosen):
    for order in (ears, ears[::-1]):
        selection = choose_among(order, side)
        assert selection.basis == basis
        assert selection.ear == (None if chosen is None else ears[chosen])
        assert bool(selection.problem) == (chosen is None)


def test_a_search_gets_the_longest_sure_ear_where_the_choice_is_unclear():
    ears = [ear(0, 90), ear(900), ear(1800, 120, confidence=0.6)]
    assert choose_among(ears).likeliest == ears[1]


def beside(subject, bystander, scale):
    image = load_image(subject.image)
    other = cv2.resize(load_image(bystander.image), None, None, scale, scale, cv2.INTER_AREA)
    padding = [(len(image) - len(other), 0), (0, 0), (0, 0)]
    return np.hstack([image, np.pad(other, padding, mode="edge")])


def check_composites(rows):
    locator = load_locator()
    for subject, bystander in pairwise(rows):
        unlabelled = Sample(subject.image)
        found = select_ear(unlabelled, beside(subject, bystander, 0.5), locator)
        assert dice(found.ear, subject.ellipse) > 0.6
        pair = beside(subject, subject, 1)
        assert select_ear(unlabelled, pair, locator).basis == "unclear"
        hinted = replace(unlabelled, hint=Box(*subject.ellipse.box()))
        assert dice(select_ear(hinted, pair, locator).ear, subject.ellipse) > 0.6


def test_a_bystander_is_never_taken():
    check_composites(read_manifest(shipped("sample_data") / "manifest.csv")[:24:4])


def test_a_bystander_is_never_taken_in_real_photos(real_data):
    rows = read_manifest(real_data / "london" / "manifest.csv")
    check_composites([row for row in rows if row.ear][::40])


def test_an_ellipse_in_shares_of_the_image_is_refused():
    sample = Sample(shipped("sample_data"), ellipse=Ellipse(0.5, 0.5, 0.1, 0.05, 0))
    with pytest.raises(EarLabError, match="in pixels"):
        select_ear(sample, np.zeros((100, 100), np.uint8), load_locator())
