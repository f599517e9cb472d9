"""Pflug and Busch's detection comparison, on London: CPR alone beside sliding-window detectors.

All four learn from the same 400 photos, and are tried on the other people. The detectors share
a window, a pyramid and scikit-learn's linear SVM, so that only their features differ.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import hog, local_binary_pattern
from sklearn.svm import LinearSVC

from benchmarks.sets import box_dice, data_folder, is_even, read_set, show, show_share
from earlab.core.arrays import Array, Image
from earlab.core.evaluate.detection import FOUND_DICE
from earlab.core.evaluate.protocols import PROTOCOLS
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.load import load_image, to_grey
from earlab.core.imaging.warp import resample, shrink
from earlab.core.locate.training import CascadeSettings, train_locator

CELL = 4
ROWS, COLS = 11, 8  # Of 2x2-cell blocks, one cell apart: a window of 36x48 pixels.
EAR_HEIGHT = 36
MINED_PHOTOS, MINED_EACH = 60, 25


class Photo(NamedTuple):
    """Grey pixels, and the labelled ear."""

    grey: Image
    ear: Ear


def hog_blocks(grey: Image) -> Array:
    """Return scikit-image's HOG, ``[row, col, value]``."""
    blocks: Array = hog(grey, 9, (CELL, CELL), (2, 2), feature_vector=False)
    return blocks.reshape(*blocks.shape[:2], -1)


def lbp_blocks(grey: Image) -> Array:
    """Return the square-rooted histogram of scikit-image's uniform LBP in each block."""
    codes = local_binary_pattern(grey, 8, 1, "nri_uniform").astype(int)
    return np.sqrt(_block_means(np.eye(59, dtype=np.float32)[codes]))


def haar_blocks(grey: Image) -> Array:
    """Return edge, line and diagonal box differences at two sizes, over the local contrast.

    Each is split into its positive and negative parts, which stands in for a boosted threshold.
    """
    values, shapes = grey.astype(np.float32), ([[1, -1]], [[1, -2, 1]], [[1, -1], [-1, 1]])
    mean = cv2.blur(values, (25, 25))
    contrast = np.sqrt(cv2.blur((values - mean) ** 2, (25, 25))) + 4
    patterns = [*map(np.array, shapes), *(np.array(shape).T for shape in shapes[:2])]
    kernels = [np.kron(pattern, np.ones((side, side))) for pattern in patterns for side in (2, 4)]
    responses = [cv2.filter2D(values, -1, k / abs(k).sum()) / contrast for k in kernels]
    return 4 * _block_means(np.dstack([*responses, *(-each for each in responses)]).clip(0))


def _block_means(planes: Array) -> Array:
    rows, cols = planes.shape[0] // CELL, planes.shape[1] // CELL
    cells = planes[: rows * CELL, : cols * CELL].reshape(rows, CELL, cols, CELL, -1).mean((1, 3))
    blocks: Array = (cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]) / 4
    return blocks


