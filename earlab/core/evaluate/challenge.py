"""Training a locator, and comparing it with the current one on people it never saw."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.evaluate.bootstrap import Estimate, drawn_means, measured
from earlab.core.evaluate.detection import person_of
from earlab.core.evaluate.evaluation import Evaluation, Setup, evaluate
from earlab.core.locate import Locator
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample

FEWEST_PEOPLE, FEWEST_HELD_OUT = 10, 3


class LocatorComparison(NamedTuple):
    """A new locator, each one's results on `people` held-out people, and its gain in mean Dice."""

    locator: Locator
    current: Evaluation
    new: Evaluation
    gain: Estimate
    people: int


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Split the labelled samples by person: four fifths to train on, and a fifth to test.

    The choice follows a hash of each name, so much the same people stay out as labels are added.
    """
    labelled = [sample for sample in samples if sample.ellipse]
    people = sorted(
        {person_of(sample) for sample in labelled},
        key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest(),
    )
    if len(people) < FEWEST_PEOPLE:
        raise EarLabError(
            f"training and testing need labelled ears of at least {FEWEST_PEOPLE} people, or as "
            f"many images with no subject; there are {len(people)}"
        )
    held = set(people[: max(FEWEST_HELD_OUT, len(people) // 5)])
    return (
        [sample for sample in labelled if person_of(sample) not in held],
        [sample for sample in labelled if person_of(sample) in held],
    )


def challenge_locator(
    samples: Sequence[Sample],
    settings: CascadeSettings,
    current: Locator,
    progress: Progress = silent,
) -> LocatorComparison:
    """Train on most people's labels, and test both locators on the others'."""
    training, held = hold_out(samples)
    trained = train_locator(training, settings, progress)
    setup = Setup(protocol="detection")
    old, new = (evaluate(held, setup, each, progress=progress) for each in (current, trained))
    gains = [b.dice - a.dice for a, b in zip(old.detections, new.detections, strict=True)]
    persons = np.array([person_of(sample) for sample in held])
    gain = measured("gain", "Gain in mean Dice", drawn_means(np.array(gains), persons), "")
    return LocatorComparison(trained, old, new, gain, len(set(persons)))
