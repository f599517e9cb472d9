"""The cost of enrolling, and of searching 100,000 and 1,000,000 ears. It needs 15 GB of disk.

The distractors are EarVN's and IIT Delhi's ears, and ears that are spliced from two of those.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks.matcher import describe
from benchmarks.sets import data_folder, each, is_even, read_set, show, show_share
from earlab.core.arrays import unit
from earlab.core.match.patch.matcher import Template
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.gallery import Probe
from earlab.workspace.gallery.templates import Templates, store_template


def spliced(pool: Sequence[Template]) -> Iterator[Template]:
    """Yield ears without end, each with the top of one real ear and the rest of another."""
    rng, rows = np.random.default_rng(0), len(pool[0].patches)
    while True:
        draws = rng.integers([0, 0, 3], [len(pool), len(pool), rows - 2], (1000, 3))
        for first, second, cut in draws.tolist():
            top, rest, share = pool[first], pool[second], cut / rows
            yield replace(
                top,
                vector=unit(share * top.vector + (1 - share) * rest.vector),
                patches=np.concatenate([top.patches[:cut], rest.patches[cut:]]),
                mean=share * top.mean + (1 - share) * rest.mean,
            )


def add_strangers(workspace: Workspace, templates: Iterator[Template], count: int) -> None:
    """Enrol templates as a person each, with no photo or picture."""
    model, store = workspace.matcher().id, workspace.store
    insert = "INSERT INTO gallery (subject, source, sha256, time) VALUES (?, '', '', '')"
    for start in range(len(workspace.gallery), len(workspace.gallery) + count, 50_000):
        with store.transaction() as db:
            for number, template in enumerate(islice(templates, 50_000), start):
                ear_id = db.execute(insert, [f"stranger {number:07}"]).lastrowid
                store_template(store, int(ear_id or 0), model, template)


def time_search(workspace: Workspace, rows: Sequence[Sample], target: str) -> None:
    """Time searches in a gallery that is open, and one whole command."""
    gallery, seconds = workspace.gallery, []
    for probe in filter(None, (gallery.read_probe(row.image) for row in rows[::16])):
        start = time.perf_counter()
        gallery.search(probe)
        seconds.append(time.perf_counter() - start)
    what = f"Search in {len(gallery):,} ears"
    median, worst = 1000 * np.median(seconds[1:]), 1000 * max(seconds[1:])
    show(f"{what}, from the located ear", target, f"{median:.0f} ms (worst {worst:.0f})")
    command = [sys.executable, "-m", "earlab", "search", workspace.folder, rows[0].image]
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    show(f"{what}, a whole command", "", f"{time.perf_counter() - start:.1f} s")


def shortlist_loss(workspace: Workspace, rows: Sequence[Sample]) -> None:
    """Print rank-1, and the errors that scoring every ear in full would not have made."""
    gallery, matcher, templates = workspace.gallery, workspace.matcher(), Templates(workspace)
    index = templates.index(matcher)

    def wins_in_full(probe: Probe, subject: str | None) -> bool:
        template = matcher.template(*probe)
        own = templates.references(matcher, [entry.id for entry in gallery.entries(subject)])
        best = max(matcher.scores(template, [ear.template for ear in own]), default=-np.inf)
        # Nearest first, so that a stranger who wins is met early.
        for ids in np.array_split(index.nearest(template.vector[None], len(index))[0], 100):
            others = [ear.template for ear in templates.references(matcher, ids.tolist())]
            if matcher.scores(template, others).max() > best + 1e-4:
                return False
        return True

    def judge(row: Sample) -> tuple[bool, bool]:
        if not (probe := gallery.read_probe(row.image)):
            return False, False
        hit = gallery.search(probe).candidates[0].subject == row.subject
        return hit, not hit and wins_in_full(probe, row.subject)

    hits, lost = zip(*each(judge, rows), strict=True)
    show_share("AMI rank-1, front enrolled among 100,000 distractors", "", hits, is_even(rows))
    show_share("Probes lost to the shortlist", "0.5", lost, is_even(rows))


def time_enrolment(folder: Path, data: Path) -> None:
    """Enrol London's side views with no ellipse given, the check for doubles included."""
    rows = [x for x in read_set(data, "london") if x.attributes["view"] != "front"]
    with Workspace(folder) as workspace:
        start = time.perf_counter()
        report = workspace.gallery.enroll(Sample(row.image, row.subject) for row in rows)
        rate = len(rows) / (time.perf_counter() - start)
        size = workspace.store.path.stat().st_size / report.enrolled / 1000
    show(f"Enrolling {len(rows)} London photos, a second", 50, f"{rate:.0f}")
    show(
        "Disk for each ear; false warnings of doubles", "", f"{size:.1f} kB; {len(report.doubles)}"
    )


def main(data: Path) -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder, "large")) as workspace:
        time_enrolment(Path(folder, "london"), data)
        ami = [row for row in read_set(data, "ami") if row.attributes["view"] != "back"]
        probes = [row for row in ami if row.attributes["view"] != "front"]
        workspace.gallery.enroll(Sample(x.image, x.subject) for x in ami if x not in probes)
        real = describe([*read_set(data, "earvn"), *read_set(data, "iitd/raw")]).templates
        pool = [template for template in real if template]
        strangers = chain(pool, spliced(pool))
        add_strangers(workspace, strangers, 100_000)
        time_search(workspace, probes, "100 ms")
        shortlist_loss(workspace, probes)
        add_strangers(workspace, strangers, 900_000)
        time_search(workspace, probes, "400 ms")
        if sys.platform != "win32":
            import resource

            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            gigabytes = peak / (1e9 if sys.platform == "darwin" else 1e6)
            show("Peak memory of this whole benchmark", "4 GB", f"{gigabytes:.2f} GB")


if __name__ == "__main__":
    main(data_folder())
