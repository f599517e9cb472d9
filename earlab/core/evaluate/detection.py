"""How well a locator's ears agree with labelled ellipses, boxes or masks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.evaluate.bootstrap import Estimate, draw_people, measured, median, share
from earlab.core.geometry import Box, Ear, dice, polygon_dice, wrap_angle
from earlab.core.sample import Sample

FOUND_DICE = 0.5
_SPECK = 0.02  # Of a mask's largest part. Smaller parts are stray pixels, and not ears.


class TrueEar(NamedTuple):
    """A labelled ear, which is exactly one of an ellipse, a box and a mask's convex outline."""

    ear: Ear | None = None
    box: Box | None = None
    outline: Points | None = None

    def dice(self, located: Ear) -> float:
        """Return the overlap with a located ear. A box is compared with the ellipse's box."""
        if self.ear:
            return dice(self.ear, located)
        if self.box:
            return polygon_dice(self.box.corners(), located.box().corners())
        return 0.0 if self.outline is None else polygon_dice(self.outline, located.outline())


class DetectionOutcome(NamedTuple):
    """A sample, its labelled ear, and the ear that was located for it, if any."""

    sample: Sample
    truth: TrueEar
    ear: Ear | None

    @property
    def dice(self) -> float:
        """The overlap of the two ears."""
        return self.truth.dice(self.ear) if self.ear else 0.0


class JudgedImage(NamedTuple):
    """An image's labelled ears, each with its sample, and all that were located, best first.

    With no `truths`, somebody found that the image shows no ear.
    """

    sample: Sample
    truths: Sequence[tuple[Sample, TrueEar]]
    located: Sequence[Ear]

    def detections(self) -> list[DetectionOutcome]:
        """Pair each labelled ear with one of as many best located ears as there are labels."""
        best = self.located[: len(self.truths)]
        return [
            DetectionOutcome(sample, truth, max(best, key=truth.dice, default=None))
            for sample, truth in self.truths
        ]

    def hits(self) -> list[bool]:
        """Say of each located ear whether it is the first on some labelled one."""
        unclaimed, hits = [truth for _, truth in self.truths], []
        for ear in self.located:
            overlaps = [truth.dice(ear) for truth in unclaimed]
            hits.append(max(overlaps, default=0) > FOUND_DICE)
            if hits[-1]:
                del unclaimed[int(np.argmax(overlaps))]
        return hits


def person_of(sample: Sample) -> str:
    """Return the subject or, where there is none, the image as a person of its own."""
    return sample.subject or str(sample.image)


def shows_no_ear(sample: Sample) -> bool:
    """Say whether somebody found that a sample's image shows no ear."""
    return sample.attributes.get("no_ear", "").casefold() in ("yes", "true", "1")


def is_locators_own(sample: Sample) -> bool:
    """Say whether a sample's ellipse is a locator's output that nobody changed."""
    return sample.attributes.get("label_origin") in ("accepted", "suggested")


def truth_of(sample: Sample) -> TrueEar | None:
    """Return a sample's ellipse or else its box."""
    if sample.ear:
        return TrueEar(ear=sample.ear)
    return TrueEar(box=sample.hint) if sample.hint else None


def truths_in_mask(mask: Image) -> list[TrueEar]:
    """Return an ear for each separate part of a grey mask that is not zero."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = []
    for contour in contours:
        corners = contour.reshape(-1, 1, 2) + Box(0, 0, 1, 1).corners()  # Of its edge's pixels.
        outlines.append(cv2.convexHull(corners.reshape(-1, 2).astype(np.float32))[:, 0])
    largest = max(map(cv2.contourArea, outlines), default=0)
    return [TrueEar(outline=x) for x in outlines if cv2.contourArea(x) >= _SPECK * largest]


def found_figure(detections: Sequence[DetectionOutcome]) -> Estimate:
    """Return the share of the labelled ears that were found."""
    persons = np.array([person_of(each.sample) for each in detections])
    found = np.array([each.dice > FOUND_DICE for each in detections])
    note = f"{len(detections):,} labelled ears"
    return share("found", f"Found (Dice above {FOUND_DICE})", found, persons, note)


def detection_figures(detections: Sequence[DetectionOutcome]) -> list[Estimate]:
    """Return the share found, the median Dice and, against ellipses, the found ears' errors."""
    persons = np.array([person_of(each.sample) for each in detections])
    overlaps = np.array([each.dice for each in detections])
    found = overlaps > FOUND_DICE
    figures = [found_figure(detections), median("dice", "Median Dice", overlaps, persons)]
    if not any(each.truth.ear for each in detections):
        return figures
    owners, apart, turned, sided, agreed = [], [], [], [], []
    for (sample, labelled, ear), is_found in zip(detections, found, strict=True):
        if not (is_found and ear and (truth := labelled.ear)):
            continue
        owners.append(person_of(sample))
        distance = math.hypot(truth.cx - ear.cx, truth.cy - ear.cy)
        apart.append(100 * distance / (2 * truth.semi_major))
        turned.append(abs(wrap_angle(truth.angle - ear.angle)))
        if truth.side:
            sided.append(person_of(sample))
            agreed.append(truth.side == ear.side)
    people = np.array(owners)
    return [
        *figures,
        median("centre_error", "Median centre error, of ear length", np.array(apart), people, "%"),
        median("angle_error", "Median angle error", np.array(turned), people, "°"),
        share("side", "Side correct", np.array(agreed), np.array(sided)),
    ]


def precision_figures(images: Sequence[JudgedImage]) -> list[Estimate]:
    """Return precision, average precision, and the false alarms in images that show no ear."""
    people, person = np.unique([person_of(image.sample) for image in images], return_inverse=True)
    hits = np.array([hit for image in images for hit in image.hits()], bool)
    confidences = np.array([ear.confidence for image in images for ear in image.located])
    owners = person.repeat([len(image.located) for image in images])
    labelled = np.bincount(person, [len(image.truths) for image in images])
    figures = [share("precision", "Precision", hits, owners, f"{len(hits):,} located ears")]
    if labelled.any():
        order = np.argsort(-confidences, kind="stable")
        values = [
            average_precision(hits[order], draw[owners[order]], draw @ labelled)
            for draw in draw_people(len(people))
        ]
        figures.append(measured("ap", "Average precision", 100 * np.array(values), "%"))
    empty = np.array([not image.truths for image in images])
    if empty.any():
        alarmed = np.array([bool(image.located) for image in images])
        title, note = "False alarms where there is no ear", f"{empty.sum():,} images"
        figures.append(share("false_alarms", title, alarmed[empty], person[empty], note))
    return figures


def average_precision(hits: Array, weights: Array, labelled: float) -> float:
    """Return the area under the interpolated curve of precision and recall, as PASCAL VOC does.

    Parameters
    ----------
    hits : bool array, [located ear]
        Whether each is right, in falling order of confidence.
    weights : array, [located ear]
        How many times each counts.
    labelled : float
        How many ears there are to find.

    Examples
    --------
    >>> round(average_precision(np.array([True, False, True]), np.ones(3), 2), 3)
    0.833
    """
    if not labelled:
        return math.nan
    right = hits * weights
    precisions = right.cumsum() / np.maximum(weights.cumsum(), 1e-9)
    best_from_here = np.maximum.accumulate(precisions[::-1])[::-1]
    return float(right @ best_from_here / labelled)
