"""Nothing is lost unasked, and no label goes to the wrong photo or name."""

import shutil
from pathlib import Path

import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Box, Ellipse
from earlab.core.outputs import OutputRefused
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.formats import FORMATS
from earlab.workspace.formats.catalogue import format_for
from earlab.workspace.formats.exporting import export_labels, plan_export
from earlab.workspace.formats.importing import import_labels, plan_import
from earlab.workspace.formats.manifest import read_manifest, write_manifest
from earlab.workspace.labels import Label
from tests.workspace.formats.examples import coco

HEADER = "image,subject,cx,cy,semi_major,semi_minor,angle\n"
ROW = "p.png,Ann,100,200,50,25,0\n"
EAR = Ellipse(100, 200, 50, 25, 0)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_replaces_nothing_unasked(tmp_path, photo, labels, format):
    images = labels.workspace.images.add([photo("in/a.png"), photo("in/b.png")])
    label = Label(EAR, points={"1": (90, 190), "2": (99, 220)})
    labels.put_many(dict.fromkeys(images, (label,)), "Draw")
    out = tmp_path / "out" / "x"
    export_labels(labels, out, format)
    before = contents(out.parent)
    labels.put_many(dict.fromkeys(images, (label.transformed(EAR.frame() / 40),)), "Move")
    assert set(plan_export(labels, out, format).replaced) <= before.keys()
    with pytest.raises(OutputRefused, match="--force"):
        export_labels(labels, out, format)
    assert contents(out.parent) == before
    export_labels(labels, out, format, force=True)
    assert contents(out.parent) != before


def test_a_yolo_sets_own_settings_stay(tmp_path, photo, bring, labels):
    photo()
    bring("m.csv", HEADER + ROW)
    export_labels(labels, tmp_path / "yolo")
    settings = tmp_path / "yolo/data.yaml"
    settings.write_text(text := "train: images\n" + settings.read_text())
    export_labels(labels, tmp_path / "yolo", force=True)
    assert settings.read_text() == text
    settings.write_text("names: [cat]")
    with pytest.raises(OutputRefused, match="other classes"):
        export_labels(labels, tmp_path / "yolo", force=True)


def test_a_manifest_is_replaced_only_with_force_and_never_over_its_image(tmp_path, photo):
    samples = [Sample(photo())]
    write_manifest(tmp_path / "m.csv", samples)
    with pytest.raises(OutputRefused, match="already exists"):
        write_manifest(tmp_path / "m.csv", [])
    with pytest.raises(OutputRefused, match="never overwritten"):
        write_manifest(tmp_path / "p.png", samples, force=True)
    write_manifest(tmp_path / "m.csv", [], force=True)
    assert read_manifest(tmp_path / "m.csv") == []


