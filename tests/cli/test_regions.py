import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import earlab
from earlab.cli import main
from earlab.cli.ears import describe_ear
from earlab.core.files import shipped
from earlab.core.geometry import Ear
from earlab.core.imaging.load import save_image

PROBE = shipped("sample_data") / "probes" / "probe-1.jpg"
COMMANDS = {
    "a.png": ["normalize", PROBE],
    "a.npy": ["describe", PROBE, "--descriptor", "lbp"],
    "a.npz": ["train", "bsif", PROBE, "--size", 3, "--bits", 5],
}


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = main([str(word) for word in words])
        out, err = capsys.readouterr()
        return status, [*map(json.loads, out.splitlines())] if "--json" in words else out, err

    return call


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos" / "R1").mkdir(parents=True)
    shutil.copy(PROBE, tmp_path / "photos" / "R1" / "a.jpg")
    save_image(tmp_path / "photos" / "R1" / "a.png", earlab.load_image(PROBE)[:, ::-1])
    save_image(tmp_path / "photos" / "wall.png", np.full((90, 90), 128, np.uint8))
    return "photos"


def files(folder):
    return sorted(x.relative_to(folder).as_posix() for x in Path(folder).rglob("*") if x.is_file())


@pytest.mark.parametrize("name", COMMANDS)
def test_an_existing_file_needs_force_and_a_workspaces_own_is_never_replaced(run, name):
    Path(name).write_bytes(b"mine")
    status, _, err = run(*COMMANDS[name], "--out", name)
    assert status == 2 and "--force" in err and Path(name).read_bytes() == b"mine"
    assert run(*COMMANDS[name], "--out", name, "--force")[0] == 0
    assert Path(name).read_bytes() != b"mine"
    earlab.Workspace("w").close()
    (exhibit := Path("w", "cases", "1", name)).parent.mkdir(parents=True)
    exhibit.write_bytes(b"evidence")
    for own in (exhibit, Path("w", "earlab.sqlite")):
        before = own.read_bytes()
        assert run(*COMMANDS[name], "--out", own, "--force")[0] == 2 and own.read_bytes() == before


def test_of_two_like_ears_the_user_chooses(run):
    photo = earlab.load_image(PROBE)
    save_image("two.png", np.hstack([photo, photo[:, ::-1]]))
    status, _, err = run("normalize", "two.png", "--out", "a.png")
    assert status == 1 and "left ear" in err and "right ear" in err and not Path("a.png").exists()
    status, out, _ = run(
        "describe", "two.png", "--descriptor", "hog", "--out", "a.npy", "--side", "right"
    )
    assert status == 0 and "right ear" in out and "the one of that side" in out


def test_a_folder_keeps_its_layout_and_lists_what_was_missed(run, photos):
    for force in ([], ["--force"]):  # The second run must not take the first's ears for photos.
        status, lines, err = run("normalize", photos, "--out", "photos/ears", "--json", *force)
        assert status == 0 and "Nothing was written for 1 image" in err
        assert [line["ear"] and line["ear"]["side"] for line in lines] == [None, "left", "right"]
        assert files("photos/ears") == ["R1/a-2.png", "R1/a.png"]
    assert run("normalize", photos, "--out", photos, "--force")[0] == 2
    assert run("normalize", photos, "--out", "ear.png")[0] == 2


def test_describing_a_folder_gives_each_photos_own_vector_and_goes_on_past_a_bad_file(run, photos):
    Path(photos, "bad.jpg").write_text("no image")
    status, _, err = run("describe", photos, "--descriptor", "lpq", "--out", "v", "--map", "v")
    assert status == 1 and "bad.jpg" in err
    assert files("v") == ["R1/a-2.npy", "R1/a-2.png", "R1/a.npy", "R1/a.png"]
    run("describe", PROBE, "--descriptor", "lpq", "--out", "one.npy")
    assert np.array_equal(np.load("v/R1/a.npy"), np.load("one.npy"))


def test_a_manifests_ellipses_are_used(run, photos):
    rows = "image,cx,cy,semi_major,semi_minor,angle\nphotos/wall.png,45,80,40,10,0\n"
    Path("rows.csv").write_text(rows)
    assert run("normalize", "rows.csv", "--out", "ears", "--blank")[0] == 0
    assert earlab.load_image("ears/wall.png").shape == (200, 50)


def test_a_doubtful_fit_is_flagged(run):
    assert "fit 0." in run("locate", PROBE)[1] and "doubtful" not in run("locate", PROBE)[1]
    assert "fit 0.50: doubtful" in describe_ear(Ear(9, 9, 8, 5, 0, "left", 0.99, 0.5, 0))


def test_a_cluster_locates_what_this_machine_does(run, photos):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://"}
    with LocalCluster(n_workers=1, threads_per_worker=1, scheduler_port=0, **options) as cluster:
        words = "locate", photos, "absent.jpg", "--json"
        assert run(*words, "--cluster", cluster.scheduler_address)[:2] == run(*words)[:2]
