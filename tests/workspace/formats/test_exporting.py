import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ear, Ellipse, dice
from earlab.core.names import clean_name
from earlab.workspace.formats.catalogue import FORMATS
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.labels import Label

WRITTEN = [name for name, format in FORMATS.items() if "ellipse" in format.carries]
EAR = Ellipse(100, 200, 50, 25, 10)
texts = st.text("a7 é=;,'\"<&\n\r\\", min_size=1, max_size=6)
ellipses = st.builds(
    Ellipse,
    st.floats(0, 300),
    st.floats(0, 500),
    st.floats(20, 90),
    st.floats(10, 40),
    st.floats(-180, 180) | st.sampled_from([0, 90, -90, 180]),
)
ears = st.builds(
    Label,
    ellipses,
    st.sampled_from(["left", "right", None]),
    st.none() | texts,
    st.dictionaries(st.sampled_from(["note", "occlusion", "view"]), texts),
)


@pytest.mark.parametrize("format", WRITTEN)
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(written=st.lists(ears, min_size=1, max_size=12))
@example(written=[Label(Ellipse(99, 200, 50, 25, angle)) for angle in range(-180, 180, 15)])
@example(written=[Label(Ellipse(99, 200, 30, 30, 130)), Label(Ellipse(9, 9, 20, 30, 5))])
def test_a_round_trip_loses_only_what_it_says(tmp_path, photo, labels, format, written):
    a, b = labels.workspace.images.add([photo("in/x/é a,1.png"), photo("in/y/b.2.png")])
    labels.put_many({a: tuple(written), b: (Label(no_ear=True),)}, "Draw")
    out = Path(tempfile.mkdtemp(dir=tmp_path)) / "out"
    lost = export_labels(labels, out, format).lost
    labels.undo()
    assert not import_labels(
        labels, out, images=None if format == "csv" else tmp_path / "in"
    ).missing
    assert labels.statuses() == {a: "checked", b: "no ear"}
    turned = 0
    for before, after in zip(written, labels.get(a), strict=True):
        assert dice(before.ellipse, after.ellipse) > 0.998
        assert after.ellipse.values()[:2] == pytest.approx(before.ellipse.values()[:2], abs=0.01)
        if abs(math.remainder(after.ellipse.angle - before.ellipse.angle, 360)) > 0.1:
            turned += 1
        for name in ("side", "attributes"):
            assert getattr(after, name) == getattr(before, name) or name in lost
        assert after.subject == (clean_name(before.subject or "") or None) or "subject" in lost
        assert not (after.outline or after.points or after.mask)
    assert turned <= lost.get("direction", 0)
    labels.undo()


@pytest.fixture
def drawn(photo, labels):
    (image,) = labels.workspace.images.add([photo()])
    labels.put(image, [Label(EAR, "left", "007")])
    return image


@pytest.mark.parametrize("format", WRITTEN)
def test_one_image_goes_to_one_file(tmp_path, labels, drawn, format):
    file = tmp_path / f"one{FORMATS[format].suffix}"
    lost = export_labels(labels, file, format).lost
    labels.undo()
    assert file.is_file()
    assert import_labels(labels, file).ears == 1 - lost.get("ellipse", 0)


def test_an_export_counts_what_is_lost(tmp_path, labels, drawn):
    lost = export_labels(labels, tmp_path / "f.txt", "fddb").lost
    assert lost == {"side": 1, "subject": 1, "provenance": 1}
    assert export_labels(labels, tmp_path / "m.csv").lost == {}


def test_the_manifest_keeps_provenance_and_unfinished_work(tmp_path, photo, labels, drawn):
    (other,) = labels.workspace.images.add([photo("q.png")])
    labels.put(drawn, [Label(EAR, author="A", time="2020-01-01T00:00:00+00:00")])
    labels.put(other, [Label(subject="8", hint=Box(1, 2, 3, 4), attributes={"Side": "x"})])
    export_labels(labels, tmp_path / "m.csv")
    labels.put_many({drawn: (), other: ()}, "Clear")
    import_labels(labels, tmp_path / "m.csv")
    assert (labels.get(drawn)[0].author, labels.get(drawn)[0].time[:4]) == ("A", "2020")
    (label,) = labels.get(other)
    assert (label.subject, label.hint, label.side) == ("8", (1, 2, 3, 4), None)


def test_suggestions_are_exported_only_when_asked(tmp_path, photo, labels, drawn):
    (other,) = labels.workspace.images.add([photo("q.png")])
    labels.suggestions.put("model", [(other, [Ear(*EAR.values(), "left", 0.9)])])
    assert export_labels(labels, tmp_path / "k.json", "coco").ears == 1
    assert (
        export_labels(labels, tmp_path / "k.json", "coco", suggestions=True, force=True).ears == 2
    )
    import_labels(labels, tmp_path / "k.json")
    assert len(labels.samples()) == 1


def test_images_of_one_stem_keep_their_own_files(tmp_path, photo, labels, drawn):
    (other,) = labels.workspace.images.add([photo("p.jpg")])
    labels.put(other, [Label(Ellipse(5, 5, 50, 25, 0))])
    before = [x.ellipse.cx for x in labels.samples()]
    report = export_labels(labels, tmp_path / "out", "yolo-obb")
    assert any("p.jpg" in note and "crosses the edge" in note for note in report.notes)
    labels.put_many({drawn: (), other: ()}, "Clear")
    import_labels(labels, tmp_path / "out", images=tmp_path)
    assert [x.ellipse.cx for x in labels.samples()] == pytest.approx(before, abs=0.01)


@pytest.mark.parametrize("name", ["p.png", "workspace/earlab.sqlite"])
def test_images_and_workspaces_are_never_overwritten(tmp_path, labels, drawn, name):
    before = (tmp_path / name).read_bytes()
    with pytest.raises(EarLabError, match="never overwritten"):
        export_labels(labels, tmp_path / name, "csv", force=True)
    assert (tmp_path / name).read_bytes() == before
