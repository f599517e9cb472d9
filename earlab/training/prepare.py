"""Laying out the makers' downloads of the training sets, with EarLab's labels beside them."""

import csv
import io
from pathlib import Path

import cv2

from earlab.core.errors import EarLabError, FileError
from earlab.core.imaging.load import encode_image, image_size, load_image
from earlab.core.outputs import check_outputs, write_output
from earlab.core.progress import Progress, Step, silent

DATA = Path(__file__).parent / "data"
_LABELS = {
    "london/manifest.csv": "london.csv",
    "london/outlines.csv": "london-outlines.csv",
    "pointing04/manifest.csv": "pointing04.csv",
}
_SIZES = {"london": (810, 810), "pointing04": (384, 288)}  # That the labels are measured in.


def prepare_sets(
    downloads: Path, out: Path, force: bool = False, progress: Progress = silent
) -> int:
    """Write the folders that `earlab retrain` reads, and return how many photos they hold.

    Parameters
    ----------
    downloads : Path
        A folder with the unpacked archives of both sets, at any depth. Photos are known by their
        file names, which are unique in each set.
    out : Path
        Gets ``london`` and ``pointing04``.
    force : bool
        Replace files that exist.
    """
    found = {path.name: path for path in sorted(downloads.rglob("*.jpg"))}
    wanted = [Path(folder, name) for folder in _SIZES for name in _listed_images(folder)]
    missing = [path for path in wanted if path.name not in found]
    if missing:
        raise EarLabError(
            f"{downloads} lacks {len(missing)} of the {len(wanted)} photos, such as {missing[0]}: "
            "unpack every archive of both sets into it"
        )
    check_outputs([out / path for path in (*wanted, *map(Path, _LABELS))], force, found.values())
    for done, path in enumerate(wanted):
        write_output(out / path, _resized(found[path.name], _SIZES[path.parts[0]]), force)
        progress(Step("Preparing photos", done + 1, len(wanted)))
    for name, source in _LABELS.items():
        write_output(out / name, (DATA / source).read_bytes(), force)
    return len(wanted)


def _listed_images(folder: str) -> list[str]:
    text = (DATA / _LABELS[f"{folder}/manifest.csv"]).read_text(encoding="utf-8")
    return list(dict.fromkeys(row["image"] for row in csv.DictReader(io.StringIO(text))))


def _resized(path: Path, size: tuple[int, int]) -> bytes:
    width, height = image_size(path)
    if (width, height) == size:
        return path.read_bytes()
    if width * size[1] != height * size[0]:
        raise FileError(path, f"is {width}x{height}, which is not the shape of the makers' photo")
    return encode_image(cv2.resize(load_image(path), size, interpolation=cv2.INTER_AREA), ".jpg")
