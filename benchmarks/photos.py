"""Locating ears in a folder of 20 MP JPEGs, beside OpenCV only decoding them.

The photos are unseen London people, enlarged, on a wide backdrop, with a sensor's grain.
"""

import contextlib
import io
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.sets import data_folder, each, show, unseen_london
from earlab.cli.ears import locate
from earlab.core.geometry import Ear, dice
from earlab.core.imaging.load import load_image
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.photos import locate_file

SIZE, COUNT = (5472, 3648), 16
FRAMINGS = {
    "head and shoulders": 1.0,
    "half length": 0.4,
    "full length": 0.2,
}  # The share of the height that is filled.


def write_photos(folder: Path, data: Path, share: float) -> list[Path]:
    """Write the JPEGs."""
    rows = unseen_london(data)
    grain = np.random.default_rng(0).integers(0, 7, (*SIZE[::-1], 3), np.uint8)
    paths = []
    for number, row in enumerate(rows[:: len(rows) // COUNT][:COUNT]):
        side = round(share * SIZE[1])
        head = cv2.resize(load_image(row.image)[..., ::-1], (side, side))
        left, right = (SIZE[0] - side) // 2, (SIZE[0] - side + 1) // 2
        photo = cv2.copyMakeBorder(head, 0, SIZE[1] - side, left, right, cv2.BORDER_REPLICATE)
        paths.append(folder / f"{number}.jpg")
        cv2.imwrite(str(paths[-1]), cv2.subtract(photo, grain), [cv2.IMWRITE_JPEG_QUALITY, 92])
    return paths


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """Return the least of three runs' times: by the clock, and of all processors."""
    times = []
    for _ in range(3):
        clock, processors = time.perf_counter(), time.process_time()
        with contextlib.redirect_stdout(io.StringIO()):
            work()
        times.append((time.perf_counter() - clock, time.process_time() - processors))
    return min(clock for clock, _ in times), min(processors for _, processors in times)


def ears_when_moved(path: Path, locator: Locator) -> list[Ear]:
    """Return the ears from a full decode that has lost its first row and column."""
    back = np.array([[1.0, 0, 1], [0, 1, 1]])
    return [ear.transformed(back) for ear in locator.locate(load_image(path)[1:, 1:])]


def measure(data: Path, framing: str) -> None:
    """Print one framing's rows. Both sides use every core."""
    locator = load_locator()
    with TemporaryDirectory() as folder:
        paths = write_photos(Path(folder), data, FRAMINGS[framing])
        whole = each(lambda path: locator.locate(load_image(path)), paths)
        quick = each(lambda path: locate_file(path, locator).ears, paths)
        moved = each(lambda path: ears_when_moved(path, locator), paths)
        theirs = seconds(lambda: each(lambda path: cv2.imread(str(path)) is None, paths))
        ours = seconds(lambda: locate([folder]))
    speeds = f"{theirs[0] / ours[0]:.2f}x ({theirs[1] / ours[1]:.2f}x by processor time)"
    show(f"20 MP, {framing}: `locate` beside OpenCV decoding", "1x", speeds)
    same = sum(len(one) == len(other) for one, other in zip(whole, quick, strict=True))
    show("  photos with as many ears as from a full decode", "all", f"{same} of {len(paths)}")
    for what, found in (("with those ellipses", quick), ("of a full decode, moved 1 px", moved)):
        overlaps = [
            max((dice(ear, other) for other in others if other.side == ear.side), default=0)
            for ears, others in zip(whole, found, strict=True)
            for ear in ears
        ]
        show(f"  Dice {what}", "", f"median {np.median(overlaps):.3f}, least {min(overlaps):.3f}")
    length = np.median([2 * ear.semi_major for ears in whole for ear in ears])
    show("  the ears' median length", "", f"{length:.0f} px")


def main(data: Path) -> None:
    """Print the table."""
    for framing in FRAMINGS:
        measure(data, framing)


if __name__ == "__main__":
    main(data_folder())
