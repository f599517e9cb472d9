"""The shipped locator's accuracy, and that of CPR trained alone."""

import math
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import skimage.data
from sklearn.datasets import load_sample_images

from benchmarks.sets import (
    box_dice,
    data_folder,
    each,
    is_even,
    read_set,
    show,
    show_share,
    unseen_london,
    wild_boxes,
)
from earlab.core.arrays import Image
from earlab.core.geometry import Box, dice, wrap_angle
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import resample
from earlab.core.locate import Locator, load_locator, locate
from earlab.core.locate.loading import shipped_locator
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.sample import Sample
from earlab.workspace.formats.outlines import read_outlines


def main(data: Path) -> None:
    """Print the table."""
    ami = read_set(data, "ami")
    labelled("AMI", ami, load_locator(), 99, is_even(ami))
    labelled("Unseen London", unseen_london(data), load_locator(), 99.6)
    landmarks(data)
    for name, target in (("ami", 99.8), ("iitd/raw", 99.8), ("earvn", 95)):
        rows = read_set(data, name)
        found = each(lambda row: bool(locate(load_image(row.image))), rows)
        show_share(f"{name}: an ear is found", target, found, is_even(rows))
    wild(data)
    stability(ami)
    first = sorted({row.subject or "" for row in ami})[:30]
    start = time.perf_counter()
    alone = train_locator(
        [row for row in ami if row.subject in first], CascadeSettings(proposals=False)
    )
    show(
        "CPR alone: training on AMI's first 30 people",
        "60 s",
        f"{time.perf_counter() - start:.0f} s",
    )
    rest = [row for row in ami if row.subject not in first]
    labelled("CPR alone, AMI's other 70", rest, alone, 99.6, is_even(rest))


def labelled(
    name: str,
    rows: Sequence[Sample],
    locator: Locator,
    target: float,
    even: list[bool] | None = None,
) -> None:
    """Compare the best ear, and the proposal that it came from, with each row's label."""

    def judge(row: Sample) -> tuple[float, float, bool]:
        fits = locator.trace(load_image(row.image))
        if not (fits and row.ear):
            return 0, 0, False
        ear = fits[0].ear
        return dice(ear, row.ear), dice(fits[0].proposal, row.ear), ear.side == row.side

    final, proposed, side = np.array(each(judge, rows)).T
    show_share(f"{name}: Dice above 0.5", target, list(final > 0.5), even)
    show_share(f"{name}: the right side", "", list(side > 0), even)
    medians = f"{np.median(final):.3f}; {np.median(proposed):.3f}"
    show(f"{name}: median Dice after CPR; before", "", medians)


def landmarks(data: Path) -> None:
    """Measure the landmarks, and the ellipse alone, against the labelled outlines."""
    outlines, errors = read_outlines(data / "london" / "outlines.csv"), []
    for row in unseen_london(data):
        image, truth = load_image(row.image), outlines[row.image].astype(np.float32)
        if row.ear and (ears := locate(image)):
            shapes = load_locator().outline(image, ears[0]), ears[0].outline(32)
            apart = [[cv2.pointPolygonTest(truth, p, True) for p in s.tolist()] for s in shapes]
            errors.append(np.abs(apart).mean(axis=1) * 50 / row.ear.semi_major)
    ours, plain = np.mean(errors, axis=0)
    show("Unseen London: landmarks' error; the ellipse's", "1.2%", f"{ours:.2f}%; {plain:.2f}%")


