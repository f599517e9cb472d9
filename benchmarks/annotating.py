"""The Annotate page's speed and memory in the real application, and that of import and export.

With no display, run it under ``xvfb-run``.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.annotating_team import label_all
from benchmarks.sets import data_folder, read_set, show
from benchmarks.window import MANY, enlarge, multiply, play
from earlab.core.geometry import Ellipse
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.formats.catalogue import FORMATS
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.formats.manifest import write_manifest

EARS = 5000


def main(data: Path) -> None:
    """Print the figures."""
    rows = read_set(data, "london")
    photos = [row.image for row in rows if row.ear and row.attributes["view"] == "profile"]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        enlarge(photos[:12], scratch / "12", 4000, 3000)
        play(scratch, "photos", "large_photos", scratch / "12", module="benchmarks.annotator")
        multiply(photos[0], scratch / "many")
        play(scratch, "folder", "large_folder", scratch / "many", module="benchmarks.annotator")
        with Workspace(scratch / "labelled") as workspace:
            workspace.images.add([scratch / "many"])
            label_all(workspace)
        play(scratch, "folder", "labelled_folder", workspace.folder, module="benchmarks.annotator")
        _exchange(scratch, sorted((scratch / "many").iterdir())[:: MANY // EARS])


def _exchange(scratch: Path, images: list[Path]) -> None:
    ear = Ellipse(400, 400, 60, 35, 10)
    write_manifest(scratch / "ears.csv", [Sample(path, path.stem, "left", ear) for path in images])
    with Workspace(scratch / "source") as source:
        import_labels(source.labels, scratch / "ears.csv")
        for name in ("csv", "cvat", "coco", "yolo-obb"):
            began, out = time.perf_counter(), scratch / "out" / name
            export_labels(source.labels, out, name)
            written = time.perf_counter()
            with Workspace(scratch / name) as copy:
                ears = import_labels(copy.labels, out, images=images[0].parent).ears
            times = f"{written - began:.1f} s; {time.perf_counter() - written:.1f} s"
            show(
                f"{FORMATS[name].title}, {ears:,} ears: export; import into a new workspace",
                "",
                times,
            )


if __name__ == "__main__":
    main(data_folder())
