"""Finding rough ears anywhere in a photo: propose from coarse to fine, verify, stop when sure."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import fit_within
from earlab.core.locate.detector.proposer import SHORTEST, propose
from earlab.core.locate.detector.verifier import VerifiedEar, verify

FIRST_SIZES = (192, 96, 48, 30)
FINEST_SIZE = 3072
SMALLEST_EAR = 20
REPORTED, SURE = 0.5, 0.9
_FINEST_AGAIN = 384  # For a second look at a changed picture.
_STRETCHES = (0.8, 1.25)
_LIFTED = (255 * np.linspace(0, 1, 256) ** 0.5).astype(np.uint8)
_STRONG, _WEAK = 0.25, 0.04  # Strengths of proposals.
_MOST_STRONG, _MOST_WEAK = 100, 4
# An ear's log-odds are these times its `_evidence`.
_CALIBRATION = np.array([1.24, 1.13, -2.5, 1.17, -0.3])

Views = Iterator[tuple[Image, Array]]  # Changed copies of an image, each with its map back.


@dataclass(frozen=True, slots=True)
class Detector:
    """The two networks that give CPR its starting places."""

    proposer: Callable[[Array], Array]
    verifier: Callable[[Array], Array]

    def find(self, image: Image, least: float = REPORTED) -> list[Ear]:
        """Return the ears with a confidence of `least` or more, best first."""
        ears = self._scan(image, FINEST_SIZE, weak=True)
        if not ears or ears[0].confidence < SURE:
            small = fit_within(image, 3 * _FINEST_AGAIN)
            scale = max(image.shape[:2]) / max(small.shape[:2])
            ears = _distinct([*ears, *self._scan_again(_turned(small), scale)])
            if not ears or ears[0].confidence < REPORTED:
                ears = _distinct([*ears, *self._scan_again(_stretched(small), scale)])
        return [ear for ear in ears if ear.confidence >= least]

    def correct(self, image: Image, roughs: Sequence[Ear]) -> list[Ear]:
        """Verify and correct proposals, twice where they may be ears."""
        first = verify(self.verifier, image, roughs)
        likely = [pair for pair in zip(roughs, first, strict=True) if pair[1].logit > -4]
        second = verify(self.verifier, image, [verdict.ear for _, verdict in likely])
        ears = []
        for (rough, before), after in zip(likely, second, strict=True):
            odds = math.exp(min(30, _CALIBRATION @ _evidence(image, rough, before, after)))
            ears.append(replace(after.ear, confidence=odds / (1 + odds)))
        return ears

    def _scan(self, image: Image, finest: int, weak: bool) -> list[Ear]:
        longest = max(image.shape[:2])
        ears: list[Ear] = []
        for sizes in _passes(longest, finest):
            roughs = _distinct(propose(self.proposer, image, sizes, _WEAK), known=ears)
            strong = [rough for rough in roughs if rough.confidence >= _STRONG][:_MOST_STRONG]
            ears = _distinct([*ears, *self.correct(image, strong)])
            if weak and not any(ear.confidence >= SURE for ear in ears):
                others = roughs[len(strong) :][:_MOST_WEAK]
                ears = _distinct([*ears, *self.correct(image, others)])
            # People in one photo are of like size: stop once ears of 2/3 the size would show.
            sure = [2 * ear.semi_major for ear in ears if ear.confidence >= SURE]
            if sure and min(sure) * sizes[0] / longest >= 1.5 * SHORTEST:
                break
        return ears

    def _scan_again(self, views: Views, scale: float) -> Iterator[Ear]:
        """Yield the sure ears in changed copies of an image that was shrunk `scale` times."""
        for view, to_small in views:
            for ear in self._scan(view, _FINEST_AGAIN, weak=False):
                if ear.confidence >= SURE:
                    yield ear.transformed(np.diag([scale, scale, 1]) @ to_small)


def _turned(image: Image) -> Views:
    """Yield the other quarter turns."""
    back = np.eye(3)
    for _ in range(3):
        back = back @ [[0, 1, 0], [-1, 0, len(image)], [0, 0, 1]]
        image = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
        yield image, back


def _stretched(image: Image) -> Views:
    """Yield it narrower and wider, with its shadows lifted: for odd shapes and harsh light."""
    lifted, (height, width) = cv2.LUT(image, _LIFTED), image.shape[:2]
    for stretch in _STRETCHES:
        across = round(width * stretch)
        yield cv2.resize(lifted, (across, height)), np.diag([width / across, 1, 1])


def _evidence(image: Image, rough: Ear, before: VerifiedEar, after: VerifiedEar) -> list[float]:
    """Return what speaks for or against an ear, in the order of `_CALIBRATION`."""
    ear, strength = after.ear, min(0.99, rough.confidence)
    share = 2 * ear.semi_major / max(image.shape[:2])
    return [
        (before.logit + after.logit) / 2,
        math.log(strength / (1 - strength)),
        min(1, max(0, abs(ear.angle) - 45) / 45),  # Few heads are tilted so far.
        math.log(min(0.5, max(0.15, share))),  # Close-ups leave less doubt.
        1,
    ]


def _passes(longest: int, finest: int) -> Iterator[Sequence[int]]:
    """Yield the pyramid's sizes, doubling until the smallest ears would have been seen."""
    yield FIRST_SIZES
    size, enough = FIRST_SIZES[0], min(finest, round(longest * (SHORTEST + 3) / SMALLEST_EAR))
    while size * 1.15 < enough:
        size = min(2 * size, enough)
        yield (size,)


def _distinct(ears: Iterable[Ear], known: Sequence[Ear] = ()) -> list[Ear]:
    """Return the ears, best first, less those that lie on a better one or on a sure known one."""
    taken = [ear for ear in known if ear.confidence >= SURE]
    kept: list[Ear] = []
    for ear in sorted(ears, key=lambda ear: -ear.confidence):
        if not any(_same_place(ear, other) for other in (*taken, *kept)):
            kept.append(ear)
    return kept


def _same_place(first: Ear, second: Ear) -> bool:
    smaller, larger = sorted([first.semi_major, second.semi_major])
    near = math.hypot(first.cx - second.cx, first.cy - second.cy) < 0.8 * larger
    return near and larger < 2.5 * smaller
