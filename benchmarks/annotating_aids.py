"""How well an outline's points follow a drag, and how well near-duplicate photos are told."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.sets import data_folder, read_set, show
from earlab.core.arrays import Image
from earlab.core.imaging.load import load_image
from earlab.core.locate import load_locator
from earlab.workspace.formats.outlines import read_outlines
from earlab.workspace.labels.duplicates import alike_groups, signature
from earlab.workspace.labels.outlining import EdgeMap, drag_outline
from earlab.workspace.labels.parts import distances_to

_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])


def follow(data: Path) -> None:
    """Misplace an ear, outline it, and drag the worst point to the truth. Even people only."""
    truths = read_outlines(data / "london" / "outlines.csv")
    rng, errors = np.random.default_rng(0), []
    for row in read_set(data, "london"):
        if not row.ear or int(row.subject or 0) % 2:
            continue
        image, truth = load_image(row.image), truths[row.image.resolve()]
        across, down = rng.normal(0, 0.12 * row.ear.semi_major, 2)
        ear = replace(row.ear, cx=row.ear.cx + across, cy=row.ear.cy + down)
        outline = load_locator().outline(image, ear)
        worst = int(distances_to(outline, truth).argmax())
        edge = np.linspace(truth, np.roll(truth, -1, axis=0), 10).reshape(-1, 2)
        to = edge[np.hypot(*(edge - outline[worst]).T).argmin()]
        dragged = [drag_outline(outline, worst, to, edges) for edges in (None, EdgeMap(image, ear))]
        near = (worst + _NEIGHBOURS) % len(outline)
        gaps = [distances_to(points[near], truth).mean() for points in (outline, *dragged)]
        errors.append(np.divide(gaps, 2 * ear.semi_major))
    for what, error in zip(("before", "pulled along", "on edges"), np.mean(errors, 0), strict=True):
        show(
            f"{len(errors)} ears: six neighbours' distance from the outline, {what}",
            "",
            f"{error:.2%}",
        )


def duplicates(data: Path) -> None:
    """Group each set's photos together with a degraded, mirrored copy of every one."""
    for name in ("london", "pointing04", "cfp"):
        rows = read_set(data, name)
        images = (load_image(row.image, at_least=200) for row in rows)
        signatures = [signature(each) for image in images for each in (image, _copy(image))]
        groups = [set(group) for group in alike_groups(signatures)]
        found = sum(index + 1 in group for group in groups for index in group if index % 2 == 0)
        mixed = sum(len({rows[index // 2].subject for index in group}) > 1 for group in groups)
        show(
            f"{name}: copies found; groups that mix people", "", f"{found} of {len(rows)}; {mixed}"
        )


def _copy(image: Image) -> Image:
    small = cv2.resize(image[:, ::-1], None, fx=0.45, fy=0.45, interpolation=cv2.INTER_AREA)
    brighter = (255 * (small / 255) ** 0.8).astype(np.uint8)
    _, jpeg = cv2.imencode(".jpg", brighter, [cv2.IMWRITE_JPEG_QUALITY, 50])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED))


if __name__ == "__main__":
    follow(data_folder())
    duplicates(data_folder())
