import json

import pytest

from earlab.cli import main
from earlab.core.files import shipped
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest

DATA = shipped("sample_data")
PROBE = DATA / "probes" / "probe-1.jpg"


@pytest.fixture(scope="module")
def shards(tmp_path_factory):
    rows, folders = read_manifest(DATA / "manifest.csv")[:16], []
    for part in (rows[:8], rows[8:]):
        with Workspace(tmp_path_factory.mktemp("shard")) as workspace:
            workspace.gallery.enroll(part)
            folders.append(workspace.folder)
    return folders


@pytest.fixture
def search(capsys):
    def run(*arguments):
        status = main(["search", *map(str, arguments), "--json"])
        out, error = capsys.readouterr()
        return status, [json.loads(line) for line in out.splitlines()], error

    return run


def test_further_workspaces_and_filters(search, shards):
    status, [found], _ = search(shards[0], PROBE, "--also", shards[1], "--side", "left")
    first = found["candidates"][0]
    assert (status, first["subject"], first["workspace"]) == (0, "R03", str(shards[1]))
    assert len(found["candidates"]) == 4 and found["chosen_by"] == "only"
    assert not any(each["opposite"] for each in found["candidates"])


def test_a_missing_workspace_or_attribute_gives_no_list(search, shards, tmp_path):
    status, found, error = search(shards[0], PROBE, "--also", tmp_path / "gone")
    assert (status, found) == (1, []) and "not a workspace" in error
    status, found, error = search(shards[0], PROBE, "--where", "colour=red")
    assert (status, found) == (2, []) and "no attribute 'colour'" in error


def test_a_clip_gives_an_object_for_each_track(search, shards, tmp_path):
    clip = next(DATA.rglob("*.mp4"))
    status, [*tracks, unread, photo], _ = search(shards[1], clip, tmp_path / "gone.mp4", PROBE)
    assert [each["track"] for each in tracks] == list(range(1, len(tracks) + 1))
    assert {each["image"] for each in tracks} == {str(clip)}
    assert all(each["ear"] and len(each["candidates"]) == 2 for each in tracks)
    assert (status, "error" in unread, photo["image"]) == (1, True, str(PROBE))
