"""The usual locator: networks say where the ears roughly are, and CPR starts there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from earlab.core.arrays import Array, Image
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.load import as_image
from earlab.core.locate.assessor import Assessor
from earlab.core.locate.cpr.near import start_near
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.detector.detector import Detector
from earlab.core.locate.detector.verifier import VerifiedEar, sigmoid, verify
from earlab.core.locate.fit import FitEstimator
from earlab.core.locate.locator import Locator

_SNAP_PASSES = 3
_NO_EAR = -3  # The log-odds below which the verifier's corrections mean nothing.


@dataclass(frozen=True)
class NetworkLocator(Locator):
    """Finds any number of ears, in photos of any framing.

    Attributes
    ----------
    detector : Detector
    fit_weights : ndarray or None
        With them, the locator judges ellipses with its own verifier and cascade, for which they
        were fitted. Without them, the shipped locator judges.
    """

    detector: Detector
    fit_weights: Array | None

    @property
    def assessor(self) -> Assessor:
        """What reads this locator's ellipses, for `Ear.covered` and `Ear.fit`."""
        if self.fit_weights is None:
            return super().assessor
        return Assessor(self.detector.verifier)

    @property
    def fit_estimator(self) -> FitEstimator:
        """What makes `Ear.fit` of the `assessor`'s reading."""
        if self.fit_weights is None:
            return super().fit_estimator
        return FitEstimator(self.cascade, self.ear_length, self.starts, self.fit_weights)

    def detect(self, image: Array) -> list[Ear]:
        """Return the networks' ears, without CPR or a second look at turned copies."""
        return [found.ear for found in self.detector.find(as_image(image), thorough=False)]

    def correct(self, image: Array, ears: Sequence[Ear]) -> list[Ear]:
        """Return the ears as one pass of the verifier moves them, with sides and confidences."""
        verified = verify(self.detector.verifier, as_image(image), ears)
        return [_believed(*pair) for pair in zip(ears, verified, strict=True)]

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        arrays = {**super().arrays(), **self.detector.arrays()}
        if self.fit_weights is not None:
            arrays["fit_weights"] = self.fit_weights
        return arrays

    def _find(self, image: Image, hint: Box | None) -> list[CprTrace]:
        found = self.detector.find(image) if hint is None else self.detector.find_at(image, hint)
        return [replace(self._refine(image, ear), guess=guess) for ear, guess in found]

    def _snap(self, image: Image, ear: Ear) -> CprTrace:
        (verified,) = verify(self.detector.verifier, image, [ear])
        for _ in range(_SNAP_PASSES - 1):
            (verified,) = verify(self.detector.verifier, image, [verified.ear])
        proposal = _believed(ear, verified)
        return self._refine(image, replace(proposal, side=ear.side or proposal.side))

    def _refine(self, image: Image, proposal: Ear) -> CprTrace:
        view, starts, to_image = start_near(image, proposal, self.ear_length, self.starts)
        poses, winner, ellipse, _ = self.cascade.predict(view, starts)
        ear = Ear.of(ellipse, proposal.side, proposal.confidence).transformed(to_image)
        return CprTrace(ear, proposal, winner, self.cascade, poses, to_image)


def _believed(given: Ear, verified: VerifiedEar) -> Ear:
    """Return the verifier's ellipse, or the given one where it sees no ear."""
    ellipse = verified.ear if verified.logit >= _NO_EAR else given
    return Ear(*ellipse.values(), verified.ear.side, float(sigmoid(verified.logit)))
