"""Finding rough ears anywhere in a photo: propose from coarse to fine, verify, stop when sure."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Box, Ear, polygon_dice
from earlab.core.imaging.warp import fit_within
from earlab.core.locate.detector.proposer import SHORTEST, propose
from earlab.core.locate.detector.settings import DetectorSettings
from earlab.core.locate.detector.verifier import verify
from earlab.core.network import Network

FINEST_SIZE = 3072
_FINEST_AGAIN = 384  # For a second look at a changed picture.
_LIFTED = (255 * np.linspace(0, 1, 256) ** 0.5).astype(np.uint8)
_MOST_STRONG = 100
_HINTED = 0.05  # The least confidence that is reported where the user pointed.

Views = Iterator[tuple[Image, Array]]  # Changed copies of an image, each with its map back.


class Detection(NamedTuple):
    """The verifier's `ear`, with its confidence, and the proposer's `guess` that led to it."""

    ear: Ear
    guess: Ear

    def transformed(self, matrix: Array) -> "Detection":
        """Return both ellipses under a 2x3 map."""
        return Detection(self.ear.transformed(matrix), self.guess.transformed(matrix))


@dataclass(frozen=True, slots=True)
class Detector:
    """The two networks that give CPR its starting places."""

    proposer: Network
    verifier: Network
    settings: DetectorSettings

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the detector that `arrays` stored."""
        settings = DetectorSettings.from_json(str(arrays.get("detector_settings", "{}")))
        proposer, verifier = (Network(arrays[name].tobytes()) for name in ("proposer", "verifier"))
        return cls(proposer, verifier, settings)

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        arrays = {
            "proposer": np.frombuffer(self.proposer.onnx, np.uint8),
            "verifier": np.frombuffer(self.verifier.onnx, np.uint8),
        }
        if self.settings != DetectorSettings():  # A file that stored none keeps its id.
            arrays["detector_settings"] = np.array(self.settings.to_json())
        return arrays

    def find(
        self, image: Image, least: float | None = None, thorough: bool = True
    ) -> list[Detection]:
        """Return the ears with a confidence of `least` or more, best first.

        If none is sure, a `thorough` search goes on to turned and stretched copies of the image.
        """
        found = self._scan(image, FINEST_SIZE, weak=True)
        if thorough and not _has(found, self.settings.sure):
            small = fit_within(image, 3 * _FINEST_AGAIN)
            scale = max(image.shape[:2]) / max(small.shape[:2])
            found = _distinct([*found, *self._scan_again(_turned(small), scale)])
            if not _has(found, self.settings.reported):
                stretched = _stretched(small, self.settings.stretches)
                found = _distinct([*found, *self._scan_again(stretched, scale)])
        least = self.settings.reported if least is None else least
        return [detection for detection in found if detection.ear.confidence >= least]

    def find_at(self, image: Image, hint: Box) -> list[Detection]:
        """Search closely round a box, or ever wider round a point, with less doubt than usual."""
        centre, reach = hint.corners().mean(axis=0), float(np.ptp(hint.corners(), axis=0).max())
        is_box = reach > 8
        found = []
        for half in [0.8 * reach] if is_box else 40 * 2.5 ** np.arange(6):
            left, top = np.maximum(0, centre - half).astype(int).tolist()
            right, bottom = np.maximum(0, centre + half).astype(int).tolist()
            part = np.ascontiguousarray(image[top:bottom, left:right])
            for seen in self.find(part, _HINTED) if part.size else []:
                ear, guess = (replace(each, cx=each.cx + left, cy=each.cy + top) for each in seen)
                clicked = np.hypot(*ear.to_frame(centre)) < 1.3
                if clicked or (is_box and polygon_dice(ear.corners(), hint.corners()) > 0):
                    found.append(Detection(ear, guess))
            if part.shape == image.shape:
                break
        return _distinct(found)[:1]

    def weigh(self, image: Image, guesses: Sequence[Ear]) -> list[tuple[Detection, list[float]]]:
        """Verify guesses, twice where they may be ears; return those with their evidence."""
        first = verify(self.verifier, image, guesses)
        hopeless, certain = self.settings.hopeless, self.settings.certain
        unsettled = [verified.ear for verified in first if hopeless < verified.logit <= certain]
        second = iter(verify(self.verifier, image, unsettled))
        weighed = []
        for guess, before in zip(guesses, first, strict=True):
            if before.logit <= hopeless:
                continue
            after = before if before.logit > certain else next(second)
            share = self.settings.second_pass_share
            logit = (1 - share) * before.logit + share * after.logit
            evidence = confidence_evidence(image, guess, after.ear, logit)
            odds = math.exp(min(30, np.dot(self.settings.confidence_weights, evidence)))
            ear = replace(after.ear, confidence=odds / (1 + odds))
            weighed.append((Detection(ear, guess), evidence))
        return weighed

    def _scan(self, image: Image, finest: int, weak: bool) -> list[Detection]:
        settings, longest = self.settings, max(image.shape[:2])
        found: list[Detection] = []

        def with_verified(guesses: Sequence[Ear]) -> list[Detection]:
            return _distinct([*found, *(detection for detection, _ in self.weigh(image, guesses))])

        for sizes in self._passes(longest, finest):
            guesses = propose(self.proposer, image, sizes, settings.weak, settings.overhang)
            guesses = _apart(guesses, self._sure(found))
            strong = [guess for guess in guesses if guess.confidence >= settings.strong]
            strong = strong[:_MOST_STRONG]
            found = with_verified(strong)
            if weak and not self._sure(found):
                found = with_verified(guesses[len(strong) :][: settings.most_weak])
            # People in one photo are of like size: stop once ears of 2/3 the size would show.
            lengths = [2 * ear.semi_major for ear in self._sure(found)]
            if lengths and min(lengths) * sizes[0] / longest >= 1.5 * SHORTEST:
                break
        return found

    def _scan_again(self, views: Views, scale: float) -> Iterator[Detection]:
        """Yield the surest ears in changed copies of an image that was shrunk `scale` times."""
        for view, to_small in views:
            for detection in self._scan(view, _FINEST_AGAIN, weak=False):
                if detection.ear.confidence >= self.settings.reported_again:
                    yield detection.transformed(np.diag([scale, scale, 1]) @ to_small)

    def _passes(self, longest: int, finest: int) -> Iterator[Sequence[int]]:
        """Yield the pyramid's sizes, doubling until the smallest ears would have been seen."""
        yield self.settings.first_sizes
        size = self.settings.first_sizes[0]
        enough = min(finest, round(longest * (SHORTEST + 3) / self.settings.smallest_ear))
        while size * 1.15 < enough:
            size = min(2 * size, enough)
            yield (size,)

    def _sure(self, found: Iterable[Detection]) -> list[Ear]:
        return [ear for ear, _ in found if ear.confidence >= self.settings.sure]


