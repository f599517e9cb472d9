"""The tools for more than the ellipse: an ear's outline, its named points and its covered part."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Points
from earlab.core.geometry import Ellipse
from earlab.core.progress import Progress
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.widgets.canvas import Canvas
from earlab.gui.widgets.canvas.mask_tool import MaskTool
from earlab.gui.widgets.canvas.outline_tool import OutlineTool
from earlab.gui.widgets.canvas.points_tool import PointsTool
from earlab.gui.widgets.theme import GREEN, YELLOW
from earlab.workspace.labels import Annotation, Label, Mask, Point, edits
from earlab.workspace.labels.marks import as_polygon
from earlab.workspace.labels.outlining import EdgeMap, drag_outline, suggest_covered

Tool = Literal["ellipse", "outline", "points", "covered"]
TOOLS: dict[Tool, tuple[str, str]] = {
    "ellipse": ("Ellipse", ""),
    "outline": ("Outline", "L"),
    "points": ("Points", "P"),
    "covered": ("Covered part", "M"),
}
"""Each tool's title and key. The outline's and the mask's are named after their `Label` fields."""

_BLIND_POINTS = 32


class Tools(QObject):
    """The tool in hand stays from image to image, and acts on the chosen ear.

    An outline or a mask that the locator suggests is stored only when it is accepted or edited.
    """

    changed = Signal()
    ellipse_moved = Signal(object)
    """The ellipse that follows an outline in the middle of a drag."""

    def __init__(self, canvas: Canvas, model: AnnotationModel) -> None:
        super().__init__(canvas)
        self._model, self._canvas = model, canvas
        self.tool: Tool = "ellipse"
        self.enabled = True
        self.outline = OutlineTool(canvas, self._follow_edge)
        self.points, self.mask = PointsTool(canvas), MaskTool(canvas)
        self._suggested: dict[tuple[Tool, Ellipse], Any] = {}
        self._asked: object = None
        self._chosen: object = None
        self._edges: EdgeMap | None = None
        self.outline.changed.connect(self._preview_outline)
        self.outline.finished.connect(self._store_outline)
        self.points.placed.connect(self._store_point)
        self.points.wanted_changed.connect(self.changed)
        self.mask.finished.connect(self._store_mask)
        model.changed.connect(self.refresh)
        self.refresh()

    @property
    def in_hand(self) -> Tool:
        """The tool that takes the pointer. Until there is an ear, that is the ellipse's."""
        return self.tool if self.enabled and self._model.label.ellipse else "ellipse"

    @property
    def looking(self) -> bool:
        """Whether the locator has yet to suggest what the tool marks."""
        return any((self.tool, x.ellipse) not in self._suggested for x in self._lacking())

    def choose(self, tool: Tool) -> None:
        """Take up a tool."""
        self.tool = tool
        self._model.changed.emit()

    def image_changed(self) -> None:
        """Forget the last image's suggestions."""
        self._model.app_state.jobs.cancel("tool")
        self._suggested, self._asked, self._chosen = {}, None, None
        self.mask.set_mask(None, None)

    def offered(self, label: Label) -> Label:
        """Return a label with what the locator suggests for the tool in hand."""
        if label.ellipse and (suggestion := self._suggested.get((self.tool, label.ellipse))):
            return label if getattr(label, self.tool) else label.changed(**{self.tool: suggestion})
        return label

    def all_offered(self) -> Annotation:
        """Return the image's labels as Enter would accept them."""
        return tuple(map(self.offered, self._model.shown))

    def delete(self) -> None:
        """Take out what the tool in hand marks on the chosen ear."""
        if self.in_hand == "ellipse":
            self._model.delete()
        elif self.in_hand == "outline":
            self.outline.pinned.clear()
            self._model.apply("Delete the outline", partial(edits.set_outline, outline=np.empty(0)))
        elif self.in_hand == "covered":
            self._store_mask(None)
        elif points := self._model.label.points:
            last = self.points.last
            name = last if last and last in points else list(points)[-1]
            self._model.apply("Delete a point", partial(edits.set_point, name=name, point=None))

    def refresh(self) -> None:
        """Give the tool in hand the chosen ear."""
        model, tool = self._model, self.in_hand
        label = self.offered(model.label)
        self.outline.visible = tool == "outline"
        self.points.visible = tool == "points"
        self.mask.visible = tool == "covered"
        if self._chosen != model.index:
            self._chosen, self._edges = model.index, None
            self.outline.pinned.clear()
            self.points.start_again()
        if tool == "outline":
            self.outline.dashed = not model.label.outline
            self.outline.colour = YELLOW if self.outline.dashed else GREEN
            self.outline.set_outline(np.array(label.outline) if label.outline else None)
        elif tool == "points":
            self.points.set_points(model.session.scheme.point_names, label.points)
        elif tool == "covered":
            self.mask.set_mask(label.ellipse, label.covered)
        self._suggest()
        self.changed.emit()

    def _lacking(self) -> list[Label]:
        if not self.enabled or self.tool not in ("outline", "covered"):
            return []
        return [x for x in self._model.shown if x.ellipse and not getattr(x, self.tool)]

    def _suggest(self) -> None:
        tool, session, pixels = self.tool, self._model.session, self._model.app_state.pixels
        models, blind = session.labels.models, session.blind
        ears = {
            label.ellipse: label.ear
            for label in self._lacking()
            if label.ellipse and label.ear and (tool, label.ellipse) not in self._suggested
        }
        if not ears or pixels is None or self._asked == (tool, ears):
            return

        def work(_: Progress) -> list[Any]:
            if tool == "covered":
                return [
                    None if blind else suggest_covered(models.locator(), pixels, x)
                    for x in ears.values()
                ]
            if blind:
                return [as_polygon(ear.outline(_BLIND_POINTS)) for ear in ears.values()]
            return [as_polygon(models.locator().outline(pixels, x)) for x in ears.values()]

        def done(found: list[Any]) -> None:
            self._suggested |= {(tool, x): each for x, each in zip(ears, found, strict=True)}
            self._model.changed.emit()

        def failed(error: Exception) -> None:
            session.app_state.messages.error(error)
            done([None] * len(ears))

        self._asked = tool, ears
        session.app_state.jobs.start(work, done, failed=failed, lane="tool")

    def _follow_edge(
        self, outline: Points, index: int, to: Points, pinned: Collection[int]
    ) -> Points:
        ellipse, pixels = self._model.label.ellipse, self._canvas.image
        if self._edges is None and ellipse and pixels is not None:
            self._edges = EdgeMap(pixels, ellipse)
        return drag_outline(outline, index, to, self._edges, pinned)

    def _preview_outline(self, outline: Points) -> None:
        label = self._model.label
        follows = self.outline.dragging and not label.ellipse_fixed
        ellipse = edits.ellipse_following(label, outline) if follows else label.ellipse
        self.ellipse_moved.emit(replace(label, ellipse=ellipse).ear)

    def _store_outline(self, outline: Points) -> None:
        self._model.apply("Change the outline", partial(edits.set_outline, outline=outline))

    def _store_point(self, name: str, point: Point) -> None:
        self._model.apply("Place a point", partial(edits.set_point, name=name, point=point))

    def _store_mask(self, mask: Mask | None) -> None:
        if ellipse := self._model.label.ellipse:
            self._suggested["covered", ellipse] = None  # What was erased is not offered again.
        self._model.change("Paint the covered part", covered=mask)
