"""The locator's speed beside Haar cascades, image by image in one run.

Set ``HAAR_PYTHON`` to a Python that has ``opencv-python-headless<5``.
"""

import json
import os
import subprocess
import time
import timeit
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.sets import data_folder, read_set, show, wild_boxes
from earlab.core.imaging.load import load_image, save_image
from earlab.core.imaging.warp import resample
from earlab.core.locate import load_locator, locate
from earlab.core.locate.cpr.cascade import prepare_view


def main(data: Path) -> None:
    """Print the table."""
    profiles = [r.image for r in read_set(data, "london") if r.attributes["view"] == "profile"]
    locator, image = load_locator(), load_image(profiles[0])
    size, trace = 2 * int(locator.ear_length), locator.trace(image)[0]
    view = prepare_view(resample(image, trace.view_to_image, size, size), locator.ear_length)
    runs = timeit.repeat(lambda: locator.cascade.run(view, locator.starts), number=1, repeat=200)
    show("CPR, 512 stages x 50 restarts, one core", "1 ms", f"{1000 * np.median(runs):.2f} ms")
    with TemporaryDirectory() as folder:
        large = Path(folder, "large.jpg")
        grain = np.random.default_rng(0).integers(0, 6, (4000, 6000, 3), np.uint8)
        save_image(large, cv2.add(cv2.resize(image[135:675], (6000, 4000)), grain))
        runs = timeit.repeat(lambda: locate(load_image(large)), number=1, repeat=7)
        what = f"a 24 MP JPEG of {large.stat().st_size / 1e6:.1f} MB, from file to ellipse"
        show(what, "250 ms", f"{1000 * np.median(runs):.0f} ms")
    if "HAAR_PYTHON" not in os.environ:
        print("Set HAAR_PYTHON to time the Haar cascades too.")
        return
    for threads in (1, 2):
        race("London profiles", profiles[::4], data, threads, "10x")
        race("wild", [path for path, _ in wild_boxes(data)][1::2], data, threads, "2x")


def race(name: str, paths: Sequence[Path], data: Path, threads: int, target: str) -> None:
    """Time both detectors on each image in turn, with decoding left out."""
    script = Path(__file__).with_name("haar.py")
    command = [os.environ["HAAR_PYTHON"], "-P", str(script), str(data / "haar"), str(threads)]
    cv2.setNumThreads(threads)
    ours = theirs = 0.0
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as haar:
        assert haar.stdin and haar.stdout
        for path in paths:
            print(path, file=haar.stdin, flush=True)
            theirs += json.loads(haar.stdout.readline())[0]
            image, start = load_image(path), time.perf_counter()
            locate(image)
            ours += time.perf_counter() - start
    cv2.setNumThreads(-1)
    times = f"{1000 * ours / len(paths):.1f} ms against {1000 * theirs / len(paths):.0f}"
    show(f"{name}, beside Haar on {threads} core(s)", target, f"{theirs / ours:.1f}x ({times})")


if __name__ == "__main__":
    main(data_folder())
