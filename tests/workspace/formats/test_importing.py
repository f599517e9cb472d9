import PIL.Image
import pytest

from earlab.core.errors import FileError
from earlab.core.geometry import Ellipse
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.labels import Label
from tests.workspace.formats.examples import CVAT_ELLIPSE, EXAMPLES, WORKED, cvat

HEADER = "image,subject,cx,cy,semi_major,semi_minor,angle\n"


def test_an_import_merges_and_is_one_undo_step(photo, bring, labels):
    a, _ = labels.workspace.images.add([photo("a.png"), photo("b.png")])
    own = Ellipse(100, 200, 50, 25, 0)
    labels.put(a, [Label(own)])
    before = labels.all()
    rows = "a.png,7,104,200,50,25,0\na.png,8,200,400,50,25,0\nb.png,9,,,,,\nlost.png,1,,,,,\n"
    report = bring("m.csv", HEADER + rows)
    assert (report.ears, report.missing, len(report.conflicts)) == (1, ["lost.png"], 1)
    assert [(x.ellipse.cx, x.subject) for x in labels.samples()] == [(100, "7"), (200, "8")]
    assert labels.get(2)[0].subject == "9"
    labels.undo()
    assert labels.all() == before


def test_importing_twice_changes_nothing(photo, bring, labels):
    photo()
    bring(*EXAMPLES["csv"][:2])
    before = labels.all()
    for name in ("csv", "cvat", "fddb"):
        report = bring(*EXAMPLES[name][:2])
        assert (report.ears, report.conflicts, labels.all()) == (0, [], before)


@pytest.mark.parametrize("replace", [False, True])
def test_conflicts_go_to_the_workspace_unless_asked(photo, bring, labels, replace):
    photo("a.png"), photo("b.png")
    bring("m.csv", HEADER + "a.png,1,100,200,50,25,0\nb.png,1,,,,,")
    labels.mark_no_ear(2)
    rows = "a.png,2,100,200,50,25,180\nb.png,2,100,200,50,25,0"
    assert len(bring("m.csv", HEADER + rows, replace=replace).conflicts) == 3
    found = [(x.subject, x.ellipse.angle) for x in labels.samples()]
    assert found == ([("2", 180), ("2", 0)] if replace else [("1", 0)])


def test_subjects_from_a_manifest_join_the_ears_already_drawn(photo, bring, labels):
    photo()
    bring(*EXAMPLES["cvat"][:2])
    bring("m.csv", "image,subject\np.png,007")
    assert [(x.subject, x.side) for x in labels.samples()] == [("007", "right")]


def test_images_are_found_from_another_computers_paths(tmp_path, photo, bring, labels):
    images = [photo("here/01/a.png"), photo("here/02/a.png")]
    rows = "".join(f"C:\\old\\{name}\\A.PNG,{name},9,9,5,3,0\n" for name in ("01", "02", "03"))
    report = bring("m.csv", HEADER + rows, images=tmp_path / "here")
    assert [(x.image, x.subject) for x in labels.samples()] == [
        (images[0], "01"),
        (images[1], "02"),
    ]
    assert len(report.missing) == 1


def test_two_names_are_never_guessed_to_be_one_image(photo, bring, labels):
    photo("a.png")
    report = bring("m.csv", HEADER + "01/a.png,1,9,9,5,3,0\n02/a.png,2,90,90,5,3,0\n")
    assert (len(report.missing), labels.samples()) == (2, [])


def test_labels_of_a_resized_copy_are_scaled(photo, bring, labels):
    photo(width=600, height=1000)
    assert "scaled" in bring("c.xml", cvat(CVAT_ELLIPSE)).notes[0]
    assert labels.samples()[0].ellipse.values()[:4] == pytest.approx([2 * x for x in WORKED[:4]])


def test_labels_that_ignore_the_exif_turn_are_refused(tmp_path, bring, labels):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.new("L", (300, 500)).save(tmp_path / "p.png", "JPEG", exif=exif)
    assert "EXIF" in bring("c.xml", cvat(CVAT_ELLIPSE)).refused[0]
    assert not labels.samples()


def test_an_ellipse_outside_its_image_is_refused(photo, bring):
    photo()
    assert "outside" in bring("m.csv", HEADER + "p.png,1,900,9,5,3,0").refused[0]


def test_an_image_with_too_many_shapes_is_refused(photo, bring):
    photo()
    assert "limit of 500" in bring("m.csv", HEADER + "p.png,1,9,9,5,3,0\n" * 501).refused[0]


def test_one_damaged_file_stops_a_folder(tmp_path, photo, labels):
    photo(), photo("q.png")
    (tmp_path / "p.txt").write_text(EXAMPLES["yolo"][1])
    (tmp_path / "q.txt").write_text("0 oops")
    with pytest.raises(FileError, match=r"q\.txt: line 1"):
        import_labels(labels, tmp_path)
    assert not labels.all()


def test_a_folder_in_two_formats_needs_a_choice(tmp_path, photo, labels):
    photo()
    for file, text, _ in (EXAMPLES["yolo"], EXAMPLES["labelme"]):
        (tmp_path / file).write_text(text)
    with pytest.raises(FileError, match="labelme and yolo"):
        import_labels(labels, tmp_path)
    assert import_labels(labels, tmp_path, "labelme").ears == 1