def confidence_evidence(image: Image, guess: Ear, ear: Ear, logit: float) -> list[float]:
    """Return what speaks for or against an ear, in the order of the confidence weights."""
    strength = min(0.99, guess.confidence)
    share = 2 * ear.semi_major / max(image.shape[:2])
    return [
        logit,
        math.log(strength / (1 - strength)),
        min(1, max(0, abs(ear.angle) - 45) / 45),  # Few heads are tilted so far.
        math.log(min(0.5, max(0.15, share))),  # Close-ups leave less doubt.
        1,
    ]


def _has(found: Iterable[Detection], least: float) -> bool:
    return any(ear.confidence >= least for ear, _ in found)


def _turned(image: Image) -> Views:
    """Yield the other quarter turns."""
    back = np.eye(3)
    for _ in range(3):
        back = back @ [[0, 1, 0], [-1, 0, len(image)], [0, 0, 1]]
        image = cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE)
        yield image, back


def _stretched(image: Image, stretches: Iterable[float]) -> Views:
    """Yield it narrower and wider, with its shadows lifted: for odd shapes and harsh light."""
    lifted, (height, width) = cv2.LUT(image, _LIFTED), image.shape[:2]
    for stretch in stretches:
        across = round(width * stretch)
        yield cv2.resize(lifted, (across, height)), np.diag([width / across, 1, 1])


def _distinct(found: Iterable[Detection]) -> list[Detection]:
    """Suppress non-maxima: return the detections, best first, less those on a better one."""
    by_ear = {detection.ear: detection for detection in found}
    return [by_ear[ear] for ear in _apart(by_ear, [])]


def _apart(ears: Iterable[Ear], taken: Sequence[Ear]) -> list[Ear]:
    """Return the ears, best first, less those that lie on a better one or on one of `taken`."""
    kept: list[Ear] = []
    for ear in sorted(ears, key=lambda ear: -ear.confidence):
        if not any(_same_place(ear, other) for other in (*taken, *kept)):
            kept.append(ear)
    return kept


def _same_place(first: Ear, second: Ear) -> bool:
    smaller, larger = sorted([first.semi_major, second.semi_major])
    near = math.hypot(first.cx - second.cx, first.cy - second.cy) < 0.8 * larger
    return near and larger < 2.5 * smaller
