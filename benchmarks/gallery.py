"""The cost of enrolling, searching and checking up to 1,000,000 ears. It needs 15 GB of disk.

The gallery holds the strangers of `benchmarks.distractors`, and the probes are EarVN's.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.distractors import Distractors
from benchmarks.sets import data_folder, read_set, show
from earlab.core.sample import Sample
from earlab.workspace import Workspace


def time_enrolment(folder: Path, data: Path) -> None:
    """Enrol London's side views with no ellipse given, the check for duplicates included."""
    rows = [x for x in read_set(data, "london") if x.attributes["view"] != "front"]
    with Workspace(folder) as workspace:
        workspace.gallery.enroll(rows[:1])  # This loads the models.
        start, cpu = time.perf_counter(), time.process_time()
        report = workspace.gallery.enroll(Sample(row.image, row.subject) for row in rows[1:])
        rate = len(rows) / (time.perf_counter() - start)
        each_ms = 1000 * (time.process_time() - cpu) / len(rows)
        size = workspace.store.path.stat().st_size / report.enrolled / 1000
    show(
        f"Enrolling {len(rows)} London photos, a second", 100, f"{rate:.0f} ({each_ms:.1f} ms CPU)"
    )
    show("Disk for each ear", "", f"{size:.1f} kB")
    show("False warnings of duplicates among them", "", len(report.doubles))


def open_search(folder: Path, images: Sequence[Path]) -> tuple[list[float], float, float]:
    """Return each search's seconds, the CPU seconds of one, and this process's peak GB."""
    with Workspace(folder) as workspace:
        gallery, seconds = workspace.gallery, []
        probes = [probe for path in images for probe in gallery.read_probes(path)[0].probes]
        gallery.search(probes[0])
        cpu = time.process_time()
        for probe in probes:
            start = time.perf_counter()
            gallery.search(probe)
            seconds.append(time.perf_counter() - start)
    # `getrusage` would report the parent's peak.
    status = Path("/proc/self/status")
    peak = int(status.read_text().split("VmHWM:")[1].split()[0]) if status.exists() else np.nan
    return seconds, (time.process_time() - cpu) / len(probes), peak * 1024 / 1e9


def time_search(workspace: Workspace, rows: Sequence[Sample], targets: Sequence[str]) -> None:
    """Time whole commands, and searches in a gallery that a fresh process holds open."""
    what = f"Search in {len(workspace.gallery):,} ears"
    seconds = []
    for row in rows[:6]:
        command = [sys.executable, "-m", "earlab", "search", workspace.folder, row.image]
        start = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    show(f"{what}, a whole command", targets[0], f"{np.median(seconds[1:]):.2f} s")
    show(f"{what}, the first command, which writes the index", "", f"{seconds[0]:.2f} s")
    with get_context("spawn").Pool(1) as pool:
        images = [row.image for row in rows[::100]]
        seconds, cpu, peak = pool.apply(open_search, (workspace.folder, images))
    times = f"{1000 * np.median(seconds):.0f} ms ({1000 * cpu:.0f} ms CPU)"
    show(f"{what}, open, from the located ear", targets[1], times)
    show(f"{what}, open, peak memory", targets[2], f"{peak:.2f} GB")


def time_duplicates(workspace: Workspace) -> None:
    """Check the whole gallery, where each AMI person is enrolled under two names."""
    start, cpu = time.perf_counter(), time.process_time()
    doubles = workspace.gallery.doubles()
    times = f"{time.perf_counter() - start:.0f} s ({time.process_time() - cpu:.0f} s CPU)"
    show(f"The duplicates check on {len(workspace.gallery):,} ears", "600 s", times)
    names = [(x.first.subject.split()[:2], x.second.subject.split()[:2]) for x in doubles]
    found = sum(first == second and first[0] == "AMI" for first, second in names)
    show("AMI people under two names, with another view, who are found", "", f"{found} of 100")


def main(data: Path) -> None:
    """Print the table."""
    probes = read_set(data, "earvn")
    twice = [
        Sample(row.image, f"AMI {row.subject} {row.attributes['view']}")
        for row in read_set(data, "ami")
        if row.attributes["view"] in ("front", "up")
    ]
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder, "large")) as large:
        time_enrolment(Path(folder, "london"), data)
        large.gallery.enroll(twice)
        strangers = Distractors(data, 1_000_000, every=2)
        strangers.fill(large, 100_000)
        time_search(large, probes, ("1.2 s", "", ""))
        strangers.fill(large, 1_000_000)
        time_search(large, probes, ("1.5 s", "120 ms", "0.6 GB"))
        time_duplicates(large)


if __name__ == "__main__":
    main(data_folder())
