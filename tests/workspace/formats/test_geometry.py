"""Outlines, points, masks, boxes and other classes go out and come back."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from skimage.measure import points_in_poly

from earlab.core.geometry import Box, Ellipse, dice, ellipse_of_outline
from earlab.workspace.formats import FORMATS
from earlab.workspace.formats.common import masks
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.labels import Label, Mask, OtherShape, Point, other_shapes

EAR = Ellipse(150, 200, 60, 35, 20)
quick = settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])


def carrying(what):
    names = [name for name, format in FORMATS.items() if what in format.carries]
    return pytest.mark.parametrize("format", names)


@st.composite
def outlines(draw):
    radii = np.array(draw(st.lists(st.floats(0.6, 1.2), min_size=5, max_size=40)))
    frame = replace(EAR, angle=draw(st.floats(-180, 180)))
    circle = Ellipse(0, 0, 1, 1, 0).outline(len(radii))
    return frame.to_image(circle * radii[:, None] * (1 + 0.1 * circle[:, :1]))


@st.composite
def pixel_masks(draw):
    """An ear's pixels with holes, notches and a cut, anywhere up to the image's corners."""
    pixels = np.random.default_rng(draw(st.integers(0, 999))).random((60, 40)) > 0.1
    pixels[draw(st.integers(10, 45)) :][: draw(st.integers(0, 4))] = False
    return Mask.of(pixels, draw(st.sampled_from([0, 33, 260])), draw(st.sampled_from([0, 71, 440])))


named_points = st.dictionaries(
    st.sampled_from(["tragus", "lobe", "crus of helix", "ä:1", "top"]),
    st.builds(Point, st.floats(125, 175), st.floats(160, 240), st.booleans()),
    min_size=2,
)


@pytest.fixture
def round_trip(tmp_path, photo, labels):
    (image,) = labels.workspace.images.add([photo("in/p.png")])

    def run(format, *written):
        labels.put(image, written)
        out = Path(tempfile.mkdtemp(dir=tmp_path)) / "out"
        export_labels(labels, out, format)
        labels.put(image, ())
        report = import_labels(labels, out, images=tmp_path / "in")
        assert not (report.missing or report.refused or report.conflicts)
        found = labels.get(image)
        again = import_labels(labels, out, images=tmp_path / "in")
        assert (again.ears, again.conflicts, labels.get(image)) == (0, [], found)
        return found

    return run


@carrying("outline")
@quick
@given(outline=outlines(), fixed=st.booleans())
def test_an_outline_comes_back(round_trip, format, outline, fixed):
    ellipse = replace(EAR, cx=140) if fixed else ellipse_of_outline(outline)
    (label,) = round_trip(format, Label(ellipse, "left", outline=outline, ellipse_fixed=fixed))
    assert np.array(label.outline) == pytest.approx(outline, abs=0.001)
    assert (label.side, label.box) == ("left", None)
    if "ellipse beside a region" in FORMATS[format].carries:
        assert dice(label.ellipse, ellipse) > 0.998
        assert label.ellipse_fixed == fixed


@carrying("points")
@quick
@given(points=named_points)
def test_points_come_back(round_trip, format, points):
    (label,) = round_trip(format, Label(EAR, points=points))
    carries = FORMATS[format].carries
    if "point names" not in carries:
        found, written = (sorted(x[:2] for x in each.values()) for each in (label.points, points))
        assert np.sort(found, axis=0) == pytest.approx(np.sort(written, axis=0), abs=0.001)
        return
    assert label.points.keys() == points.keys()
    for name, (x, y, visible) in points.items():
        assert label.points[name][:2] == pytest.approx((x, y), abs=0.001)
        assert label.points[name].visible == visible or "point visibility" not in carries
    assert label.ellipse.values() == pytest.approx(EAR.values(), abs=0.02)


@carrying("mask")
@quick
@given(mask=pixel_masks())
def test_a_mask_comes_back_to_the_pixel(round_trip, format, mask):
    ellipse = Ellipse(mask.left + 20, mask.top + 30, 30, 20, 0)
    covered = Mask.of(mask.pixels()[:20], mask.left, mask.top)
    (label,) = round_trip(format, Label(ellipse, mask=mask, covered=covered))
    assert (label.mask, label.outline) == (mask, ())
    if "covered" in FORMATS[format].carries:
        assert label.covered == covered
        assert dice(label.ellipse, ellipse) > 0.998


@carrying("box")
def test_an_imported_box_goes_out_as_it_came(round_trip, format):
    boxes = Box(60, 150, 150, 250), Box(200, 300, 260, 400)
    found = round_trip(format, *(Label(side="right", box=box, hint=box) for box in boxes))
    assert np.array([label.hint for label in found]) == pytest.approx(np.array(boxes), abs=0.001)
    assert [(label.ellipse, label.side) for label in found] == [(None, "right")] * 2


OTHERS = (
    OtherShape("nose", "polygon", [(20, 20), (60, 25), (30, 70)], attributes={"size": "large"}),
    OtherShape("face", "box", [(10, 300), (200, 480)], keypoints={"chin": Point(99, 470)}),
    OtherShape("ear_r", "ellipse", Ellipse(250, 50, 20, 10, 0).corners()),
    OtherShape("hair", "mask", mask=Mask.of(np.tri(30), 240, 400)),
    OtherShape("jaw", "polyline", [(5, 5), (9, 50), (70, 90)]),
    OtherShape("mole", "points", [(280, 280)]),
    OtherShape("blurred", "tag"),
)


@carrying("other regions")
def test_other_classes_go_out_again(round_trip, format):
    found = round_trip(format, Label(EAR, "left", shapes=OTHERS))
    assert [label.side for label in found] == ["left"]
    carries = FORMATS[format].carries
    optional = {"mole": "other points", "jaw": "other lines", "blurred": "tags"}
    expected = [x.name for x in OTHERS if optional.get(x.name, "other regions") in carries]
    shapes = {shape.name: shape for shape in other_shapes(found)}
    assert sorted(shapes) == sorted(expected)
    if "outline" in carries:
        assert np.array(shapes["nose"].points) == pytest.approx(np.array(OTHERS[0].points), 1e-4)
    if "attributes" in carries:
        assert shapes["nose"].attributes == {"size": "large"}
    if "other points" in carries:
        assert shapes["face"].keypoints["chin"] == pytest.approx((99, 470, True))
    if "covered" in carries:
        assert shapes["hair"].mask == OTHERS[3].mask


@pytest.mark.parametrize("format", ["csv", "cvat", "via", "label-studio", "labelme", "coco"])
def test_two_ears_keep_their_own_parts(round_trip, format):
    ears = [
        Label(x, outline=x.outline(9) * (1, 1.02), points={"tragus": Point(x.cx, x.cy)})
        for x in (EAR, replace(EAR, cx=190))
    ]
    found = round_trip(format, *ears)
    assert [label.points["tragus"].x for label in found] == pytest.approx([150, 190])
    assert [label.attributes for label in found] == [{}, {}]


def test_a_second_ear_gets_a_pts_file_of_its_own(round_trip):
    ears = [Label(EAR, points={"1": (x, 10), "2": (x + 20, 50)}) for x in (10, 200)]
    assert [label.points["1"].x for label in round_trip("pts", *ears)] == [10, 200]


def test_an_export_counts_the_geometry_that_it_loses(tmp_path, photo, labels):
    (image,) = labels.workspace.images.add([photo()])
    label = Label(EAR, outline=EAR.outline(9), points={"a": (150, 200)}, shapes=OTHERS)
    labels.put(image, [label])
    lost = export_labels(labels, tmp_path / "f.txt", "fddb").lost
    assert (lost["outline"], lost["points"], lost["other regions"], lost["tags"]) == (1, 1, 4, 1)


@given(outline=outlines())
@settings(max_examples=20)
def test_a_polygon_fills_the_pixels_whose_centres_are_in_it(outline):
    outline = outline - (120.013, 150.007)
    centres = np.dstack(np.meshgrid(np.arange(80), np.arange(90))).reshape(-1, 2) + 0.5
    expected = points_in_poly(centres, outline).reshape(90, 80)
    assert (masks.fill(outline, (80, 90)).to_array(80, 90) == expected).all()


def test_a_masks_outline_fills_it_again():
    mask = masks.fill(EAR.outline(), (300, 500))
    assert masks.fill(masks.outline(mask), (300, 500)) == mask


def test_a_spreadsheet_may_respell_the_manifests_further_columns(photo, bring, labels):
    photo()
    bring("m.csv", 'image,Outline,Label Points\np.png,10 10 90 20 40 99,"{""a"":[30,30,true]}"\n')
    (label,) = labels.get(1)
    assert (len(label.outline), label.points, label.attributes) == (3, {"a": (30, 30, True)}, {})


def test_an_outline_with_a_straight_front_gets_the_ellipse_of_its_moments(photo, bring, labels):
    photo()
    outline = EAR.outline(24)[:16]
    bring("m.csv", "image,outline\np.png," + " ".join(map(str, outline.ravel())))
    assert dice(labels.get(1)[0].ellipse, ellipse_of_outline(outline)) > 0.9999
