import os
import time

import pytest

from earlab import Workspace
from earlab.core.files import open_atomically
from earlab.core.outputs import OutputRefused, open_output, write_output, write_outputs


def test_an_existing_file_is_replaced_only_with_force(tmp_path):
    path = tmp_path / "new" / "out.txt"
    write_output(path, b"first")
    with pytest.raises(OutputRefused, match="--force"):
        write_output(path, b"second")
    assert path.read_bytes() == b"first"
    write_output(path, b"second", force=True)
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"second"]


def test_an_input_is_never_replaced_under_any_name(tmp_path):
    (photo := tmp_path / "photo.jpg").write_bytes(b"evidence")
    os.link(photo, tmp_path / "link.jpg")
    for name in ("photo.jpg", "link.jpg", f"../{tmp_path.name}/photo.jpg"):
        with pytest.raises(OutputRefused, match="is an input"):
            write_output(tmp_path / name, b"", True, [tmp_path / "gone.jpg", photo])
    assert photo.read_bytes() == b"evidence"


@pytest.mark.parametrize(
    "name",
    [
        "earlab.sqlite",
        "EarLab.SQLite",
        "earlab.sqlite-journal",
        "cases/1/exhibit.jpg",
        "cases/../cases/12/new.pdf",
        "models/matcher-0123456789abcdef.npz",
        "index/vectors",
        "populations/a.zip",
    ],
)
def test_a_workspaces_own_files_are_never_written(tmp_path, name):
    Workspace(tmp_path).close()
    with pytest.raises(OutputRefused, match="workspace's own"):
        write_output(tmp_path / name, b"", force=True)


def test_a_users_files_may_lie_in_a_workspaces_folder(tmp_path):
    Workspace(tmp_path).close()
    for name in ("2041.pdf", "cases/2041.pdf", "models/mine.npz"):
        write_output(tmp_path / name, b"mine")
        assert (tmp_path / name).read_bytes() == b"mine"


def test_a_photo_that_a_workspace_holds_is_never_replaced(tmp_path):
    Workspace(tmp_path).close()
    write_output(tmp_path / "photos" / "1.jpg", b"photo")
    with pytest.raises(OutputRefused, match="workspace's own"):
        write_output(tmp_path / "photos" / "1.jpg", b"", force=True)


def test_several_outputs_are_written_together_or_not_at_all(tmp_path):
    (tmp_path / "b").touch()
    for other in ("b", "x/../a"):
        with pytest.raises(OutputRefused):
            write_outputs({tmp_path / "a": b"", tmp_path / other: b""})
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_a_file_that_appears_during_a_long_write_is_kept(tmp_path):
    with pytest.raises(OutputRefused), open_output(tmp_path / "out") as file:
        file.write(b"ours")
        (tmp_path / "out").write_bytes(b"theirs")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"theirs"]


def test_what_a_killed_writer_left_is_cleared_by_the_next(tmp_path):
    old, living = tmp_path / ".earlab-1.partial", tmp_path / ".earlab-2.partial"
    old.touch()
    living.touch()
    os.utime(old, (time.time() - 3600,) * 2)
    with open_atomically(tmp_path / "out"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == [living.name, "out"]
