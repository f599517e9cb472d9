"""The window's speed and memory. Each scenario starts the real application in a new process.

With no display, run it under ``xvfb-run``.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.sets import data_folder, read_set, show
from earlab.core.imaging.load import load_image, save_image

MANY, LINKS = 100_000, 1000


def main(data: Path) -> None:
    """Print the window's figures."""
    photos = [row.image for row in read_set(data, "london") if "profile" in str(row.image)]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        enlarge(photos[:3], scratch / "24", 6000, 4000)
        play(scratch, "sample", "first_start")
        play(scratch, "sample", "warm_start")
        play(scratch, "sample", "locked")
        play(scratch, "large", "large_photo", scratch / "24")
        multiply(photos[0], scratch / "many")
        play(scratch, "crowd", "many_images", scratch / "many")
        play(scratch, "crowd", "long_sitting")


def play(
    scratch: Path, home: str, scenario: str, *paths: Path, module: str = "benchmarks.window_user"
) -> None:
    """Run a `User`'s scenario in a new process, and print its rows."""
    settings = {"EARLAB_HOME": str(scratch / home), "NUMBA_CACHE_DIR": str(scratch / "kernels")}
    command = [sys.executable, "-m", module, scenario, str(time.time())]
    done = subprocess.run(
        [*command, *map(str, paths)], env=os.environ | settings, stdout=subprocess.PIPE, check=True
    )
    for line in done.stdout.splitlines():
        show(*json.loads(line))


def enlarge(photos: list[Path], folder: Path, width: int, height: int) -> None:
    """Write large photos, with a sensor's noise so that they are as slow to decode as real ones."""
    noise = np.random.default_rng(0).integers(0, 8, (height, width, 3), np.uint8)
    for number, photo in enumerate(photos):
        square, edge = cv2.resize(load_image(photo), (height, height)), (width - height) // 2
        wide = cv2.copyMakeBorder(square, 0, 0, edge, edge, cv2.BORDER_REPLICATE)
        save_image(folder / f"{number}.jpg", cv2.subtract(wide, noise))


def multiply(photo: Path, folder: Path) -> None:
    """Fill a folder with `MANY` names for one photo."""
    folder.mkdir()
    for number in range(MANY):
        path = folder / f"{number:06}.jpg"
        if number % LINKS:  # File systems limit the links to one file.
            path.hardlink_to(folder / f"{number - number % LINKS:06}.jpg")
        else:
            path.write_bytes(photo.read_bytes())


if __name__ == "__main__":
    main(data_folder())
