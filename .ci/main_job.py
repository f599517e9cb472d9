"""Do EarLab's main job with the installed commands, in the current folder, as a new user would."""

import csv
import json
import os
import subprocess
import sysconfig
from pathlib import Path

from earlab.core.files import shipped
from earlab.gui.shell.shortcut import launcher

SAMPLES = shipped("sample_data")


def earlab(*words: object) -> str:
    """Run the installed command, and return what it printed."""
    command = [Path(sysconfig.get_path("scripts"), "earlab"), *map(str, words)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


os.environ["EARLAB_HOME"] = str(Path("home").absolute())
earlab("enroll", "workspace", SAMPLES / "gallery")
found = earlab("search", "workspace", SAMPLES / "probes", "--top", 1, "--json")
earlab("describe", SAMPLES / "probes" / "probe-1.jpg", "--descriptor", "bsif", "--out", "ear.npy")
earlab("case", "new", "workspace", 1)
earlab("case", "add", "workspace", 1, "questioned", SAMPLES / "case" / "corridor.mp4")
earlab("case", "frame", "workspace", 1, "Q1", 29)
earlab("report", "workspace", 1, "--out", "report.pdf")
earlab("verify", "workspace")

with (SAMPLES / "probes.csv").open(encoding="utf-8-sig") as file:
    truths = [row["subject"] for row in csv.DictReader(file)]
firsts = [json.loads(line)["candidates"][0]["subject"] for line in found.splitlines()]
right = sum(first == truth for first, truth in zip(firsts, truths, strict=True))
assert right == 6, firsts  # The seventh probe's person is not enrolled.
assert launcher().is_file() and (shipped("docs") / "examining.md").is_file()
print(f"The installed wheel works: {right} of 6 probes were ranked rightly.")
