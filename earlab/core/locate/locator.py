"""What every locator does, however it chooses where cascaded pose regression (CPR) starts."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.files import PathLike
from earlab.core.geometry import SIDES, Box, Ear, Ellipse, Side
from earlab.core.imaging.load import as_image
from earlab.core.imaging.warp import resample
from earlab.core.locate.assessor import Assessor, covered_share, shipped_assessor
from earlab.core.locate.cpr.cascade import Cascade, prepare_view, to_ellipses
from earlab.core.locate.cpr.prior import whole_image
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.cpr.wide import WIDE_LENGTH, WIDE_VIEW, load_wide_cascade, wide_starts
from earlab.core.locate.fit import FitEstimator, expected_dice, shipped_fit_estimator
from earlab.core.locate.outliner import load_outliner
from earlab.core.modelfile import fingerprint, model_bytes
from earlab.core.normalize import square_view
from earlab.core.outputs import write_output


@dataclass(frozen=True)
class Locator(ABC):
    """Finds ears. One image always gives one answer, and threads may share a locator.

    `earlab.load_locator` and `earlab.train_locator` make one. Images are grey or RGB arrays, and
    positions are in their pixels.

    Attributes
    ----------
    cascade : Cascade
        The CPR that gives the final ellipse.
    ear_length : float
        An ear's length in the views that the cascade reads, in pixels.
    starts : ndarray
        ``[5, restart]`` poses, scattered round an upright ear at the centre of `near_view`.
    """

    cascade: Cascade
    ear_length: float
    starts: Array

    @cached_property
    def id(self) -> str:
        """A hash of the model."""
        return fingerprint(self.arrays())

    @property
    def assessor(self) -> Assessor:
        """What reads this locator's ellipses, for `Ear.covered` and `Ear.fit`."""
        return shipped_assessor()

    @property
    def fit_estimator(self) -> FitEstimator:
        """What makes `Ear.fit` of the `assessor`'s reading."""
        return shipped_fit_estimator()

    def locate(self, image: Array, hint: Box | None = None) -> list[Ear]:
        """Return the ears in an image, best first; with `hint`, the one at that box or point."""
        return [trace.ear for trace in self.trace(image, hint)]

    def trace(self, image: Array, hint: Box | None = None) -> list[CprTrace]:
        """Return what `locate` does, with every step kept for replay."""
        image = as_image(image)
        return [self._assessed(image, trace) for trace in self._find(image, hint)]

    def refit(self, image: Array, ear: Ear) -> CprTrace:
        """Snap a rough ellipse to the ear under it.

        Parameters
        ----------
        image : ndarray
        ear : Ear
            Its side is kept, or decided if it has none.

        Returns
        -------
        CprTrace
            Its ear never has a lower `Ear.fit` than the ellipse given. If CPR finds nothing
            better, it is that ellipse, and `CprTrace.kept` says so.
        """
        image = as_image(image)
        trace = self._snap(image, ear)
        snapped = self._assess(image, trace.ear)
        given = self._assess(image, replace(ear, side=snapped.side, confidence=snapped.confidence))
        kept = (given.fit or 0) > (snapped.fit or 0)
        return replace(trace, ear=given if kept else snapped, kept=kept)

    def assess(self, image: Array, ear: Ear) -> Ear:
        """Return any ear, such as a drawn one, with its `Ear.fit` and `Ear.covered`."""
        return self._assess(as_image(image), ear)

    def cover_mask(
        self, image: Array, ear: Ellipse, to_image: Array, width: int, height: int
    ) -> Array:
        """Return what is hidden of an ear in a view of its photo; see `Assessor.cover_mask`."""
        return self.assessor.cover_mask(as_image(image), ear, to_image, width, height)

    def outline(self, image: Array, ear: Ear) -> Points:
        """Return ``[32, 2]`` landmarks on an ear's outline, clockwise from the top."""
        image = as_image(image)
        return load_outliner().predict(image, ear, side_of(image, ear))

    def search_unaided(self, image: Array, around: Ellipse | None = None) -> CprTrace:
        """Run CPR from wide random starts with no network's help, as in its paper.

        Parameters
        ----------
        image : ndarray
        around : Ellipse, optional
            The neighbourhood to search, which stands for the paper's crop. Starts lie up to half
            its length from it. By default the image is taken for a close-up of one ear.

        Returns
        -------
        CprTrace
            Both sides are tried, and the one on which more restarts agree is kept. Its ear's
            confidence is their density.
        """
        image = as_image(image)
        if around is None:
            whole = whole_image(*image.shape[1::-1])
            around = replace(whole, semi_major=0.6 * whole.semi_major)
        traces = []
        for side in SIDES:
            to_image = square_view(around, WIDE_VIEW, WIDE_LENGTH, side == "right")
            view = prepare_view(resample(image, to_image, WIDE_VIEW, WIDE_VIEW), WIDE_LENGTH)
            traces.append(run_cascade(load_wide_cascade(), view, wide_starts(), to_image, side))
        return self._assessed(image, max(traces, key=lambda trace: trace.ear.confidence))

    def detect(self, image: Array) -> list[Ear]:
        """Return rough ears quickly, as for each frame of a clip. They may have no `Ear.fit`."""
        return self.locate(image)

    def correct(self, image: Array, ears: Sequence[Ear]) -> list[Ear]:
        """Move rough ears quickly onto the ears under them, each with a side and a confidence."""
        image = as_image(image)
        return [self._snap(image, replace(ear, side=None)).ear for ear in ears]

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        length = np.array(self.ear_length, np.float32)
        return {**self.cascade.arrays(), "ear_length": length, "starts": self.starts}

    def to_bytes(self) -> bytes:
        """Return the whole model as the content of one file."""
        return model_bytes("locator", self.arrays())

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the model's file. An existing file is replaced only with `force`."""
        write_output(path, self.to_bytes(), force)

    @abstractmethod
    def _find(self, image: Image, hint: Box | None) -> list[CprTrace]:
        """Return a trace for each ear, best first."""

    @abstractmethod
    def _snap(self, image: Image, ear: Ear) -> CprTrace:
        """Run CPR from a rough ellipse."""

    def _assess(self, image: Image, ear: Ear, trace: CprTrace | None = None) -> Ear:
        verified, estimator = self.assessor.verify(image, ear), self.fit_estimator
        fit = expected_dice(estimator.weights, estimator.evidence(image, ear, verified, trace))
        return replace(ear, fit=float(fit), covered=covered_share(image, ear, verified))

    def _assessed(self, image: Image, trace: CprTrace) -> CprTrace:
        return replace(trace, ear=self._assess(image, trace.ear, trace))


def run_cascade(
    cascade: Cascade, view: Image, starts: Array, to_image: Array, side: Side | None
) -> CprTrace:
    """Run CPR on a prepared view. The proposal is the starts' median; confidence, the density."""
    poses, winner, ellipse, density = cascade.predict(view, starts)
    ear = Ear.of(ellipse, side, density).transformed(to_image)
    middle = Ear.of(np.median(to_ellipses(starts), axis=0), side).transformed(to_image)
    return CprTrace(ear, middle, winner, cascade, poses, to_image)


def side_of(image: Image, ear: Ear) -> Side:
    """Return an ear's own side or, if it was labelled with none, what the shipped locator sees."""
    return ear.side or shipped_assessor().verify(image, ear).ear.side or "left"


def with_side(image: Image, ear: Ear) -> Ear:
    """Return the ear with its `side_of`. A right ear is matched mirrored, so it needs one."""
    return replace(ear, side=side_of(image, ear))
