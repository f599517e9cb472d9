import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging import video
from earlab.core.progress import Cancelled
from earlab.workspace import Workspace
from earlab.workspace.cases import log
from earlab.workspace.formats.manifest import read_manifest

DATA = shipped("sample_data")
GALLERY = read_manifest(DATA / "manifest.csv")


def edit(case, script):
    """Change the database as somebody with a SQLite browser could."""
    with closing(sqlite3.connect(case.workspace.store.path)) as db:
        db.executescript(
            f"DROP TRIGGER case_log_is_not_edited; DROP TRIGGER case_log_is_not_cut; {script}"
        )


def rechain(case, old, new):
    """Replace text in the log, and work every hash out again."""
    head, script = "", ""
    for entry in case.record.entries:
        details = entry.details.replace(old, new)
        head, quoted = entry._replace(details=details).chained(head), details.replace("'", "''")
        script += (
            f"UPDATE case_log SET details='{quoted}', hash='{head}' WHERE number={entry.number};"
        )
    edit(case, f"{script} UPDATE cases SET head='{head}'")


def test_exhibits_are_unchanged_read_only_copies_and_frames_know_their_source(case):
    original, exhibit = (DATA / "case" / "corridor.mp4").read_bytes(), case.record.exhibits["Q1"]
    assert case.path("Q1").read_bytes() == original and not case.path("Q1").stat().st_mode & 0o222
    assert (exhibit.sha256, exhibit.frames) == (hashlib.sha256(original).hexdigest(), 48)
    source = case.record.exhibits["Q2"].source
    assert (source["exhibit"], source["index"], source["time_s"]) == (
        "Q1",
        29,
        pytest.approx(29 / 12),
    )


def test_the_chain_can_be_checked_from_its_description(worked):
    previous = ""
    for entry in worked.case.record.entries:
        text = json.dumps([previous, *entry[:6]], separators=(",", ":"))
        previous = hashlib.sha256(text.encode()).hexdigest()
        assert entry.hash == previous
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        worked.case.workspace.store.rows("DELETE FROM case_log")


def test_a_moved_case_verifies_and_replays(worked, tmp_path):
    shutil.copytree(worked.case.workspace.folder, tmp_path / "copy")
    with Workspace(tmp_path / "copy") as copy:
        (verdict,) = copy.cases.verify(worked.case.record.head.upper())
    assert verdict and (verdict.exhibits, verdict.replayed, verdict.notes) == (3, 3, [])


@pytest.mark.parametrize("label", ["Q1", "Q2", "R1"])
def test_a_changed_byte_is_named(case, label):
    path = case.path(label)
    data = bytearray(path.read_bytes())
    data[-9] ^= 1
    path.chmod(0o600)
    path.write_bytes(data)
    (problem,) = case.verify().problems
    assert problem.startswith(f"exhibit {label} ") and "has changed" in problem
    path.unlink()
    assert "is missing" in case.verify().summary()


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("UPDATE case_log SET details = replace(details, '+2', '+3')", "(conclude) does not match"),
        ("UPDATE case_log SET operator = 'Other' WHERE number = 2", "entry 2 (receive) does not"),
        ("UPDATE case_log SET details = '{' WHERE number = 2", "entry 2 is damaged"),
        ("DELETE FROM case_log WHERE number = 7", "entry 7 has been removed"),
        ("DELETE FROM case_log WHERE action = 'score'", "are missing"),
        ("DELETE FROM case_log", "are missing"),
        ("UPDATE cases SET name = 'Other'", "opened as '2041'"),
        ("DELETE FROM case_log; DELETE FROM cases", "has been removed"),
    ],
)
def test_an_edited_or_removed_row_is_named(worked, script, named):
    edit(worked.case, script)
    (verdict,) = worked.case.workspace.cases.verify()
    assert not verdict and named in verdict.summary()


def test_more_work_does_not_heal_a_cut_log(worked):
    edit(worked.case, "DELETE FROM case_log WHERE action = 'score'")
    worked.case.disclose("Nothing happened.")
    assert not worked.case.verify()


def test_a_rewritten_log_fails_its_replay_and_the_reports_hash(worked):
    case, score = worked.case, worked.comparison.scorings[0].ratio.score
    head = case.record.head
    rechain(case, repr(score), repr(score + 1))
    assert "but replays as" in case.verify().summary()
    assert "no log entry has the hash" in case.workspace.cases.verify(head)[-1].summary()


def test_a_frame_that_differs_fails_unless_the_decoder_does_too(case, monkeypatch):
    rechain(case, '"index": 29', '"index": 30')
    assert case.verify().problems == ["exhibit Q2 decodes to other pixels"]
    monkeypatch.setattr(video, "DECODER", "a later FFmpeg")
    assert (verdict := case.verify()) and "a later FFmpeg" in verdict.notes[0]


def test_new_models_neither_alter_a_case_nor_fail_it(worked):
    workspace, before = worked.case.workspace, worked.comparison.scorings[0]
    matcher = workspace.matcher()
    workspace.models.adopt("matcher", replace(matcher, cohort=matcher.cohort[::2]))
    assert worked.score().matcher_id == workspace.matcher().id != before.models.matcher
    workspace.models.adopt("matcher", None)
    assert worked.comparison.scorings[0] == before and worked.case.verify().replayed == 4
    shutil.rmtree(workspace.folder / "models")
    assert (verdict := worked.case.verify()) and "was not replayed" in verdict.notes[0]


def test_bad_input_leaves_the_case_as_it_was(case, tmp_path):
    def cancel(step):
        raise Cancelled

    before = case.record.head, sorted(case.folder.iterdir())
    for name in ("a.jpg", "b.mp4"):
        (tmp_path / name).write_text("words")
    for name in ("a.jpg", "b.mp4", "absent.png", "."):
        with pytest.raises(FileError) as caught:
            case.add(tmp_path / name, "reference")
        assert caught.value.path == str(tmp_path / name)
    with pytest.raises(Cancelled):
        case.add(GALLERY[0].image, "reference", progress=cancel)
    for step in (
        lambda: case.take_frame("Q1", 48),
        lambda: case.take_frame("R1", 0),
        lambda: case.log("conclud", level="+1"),
        lambda: case.log("mark ear", exhibit="Q9"),
        lambda: case.withdraw("R1", " "),
        lambda: case.examine("Q1", "R1"),
        lambda: case.examine("R1", "Q2"),
        lambda: case.examine("Q2").describe("Nose", "long"),
        lambda: case.disclose("x" * (log.MAX_ENTRY_CHARACTERS + 1)),
        lambda: case.add(
            GALLERY[0].image, "reference", "x" * log.MAX_ENTRY_CHARACTERS, person="New"
        ),
        lambda: case.workspace.cases.create(" 2041\u200b"),
    ):
        with pytest.raises(EarLabError):
            step()
    assert (case.record.head, sorted(case.folder.iterdir())) == before
