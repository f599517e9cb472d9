"""CPR alone: a locator that starts from where its training images had their ears."""

from collections.abc import Mapping
from dataclasses import dataclass

from earlab.core.arrays import Array, Image
from earlab.core.geometry import SIDES, Box, Ear, Ellipse, Side
from earlab.core.imaging.warp import resample
from earlab.core.locate.cpr.cascade import prepare_view, to_ellipses
from earlab.core.locate.cpr.near import near_view
from earlab.core.locate.cpr.prior import BORDER, Prior, appearance, whole_image
from earlab.core.locate.cpr.trace import CprTrace
from earlab.core.locate.locator import Locator, run_cascade
from earlab.core.normalize import square_view

_DENSITY_WEIGHT = 0.4  # Of the restarts' agreement, beside the side discriminant.


@dataclass(frozen=True)
class PriorLocator(Locator):
    """Finds exactly one ear, in images that are framed like its training images."""

    prior: Prior

    def arrays(self) -> dict[str, Array]:
        """Return what a model file stores."""
        return {**super().arrays(), **self.prior.arrays()}

    def _find(self, image: Image, hint: Box | None) -> list[CprTrace]:
        whole, size = whole_image(*image.shape[1::-1]), self.prior.view_size
        if hint is None:
            views = {
                side: square_view(whole, size, size / BORDER, side == "right") for side in SIDES
            }
            return [self._best_side(image, views, size, self.prior.starts)]
        half = (hint.bottom - hint.top) / 2
        if half <= 2:  # A point says nothing of the ear's size.
            half = whole.semi_major * self.ear_length * BORDER / size
        x, y = hint.corners().mean(axis=0)
        return [self._snap(image, Ear(x, y, half, 0.6 * half, 0))]

    def _snap(self, image: Image, ear: Ear) -> CprTrace:
        sides = [ear.side] if ear.side else SIDES
        views = {side: near_view(ear, self.ear_length, side) for side in sides}
        return self._best_side(image, views, 2 * int(self.ear_length), self.starts)

    def _best_side(
        self, image: Image, views: Mapping[Side, Array], size: int, starts: Array
    ) -> CprTrace:
        """Run CPR for each side, and keep the one whose restarts agree on something ear-like."""
        scored = []
        for side, to_image in views.items():
            view = prepare_view(resample(image, to_image, size, size), self.ear_length)
            trace = run_cascade(self.cascade, view, starts, to_image, side)
            in_view = Ellipse(*to_ellipses(trace.view_poses[-1])[trace.winner])
            likeness = appearance(view, in_view) @ self.prior.side_discriminant
            scored.append((likeness + _DENSITY_WEIGHT * trace.ear.confidence, trace))
        return max(scored, key=lambda pair: pair[0])[1]
