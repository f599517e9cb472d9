"""The speed of importing and exporting labels, and how well an ear's ellipse survives a format."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from shutil import copyfile
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.sets import data_folder, read_set, show
from earlab.core.geometry import Ellipse, dice
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.export_dataset import export_dataset
from earlab.workspace.formats import FORMATS
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.formats.manifest import write_manifest

EARS = 5000


def main(data: Path) -> None:
    """Print the figures."""
    with TemporaryDirectory() as name:
        _speed(Path(name, "speed"), read_set(data, "london")[0].image)
        _fidelity(Path(name, "fidelity"), data / "london")


def _cpu_time(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{time.process_time() - began:.1f} s"


def _speed(scratch: Path, photo: Path) -> None:
    images = scratch / "images"
    images.mkdir(parents=True)
    paths = [copyfile(photo, images / f"{number}.jpg") for number in range(EARS)]
    time.sleep(3)  # A workspace hashes a file again and again while it is this new.
    ear = Ellipse(400, 400, 60, 35, 10)
    write_manifest(scratch / "ears.csv", [Sample(path, path.stem, "left", ear) for path in paths])
    with Workspace(scratch / "source") as source:
        import_labels(source.labels, scratch / "ears.csv")
        for name in ("csv", "cvat", "coco", "yolo-obb"):
            out = scratch / "out" / name
            written = _cpu_time(partial(export_labels, source.labels, out, name))
            with Workspace(scratch / name) as copy:
                read = _cpu_time(partial(import_labels, copy.labels, out, images=images))
            show(
                f"{EARS:,} ears as {FORMATS[name].title}: export; import", "", f"{written}; {read}"
            )


def _fidelity(scratch: Path, london: Path) -> None:
    with Workspace(scratch / "source") as source:
        import_labels(source.labels, london / "manifest.csv")
        import_labels(source.labels, london / "outlines.csv")
        truth = {sample.image: sample.ellipse for sample in source.labels.samples()}
        for name in ("yolo-seg", "masks"):
            export_labels(source.labels, scratch / "out" / name, name)
            with Workspace(scratch / name) as copy:
                import_labels(copy.labels, scratch / "out" / name, images=london)
                pairs = [(sample.ellipse, truth[sample.image]) for sample in copy.labels.samples()]
            scores = [dice(found, true) for found, true in pairs if found and true]
            figures = f"{np.mean(scores):.3f}; {min(scores):.3f}"
            show(f"{len(scores)} ears through {FORMATS[name].title}: mean; least Dice", "", figures)
        written = _cpu_time(partial(export_dataset, source.labels, scratch / "set"))
        show(f"A data set of {len(truth)} photos, as COCO with masks", "", written)


if __name__ == "__main__":
    main(data_folder())
