from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ear, Ellipse, transform_points
from earlab.workspace.labels import Field, Label, Mask, OtherShape, Point, Scheme, edits
from earlab.workspace.labels.label import decode, encode, other_shapes
from earlab.workspace.labels.merge import merge
from earlab.workspace.labels.outlining import EdgeMap, drag_outline, suggest_covered

EAR = Ellipse(100, 200, 50, 25, 0)
NOSE = OtherShape("nose", "box", [(1, 2), (3, 4)])
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
number = st.floats(-1e4, 1e4)
pixels = arrays(bool, st.tuples(st.integers(1, 9), st.integers(1, 9)))
masks = st.builds(Mask.of, pixels, st.integers(0, 50), st.integers(0, 50))
polygons = st.lists(st.tuples(number, number), min_size=3, max_size=6)
points = st.dictionaries(st.text(max_size=4), st.tuples(number, number, st.booleans()), max_size=3)
shapes = st.builds(
    OtherShape, st.text(max_size=4), st.just("mask"), polygons, masks, keypoints=points
)


@quick
@given(polygons, points, masks, masks, st.lists(shapes, max_size=2), st.booleans())
def test_every_mark_is_stored_exactly(outline, named, covered, mask, others, fixed):
    marks = {"outline": outline, "points": named, "covered": covered, "mask": mask}
    label = Label(EAR, **marks, shapes=others, box=Box(1, 2, 3, 4), ellipse_fixed=fixed)
    assert decode(encode([label])) == (label,)
    assert list(decode(encode([label]))[0].points) == list(named)


@quick
@given(pixels, st.integers(-12, 12), st.integers(-12, 12))
def test_a_mask_gives_back_its_pixels_in_any_window(image, left, top):
    if mask := Mask.of(image):
        window = np.pad(image, 20)[20 + top : 25 + top, 20 + left : 26 + left]
        assert np.array_equal(mask.to_array(6, 5, left, top), window)
        assert mask.area == image.sum()
        doubled = mask.transformed(2 * np.eye(2, 3)).to_array(*np.multiply(image.shape[::-1], 2))
        assert np.array_equal(doubled, np.kron(image, np.ones((2, 2))))
    else:
        assert not image.any()


def test_the_ellipse_follows_the_outline_until_it_is_set_by_itself():
    other = Ellipse(110, 190, 60, 30, 170)
    labels = edits.set_outline((Label(Ellipse(100, 200, 50, 25, 160)),), 0, other.outline(200))
    assert labels[0].ellipse.values() == pytest.approx(other.values(), abs=0.05)
    labels = edits.change(labels, 0, ellipse=EAR)
    labels = edits.set_outline(labels, 0, other.outline(200) + 5)
    assert labels[0].ellipse == EAR
    assert edits.fix_ellipse(labels, 0, False)[0].ellipse.cx == pytest.approx(115)


def test_neighbours_of_a_dragged_point_find_the_edge_and_pinned_ones_stay():
    image = cv2.circle(np.full((400, 400), 60, np.uint8), (200, 200), 100, 200, -1)
    inside = Ellipse(200.5, 200.5, 92, 92, 0)
    outline, to = inside.outline(32), np.array([200.5, 100.5])

    def gaps(edges, pinned=()):
        moved = drag_outline(outline, 0, to, edges, pinned)
        return 100 - np.hypot(*(moved - 200.5).T)

    assert np.abs(gaps(EdgeMap(image, inside))[[-3, -2, -1, 0, 1, 2, 3]]).max() < 2.5
    assert gaps(None)[3] > 5
    assert gaps(EdgeMap(image, inside), {2})[[2, 3, 16]] == pytest.approx(8)


def test_a_drawn_ellipse_replaces_only_a_suggestion_that_it_overlaps():
    suggested = (Label(EAR, origin="suggested", subject="S"),)
    far, index = edits.draw(suggested, Ellipse(300, 200, 50, 25, 0))
    assert [label.origin for label in far] == ["suggested", "drawn"]
    assert [(x.ellipse.cx, x.subject) for x in edits.keep_alone(far, index)] == [(300, "S")]
    assert len(edits.draw(suggested, Ellipse(145, 200, 50, 25, 0))[0]) == 1


def test_other_classes_shapes_outlast_every_edit():
    labels = (Label(EAR, origin="suggested", shapes=[NOSE]), Label(Ellipse(9, 9, 5, 3, 0)))
    outcomes = [edits.delete(labels, 0), edits.mark_no_ear(labels), edits.accept(labels, 1)]
    outcomes += [edits.without_suggestions(labels), merge(labels, labels, True)[0]]
    outcomes += [
        merge(labels, [Label(no_ear=True)], True)[0],
        merge((Label(EAR),), labels, False)[0],
    ]
    assert [other_shapes(each) for each in outcomes] == [(NOSE,)] * 7


def test_an_import_fills_in_what_an_ear_lacks():
    own = (Label(EAR, "left", points={"a": (1, 2)}, author="A", time="then"),)
    new = Label(EAR, outline=EAR.outline(8), points={"b": (3, 4)}, origin="imported")
    (merged,), conflicts = merge(own, [new], False)
    assert (merged.points, merged.outline) == ({"a": Point(1, 2), "b": Point(3, 4)}, new.outline)
    assert (merged.author, conflicts) == ("A", [])


@pytest.mark.parametrize("prefer_new", [False, True])
def test_ellipses_that_barely_overlap_are_one_conflict(prefer_new):
    new = Label(Ellipse(140, 200, 50, 25, 0), origin="accepted", author="B", time="then")
    merged, conflicts = merge((Label(EAR),), [new], prefer_new)
    assert merged == ((new,) if prefer_new else (Label(EAR),))
    assert len(conflicts) == 1


def test_a_scheme_is_kept_and_checked(labels):
    assert len(labels.scheme.points) == 11
    labels.scheme = scheme = Scheme(["tragus", "x"], [Field("pose", ["a", "b"], {"1": "b"})])
    assert labels.scheme == scheme and scheme.points[0].place
    for make, cause in [
        (lambda: Field("Subject"), "is taken"),
        (lambda: Field("pose", ["a"], {"1": "b"}), "does not have"),
        (lambda: Scheme(["a", "A"]), "twice"),
        (lambda: Scheme(fields=[Field(x, ["a"], {"1": "a"}) for x in "xy"]), "two fields"),
    ]:
        with pytest.raises(EarLabError, match=cause):
            make()


@pytest.mark.parametrize("length", [40, 600])
def test_the_locators_mask_lands_on_the_pixels_that_it_means(length):
    def cover_mask(image, ear, to_image, width, height):
        centres = np.indices((height, width))[::-1].transpose(1, 2, 0) + 0.5
        return (transform_points(to_image, centres) < (500, 400)).all(axis=2).astype(np.float32)

    ear, image = Ear(500, 400, length, length / 2, 0), np.zeros((900, 1000), np.uint8)
    mask = suggest_covered(SimpleNamespace(cover_mask=cover_mask), image, ear)
    assert mask.box()[2:] == pytest.approx((500, 400), abs=length / 250)
