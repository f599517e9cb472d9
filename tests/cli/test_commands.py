import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import earlab
from earlab.cli import main
from earlab.cli.app import COMMANDS
from earlab.core.files import shipped
from earlab.core.geometry import Ellipse, dice
from earlab.core.imaging.load import save_image
from earlab.workspace.formats.manifest import read_manifest, write_manifest

DATA = shipped("sample_data")
SAMPLES = read_manifest(DATA / "manifest.csv")
PHOTO = SAMPLES[0].image
FIELDS = ["cx", "cy", "semi_major", "semi_minor", "angle", "side", "confidence"]
FIELDS += ["fit", "covered"]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """`run(*words)` returns the status, standard output (parsed, with --json) and error."""
    monkeypatch.chdir(tmp_path)
    save_image("wall.png", np.full((200, 300), 128, np.uint8))
    write_manifest(tmp_path / "few.csv", SAMPLES[:24:4])

    def call(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, [*map(json.loads, out.splitlines())] if "--json" in words else out, err

    return call


def imported_by(*words):
    script = "import sys, earlab.cli; assert not earlab.cli.main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, *map(str, words)]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def test_help_and_a_small_search_import_nothing_slow(run, tmp_path):
    assert not imported_by("--help") & {"numpy", "numba", "cv2", "PySide6"}
    run("enroll", "w", "few.csv")
    slow = {"PySide6", "sklearn", "skimage", "matplotlib", "faiss", "av", "distributed"}
    assert not imported_by("search", "w", PHOTO) & slow


@pytest.mark.parametrize("words", [row[0] for rows in COMMANDS.values() for row in rows])
def test_every_command_has_help(run, words):
    status, out, _ = run(*words.split(), "--help")
    assert status == 0 and f"earlab {words}" in out


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("locat", "Did you mean locate?"),
        ("train", ""),
        ("locate", "PATHS"),
        ("locate wall.png --jsn", "--jsn"),
        ("search w wall.png --top 0", "at least 1"),
        ("search w wall.png --method sift-svm", "sift"),
        ("normalize wall.png --out a.png --ellipse 1,2,3", "CX,CY"),
        ("normalize wall.png --out a.png --ellipse 1,2,0,4,5", "above zero"),
        ("normalize wall.png --out ./wall.png", "never overwritten"),
        ("train locator few.csv --out few.csv", "never overwritten"),
        ("train locator few.csv --out a.npz --stages 0", "stages"),
    ],
)
def test_wrong_usage_exits_with_2(run, words, cause):
    status, _, err = run(*words.split())
    assert status == 2 and cause in err


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("search w wall.png", "not a workspace"),
        ("enroll w nothing.csv", "nothing.csv"),
        ("enroll w wall.png", "give a manifest"),
        ("locate wall.png --model few.csv", "not an EarLab locator"),
        ("normalize wall.png --out a.png", "no ear was found"),
        ("open nothing", "no such file"),
    ],
)
def test_bad_input_exits_with_1_and_makes_nothing(run, tmp_path, words, cause):
    status, _, err = run(*words.split())
    assert status == 1 and cause in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["few.csv", "wall.png"]


def test_a_fault_shows_no_traceback(run, monkeypatch):
    monkeypatch.delenv("EARLAB_DEBUG", raising=False)
    monkeypatch.setattr("earlab.core.locate.load_locator", lambda _: 1 / 0)
    status, _, err = run("locate", PHOTO)
    assert status == 1 and "ZeroDivisionError" in err and "Traceback" not in err


def test_locate_gives_a_line_for_each_image_in_order(run):
    status, (wall, missing, photo), err = run("locate", "./wall.png", "\x1b.jpg", PHOTO, "--json")
    assert status == 1 and "\\x1b.jpg" in err
    assert wall == {"image": "./wall.png", "width": 300, "height": 200, "ears": []}
    assert list(missing) == ["image", "error"]
    assert list(photo["ears"][0]) == FIELDS
    assert dice(Ellipse(*list(photo["ears"][0].values())[:5]), SAMPLES[0].ellipse) > 0.6


