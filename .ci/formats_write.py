"""Export a small workspace in each format that `formats_load.py` reads, and say what it holds."""

import sys
from pathlib import Path

import numpy as np

from earlab.core.geometry import Ellipse, ellipse_of_outline
from earlab.core.imaging.load import save_image
from earlab.workspace import Workspace
from earlab.workspace.export_dataset import DATASET_FORMATS, export_dataset
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.labels import Label, Mask, OtherShape, Point, Scheme

WIDTH, HEIGHT = 400, 300
OUTLINE = [(110, 40), (150, 60), (160, 120), (135, 200), (105, 215), (95, 150), (80, 90)]
POINTS = {"tragus": Point(100.5, 130.25), "lobe": Point(110, 200, visible=False)}
NOSE = [(300, 100), (340, 160), (290, 170)]
ELLIPSE = Ellipse(120, 150, 80, 40, 30)


def main(out: Path) -> None:
    """Write the images, the exports and ``truth.npz``."""
    x, y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
    radius = np.hypot((x - 250) / 40, (y - 140) / 75)
    ring = (radius < 1) & (radius > 0.3)
    labels = {
        "ellipse": Label(ELLIPSE, "left", "A"),
        "outline": Label(
            ellipse_of_outline(np.array(OUTLINE, float)),
            "right",
            "B",
            outline=OUTLINE,
            points=POINTS,
            covered=Mask.of(np.ones((10, 20)), 110, 50),
            shapes=(OtherShape("nose", "polygon", NOSE),),
        ),
        "mask": Label(Ellipse(250, 140, 75, 40, 0), "left", "C", mask=Mask.of(ring)),
        "empty": Label(no_ear=True),
    }
    random = np.random.default_rng(0)
    with Workspace(out / "workspace") as workspace:
        workspace.labels.scheme = Scheme(list(POINTS))
        for name, label in labels.items():
            path = out / "images" / f"{name}.png"
            save_image(path, random.integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8))
            (image_id,) = workspace.images.add([path])
            workspace.labels.put(image_id, [label])
        export_labels(workspace.labels, out / "annotations" / "instances_default.json")
        export_labels(workspace.labels, out / "default.xml")
        for name in ("labelme", "voc", "class-masks", "yolo", "yolo-obb", "yolo-seg", "yolo-pose"):
            export_labels(workspace.labels, out / name)
        for name in DATASET_FORMATS:
            export_dataset(workspace.labels, out / f"set-{name}", name, splits=(1, 1))
    truth = {"outline": OUTLINE, "nose": NOSE, "points": list(POINTS.values()), "ring": ring}
    np.savez(out / "truth.npz", ellipse=ELLIPSE.values(), **truth)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
