"""The Annotate page's speed and memory in the real application.

With no display, run it under ``xvfb-run``.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.annotating_team import label_all
from benchmarks.sets import data_folder, read_set
from benchmarks.window import enlarge, multiply, play
from earlab.workspace import Workspace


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


if __name__ == "__main__":
    main(data_folder())
