"""`Ear.fit`: the Dice overlap that any ellipse can be expected to have with the true one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.files import shipped
from earlab.core.geometry import Ear, dice
from earlab.core.locate.cpr.cascade import Cascade, spread_of
from earlab.core.locate.cpr.near import start_near
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.detector.verifier import VerifiedEar, sigmoid
from earlab.core.modelfile import read_model

DOUBTFUL_FIT = 0.88
"""The `Ear.fit` below which a person should look at the ellipse before it is relied on."""

FIT_WEIGHTS = 5


def is_doubtful(ear: Ear) -> bool:
    """Say whether a locator has judged an ear's ellipse, and thinks that it may be wrong.

    Examples
    --------
    >>> is_doubtful(Ear(50, 60, 30, 18, 0, fit=0.7)), is_doubtful(Ear(50, 60, 30, 18, 0))
    (True, False)
    """
    return ear.fit is not None and ear.fit < DOUBTFUL_FIT


@dataclass(frozen=True, slots=True)
class FitEstimator:
    """The weights of `expected_dice`, and the cascade whose restarts they were fitted to."""

    cascade: Cascade
    ear_length: float
    starts: Array
    weights: Array

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Return the estimator that a locator's file stored."""
        length = float(arrays["ear_length"])
        return cls(Cascade.from_arrays(arrays), length, arrays["starts"], arrays["fit_weights"])

    def evidence(
        self, image: Image, ear: Ear, verified: VerifiedEar, trace: CprTrace | None = None
    ) -> Array:
        """Return what speaks for or against an ellipse.

        Parameters
        ----------
        verified : VerifiedEar
            The verifier's reading of the ellipse.
        trace : CprTrace, optional
            How the ellipse was found. If that was by this cascade, it need not be run again.

        Returns
        -------
        ndarray
            The ellipse's Dice error against the verifier's; the error that the verifier expects of
            itself; how far apart CPR's restarts end, in ear lengths; and the log-odds of an ear.
        """
        if trace and trace.cascade is self.cascade:
            ends = trace.view_poses[-1]
        else:
            sided = replace(ear, side=verified.ear.side)
            view, starts, _ = start_near(image, sided, self.ear_length, self.starts)
            ends = self.cascade.run(view, starts)[-1]
        disagreement = 1 - dice(ear, verified.ear)
        return np.array([disagreement, verified.error, spread_of(ends), verified.logit])


def expected_dice(weights: Array, evidence: Array) -> Array:
    """Return `Ear.fit` for ``[..., 4]`` rows of `FitEstimator.evidence`.

    The distance from the verifier's ellipse and the uncertainty of where the ear is add as
    independent errors do. The result falls further where there may be no ear.
    """
    uncertainty = evidence[..., 1:3] @ weights[1:3]
    error = np.hypot(weights[0] * evidence[..., 0], uncertainty)
    fit: Array = np.maximum(0, 1 - error) * sigmoid(weights[3] * evidence[..., 3] + weights[4])
    return fit


@cache
def shipped_fit_estimator() -> FitEstimator:
    """Return the shipped locator's estimator, which also serves locators that have none."""
    path = shipped("resources") / "models" / "locator.npz"
    return read_model(path, "locator", FitEstimator.from_arrays)
