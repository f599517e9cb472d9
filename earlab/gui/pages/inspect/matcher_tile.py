"""What the workspace's matcher makes of the ear: the cells that count, and their features."""

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Ear
from earlab.core.imaging.load import to_grey
from earlab.core.normalize import normalize
from earlab.gui.pages.inspect.tiles import ViewTile, difference_picture
from earlab.gui.state.jobs import Jobs
from earlab.gui.state.messages import explain
from earlab.gui.state.requests import PinRequest
from earlab.workspace import Workspace

if TYPE_CHECKING:
    from earlab.core.match import Explanation, Template, WorkspaceMatcher

_ABOUT = (
    "What searches and ratios use by default. Cells with like features have like colours, and "
    "dark parts do not count."
)
_HEIGHT, _MARGIN = 200, 1.12


class _Views(NamedTuple):
    own: Image
    pinned: Image | None = None
    difference: Image | None = None
    score: float | None = None


class MatcherTile(ViewTile):
    """The grey ear follows a drag at once. Its features take longer, so they are a job."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__("Matcher", _ABOUT)
        self._jobs = jobs
        self._matcher: WorkspaceMatcher | None = None
        self._asked: tuple[Image | None, Ear | None, PinRequest | None] = (None, None, None)
        self.score: float | None = None

    def load(self, workspace: Workspace) -> None:
        """Take up a workspace's matcher."""

        def done(matcher: "WorkspaceMatcher") -> None:
            self._matcher = matcher
            self.show_ears(*self._asked)

        self._matcher = None
        self._jobs.start(lambda _: workspace.matcher(), done, lane=self.readout)

    def show_ears(
        self, pixels: Image | None, ear: Ear | None, pinned: PinRequest | None, moving: bool = False
    ) -> None:
        """Show an ear and the pinned one. While the ear is `moving`, leave its features out."""
        self._asked, matcher = (pixels, ear, pinned), self._matcher
        self._jobs.cancel(self)
        self.score = None
        self.readout.setText("")
        self.difference_canvas.set_image(None)
        if not moving:
            self.pinned_canvas.set_image(None)
        if pixels is None or ear is None:
            self.canvas.set_image(None)
            return
        self.canvas.set_image(_grey_region(pixels, ear))
        if matcher and not moving:
            self._jobs.start(
                lambda _: _views(matcher, pixels, ear, pinned),
                self._show,
                failed=lambda error: self.readout.setText(explain(error)),
                lane=self,
            )

    def _show(self, views: _Views) -> None:
        for canvas, picture in zip(self.canvases, views[:3], strict=True):
            canvas.set_image(picture)
        self.score = views.score
        self.readout.setText("" if views.score is None else f"score {views.score:.2f}")


def _views(
    matcher: "WorkspaceMatcher", pixels: Image, ear: Ear, pinned: PinRequest | None
) -> _Views:
    template, grey = matcher.template(pixels, ear), _grey_region(pixels, ear)
    own = _feature_picture(grey, template, matcher.explain(template, template), template)
    if not pinned:
        return _Views(own)
    other = matcher.template(pinned.image, pinned.ear)
    other_grey = _grey_region(pinned.image, pinned.ear)
    beside = _feature_picture(other_grey, other, matcher.explain(other, other), template)
    if other.mirrored != template.mirrored:
        beside = beside[:, ::-1].copy()
    difference = None
    if explanation := matcher.explain(template, other):
        disagreement = np.nan_to_num(1 - explanation.agreement).astype(np.float32)
        over_region = _spread(disagreement, explanation.probe_points, grey, cv2.INTER_LINEAR)
        difference = difference_picture(grey, over_region, relative=False)
    return _Views(own, beside, difference, float(matcher.scores(template, [other])[0]))


def _grey_region(pixels: Image, ear: Ear | None) -> Image:
    return to_grey(normalize(pixels, ear, _HEIGHT, _MARGIN, blank=True) if ear else pixels)


def _feature_picture(
    grey: Image, template: "Template", grid: "Explanation | None", basis: "Template"
) -> Image:
    """Colour each cell by its features' place along the two main axes of those in `basis`."""
    if not grid or template.weights.shape != grid.distances.shape:
        return grey  # This matcher's features have no places.
    counted = basis.patches[basis.weights > 0].astype(np.float32)
    mean = counted.mean(axis=0)
    axes = np.linalg.svd(counted - mean, full_matrices=False)[2][:2]
    places = (template.patches - mean) @ axes.T / ((counted - mean) @ axes.T).std()
    cells = np.dstack([places.clip(-2, 2), template.weights / 255]).astype(np.float32)
    # The grid's points run from left to right on the photo, and a mirrored template's do not.
    if template.mirrored and grid.probe_points[0, 0, 0] < grid.probe_points[0, -1, 0]:
        cells = cells[:, ::-1]
    spread = _spread(cells, grid.probe_points, grey, cv2.INTER_NEAREST)
    weight = spread[..., 2:]
    lightness = (15 + grey[..., None] / np.float32(3.2)) * (0.3 + 0.7 * weight)
    lab = np.dstack([lightness, 16 * spread[..., :2] * weight]).astype(np.float32)
    return cv2.convertScaleAbs(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), alpha=255)


def _spread(cells: Array, centres: Points, region: Image, interpolation: int) -> Array:
    """Lay values on a grid, whose `centres` are in the ear's frame, over its region."""
    height, width = region.shape
    in_region = (centres / _MARGIN + 1) / 2 * (width, height) - 0.5
    first = in_region[0, 0]
    steps = (in_region[-1, -1] - first) / np.maximum(1, np.array(cells.shape[1::-1]) - 1)
    to_region = np.column_stack([np.diag(np.where(steps == 0, (width, height), steps)), first])
    return cv2.warpAffine(
        cells, to_region, (width, height), flags=interpolation, borderMode=cv2.BORDER_REPLICATE
    )
