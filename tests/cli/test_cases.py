import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from earlab.cli import main
from earlab.core.files import shipped

DATA = shipped("sample_data")
PROBE, R03 = DATA / "probes" / "probe-1.jpg", DATA / "gallery" / "R03"


def run(capsys, *words):
    status = main([*map(str, words)])
    return status, capsys.readouterr().out


def test_a_case_goes_from_a_clip_to_a_report_with_no_display(capsys, tmp_path):
    case = tmp_path / "ws", "007"
    assert run(capsys, "case", "new", *case)[0] == 0
    status, out = run(
        capsys, "case", "add", *case, "questioned", "absent", DATA / "case/corridor.mp4"
    )
    assert status == 1 and out.startswith("Q1 ")
    assert run(capsys, "case", "frame", *case, "Q1", 29)[1].startswith("Q2 ")
    assert "Frame 29 of Q1" in run(capsys, "case", "list", case[0])[1]
    assert json.loads(run(capsys, "verify", case[0], "--json")[1])["intact"]
    assert run(capsys, "verify", case[0], "--head", "ab")[0] == 1

    script = (
        "import sys, earlab.cli; sys.exit(earlab.cli.main() or 'PySide6.QtWidgets' in sys.modules)"
    )
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}
    words = [sys.executable, "-c", script, "report", *case, "--out", tmp_path / "r.pdf"]
    subprocess.run(words, env=bare, check=True)
    assert (tmp_path / "r.pdf").read_bytes().startswith(b"%PDF")


def test_people_tracks_and_withdrawals_from_the_command_line(capsys, tmp_path):
    case = tmp_path / "ws", "7"
    run(capsys, "case", "new", *case)
    run(capsys, "case", "add", *case, "questioned", DATA / "case/two-people.mp4", "--seal", "A-1")
    assert "ear 2: the" in run(capsys, "case", "frame", *case, "Q1", 30)[1]
    assert " ear at " in run(capsys, "case", "ear", *case, "Q2", 2)[1]
    average = "case", "frame", *case, "Q1", 30, "--to", 34, "--person", "the visitor"
    assert run(capsys, *average)[0] == 2 and run(capsys, *average, "--track", 9)[0] == 1
    assert "Average of" in run(capsys, *average, "--track", 1)[1]
    run(capsys, "case", "withdraw", *case, "Q2", "--reason", "A bystander.")
    listed = run(capsys, "case", "list", case[0])[1]
    assert "Frame 30 of Q1, withdrawn" in listed and "of P1 (the visitor)" in listed


def test_a_case_is_exported_and_imported_and_a_damaged_one_makes_no_workspace(capsys, tmp_path):
    case, file = (tmp_path / "ws", "7"), tmp_path / "7.earcase"
    run(capsys, "case", "new", *case)
    run(capsys, "case", "add", *case, "questioned", PROBE)
    status, out = run(capsys, "case", "export", *case, "--out", file)
    assert status == 0 and "no reference population" in out
    assert run(capsys, "case", "export", *case, "--out", file)[0] != 0
    assert run(capsys, "case", "import", tmp_path / "new", file)[0] == 0
    assert run(capsys, "verify", tmp_path / "new", "--head", out.split()[-1])[0] == 0
    file.write_bytes(file.read_bytes()[:-9])
    assert run(capsys, "case", "import", tmp_path / "never", file)[0] == 1
    assert not (tmp_path / "never").exists()


def test_verify_changes_no_byte_of_a_copied_workspace(capsys, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "workspace/format-1-full", tmp_path / "ws")

    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = contents()
    assert run(capsys, "verify", folder)[0] == 0 and contents() == before
