"""How well a locator's ears agree with labelled ones."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earlab.core.evaluate.bootstrap import Estimate, median, share
from earlab.core.geometry import Ear, dice, wrap_angle
from earlab.core.sample import Sample

FOUND_DICE = 0.5


class Detection(NamedTuple):
    """A sample, its labelled ear, and the ear that was located for it, if any."""

    sample: Sample
    truth: Ear
    ear: Ear | None

    @property
    def dice(self) -> float:
        """The overlap of the two ears."""
        return dice(self.truth, self.ear) if self.ear else 0.0


def person_of(sample: Sample) -> str:
    """Return the subject or, where there is none, the image as a person of its own."""
    return sample.subject or str(sample.image)


def ear_for(sample: Sample, found: Sequence[Ear], rows: int) -> Ear | None:
    """Return a sample's ear, given its image's located ears, best first, and its count of rows.

    Only as many ears count as the image has rows, so one row is judged by the ear that a search
    would take. Among several, a row gets the one on its ellipse, or else of its side.
    """
    best, truth = found[:rows], sample.ellipse
    if truth:
        return max(best, key=lambda ear: dice(truth, ear), default=None)
    return max(best, key=lambda ear: ear.side == sample.side, default=None)


def detection_figures(detections: Sequence[Detection]) -> list[Estimate]:
    """Return the share found, the median Dice, and the errors of the ears that were found."""
    persons = np.array([person_of(each.sample) for each in detections])
    overlaps = np.array([each.dice for each in detections])
    found = overlaps > FOUND_DICE
    pairs = [(d.truth, d.ear) for d, hit in zip(detections, found, strict=True) if d.ear and hit]
    apart = [math.hypot(a.cx - b.cx, a.cy - b.cy) * 50 / a.semi_major for a, b in pairs]
    turned = [abs(wrap_angle(a.angle - b.angle)) for a, b in pairs]
    sided = np.array([truth.side is not None for truth, _ in pairs], bool)
    agreed = np.array([a.side == b.side for a, b in pairs], bool)
    note, owners = f"{len(detections):,} labelled ears", persons[found]
    return [
        share("found", f"Found (Dice above {FOUND_DICE})", found, persons, note),
        median("dice", "Median Dice", overlaps, persons),
        median("centre_error", "Median centre error, of ear length", np.array(apart), owners, "%"),
        median("angle_error", "Median angle error", np.array(turned), owners, "°"),
        share("side", "Side correct", agreed[sided], owners[sided]),
    ]