def test_a_plan_changes_nothing_until_it_is_applied(tmp_path, photo, bring, labels):
    photo(), photo("q.png", 400)
    bring("m.csv", HEADER + ROW)
    before = labels.all()
    (tmp_path / "n.csv").write_text(HEADER + ROW.replace("100", "110") + ROW.replace("p.", "q."))
    plan = plan_import(labels, tmp_path / "n.csv")
    assert (plan.report.ears, len(plan.report.conflicts)) == (1, 1)
    assert (labels.all(), len(labels.workspace.images)) == (before, 1)
    plan.apply(replace=True)
    assert [sample.ellipse.cx for sample in labels.samples()] == [110, 100]


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "p.png,1,0.33,0.4,0.1,0.08,10\n",
        "image,x,y,w,h\np.png,0.2,0.3,0.3,0.2\n",
        "image,hint\np.png,0.2 0.3 0.5 0.5\n",
    ],
)
def test_a_manifest_in_fractions_is_refused_with_the_cause(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(FileError, match=r"line 2: .* from 0 to 1, but should be pixels"):
        read_manifest(tmp_path / "m.csv")


def test_another_format_in_fractions_is_refused_too(photo, bring):
    photo()
    assert "from 0 to 1" in bring("k.json", coco(bbox=[0.2, 0.3, 0.3, 0.2])).refused[0]


@pytest.mark.parametrize(
    "text",
    [
        "image,hint\np.png,60 150 150 250\n",
        'image,Hint\np.png,"[60, 150, 150, 250]"\n',
        "image,cx,cy,semi_major,semi_minor,angle,x,y,w,h\np.png,,,,,,60,150,90,100\n",
        "file,class,xmin,ymin,xmax,ymax\np.png,nose,2,2,9,9\np.png,ear,60,150,150,250\n",
    ],
)
def test_a_rows_box_is_its_samples_hint(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    (sample,) = read_manifest(tmp_path / "m.csv")
    assert sample.hint == Box(60, 150, 150, 250)
    write_manifest(tmp_path / "n.csv", [sample])
    assert read_manifest(tmp_path / "n.csv")[0].hint == sample.hint


def test_subjects_follow_the_rule_for_names(tmp_path, photo, bring, labels):
    photo(), photo("q.png", 400)
    bring("m.csv", HEADER + ROW.replace("Ann", "Zo\xeb Berg"))
    rows = ROW.replace("Ann", "zoe\u0308\xa0berg") + ROW.replace("p.png,Ann", "q.png,ZO\xcb  BERG")
    assert bring("n.csv", HEADER + rows).conflicts == []
    assert [sample.subject for sample in labels.samples()] == ["Zo\xeb Berg"] * 2
    assert [sample.subject for sample in read_manifest(tmp_path / "n.csv")] == ["zo\xeb berg"] * 2


def test_a_label_whose_photo_has_changed_is_left_out(tmp_path, photo, bring, labels):
    photo(), photo("q.png", 400)
    bring("m.csv", HEADER + ROW + ROW.replace("p.", "q."))
    photo(width=250)
    report = export_labels(labels, tmp_path / "out.csv")
    assert "p.png: the photo changed after it was labelled" in report.left_out[0]
    assert [sample.image.name for sample in read_manifest(tmp_path / "out.csv")] == ["q.png"]


def test_labels_for_a_changed_photo_replace_the_old_ones_only_if_asked(photo, bring, labels):
    photo()
    bring("m.csv", HEADER + ROW)
    photo(width=250)
    cropped = HEADER + ROW.replace("100", "40")
    assert "photo changed" in bring("m.csv", cropped).conflicts[0]
    assert labels.changed_photos() == {1}
    bring("m.csv", cropped, replace=True)
    assert ([x.ellipse.cx for x in labels.get(1)], labels.changed_photos()) == ([40], set())


def test_a_returned_copy_of_the_folder_adds_no_images(tmp_path, photo, labels):
    paths = [photo("a/p.png"), photo("a/q.png"), photo("a/r.png", 400)]
    ids = labels.workspace.images.add(paths)
    labels.put(ids[2], [Label(EAR)])
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "b/r.png").rename(tmp_path / "b/renamed.png")
    rows = "".join(ROW.replace("p.png,Ann", x) for x in ("q.png,Q", "p.png,P", "renamed.png,R"))
    (tmp_path / "b/m.csv").write_text(HEADER + rows)
    import_labels(labels, tmp_path / "b/m.csv")
    assert len(labels.workspace.images) == 3
    assert [(x.image, x.subject) for x in labels.samples()] == list(zip(paths, "PQR", strict=True))


def test_two_annotators_manifests_give_one_conflict_and_keep_provenance(photo, bring, labels):
    photo(), photo("q.png", 400)
    header = HEADER.strip() + ",label_origin,label_author,label_time\n"
    bring("a.csv", header + "p.png,,100,200,50,25,0,accepted,A,2020-01-01T00:00:00+00:00\n")
    rows = "p.png,,135,215,50,25,0,drawn,B,2021\nq.png,,100,200,50,25,0,drawn,B,2021\n"
    assert len(bring("b.csv", header + rows).conflicts) == 1
    found = [(x.origin, x.author) for each in labels.all().values() for x in each]
    assert found == [("accepted", "A"), ("drawn", "B")]


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("via.CSV", "csv"),
        ("annotations.xml", "cvat"),
        ("p-voc.xml", "voc"),
        ("instances_val.json", "coco"),
        ("Label Studio.json", "label-studio"),
        ("fddb.txt", "fddb"),
        ("ears_yolo", "yolo"),
        ("ears-yolo-pose", "yolo-pose"),
        ("masks", "masks"),
        ("class_masks", "class-masks"),
        ("VOC2030", "voc"),
    ],
)
def test_a_name_tells_the_format(name, format):
    assert format_for(Path(name)) == format


@pytest.mark.parametrize(
    "name", ["ears.json", "ears", "ears.txt", "coco-to-via.json", "cocoa.json"]
)
def test_an_unclear_name_lists_the_choices(name):
    with pytest.raises(EarLabError, match="choose from"):
        format_for(Path(name))


def test_the_labels_of_a_workspace_from_0_1_0_go_out_and_come_back(tmp_path, labels):
    shutil.copytree(Path(__file__).parents[1] / "format-1-full", tmp_path / "old")
    with Workspace(tmp_path / "old") as old:
        before = old.labels.samples()
        assert export_labels(old.labels, tmp_path / "m.csv").details() == []
    import_labels(labels, tmp_path / "m.csv")
    assert before
    for written, read in zip(before, labels.samples(), strict=True):
        assert read.ellipse.values() == pytest.approx(written.ellipse.values())
        assert (read.image, read.attributes) == (written.image, written.attributes)


def test_an_export_counts_the_images_that_are_not_settled(tmp_path, photo, bring, labels):
    photo()
    bring("m.csv", HEADER + ROW)
    labels.blind("Bo").put(1, [Label(Ellipse(125, 210, 50, 25, 0))])
    assert export_labels(labels, tmp_path / "out.csv").notes == [
        "images with differences between annotators that nobody has settled: 1"
    ]
