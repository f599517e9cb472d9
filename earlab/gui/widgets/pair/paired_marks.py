"""Placing and dragging pairs of marks on two aligned ears."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from PySide6.QtCore import QObject, Signal

from earlab.core.align import Mark, Pairing
from earlab.core.arrays import Array, Points
from earlab.core.geometry import transform_points
from earlab.gui.widgets.canvas import Canvas
from earlab.gui.widgets.pair.layers import MarkLayer


class PairedMarks(QObject):
    """`edited` gives all the marks. `pending` is the first half of a pair, with its side."""

    edited = Signal(object)
    began = Signal()

    def __init__(self, canvases: Sequence[Canvas]) -> None:
        super().__init__(canvases[0])
        self.layers = [MarkLayer(canvas) for canvas in canvases]
        self.pending: tuple[int, Points] | None = None
        self._pairing = Pairing()
        self._to_panels: Sequence[Array] = ()
        for which, layer in enumerate(self.layers):
            layer.placed.connect(partial(self._place, which))
            layer.moved.connect(partial(self._move, which))

    def show(self, pairing: Pairing, to_panels: Sequence[Array], placing: bool) -> None:
        """Show the marks through each picture's map to its panel; with no maps, hide them."""
        self._pairing, self._to_panels = pairing, to_panels
        self.pending = self.pending if placing else None
        for layer in self.layers:
            layer.visible, layer.placing = bool(to_panels), placing
        self._redraw()

    def _redraw(self) -> None:
        for which, to_panel in enumerate(self._to_panels):
            points = self._pairing.points()[:, which]
            if self.pending and self.pending[0] == which:
                points = np.vstack([points, self.pending[1]])
            self.layers[which].points = transform_points(to_panel, points)
            self.layers[which].canvas.update()

    def _in_picture(self, which: int, at: Points) -> Points:
        return transform_points(cv2.invertAffineTransform(self._to_panels[which]), at)

    def _place(self, which: int, at: Points) -> None:
        point = self._in_picture(which, at)
        if self.pending and self.pending[0] != which:
            points, self.pending = dict([self.pending, (which, point)]), None
            self.edited.emit((*self._pairing.marks, Mark(tuple(points[0]), tuple(points[1]))))
        else:
            self.pending = which, point
            self._redraw()
            self.began.emit()

    def _move(self, which: int, index: int, at: Points) -> None:
        marks = list(self._pairing.marks)
        if index == len(marks):
            self._place(which, at)
            return
        point, mark = tuple(self._in_picture(which, at)), marks[index]
        marks[index] = mark._replace(reference=point) if which else mark._replace(questioned=point)
        self.edited.emit(tuple(marks))