def wild(data: Path) -> None:
    """Score the web photos, their ear-free parts, and the confidence."""
    photos = wild_boxes(data)
    even = [index % 2 == 1 for index in range(len(photos))]
    found = each(lambda photo: locate(load_image(photo[0])), photos)
    overlaps = [
        [box_dice(box, ear) for ear in ears] for ears, (_, box) in zip(found, photos, strict=True)
    ]
    best = [bool(dices) and dices[0] > 0.5 for dices in overlaps]
    show_share("wild: the best ear has box Dice above 0.5", 97, best, even)
    show_share("wild: any reported ear has", "", [max(d, default=0) > 0.5 for d in overlaps], even)
    for low, high in ((0.5, 0.8), (0.8, 0.97), (0.97, 1)):
        chosen = [(e[0].confidence, b) for e, b in zip(found, best, strict=True) if e]
        stated, right = (
            np.array([pair for pair in chosen if low <= pair[0] <= high]).reshape(-1, 2).T
        )
        what = f"wild: best ears of confidence {low} to {high} that are the marked one"
        show_share(what, f"{100 * stated.mean():.0f}", list(right > 0))
    parts = [
        (part, untuned)
        for (path, box), untuned in zip(photos, even, strict=True)
        for part in ear_free_parts(load_image(path), box)
    ]
    alarms = each(lambda pair: bool(locate(pair[0])), parts)
    show_share("wild: ear-free parts that get an ear", 1, alarms, [pair[1] for pair in parts])
    strictness(photos[::2])
    others = [*load_sample_images().images, skimage.data.stereo_motorcycle()[0]]
    others += [getattr(skimage.data, name)() for name in ("moon", "page", "cell", "logo")]
    show_share("other photos without ears that get one", 2, [bool(locate(i)) for i in others])


def strictness(photos: Sequence[tuple[Path, Box]]) -> None:
    """Print, for the photos that are tuned on, what other thresholds of confidence would give."""
    detector, marked, false = shipped_locator().detector, [], []
    for path, box in photos:
        image = load_image(path)
        best = [ear for ear, _ in detector.find(image, 0.1)[:1] if box_dice(box, ear) > 0.5]
        marked.append(best[0].confidence if best else 0)
        for part in ear_free_parts(image, box):
            false.append(max((ear.confidence for ear, _ in detector.find(part, 0.1)), default=0))
    for least in (0.1, 0.25, 0.5, 0.75, 0.9):
        found, alarms = (100 * np.mean(np.array(values) >= least) for values in (marked, false))
        what = f"wild, tuning half, from confidence {least}: found; false alarms"
        show(what, "", f"{found:.1f}%; {alarms:.1f}%")


def ear_free_parts(image: Image, box: Box) -> Iterator[Image]:
    """Yield what lies well above and well below a marked ear. Bystanders' ears may remain."""
    gap = 0.7 * (box.bottom - box.top)
    for part in (image[: max(0, int(box.top - gap))], image[int(box.bottom + gap) :]):
        if len(part) >= 64:
            yield part


def stability(rows: Sequence[Sample]) -> None:
    """Locate each ear again after a random crop, scale and turn."""

    def moved(numbered: tuple[int, Sample]) -> tuple[float, float]:
        rng, image = np.random.default_rng(numbered[0]), load_image(numbered[1].image)
        scale, size = math.exp(rng.uniform(-1, 0.4)), np.array(image.shape[1::-1])
        to_image = cv2.getRotationMatrix2D((0, 0), rng.uniform(-30, 30), 1 / scale)
        width, height = (size * scale * rng.uniform(0.9, 1.2, 2)).astype(int).tolist()
        to_image[:, 2] = size * rng.uniform(0.45, 0.55, 2) - to_image[:, :2] @ [width, height] / 2
        before, after = locate(image), locate(resample(image, to_image, width, height))
        if not (before and after):
            return 0, 180
        back = after[0].transformed(to_image)
        return dice(before[0], back), abs(wrap_angle(before[0].angle - back.angle))

    results = np.array(each(moved, enumerate(rows)))
    for name, part in (("AMI", results), ("AMI's even half", results[is_even(rows)])):
        overlap, turn = np.median(part, axis=0)
        what = f"{name}, cropped, scaled and turned: median Dice; degrees"
        show(what, "0.97; 1.5", f"{overlap:.3f}; {turn:.2f}")


if __name__ == "__main__":
    main(data_folder())
