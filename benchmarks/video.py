"""Scanning a 1080p clip for its best ears: speed beside playing it, and memory at ten times."""

import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.sets import show
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.core.imaging.video import Clip
from earlab.core.locate import load_locator
from earlab.core.locate.tracking import best_ears

RATE, SECONDS = 30, 3


def write_clip(path: Path, people: int) -> None:
    """Write heads that cross a cluttered scene, with ears about 70 px tall."""
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 200, (27, 48, 3), np.uint8), (1920, 1080))
    head = cv2.resize(load_image(shipped("sample_data") / "probes" / "probe-1.jpg"), (324, 360))
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast"})
        stream.width, stream.height = 1920, 1080
        for index in range(RATE * SECONDS):
            frame = scene.astype(np.uint8)
            for person in range(people):
                top, left = 360 * person, 1500 - 200 * person - 10 * index
                frame[top : top + 360, left : left + 324] = head
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def repeat(short: Path, long: Path, times: int) -> None:
    """Join copies of a clip without decoding it."""
    with av.open(str(short)) as source, av.open(str(long), "w") as joined:
        stream = joined.add_stream_from_template(source.streams.video[0])
        for copy in range(times):
            source.seek(0)
            for packet in source.demux(video=0):
                if packet.pts is not None and packet.dts is not None:
                    shift = int(copy * SECONDS / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = stream
                    joined.mux(packet)


def scan(path: Path) -> tuple[float, float, int]:
    """Return the speed as a multiple of playing, the peak of traced MB, and the ears followed."""
    tracemalloc.start()
    start, clip = time.perf_counter(), Clip(path)
    found = best_ears(clip, load_locator())
    speed, peak = len(clip) / RATE / (time.perf_counter() - start), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return speed, peak[1] / 1e6, len({seen.track for seen in found})


def main(data: Path) -> None:
    """Print the table. The clips are made from the sample data, so `data` is not read."""
    best_ears(Clip(shipped("sample_data") / "case" / "corridor.mp4"), load_locator())
    with TemporaryDirectory() as name:
        for people in (0, 3, 1):
            write_clip(short := Path(name, f"{people}.mp4"), people)
            speed, peak, tracks = scan(short)
            what = f"1080p, {RATE} frames a second, {people} in view"
            show(what, "over 1x", f"{speed:.1f}x, {peak:.0f} MB, {tracks} followed")
        repeat(short, long := Path(name, "long.mp4"), 10)
        speed, peak, _ = scan(long)
        show("the last clip, ten times as long", "same MB", f"{speed:.1f}x, {peak:.0f} MB")


if __name__ == "__main__":
    main(Path())
