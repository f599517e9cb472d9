"""Training a locator, and comparing it with the current one on people it never saw."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from earlab.core.errors import EarLabError
from earlab.core.evaluate.bootstrap import Estimate, drawn_means, measured
from earlab.core.evaluate.detection import is_locators_own, person_of
from earlab.core.evaluate.evaluation import Setup, evaluate
from earlab.core.evaluate.results import Evaluation
from earlab.core.locate import Locator, load_locator
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample

FEWEST_PEOPLE, FEWEST_HELD_OUT = 10, 3


class LocatorComparison(NamedTuple):
    """A new locator, and how it and the current one did on labels that it did not learn from.

    Attributes
    ----------
    locator : Locator
        The new one.
    current, new : Evaluation
        Each one's results.
    gain : Estimate
        The change in mean Dice.
    people : int
        How many people were held out. An image with no subject counts as one.
    """

    locator: Locator
    current: Evaluation
    new: Evaluation
    gain: Estimate
    people: int

    @property
    def better(self) -> bool:
        """Whether the new locator is better by more than chance."""
        return self.gain.interval is not None and self.gain.interval[0] > 0

    @property
    def worse(self) -> bool:
        """Whether the new locator is worse by more than chance."""
        return self.gain.interval is not None and self.gain.interval[1] < 0

    def verdict(self) -> str:
        """Return the result in a sentence or two."""
        if self.better or self.worse:
            opening = f"The new locator is {'better' if self.better else 'worse'}"
        else:
            opening = "No clear difference"
        low, high = self.gain.interval or (0, 0)
        change = f"mean Dice changes by {self.gain.value:+.3f} ({low:+.3f} to {high:+.3f})"
        if all(sample.subject for sample in self.new.samples):
            return f"{opening}: on {self.people} people held out, {change}."
        images = len({sample.image for sample in self.new.samples})
        return (
            f"{opening}: on {images} images held out, {change}. Without subjects, the same people "
            "may be in the training images too, which flatters the new locator."
        )


class TooFewToTest(EarLabError):
    """There are too few labels to hold some out."""


def hold_out(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Split the labelled samples by person: four fifths to train on, and a fifth to test.

    The choice follows a hash of each name, so much the same people stay out as labels are added.
    An ellipse that is a locator's own, accepted unchanged, can be trained on but tests nothing.
    """
    labelled = [sample for sample in samples if sample.ellipse]
    people = {person_of(sample) for sample in labelled}
    if len(people) < FEWEST_PEOPLE:
        raise TooFewToTest(
            f"training and testing need labelled ears of at least {FEWEST_PEOPLE} people, or as "
            f"many images with no subject; there are {len(people)}"
        )
    own_output = {sample.image for sample in labelled if is_locators_own(sample)}
    testable = [sample for sample in labelled if sample.image not in own_output]
    in_turn = sorted(
        {person_of(sample) for sample in testable},
        key=lambda name: hashlib.sha256(name.encode(errors="replace")).digest(),
    )
    if len(in_turn) < 2 * FEWEST_HELD_OUT:
        raise TooFewToTest(
            f"testing needs drawn or corrected ellipses of at least {2 * FEWEST_HELD_OUT} people, "
            f"since accepted ones are the locator's own; there are {len(in_turn)}"
        )
    held = set(in_turn[: max(FEWEST_HELD_OUT, len(in_turn) // 5)])
    return (
        [sample for sample in labelled if person_of(sample) not in held],
        [sample for sample in testable if person_of(sample) in held],
    )


def challenge_locator(
    samples: Sequence[Sample],
    settings: CascadeSettings | None = None,
    current: Locator | None = None,
    progress: Progress = silent,
) -> LocatorComparison:
    """Train on most people's labels, and test both locators on the others'.

    The window, the command and `Models.train_locator` all train through this.

    Parameters
    ----------
    samples : sequence of Sample
        Those with an ellipse are used.
    settings : CascadeSettings, optional
        By default, the cascade runs behind the shipped networks.
    current : Locator, optional
        The locator to beat; by default the shipped one.
    """
    current = current or load_locator()
    training, held = hold_out(samples)
    trained = train_locator(training, settings or CascadeSettings(), progress)
    setup = Setup(protocol="detection")
    old, new = (evaluate(held, setup, each, progress=progress) for each in (current, trained))
    gains = [b.dice - a.dice for a, b in zip(old.detections, new.detections, strict=True)]
    persons = np.array([person_of(each.sample) for each in old.detections])
    gain = measured("gain", "Gain in mean Dice", drawn_means(np.array(gains), persons), "")
    return LocatorComparison(trained, old, new, gain, len(set(persons)))
