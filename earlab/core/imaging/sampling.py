"""Finding what changes in a clip, and picking frames by that."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box
from earlab.core.imaging.load import to_grey
from earlab.core.imaging.video import Clip, Still
from earlab.core.imaging.warp import fit_within
from earlab.core.progress import Progress, Step, silent

_SKETCH_PX = 160
_CHANGED = 12  # Grey levels.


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
        scene = Scene(still.image)
        if scene.changes(last):
            last = scene
            yield still


class Scene:
    """A small grey copy of a picture, in which noise has averaged away."""

    def __init__(self, image: Image) -> None:
        height, width = image.shape[:2]
        self.whole = Box(0, 0, width, height)
        self._sketch = to_grey(fit_within(image, _SKETCH_PX))

    def changes(self, before: "Scene | None", margin: int = 0) -> list[Box]:
        """Return boxes round what has moved, in the picture's pixels, with a margin."""
        if before is None or before.whole != self.whole:
            return [self.whole]
        moved = (cv2.absdiff(self._sketch, before._sketch) > _CHANGED).astype(np.uint8)
        across, down = np.divide(self.whole[2:], moved.shape[::-1]).tolist()
        side = 2 * math.ceil(margin / across) + 1
        grown = cv2.dilate(moved, np.ones((side, side), np.uint8))
        outlines, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [
            Box(round(x * across), round(y * down), round((x + w) * across), round((y + h) * down))
            for x, y, w, h in map(cv2.boundingRect, outlines)
        ]
