"""The cost of enrolling, searching and checking up to 1,000,000 ears. It needs 15 GB of disk.

The gallery holds half of EarVN's ears and the strangers of `benchmarks.distractors`.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.distractors import add_strangers, donors, spliced
from benchmarks.sets import each, is_even, read_set, show, show_share
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.gallery import Probe
from earlab.workspace.gallery.shard import SHORTLIST
from earlab.workspace.gallery.templates import Templates, read_references

_CHALLENGERS = 40_000  # The nearest strangers, who may beat a probe's own subject in full.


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
        images = [row.image for row in rows[::50]]
        seconds, cpu, peak = pool.apply(open_search, (workspace.folder, images))
    times = f"{1000 * np.median(seconds):.0f} ms ({1000 * cpu:.0f} ms CPU)"
    show(f"{what}, open, from the located ear", targets[1], times)
    show(f"{what}, open, peak memory", targets[2], f"{peak:.2f} GB")


def shortlist_loss(workspace: Workspace, rows: Sequence[Sample]) -> None:
    """Print the share of probes that would be ranked first, but for the shortlist.

    Only the nearest strangers are tried against them, so the figure is an upper bound.
    """
    gallery, matcher, store = workspace.gallery, workspace.matcher(), workspace.store
    index = Templates(workspace).index(matcher)

    def judge(row: Sample) -> tuple[bool, bool]:
        """Say whether a probe's subject is on its shortlist, and whether the probe is lost."""
        probes: list[Probe] = gallery.read_probes(row.image)[0].probes
        if not probes:
            return False, False
        template, own_ids = matcher.template(*probes[0]), own[row.subject]
        nearest = index.nearest(template.vector, _CHALLENGERS)
        if np.isin(own_ids, nearest[:SHORTLIST]).any():
            return True, False
        ears = [ear.template for ear in read_references(store, matcher.id, own_ids)]
        labels = np.zeros(len(ears), int)
        best = matcher.fuse(matcher.scores(template, ears)[None], labels).values[0, 0]
        # Nearest first, so that a stranger who wins is met early.
        for ids in np.array_split(nearest[nearest > last_earvn], _CHALLENGERS // 200):
            others = [ear.template for ear in read_references(store, matcher.id, ids.tolist())]
            if matcher.scores(template, others).max() > best:
                return False, False
        return False, True

    own = {x: [entry.id for entry in gallery.entries(x)] for x in {row.subject for row in rows}}
    last_earvn = max(map(max, own.values()))
    listed, lost = zip(*each(judge, rows), strict=True)
    what = f"among {len(index):,} ears"
    show_share(f"EarVN probes lost to the shortlist, {what}", "1%", lost, is_even(rows))
    show_share("EarVN probes whose subject is on the shortlist", "", listed, is_even(rows))


def time_duplicates(workspace: Workspace) -> None:
    """Check the whole gallery, where each AMI person is enrolled under two names."""
    start, cpu = time.perf_counter(), time.process_time()
    doubles = workspace.gallery.doubles()
    times = f"{time.perf_counter() - start:.0f} s ({time.process_time() - cpu:.0f} s CPU)"
    show(f"The duplicates check on {len(workspace.gallery):,} ears", "600 s", times)
    names = [(x.first.subject.split()[:2], x.second.subject.split()[:2]) for x in doubles]
    found = sum(first == second and first[0] == "AMI" for first, second in names)
    show("AMI people under two names, with another view, who are found", "", f"{found} of 100")


def main(data: Path, keep: Path | None = None) -> None:
    """Print the table. The large gallery stays in the folder `keep`, if that is given."""
    earvn = read_set(data, "earvn")
    probes = [row for row in earvn if int(row.image.stem) % 2]
    twice = [
        Sample(row.image, f"AMI {row.subject} {row.attributes['view']}")
        for row in read_set(data, "ami")
        if row.attributes["view"] in ("front", "up")
    ]
    with tempfile.TemporaryDirectory() as folder, Workspace(keep or Path(folder, "large")) as large:
        time_enrolment(Path(folder, "london"), data)
        if not len(large.gallery):
            large.gallery.enroll([*twice, *(row for row in earvn if not int(row.image.stem) % 2)])
            strangers = spliced(donors(data))
            add_strangers(large, strangers, 100_000)
            time_search(large, probes, ("1.2 s", "", ""))
            add_strangers(large, strangers, 1_000_000)
        time_search(large, probes, ("1.5 s", "120 ms", "0.6 GB"))
        shortlist_loss(large, probes)
        time_duplicates(large)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", type=Path, required=True, help="the folder of image sets")
    parser.add_argument("--keep", type=Path, help="where to keep the gallery for another run")
    main(**vars(parser.parse_args()))
