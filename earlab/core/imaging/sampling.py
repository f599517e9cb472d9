"""Picking the frames of a clip in which something has changed."""

import math
from collections.abc import Iterator

import cv2

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.video import Clip, Still
from earlab.core.imaging.warp import fit_within
from earlab.core.progress import Progress, Step, silent

_SKETCH_PX = 160
_CHANGED = 12  # Grey levels, in a sketch small enough to average noise away.


def sample_frames(
    clip: Clip,
    every_s: float = 1.0,
    pixel_aspect: float | None = None,
    progress: Progress = silent,
) -> Iterator[Still]:
    """Yield a still every so many seconds, but none that is damaged or repeats the last one.

    Parameters
    ----------
    every_s
        The least time between two stills. With 0, every frame that differs is taken.
    pixel_aspect
        In place of the clip's own.
    """
    if not 0 <= every_s < math.inf:
        raise EarLabError(f"the time between frames cannot be {every_s} seconds")
    due_s, last = -math.inf, None
    for frame in clip.frames():
        progress(Step("Sampling frames", frame.index, len(clip)))
        now_s = clip.pace_s(frame.index)
        if frame.damaged or now_s < due_s:
            continue
        due_s = now_s + every_s - 0.0005
        still = clip.still(frame, pixel_aspect=pixel_aspect)
        if differ(scene := sketch(still.image), last):
            last = scene
            yield still


def sketch(image: Image) -> Image:
    """Return a small grey copy, for `differ`."""
    return to_grey(fit_within(image, _SKETCH_PX))


def differ(scene: Image, before: Image | None) -> bool:
    """Return whether anything has moved between two sketches."""
    if before is None or before.shape != scene.shape:
        return True
    return bool(cv2.absdiff(scene, before).max() > _CHANGED)
