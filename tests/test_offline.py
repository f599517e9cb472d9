"""Nothing leaves the machine, and nothing is written that EarLab did not mean to write."""

import os
import re
import shutil
import subprocess
import sys

import numba
import pytest

import earlab.core.jit  # noqa: F401 (it sets the folder of compiled kernels)
from earlab.core.files import shipped

GUARD = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        print("network use:", event, arguments, file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(refuse)
import onnxruntime  # As a caller, or a cluster's worker, may have done before EarLab had a say.
"""
COMMANDS = """
from earlab.cli import main

samples = sys.argv[1]
for words in (
    ["enroll", "lab", "people"],
    ["search", "lab", f"{samples}/probes/probe-1.jpg", f"{samples}/case/corridor.mp4"],
    ["compare", f"{samples}/probes/probe-1.jpg", f"{samples}/probes/probe-2.jpg"],
    ["evaluate", "people", "--method", "hog-svm", "--out", "results"],
    ["case", "new", "lab", "1"],
    ["case", "add", "lab", "1", "questioned", f"{samples}/case/corridor.mp4"],
    ["case", "frame", "lab", "1", "Q1", "29"],
    ["report", "lab", "1", "--out", "report.pdf"],
):
    assert main(words) == 0, words
"""
WINDOW = """
from pathlib import Path
from PySide6.QtWidgets import QApplication
from earlab.gui.shell.app import launch
from earlab.gui.shell.window import PAGES

window = launch([Path("lab")])
for page in PAGES:
    window.open_page(page)
    QApplication.processEvents()
    while window.app_state.jobs.active:
        QApplication.processEvents()
window.show_manual()
assert not window.banner.problems, window.banner.problems
window.close()
"""
MEANT = re.compile(
    r"work/(people/.*|results/.*|report\.pdf|lab/(earlab\.sqlite|cases/1/\w+\.\w+|index/[\w.-]+))"
    r"|home/earlab/window\.ini"
    # Lists of the system's fonts.
    r"|home/\.cache/fontconfig/.*|home/(\.cache/|\.)?matplotlib/fontlist-.*\.json"
)


def isolation(log):
    """Return a prefix that runs a command with no network, and logs what it tried to reach."""
    prefix = ["unshare", "--net", "--map-root-user"]
    if shutil.which("strace"):
        calls = "trace=connect,sendto,sendmsg,sendmmsg"
        prefix += ["strace", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-o", str(log)]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"]).returncode == 0
    return prefix if works else []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Do the main job, a clip and a report, and open the window, as a user with a new home."""
    root, log = tmp_path_factory.mktemp("offline"), tmp_path_factory.mktemp("log") / "calls"
    for subject in ("R01", "R02"):
        shutil.copytree(
            shipped("sample_data") / "gallery" / subject, root / "work/people" / subject
        )
    home, temporary = root / "home", root / "temporary"
    home.mkdir()
    temporary.mkdir()
    cleared = ("XDG_", "ORT_", "MPL", "DISPLAY", "WAYLAND", "DBUS")
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(cleared)
    }
    environment |= dict.fromkeys(["HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"], str(home))
    environment |= dict.fromkeys(["TMPDIR", "TEMP", "TMP"], str(temporary))
    environment |= {"EARLAB_HOME": str(home / "earlab"), "NUMBA_CACHE_DIR": numba.config.CACHE_DIR}
    calls = ""
    for script in (COMMANDS, WINDOW):
        command = [*isolation(log), sys.executable, "-c", GUARD + script, shipped("sample_data")]
        done = subprocess.run(command, cwd=root / "work", env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        calls += log.read_text(errors="replace") if log.exists() else ""
    return root, calls if log.exists() else None


def test_only_the_files_that_were_meant_are_written(run):
    root, _ = run
    written = [path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()]
    assert "work/report.pdf" in written
    assert [name for name in written if not MEANT.fullmatch(name)] == []


def test_no_library_tries_to_connect(run):
    _, calls = run
    if calls is None:
        pytest.skip("compiled libraries can be watched only with strace")
    assert [line for line in calls.splitlines() if "AF_INET" in line] == []
