"""Two canvases that zoom, pan and brighten together."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from earlab.core.geometry import Box
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.canvas import Canvas, Viewport


class CanvasPair(QObject):
    """While `linked`, each of the `canvases` follows the other's zoom and pan."""

    display_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.canvases, self.linked = (Canvas(), Canvas()), True
        for leader, follower in (self.canvases, self.canvases[::-1]):
            leader.view_changed.connect(partial(self._follow, follower))

    @property
    def adjusted(self) -> bool:
        """Whether the brightness or the contrast is not the pictures' own."""
        return (self.canvases[0].brightness, self.canvases[0].contrast) != (0, 1)

    def set_display(self, brightness: float = 0, contrast: float = 1) -> None:
        """Change how both canvases show their pixels."""
        for canvas in self.canvases:
            canvas.set_display(round(brightness, 6), round(contrast, 6))
        self.display_changed.emit()

    def fit(self) -> None:
        """Show all of both images."""
        for canvas in self.canvases:
            canvas.fit()

    def match_scales(self) -> None:
        """Show both images at the smaller of their two scales."""
        least = min((canvas.scale() for canvas in self._showing()), default=1)
        for canvas in self._showing():
            canvas.set_view(Viewport(zoom=canvas.view.zoom * least / canvas.scale()))

    def crops(self) -> tuple[Box, ...]:
        """Return what each canvas shows of its image, in fractions of it."""
        crops = []
        for canvas in self._showing():
            assert canvas.image is not None
            corners = canvas.to_image(np.array([[0, 0], [canvas.width(), canvas.height()]], float))
            fractions = (corners / canvas.image.shape[1::-1]).clip(0, 1).round(5)
            crops.append(Box(*fractions.ravel().tolist()))
        return tuple(crops)

    def action_table(self, with_display: bool) -> list[Action]:
        """Return the View menu's entries, with or without brightness and contrast."""
        display = [
            Action("View", "Brighter", "B", partial(self._adjust, 0.2, 1)),
            Action("View", "Darker", "Shift+B", partial(self._adjust, -0.2, 1)),
            Action("View", "More contrast", "C", partial(self._adjust, 0, 1.15)),
            Action("View", "Less contrast", "Shift+C", partial(self._adjust, 0, 1 / 1.15)),
            Action("View", "Original brightness and contrast", "O", self.set_display),
        ]
        return [
            Action("View", "Zoom in", "+; =", partial(self._zoom, 1.25)),
            Action("View", "Zoom out", "-", partial(self._zoom, 0.8)),
            Action("View", "Whole image", "0", self.fit),
            *(display if with_display else ()),
            Action("View", "Zoom at the pointer", "Wheel"),
            Action("View", "Pan", "Drag with the right button"),
        ]

    def _showing(self) -> list[Canvas]:
        return [x for x in self.canvases if x.image is not None and not x.isHidden()]

    def _adjust(self, brighter: float, stronger: float) -> None:
        first = self.canvases[0]
        self.set_display(first.brightness + brighter, first.contrast * stronger)

    def _zoom(self, factor: float) -> None:
        for canvas in self.canvases[:1] if self.linked else self.canvases:
            canvas.zoom_by(factor)

    def _follow(self, follower: Canvas, view: Viewport) -> None:
        if self.linked:
            follower.set_view(view)