def test_a_name_that_cannot_even_be_looked_up_spares_the_rest(run, tmp_path):
    (tmp_path / "odd.csv").write_text(f"image,subject\n{'z' * 5000}.jpg,A\n{PHOTO},B\n", "utf-8")
    assert run("enroll", "w", "odd.csv")[:2] == (1, "Enrolled 1 ear; 1 failed.\n")
    for command in (["locate"], ["search", "w"]):
        status, lines, _ = run(*command, "z" * 5000, PHOTO, "--json")
        assert (status, ["error" in line for line in lines]) == (1, [True, False])


def test_normalize_writes_what_python_gives(run):
    assert run("normalize", PHOTO, "--out", "a.png", "--ellipse", "-5,300,80,40,-20")[0] == 0
    expected = earlab.normalize(earlab.load_image(PHOTO), Ellipse(-5, 300, 80, 40, -20))
    assert np.array_equal(earlab.load_image("a.png"), expected)


def test_enroll_search_and_edit(run):
    assert run("enroll", "w", "few.csv")[:2] == (0, "Enrolled 6 ears.\n")
    status, (photo, wall), _ = run("search", "w", PHOTO, "wall.png", "--top", 2, "--json")
    assert status == 0 and list(photo["ear"]) == FIELDS
    first, second = photo["candidates"]
    assert (first["subject"], first["image"]) == ("R01", str(PHOTO.resolve()))
    assert first["score"] > second["score"]
    assert (wall["ear"], wall["candidates"]) == (None, [])
    assert "enrolled without --whole" in run("search", "w", PHOTO, "--whole")[2]
    [together] = run("search", "w", PHOTO, "wall.png", "--together", "--json")[1]
    assert together["images"] == [str(PHOTO)] and together["candidates"][0] == first
    for edit in ("rename w R01 007", "merge w R02 R03 --into 1e3", "delete w R04 R05 R06"):
        assert run("gallery", *edit.split())[0] == 0
    listed = run("gallery", "list", "w", "--json")[1]
    assert listed == [{"subject": "007", "ears": 1}, {"subject": "1e3", "ears": 2}]


def test_a_removed_photo_is_still_a_candidate_and_can_be_relinked(run, tmp_path):
    shutil.copytree(PHOTO.parent, "old/R01")
    run("enroll", "w", "old")
    (tmp_path / "old").rename("new")
    assert "R01" in run("search", "w", PHOTO)[1]
    assert run("relink", "w", "new")[:2] == (0, "Found 4 images.\n")
    [result] = run("search", "w", PHOTO, "--json")[1]
    assert result["candidates"][0]["image"] == str(tmp_path / "new" / "R01" / PHOTO.name)


def test_trained_models_are_written_used_and_adopted(run, tmp_path):
    assert (
        run("train", "locator", "few.csv", "--out", "cpr.npz", "--stages", 8, "--cpr-alone")[0] == 0
    )
    [result] = run("locate", "wall.png", "--model", "cpr.npz", "--json")[1]
    assert len(result["ears"]) == 1  # CPR alone never says "no ear".
    write_manifest(tmp_path / "pairs.csv", SAMPLES[:48:2])
    status, out, _ = run("train", "matcher", "pairs.csv", "--out", "lab.npz", "--effort", 0)
    assert status == 0 and "Rank-1 on 4 people left out" in out
    assert run("adopt", "w", "--locator", "cpr.npz", "--matcher", "lab.npz")[0] == 0
    assert run("adopt", "w", "--matcher", "shipped")[0] == 0
    with earlab.Workspace("w") as workspace:
        assert workspace.locator().id == earlab.load_locator("cpr.npz").id
        assert workspace.models.path("matcher") is None
