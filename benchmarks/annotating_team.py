"""Packing and merging a batch of 5,000 images, and work on the labels of 100,000."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sets import show
from earlab.core.geometry import Ellipse
from earlab.workspace import Workspace
from earlab.workspace.batches import merge_batches, open_batch, pack_batch, return_batch
from earlab.workspace.labels import Label, edits
from earlab.workspace.labels.duplicates import LENGTH, alike_groups

BATCH, MANY = 5000, 100_000
EAR = Ellipse(400, 400, 60, 35, 10)


def main() -> None:
    """Print the figures."""
    with TemporaryDirectory() as name:
        merge(Path(name))
        many(Path(name))


def merge(scratch: Path) -> None:
    """Two annotators each give all 5,000 images an ellipse and an outline; a fifth conflict."""
    (scratch / "photos").mkdir()
    for number in range(BATCH):
        (scratch / "photos" / f"p{number // 10}_{number}.jpg").write_text(str(number))
    with Workspace(scratch / "lead") as lead:
        lead.images.add([scratch / "photos"])
        lead.labels.fill_subjects("prefix")
        files = pack_batch(lead.labels, scratch / "out", ["A", "B"], overlap=1).files
        for annotator, file in files.items():
            with open_batch(file, scratch / annotator) as theirs:
                work = {}
                for key, labels in theirs.labels.all().items():
                    shift = 0 if annotator == "A" else 1 if key % 5 else 20
                    work[key] = edits.set_outline(labels, 0, np.add(EAR.outline(32), shift))
                theirs.labels.put_many(work, "Draw")
                return_batch(theirs.labels, scratch / f"{annotator}.earbatch")
        for what, annotator in (
            ("merge", "A"),
            ("merge a second annotator's", "B"),
            ("again", "B"),
        ):
            with _timed(f"{BATCH:,} images with outlines: {what}", "5 s"):
                report = merge_batches(lead.labels, [scratch / f"{annotator}.earbatch"])
        assert report.to_settle == BATCH // 5
        with _timed(f"{BATCH:,} images: compare the annotators"):
            lead.labels.comparisons()


def label_all(workspace: Workspace) -> None:
    """Give every image an ear with a subject and a field."""
    ear = Label(EAR, "left", attributes={"pose": "profile"})
    labels = {x.id: (replace(ear, subject=f"p{x.id // 10}"),) for x in workspace.images}
    workspace.labels.put_many(labels, "Label")


def many(scratch: Path) -> None:
    """Time what reads every label."""
    with Workspace(scratch / "many") as workspace:
        with workspace.store.transaction() as db:
            db.executemany(
                "INSERT INTO images (path) VALUES (?)", ([f"{x}.jpg"] for x in range(MANY))
            )
        label_all(workspace)
        with _timed(f"{MANY:,} labels: filter by two fields"):
            workspace.labels.find("pose:profile subject:p7")
        with _timed(f"{MANY:,} labels: each annotator's pace"):
            workspace.labels.team()
        with _timed(f"{MANY:,} labels: delete a person"):
            workspace.labels.delete_subject("p7")
    spectra = np.random.default_rng(0).integers(-100, 100, (MANY // 5, LENGTH), np.int8)
    with _timed(f"{len(spectra):,} unlike photos' signatures: group near-duplicates"):
        alike_groups([row.tobytes() for row in spectra])


@contextmanager
def _timed(what: str, target: str = "") -> Iterator[None]:
    began, used = time.perf_counter(), time.process_time()
    yield
    show(
        what,
        target,
        f"{time.perf_counter() - began:.1f} s (CPU {time.process_time() - used:.1f} s)",
    )


if __name__ == "__main__":
    main()
