import re
import shutil
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Box, Ellipse
from earlab.workspace.formats.common.assembling import assemble
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.formats.label_files import read_labels
from earlab.workspace.labels.label import encode
from tests.workspace.formats import examples
from tests.workspace.formats.examples import EXAMPLES, WORKED, coco, cvat, labelme


@pytest.mark.parametrize("name", EXAMPLES)
@pytest.mark.parametrize("windows", [False, True])
def test_each_format_gives_the_worked_ellipse(photo, bring, labels, name, windows):
    file, text, side = EXAMPLES[name]
    image = photo()
    bring(file, "\ufeff" + text.replace("\n", "\r\n") if windows else text)
    (sample,) = labels.samples()
    assert (sample.image, sample.side) == (image, side)
    assert sample.ellipse.values() == pytest.approx(WORKED, abs=0.01)
    assert labels.get(1)[0].origin == "imported"


def test_other_tools_own_files_give_their_ellipse(real_data, tmp_path, photo, labels):
    photo("ear.png", 400, 200)
    files = sorted((real_data.parent / "formats").iterdir())
    assert files
    for file in files:
        import_labels(labels, shutil.copy(file, tmp_path))
        (sample,) = labels.samples()
        assert sample.ellipse.values() == pytest.approx((120, 80, 40, 20, 10), abs=0.02), file
        labels.undo()


def _mask_runs(order):
    y, x = np.mgrid[:500, :300] + 0.5
    mask = np.hypot(*Ellipse(*WORKED).to_frame(np.dstack([x, y])).T).T <= 1
    edges = np.flatnonzero(np.diff(mask.ravel(order))) + 1
    return np.diff([0, *edges, mask.size]).tolist()


def _packed(counts):
    text = ""
    for index, count in enumerate(counts):
        value = count - (counts[index - 2] if index > 2 else 0)
        while not -16 <= value < 16:
            text, value = text + chr(80 + value % 32), value >> 5
        text += chr(48 + value % 32)
    return text


@pytest.mark.parametrize("kind", ["coco", "packed", "cvat"])
def test_masks_give_their_ellipse(photo, bring, labels, kind):
    photo()
    if kind == "cvat":
        runs = str(_mask_runs("C"))[1:-1]
        bring("c.xml", cvat(f'<mask label="ear" rle="{runs}" left="0" top="0" width="300"/>'))
    else:
        counts = _packed(_mask_runs("F")) if kind == "packed" else _mask_runs("F")
        bring("k.json", coco(segmentation={"size": [500, 300], "counts": counts}))
    assert labels.samples()[0].ellipse.values() == pytest.approx(WORKED, abs=0.4)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("k.json", coco(bbox=[60, 150, 90, 100])),
        ("p.txt", "0 0.35 0.4 0.3 0.2"),
        ("p.json", labelme({"points": [[150, 250], [60, 150]], "shape_type": "rectangle"})),
    ],
)
def test_an_upright_box_is_a_hint_and_not_ground_truth(photo, bring, labels, file, text):
    photo()
    assert "hints" in bring(file, text).notes[0]
    assert labels.get(1)[0].hint == pytest.approx(Box(60, 150, 150, 250))
    assert not labels.samples()


def test_a_stale_stash_only_chooses_the_end(photo, bring, labels):
    photo()
    stash = '><attribute name="angle">170</attribute></ellipse>'
    bring("c.xml", cvat(examples.CVAT_ELLIPSE.replace("/>", stash)))
    assert labels.samples()[0].ellipse.values()[2:] == pytest.approx((50, 25, 143.13))


def test_other_classes_are_kept_apart_and_unknown_shapes_passed_over_aloud(photo, bring, labels):
    photo()
    earring = examples.CVAT_ELLIPSE.replace("right ear", "earring").replace("100", "200")
    report = bring("c.xml", cvat(examples.CVAT_ELLIPSE + earring + '<cuboid label="box"/>'))
    assert len(labels.samples()) == 1
    assert "cuboid" in report.notes[0] and "earring" in report.details()[1]


