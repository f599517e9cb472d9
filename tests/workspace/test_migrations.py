"""`format-1-full` is a workspace as 0.1.0 wrote it, with something of every kind in it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from earlab import EarLabError, Workspace
from earlab.workspace import migrations

KEPT = Path(__file__).with_name("format-1-full")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(KEPT, tmp_path / "kept")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rows_of_format_1(folder):
    """Return every table's rows, in the columns that format 1 had."""
    with (
        closing(sqlite3.connect(f"{(KEPT / 'earlab.sqlite').as_uri()}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(folder / "earlab.sqlite")) as db,
    ):
        tables = {}
        for (table,) in old.execute("SELECT name FROM sqlite_schema WHERE type = 'table'"):
            columns = ", ".join(row[1] for row in old.execute(f"PRAGMA table_info({table})"))
            tables[table] = db.execute(f"SELECT {columns} FROM {table}").fetchall()
        tables["settings"] = [row for row in tables["settings"] if row[0] != "folder"]
        return tables


def summary(workspace):
    return (
        [(sample.image.name, sample.ellipse) for sample in workspace.labels.samples()],
        len(workspace.labels.comparisons()),
        workspace.gallery.subjects(),
        [(each.case, each.problems, each.exhibits) for each in workspace.cases.verify()],
        (workspace.locator().id, workspace.matcher().id),
    )


def test_migrating_changes_no_stored_row(folder):
    before = rows_of_format_1(folder)
    with Workspace(folder, create=False) as workspace:
        assert workspace.store.value("PRAGMA user_version") == migrations.FORMAT
    assert rows_of_format_1(folder) == before


def test_it_reads_the_same_unmigrated_and_no_byte_changes(folder):
    before = contents(folder)
    with Workspace(folder, read_only=True) as workspace:
        unmigrated = summary(workspace)
        with pytest.raises(EarLabError, match="read-only"):
            workspace.store.set_setting("name", 1)
    assert contents(folder) == before
    with Workspace(folder) as workspace:
        assert summary(workspace) == unmigrated
    labels, blind, subjects, cases, models = unmigrated
    assert (len(labels), blind, sum(subjects.values()), len(subjects)) == (7, 3, 8, 5)
    assert cases == [("2041", [], 4), ("Case A", [], 2), ("case a", [], 2)]
    assert {path.stem[-16:] for path in (folder / "models").iterdir()} == set(models)


def test_a_file_that_cannot_be_changed_is_read_as_it_stands(folder):
    file = folder / "earlab.sqlite"
    # Permissions don't bind the superuser, but this flag in SQLite's header binds everyone.
    file.write_bytes(file.read_bytes()[:18] + b"\3" + file.read_bytes()[19:])
    with Workspace(folder) as workspace:
        assert workspace.store.read_only
        assert workspace.images.changed(image.id for image in workspace.images) == set()
        assert len(workspace.labels.samples()) == 7


def test_a_migration_that_fails_half_way_changes_nothing(folder, monkeypatch):
    statements, before = migrations._statements, contents(folder)
    monkeypatch.setattr(migrations, "_statements", lambda step: [*statements(step), "NOT SQL"])
    with pytest.raises(sqlite3.OperationalError):
        Workspace(folder)
    assert contents(folder) == before
