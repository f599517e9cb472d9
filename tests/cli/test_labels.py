import numpy as np
import pytest

from earlab.cli import main
from earlab.core.imaging.load import save_image
from earlab.workspace.formats import FORMATS
from earlab.workspace.formats.manifest import read_manifest
from tests.workspace.formats.examples import EXAMPLES, WORKED


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_image("photos/p.png", np.zeros((500, 300), np.uint8))
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/c.xml").write_text(EXAMPLES["cvat"][1])


def test_labels_go_in_and_come_out(capsys):
    assert main(["import", "lab", "labels/c.xml", "--images", "photos"]) == 0
    assert main(["export", "lab", "m.csv", "--format", "csv"]) == 0
    assert read_manifest("m.csv")[0].ellipse.values() == pytest.approx(WORKED, abs=0.01)
    assert main(["export", "lab", "f.txt", "--format", "fddb"]) == 0
    assert "cannot carry the side" in capsys.readouterr().err


def test_a_missing_image_fails_the_import_and_says_what_to_do(capsys):
    assert main(["import", "lab", "labels/c.xml"]) == 1
    assert "--images" in capsys.readouterr().err


def test_a_malformed_file_makes_no_workspace(tmp_path, capsys):
    assert main(["import", "lab", "labels/c.xml", "--format", "coco"]) == 1
    assert "line 1, column 1" in capsys.readouterr().err
    assert not (tmp_path / "lab").exists()


def test_an_unknown_format_is_wrong_usage():
    assert main(["export", "lab", "x", "--format", "word"]) == 2
    assert main(["export", "lab", "x.json"]) == 2


def test_an_export_takes_its_format_from_its_name_and_needs_force_to_replace(tmp_path, capsys):
    main(["import", "lab", "labels/c.xml", "--images", "photos"])
    assert main(["export", "lab", "ears.xml"]) == 0
    assert "<ellipse" in (tmp_path / "ears.xml").read_text()
    assert main(["export", "lab", "ears.xml"]) != 0
    assert "--force" in capsys.readouterr().err
    assert main(["export", "lab", "ears.xml", "--force"]) == 0


def test_the_user_chooses_the_classes_after_a_dry_run(tmp_path, capsys):
    (tmp_path / "labels/c.xml").write_text(EXAMPLES["cvat"][1].replace("right ear", "face"))
    command = ["import", "lab", "labels/c.xml", "--images", "photos"]
    assert main([*command, "--dry-run"]) == 1
    assert "--ear-class" in capsys.readouterr().err
    assert not (tmp_path / "lab").exists()
    assert main([*command, "--ear-class", "face"]) == 0
    assert "new ears: 1" in capsys.readouterr().out


def test_help_lists_every_format(capsys):
    main(["export", "--help"])
    words = capsys.readouterr().out.replace(",", " ").replace(".", " ").split()
    assert set(FORMATS) <= set(words)


def test_a_data_set_in_one_step(tmp_path):
    main(["import", "lab", "labels/c.xml", "--images", "photos"])
    assert main(["dataset", "lab", "set", "--splits", "a lot"]) == 2
    assert main(["dataset", "lab", "set", "--format", "yolo-seg", "--splits", "100"]) == 0
    assert (tmp_path / "set/labels/train/p.txt").is_file()
