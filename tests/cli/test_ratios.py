import json
import shutil

import numpy as np

from earlab.cli import main
from earlab.core.files import shipped
from earlab.core.imaging.load import save_image
from earlab.core.likelihood.calibration import load_calibration
from earlab.workspace import Workspace

DATA = shipped("sample_data")
PROBE, R03 = DATA / "probes" / "probe-1.jpg", DATA / "gallery" / "R03"


def run(capsys, *words):
    status = main([*map(str, words)])
    return status, capsys.readouterr().out


def compare(capsys, *words):
    return json.loads(run(capsys, "compare", PROBE, *words, "--json")[1])


def test_compare_gives_nulls_with_the_reason(capsys, tmp_path):
    save_image(tmp_path / "blank.png", np.full((90, 90), 128, np.uint8))
    found = compare(capsys, tmp_path / "blank.png")
    assert (found["score"], found["log10_lr"]) == (None, None) and "blank.png" in found["withheld"]
    status, out = run(capsys, "compare", PROBE, tmp_path / "absent.png", "--json")
    assert status == 1 and set(json.loads(out)) == {"image", "error"}


def test_a_flat_folder_becomes_the_population_of_a_new_workspace(capsys, tmp_path):
    folder = shutil.copytree(DATA / "case" / "strangers", tmp_path / "people")
    for path in sorted(DATA.glob("gallery/*/*-left.jpg"))[4:]:
        shutil.copy(path, folder / f"{path.parent.name}.jpg")
    (folder / "broken.jpg").write_text("not a photo")
    workspace = tmp_path / "new"
    status, out = run(capsys, "population", workspace, folder, "--description", "Rendered people.")
    assert status == 1 and "34 ears of 34 people" in out
    more = "--reference", R03 / "R03-left-turned.jpg", R03 / "R03-right.jpg"
    found = compare(capsys, R03 / "R03-left.jpg", "--workspace", workspace, *more)
    assert found["log10_lr"] > 1 and found["population"] == "Rendered people."
    assert [used["ear"]["side"] for used in found["ears"]] == ["left", "left", "left", "right"]
    assert run(capsys, "population", workspace, "gallery", "--description", "Nobody.")[0] == 1
    assert run(capsys, "population", workspace, folder, "--description", " ")[0] == 2


def test_a_labs_calibration_is_recorded_and_adopted(capsys, tmp_path):
    Workspace(tmp_path).close()
    out = tmp_path / "out"
    options = "--population", "Rendered people.", "--out", out, "--workspace", tmp_path
    status, table = run(capsys, "calibrate", DATA / "manifest.csv", *options)
    assert status == 0 and "Cllr-min" in table
    assert (out / "validation.pdf").read_bytes().startswith(b"%PDF")
    assert (out / "tippett.png").is_file() and (out / "ece.png").is_file()
    assert load_calibration(out / "calibration.json").population == "Rendered people."
    found = compare(capsys, R03 / "R03-left-turned.jpg", "--workspace", tmp_path)
    assert found["log10_lr"] > 0 and found["population"] == "Rendered people."
    before = (out / "calibration.json").stat().st_mtime_ns
    assert run(capsys, "calibrate", DATA / "manifest.csv", *options)[0] != 0
    assert (out / "calibration.json").stat().st_mtime_ns == before
    assert run(capsys, "calibrate", DATA / "probes.csv", *options, "--force")[0] == 1