def test_the_labellers_untouched_default_is_no_label(photo, bring, labels):
    photo()
    bring("p.png.txt", "% poseGt version=2 m=1\n100.000000 100 0 6 -1 \n")
    assert labels.statuses() == {}


def test_a_detectors_output_is_not_ground_truth(photo, bring, labels):
    photo()
    bring("f.txt", "p\n1\n50 25 0.9 100 200 0.7\n")
    assert (labels.statuses(), labels.samples()) == ({1: "suggested"}, [])


def test_a_yolo_data_set_gives_sides_and_empty_images(tmp_path, photo, labels):
    for name, text in {"a": "1 0.1 0.1 0.2 0.1 0.2 0.3 0.1 0.3", "b": ""}.items():
        photo(f"set/images/val/{name}.JPG")
        (tmp_path / "set/labels/val").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"set/labels/val/{name}.txt").write_text(text)
    (tmp_path / "set/ears.yaml").write_text("names: [face, left_ear]")
    (tmp_path / "set/README.txt").write_text("About these ears")
    import_labels(labels, tmp_path / "set")
    assert labels.statuses() == {1: "checked", 2: "no ear"}
    assert labels.samples()[0].side == "left"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.json", "", "empty"),
        ("a.json", '{"images": [\n{"id"', "line 2, column"),
        ("a.json", '{"weather": 1}', "not in a format"),
        ("a.json", "[" * 101 + "]" * 101, "deeper than the limit"),
        ("a.json", "[" * 1_000_000, "deeper than the limit"),
        ("a.json", coco(bbox=[1, 2, 3, "x"]), "annotation 1: .* number"),
        ("a.json", coco(image_id=8), "annotation 1: there is no image"),
        ("a.xml", "<annotations>" + "<a>" * 100_000, "deeper than the limit"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY x "y">]><annotations/>', "entities"),
        ("a.xml", "<annotations><track/></annotations>", "video"),
        ("a.xml", cvat('<ellipse cx="1"/>'), "image 'p.png': shape 1: 'cy'"),
        ("a.txt", "p\n2\n50 25 0.9 100 200 1\n", "end of the file: expected 6"),
        ("p.txt", "0 50 175 90 145 150 225 110 255", "line 1: .* not pixels"),
        ("p.txt", "% poseGt version=2 m=2\n", "line 1: the header"),
        ("p.pts", "version: 1\nn_points: 1\n{\n1 2\n}", "55 landmarks"),
    ],
    ids=lambda value: value[:20],
)
def test_a_malformed_file_is_named_and_changes_nothing(photo, bring, labels, file, text, cause):
    photo()
    with pytest.raises(FileError, match=f"{file}: .*{cause}"):
        bring(file, text)
    assert len(labels.workspace.images) == 0


ODD = [
    "",
    "null",
    "[]",
    "{}",
    "[[]]",
    "true",
    '"x"',
    "0",
    "-1",
    "1e999",
    "1e12",
    "NaN",
    '"\\u0000"',
]


@pytest.mark.parametrize("name", EXAMPLES)
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_damage_gives_a_message_and_never_a_crash(tmp_path, name, data):
    file, text, _ = EXAMPLES[name]
    spans = [found.span() for found in re.finditer(r'"[^"]*"|[-\d.]+|\[[^][]*]|{[^{}]*}', text)]
    start, end = data.draw(st.sampled_from(spans))
    rest = data.draw(st.sampled_from([text[end:], text[end:], ""]))
    (tmp_path / file).write_text(text[:start] + data.draw(st.sampled_from(ODD)) + rest)
    with suppress(EarLabError):
        for _, entry in read_labels(tmp_path / file).entries:
            shapes = entry.shapes((300, 500)) if callable(entry.shapes) else entry.shapes
            ears = {shape.name for shape in shapes}
            found = entry.labels or assemble(shapes, entry.fields, ears, (300, 500), Counter())
            assert "NaN" not in encode(found) and "Infinity" not in encode(found)
