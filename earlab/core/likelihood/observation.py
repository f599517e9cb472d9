"""An ear as a comparison needs it: its template, and how well its picture shows it."""

from dataclasses import dataclass

import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import Side
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.match import Template, WorkspaceMatcher
from earlab.core.normalize import normalize
from earlab.core.quality import appearance, detail_px

LEAST_PX = 20
NARROWEST = 0.22  # The width of an ellipse over its height.
LEAST_VISIBLE = 0.4


@dataclass(frozen=True, slots=True, eq=False)
class EarObservation:
    """What is measured of one ear.

    Attributes
    ----------
    template : Template
    side : "left" or "right", optional
    height_px : float
        As it was recorded.
    size_px : float
        The same, less what blur has taken.
    aspect : float
        Its ellipse's width over its height, which stands in for the angle of view.
    visible : float
        The share that is neither covered nor outside the frame.
    appearance : ndarray
        See `earlab.core.quality.appearance`.
    origin : str, optional
        The clip or photo that it came from.
    objection : str
        What an examiner has said that rules it out, if anything.
    """

    template: Template
    side: Side | None
    height_px: float
    size_px: float
    aspect: float
    visible: float
    appearance: Array
    origin: str | None = None
    objection: str = ""

    @property
    def problem(self) -> str:
        """Why it cannot support a ratio, or "" if it can."""
        if self.objection:
            return self.objection
        if self.side is None:
            return "the side of the ear is not known"
        if self.size_px < LEAST_PX:
            return too_small(self.size_px, LEAST_PX)
        if self.aspect < NARROWEST:
            return "the ear is seen nearly edge on"
        if self.visible < LEAST_VISIBLE:
            return f"over {1 - LEAST_VISIBLE:.0%} of the ear is covered or outside the picture"
        return ""


def observe_ear(matcher: WorkspaceMatcher, item: EvidenceEar) -> EarObservation:
    """Describe and measure an ear."""
    image, ear = item.image, item.ear
    template = matcher.template(image, ear, item.covered)
    height_px = 2 * ear.semi_major / item.enlarged
    objection = ""
    if item.suitability == "unsuitable":
        objection = "the ear was judged unsuitable"
    elif item.occlusion == "heavy":
        objection = "the ear is heavily occluded"
    return EarObservation(
        template,
        ear.side,
        height_px,
        min(height_px, detail_px(image, ear)),
        ear.semi_minor / ear.semi_major,
        1 - max(ear.covered or 0, _masked_share(item)),
        appearance(image, ear, height_px),
        item.origin,
        objection,
    )


def too_small(size_px: float, least_px: int) -> str:
    """Return the reason that an ear with too little detail gets no ratio."""
    return (
        f"the ear is too small or blurred: it holds about {int(size_px)} px of detail from top to "
        f"lobe, and {least_px} are needed"
    )


def _masked_share(item: EvidenceEar) -> float:
    if item.covered is None:
        return 0.0
    region = normalize((item.covered != 0) * np.uint8(255), item.ear, 48)
    y, x = (np.linspace(-1, 1, size) for size in region.shape)
    return float(region[np.hypot(x, y[:, None]) <= 1].mean() / 255)
