"""Scanning a 1080p clip for its ears: speed beside playing it, and memory at ten times."""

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
from earlab.core.locate.tracking import find_tracks
from earlab.core.wording import counted

RATE, SECONDS = 30, 3
CLIPS = {
    "nobody in view": (0, 0, 0),
    "three people": (3, 0, 0),
    "one person, noisy": (1, 12, 0),
    "one person, a panning camera": (1, 0, 4),
    "one person": (1, 0, 0),
}


def write_clip(path: Path, people: int, grain: int = 0, pan: int = 0) -> None:
    """Write heads that cross a cluttered scene, with ears about 60 px tall.

    With `grain`, the clip has noise and a recorder's 4 Mbit/s, so it is slower to decode. With
    `pan`, the scene moves so many pixels a frame, so all of it has to be searched.
    """
    rng = np.random.default_rng(0)
    scene = cv2.resize(rng.integers(60, 200, (27, 48, 3), np.uint8), (1920, 1080))
    head = cv2.resize(load_image(shipped("sample_data") / "probes" / "probe-1.jpg"), (324, 360))
    noise = rng.integers(0, grain + 1, scene.shape, np.uint8)
    with av.open(str(path), "w") as container:
        options = {"preset": "veryfast"} | ({"b": "4M"} if grain else {})
        stream = container.add_stream("libx264", RATE, options)
        stream.width, stream.height = 1920, 1080
        for index in range(RATE * SECONDS):
            frame = np.roll(scene.astype(np.uint8), pan * index, axis=1)
            for person in range(people):
                top, left = 360 * person, 1500 - 200 * person - 10 * index
                frame[top : top + 360, left : left + 324] = head
            if grain:
                cv2.add(frame, np.roll(noise, 37 * index, axis=0), frame)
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


def scan(path: Path) -> str:
    """Return the better of two runs' speeds as a multiple of playing, and the tracks found."""
    clocks, processors = [], []
    for _ in range(2):
        clock, processor = time.perf_counter(), time.process_time()
        tracks = find_tracks(clip := Clip(path), load_locator())
        clocks.append(time.perf_counter() - clock)
        processors.append(time.process_time() - processor)
    speed, on_one = (len(clip) / RATE / min(times) for times in (clocks, processors))
    return f"{speed:.1f}x ({on_one:.1f}x by processor time), {counted(len(tracks), 'track')}"


def peak_mb(path: Path) -> float:
    """Return the most memory that Python held in a scan."""
    tracemalloc.start()
    find_tracks(Clip(path), load_locator())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(data: Path) -> None:
    """Print the table. The clips are made from the sample data, so `data` is not read."""
    with TemporaryDirectory() as name:
        short, long = Path(name, "short.mp4"), Path(name, "long.mp4")
        for what, settings in CLIPS.items():
            write_clip(short, *settings)
            repeat(short, long, 4)
            show(f"1080p, {RATE} frames a second, {what}", "12x", scan(long))
        repeat(short, long, 10)
        show("memory, for 3 s and for 30 s", "", f"{peak_mb(short):.0f} and {peak_mb(long):.0f} MB")


if __name__ == "__main__":
    main(Path())
