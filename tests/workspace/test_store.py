import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.workspace import DATABASE, Workspace
from earlab.workspace.migrations import FORMAT


@pytest.fixture
def workspace(tmp_path):
    name = "work #1 100% é" if sys.platform == "win32" else "work #1? 100% é"
    with Workspace(tmp_path / name) as made:
        yield made


def test_a_failed_block_stores_nothing_and_an_inner_one_spares_the_outer(workspace):
    store = workspace.store
    with pytest.raises(KeyError), store.transaction():
        store.set_setting("lost", 1)
        raise KeyError
    with store.transaction():
        store.set_setting("outer", "007")
        with pytest.raises(KeyError), store.transaction():
            store.set_setting("inner", 1)
            raise KeyError
    assert [store.setting(name) for name in ("lost", "outer", "inner")] == [None, "007", None]


def test_threads_and_another_process_lose_no_update(workspace):
    script = (
        "import pathlib, sys, earlab\n"
        "store = earlab.Workspace(sys.argv[1]).store\n"
        "print(flush=True)\n"
        "for _ in range(30):\n"
        "    with store.transaction(): store.set_setting('n', store.setting('n', 0) + 1)\n"
    )

    def add_one(_):
        with workspace.store.transaction():
            workspace.store.set_setting("n", workspace.store.setting("n", 0) + 1)

    command = [sys.executable, "-c", script, workspace.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as other, ThreadPoolExecutor(4) as pool:
        other.stdout.readline()
        list(pool.map(add_one, range(60)))
    assert workspace.store.setting("n") == 90
    assert [path.name for path in workspace.folder.iterdir()] == [DATABASE]  # No WAL.


def test_a_newer_format_is_refused_untouched(workspace, tmp_path):
    workspace.close()
    moved = workspace.folder.rename(tmp_path / "moved")
    with closing(sqlite3.connect(moved / DATABASE)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = (moved / DATABASE).read_bytes()
    with pytest.raises(FileError, match="newer EarLab"):
        Workspace(moved)
    assert [path.read_bytes() for path in moved.iterdir()] == [before]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:1], "empty|a damaged one"),  # SQLite calls it empty only on Unix.
        (lambda data: data[: len(data) // 2], "damaged or cut short"),
        (lambda data: b"image,subject\n" * 100, "not an EarLab workspace"),
        (lambda data: data[:68] + b"GPKG" + data[72:], "a database, but not"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause(workspace, spoil, cause):
    workspace.close()
    file = workspace.folder / DATABASE
    file.write_bytes(spoilt := spoil(file.read_bytes()))
    with pytest.raises(FileError, match=cause):
        Workspace(workspace.folder, create=False)
    assert file.read_bytes() == spoilt


def test_a_lost_table_is_reported_as_damage(workspace):
    workspace.store.rows("DROP TABLE settings")
    with pytest.raises(FileError, match="damaged"):
        workspace.store.setting("any")


def test_opening_makes_nothing_unless_asked(tmp_path):
    with pytest.raises(FileError, match="not a workspace"):
        Workspace(tmp_path / "typo", create=False)
    assert not (tmp_path / "typo").exists()
    (tmp_path / "photo.jpg").touch()
    with pytest.raises(FileError, match="a workspace is a folder"):
        Workspace(tmp_path / "photo.jpg")


def test_a_full_disk_loses_only_the_change_that_did_not_fit(workspace):
    store = workspace.store
    store.set_setting("kept", 1)
    store.rows(f"PRAGMA max_page_count = {store.value('PRAGMA page_count')}")
    with pytest.raises(FileError, match="disk is full"), store.transaction():
        store.set_setting("kept", 2)
        store.set_setting("large", bytes(100_000))
    assert (store.setting("kept"), store.setting("large")) == (1, None)
    store.set_setting("kept", 3)
    assert store.setting("kept") == 3


def test_a_read_only_workspace_opens_elsewhere_and_says_why_it_cannot_change(workspace, tmp_path):
    workspace.store.set_setting("kept", 1)
    workspace.close()
    file = workspace.folder.rename(tmp_path / "archive") / DATABASE
    # Permissions don't bind the superuser, but this flag in SQLite's header binds everyone.
    file.write_bytes(file.read_bytes()[:18] + b"\3" + file.read_bytes()[19:])
    with Workspace(file) as archive:
        assert archive.store.setting("kept") == 1
        with pytest.raises(FileError, match="read-only"):
            archive.store.set_setting("kept", 2)


def test_text_that_is_not_unicode_is_refused(workspace):
    with pytest.raises(EarLabError, match="not Unicode"):
        workspace.store.set_setting("name", "caf\udce9")
