"""Searching a noisy clip of a small ear, beside searching one of its frames.

Each AMI person's `front` photo is enrolled. One of their other photos is shrunk until the ear is
30 px long, and crosses a scene for 24 frames, with noise, in H.264.
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np

from benchmarks.sets import data_folder, each, is_even, read_set, show_share
from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.imaging.video import Clip
from earlab.core.imaging.warp import inside, resample
from earlab.core.locate import load_locator
from earlab.core.locate.clip_probes import clip_probes
from earlab.core.match import load_matcher
from earlab.core.sample import Sample

EAR_PX, FRAMES, RATE, SIZE = 30, 24, 12, (256, 192)
NOISES, CRF = (10, 30), 26  # The spread in each channel, in levels; and x264's quality.
VIEWS = ("up", "down", "left", "right")

Views = Sequence[tuple[Image, Ear]]


def write_clip(path: Path, sample: Sample, noise: float) -> list[Ear]:
    """Write a sample's clip, and return the true ear in each frame."""
    assert sample.ear and sample.subject
    rng, photo = np.random.default_rng(int(sample.subject)), load_image(sample.image)
    photo = cv2.resize(photo, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    ear = sample.ear.transformed(np.diag([0.25, 0.25, 1]))
    scene = cv2.resize(rng.integers(70, 170, (6, 8, 3), np.uint8), SIZE)
    start, speed = rng.uniform((100, 80), (156, 112)), rng.uniform(-2, 2, 2)
    ears = []
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": str(CRF), "threads": "1"})
        stream.width, stream.height = SIZE
        for index in range(FRAMES):
            centre = start + speed * index + (0, 1.5 * np.sin(index / 2))
            scale = EAR_PX / 2 / ear.semi_major
            to_frame = cv2.getRotationMatrix2D(ear.values()[:2], 2 * np.sin(index / 4), scale)
            to_frame[:, 2] += centre - ear.values()[:2]
            to_photo = cv2.invertAffineTransform(to_frame)
            # The photo is all ear, so its edge is drawn out a little, as a head would go on.
            shown = inside(photo, to_photo, *SIZE).astype(np.float32)
            head = cv2.GaussianBlur(cv2.dilate(shown, np.ones((21, 21))), (0, 0), 3)[..., None]
            frame = head * resample(photo, to_photo, *SIZE) + (1 - head) * scene
            frame += noise * rng.standard_normal(frame.shape, np.float32)
            pixels = frame.clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            ears.append(ear.transformed(to_frame))
        container.mux(stream.encode())
    return ears


def probes(path: Path, truth: Sequence[Ear]) -> dict[str, Views]:
    """Return each way of searching a clip. One that finds no ear has no views."""
    clip, locator = Clip(path), load_locator()
    middle = clip.still(clip.frame(FRAMES // 2)).image
    found = list(clip_probes(path, locator))
    longest = max(found, key=lambda probe: len(probe.track.ears), default=None)
    best = longest.track.best if longest else None
    return {
        "the middle frame": [(middle, ear) for ear in locator.locate(middle)[:1]],
        "the middle frame, given the true ellipse": [(middle, truth[FRAMES // 2])],
        "the best frame": [(clip.still(clip.frame(best.index)).image, best.ear)] if best else [],
        "the clip": [view[:2] for view in longest.views] if longest else [],
    }


def main(data: Path) -> None:
    """Print the table."""
    matcher, rows = load_matcher(), read_set(data, "ami")
    enrolled = [row for row in rows if row.attributes["view"] == "front"]
    gallery = each(lambda row: matcher.template(load_image(row.image), row.ear), enrolled)
    filmed = [
        row for row in rows if row.attributes["view"] == VIEWS[int(row.subject or 0) // 2 % 4]
    ]

    def is_first(sample: Sample, views: Views) -> bool:
        if not views:
            return False
        scores = np.mean([matcher.scores(matcher.template(*x), gallery) for x in views], axis=0)
        mated = np.array([row.subject == sample.subject for row in enrolled])
        return bool(scores[mated].max() > scores[~mated].max())

    def search(sample: Sample, noise: float) -> dict[str, bool]:
        with TemporaryDirectory() as folder:
            path = Path(folder, "clip.mp4")
            ways = probes(path, write_clip(path, sample, noise))
        return {way: is_first(sample, views) for way, views in ways.items()}

    for noise in NOISES:
        results = each(partial(search, noise=noise), filmed)
        for way in results[0]:
            hits = [result[way] for result in results]
            show_share(f"noise {noise}: rank-1 of {way}", "", hits, is_even(filmed))


if __name__ == "__main__":
    main(data_folder())