@dataclass
class Detector:
    """A window for each side, slid over a pyramid that spans the training ears' sizes."""

    describe: Callable[[Image], Array]
    heights: Array = field(init=False)
    aspect: float = field(init=False)
    weights: Array = field(init=False)  # [row, col, value, side]
    biases: Array = field(init=False)

    def train(self, photos: Sequence[Photo]) -> None:
        """Fit to the ears and to random windows, then again with the false alarms added."""
        sizes = np.array([np.ptp(photo.ear.box().corners(), axis=0) for photo in photos])
        self.heights = np.percentile(sizes[:, 1], [5, 50, 95])
        self.aspect = float(np.median(sizes[:, 0] / sizes[:, 1]))
        ears = [[self._ear(photo, side) for photo in photos] for side in ("left", "right")]
        random = np.random.default_rng(0)
        mined = [photos[index] for index in random.permutation(len(photos))[:MINED_PHOTOS]]
        pyramids, others = [list(self._pyramid(photo.grey)) for photo in mined], list[Array]()
        for round_ in range(3):
            for photo, pyramid in zip(mined, pyramids, strict=True):
                scale, blocks = pyramid[random.integers(len(pyramid))]
                windows = sliding_window_view(blocks, (ROWS, COLS), (0, 1)).transpose(0, 1, 3, 4, 2)
                scores = self._scores(blocks) if round_ else random.random(windows.shape[:2])
                for at in np.argsort(-scores, axis=None)[:MINED_EACH].tolist():
                    row, col = divmod(at, scores.shape[1])
                    if box_dice(self._box(row, col, scale), photo.ear) < 0.3:
                        others.append(windows[row, col].ravel())
            labels = np.arange(len(photos) + len(others)) < len(photos)
            svms = [LinearSVC(C=0.01, random_state=0).fit(own + others, labels) for own in ears]
            self.weights = np.dstack([svm.coef_ for svm in svms]).reshape(ROWS, COLS, -1, 2)
            self.biases = np.concatenate([svm.intercept_ for svm in svms])

    def detect(self, grey: Image) -> Box:
        """Return the best window's ear."""
        found = []
        for scale, blocks in self._pyramid(grey):
            scores = self._scores(blocks)
            row, col = divmod(int(scores.argmax()), scores.shape[1])
            found.append((scores[row, col], self._box(row, col, scale)))
        return max(found)[1]

    def _ear(self, photo: Photo, side: str) -> Array:
        """Return the features of a photo's ear, mirrored if need be to look like that side's."""
        box, (width, height) = photo.ear.box(), (CELL * (COLS + 3), CELL * (ROWS + 3))
        down = (box.bottom - box.top) / EAR_HEIGHT
        across = down if photo.ear.side == side else -down
        left, top = photo.ear.cx - across * width / 2, photo.ear.cy - down * height / 2
        crop = resample(photo.grey, np.array([[across, 0, left], [0, down, top]]), width, height)
        return self.describe(crop)[1:-1, 1:-1].ravel()

    def _pyramid(self, grey: Image) -> Iterator[tuple[float, Array]]:
        for scale in EAR_HEIGHT / self.heights:
            small = shrink(grey, round(grey.shape[1] * scale), round(grey.shape[0] * scale))
            yield scale, self.describe(small).astype(np.float32)

    def _scores(self, blocks: Array) -> Array:
        parts = np.tensordot(self.weights.astype(np.float32), blocks, (2, 2))
        rows, cols = blocks.shape[0] - ROWS + 1, blocks.shape[1] - COLS + 1
        total = sum(parts[y, x, :, y : y + rows, x : x + cols] for y, x in np.ndindex(ROWS, COLS))
        scores: Array = (total + self.biases[:, None, None]).max(axis=0)
        return scores

    def _box(self, row: int, col: int, scale: float) -> Box:
        x, y = CELL * (col + (COLS + 1) / 2) / scale, CELL * (row + (ROWS + 1) / 2) / scale
        half = EAR_HEIGHT / 2 / scale
        return Box(x - half * self.aspect, y - half, x + half * self.aspect, y + half)


def main(data: Path) -> None:
    """Print each one's detection rate beside the paper's on UND-J2."""
    samples = [sample for sample in read_set(data, "london") if sample.ear]
    chosen = set(PROTOCOLS["und-j2"].split(samples).training)
    photos = [Photo(to_grey(load_image(s.image)), s.ear) for s in samples if s.ear]
    tested = [index for index in range(len(samples)) if index not in chosen]
    show(f"Trained on {len(chosen)} photos; box Dice above {FOUND_DICE}", "published", "measured")

    def report(name: str, published: float, detect: Callable[[Image], Box]) -> None:
        began = time.perf_counter()
        overlaps = np.array([box_dice(detect(photos[i].grey), photos[i].ear) for i in tested])
        each_ms = 1000 * (time.perf_counter() - began) / len(tested)
        even = is_even([samples[index] for index in tested])
        show_share(name, published, (overlaps > FOUND_DICE).tolist(), even)
        show("  median Dice; ms a photo", "", f"{np.median(overlaps):.3f}; {each_ms:.0f}")

    locator = train_locator(
        [samples[index] for index in sorted(chosen)], CascadeSettings(proposals=False)
    )
    report("CPR, from random starts", 99.63, lambda grey: locator.locate(grey)[0].box())
    for name, published, describe in (
        ("HOG", 77.05, hog_blocks),
        ("LBP", 99.05, lbp_blocks),
        ("Haar-like", 98.32, haar_blocks),
    ):
        detector = Detector(describe)
        detector.train([photos[index] for index in sorted(chosen)])
        report(name, published, detector.detect)


if __name__ == "__main__":
    main(data_folder())
