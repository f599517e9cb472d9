"""Ellipses that can be drawn, chosen, moved, resized and turned, by pointer or keys."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter

from earlab.core.arrays import Points
from earlab.core.geometry import Ear
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.canvas.draw import draw_caption, draw_dots, draw_ear
from earlab.gui.widgets.canvas.view import Canvas, Layer, Pointer
from earlab.gui.widgets.theme import SKY, WHITE

USUAL_ASPECT = 0.58
_HANDLES = {"top": (0, -1), "lobe": (0, 1), "left": (-1, 0), "right": (1, 0)}
_REACH, _LEAST_DRAG, _LEAST_DRAWN = 9, 3, 12  # On the screen.
_LEAST_AXIS, _COARSE = 2, 10

# Each key changes (cx, cy, semi_major, semi_minor, angle) by so many fine steps.
_MOVES = {
    Qt.Key.Key_Left: (-1, 0, 0, 0, 0),
    Qt.Key.Key_Right: (1, 0, 0, 0, 0),
    Qt.Key.Key_Up: (0, -1, 0, 0, 0),
    Qt.Key.Key_Down: (0, 1, 0, 0, 0),
    Qt.Key.Key_W: (0, 0, 1, 0, 0),
    Qt.Key.Key_S: (0, 0, -1, 0, 0),
    Qt.Key.Key_D: (0, 0, 0, 1, 0),
    Qt.Key.Key_A: (0, 0, 0, -1, 0),
    Qt.Key.Key_E: (0, 0, 0, 0, 0.5),
    Qt.Key.Key_Q: (0, 0, 0, 0, -0.5),
}


class EllipseStyle(NamedTuple):
    """How one ellipse is drawn."""

    colour: str = SKY
    dashed: bool = False
    caption: str = ""


class _Drag(NamedTuple):
    part: str  # A handle, "body" or "new".
    start: Pointer
    before: Ear | None


class EllipseEditor(Layer):
    """The ears on a canvas. Its signals follow the user's own edits only, never `set_ears`.

    Preview on `changed`; store on `finished`, which comes once for each drag or key. An abandoned
    drag ends with a `changed` that gives the ellipse back.

    Parameters
    ----------
    can_draw : bool
        Whether a drag on the bare image draws an ear, from lobe to top. The editor only reports
        it, through `drawn`, with no side. With Shift, a drag draws over another ellipse too.
    """

    changed = Signal(int, object)
    finished = Signal(int, object)
    drawing = Signal(object)
    drawn = Signal(object)
    chosen = Signal(int)

    def __init__(self, canvas: Canvas, can_draw: bool = False) -> None:
        super().__init__(canvas)
        self.ears: list[Ear] = []
        self.looks: Sequence[EllipseStyle] = ()
        self.index: int | None = None
        self.can_draw, self.editable = can_draw, True
        self._drag: _Drag | None = None
        self._moved = False
        self._new: Ear | None = None

    @property
    def ear(self) -> Ear | None:
        """The chosen ear."""
        return None if self.index is None else self.ears[self.index]

    @property
    def dragging(self) -> bool:
        """Whether the user is in the middle of a drag."""
        return self._drag is not None

    def set_ears(
        self, ears: Sequence[Ear], index: int | None = 0, looks: Sequence[EllipseStyle] = ()
    ) -> None:
        """Show these ears, with one chosen. A drag goes on if its ellipse is still chosen."""
        held, self.ears, self.looks = self.ear, list(ears), looks
        self.index = index if index is not None and index < len(ears) else None
        if self._drag and self._drag.before:
            if held and self.index is not None and self.ear in (held, self._drag.before):
                self.ears[self.index] = held
            else:
                self._drag = None
        self.canvas.update()

    def action_table(self) -> list[Action]:
        """Return the help sheet's rows."""
        return [
            *([Action("Ellipse", "Draw", "Drag from lobe to top")] if self.can_draw else []),
            Action("Ellipse", "Move", "Arrows, or drag inside"),
            Action("Ellipse", "Longer, shorter", "W, S, or drag an end"),
            Action("Ellipse", "Wider, narrower", "D, A, or drag a side"),
            Action("Ellipse", "Turn", "Q, E, or drag an end"),
            Action("Ellipse", "Ten times the step", "Shift with those keys"),
            Action("Ellipse", "Move one handle only", "Ctrl+drag"),
            Action("Ellipse", "Give a drag up", "Esc"),
        ]

    def paint(self, painter: QPainter) -> None:
        for index, ear in enumerate(self.ears):
            look = self.looks[index] if index < len(self.looks) else EllipseStyle()
            width = 1.6 if index == self.index else 1
            draw_ear(painter, self.canvas, ear, look.colour, width, look.dashed)
            if look.caption:
                below = self.canvas.to_screen(np.array([ear.cx, ear.box().bottom]))
                draw_caption(painter, np.add(below, (0, 9)), look.caption)
        if self._new:
            draw_ear(painter, self.canvas, self._new, SKY)
        elif self.ear and self.editable:
            draw_dots(painter, self._handles(self.ear), WHITE, 3.5)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape | None:
        part, _ = self._hit(pointer)
        shapes = {"body": Qt.CursorShape.SizeAllCursor, "new": Qt.CursorShape.CrossCursor}
        return shapes.get(part, Qt.CursorShape.PointingHandCursor) if part else None

    def press(self, pointer: Pointer) -> bool:
        part, index = self._hit(pointer)
        if index is not None and index != self.index:
            self.index = index
            self.chosen.emit(index)
            self.canvas.update()
        if part:
            self._drag = _Drag(part, pointer, None if part == "new" else self.ear)
            self._moved = False
        return bool(part)

    def drag(self, pointer: Pointer) -> None:
        if not self._drag:
            return
        part, start, before = self._drag
        distance = math.dist(pointer.on_screen, start.on_screen)
        self._moved |= distance >= _LEAST_DRAG
        if not before:
            self._new = self._between(start.at, pointer.at) if distance >= _LEAST_DRAWN else None
            self.drawing.emit(self._new)
            self.canvas.update()
        elif self._moved:
            alone = bool(pointer.modifiers & Qt.KeyboardModifier.ControlModifier)
            self._put(self._inside(_dragged(before, part, pointer.at - start.at, alone)))

    def release(self, pointer: Pointer) -> None:
        self.drag(pointer)
        drag, new, self._drag, self._new = self._drag, self._new, None, None
        if new:
            self.drawn.emit(new)
        elif drag and drag.before and self.ear != drag.before:
            self.finished.emit(self.index, self.ear)
        self.canvas.update()

    def abandon(self) -> None:
        drag, self._drag, self._new = self._drag, None, None
        if drag and drag.before:
            self._put(drag.before)
        elif drag:
            self.drawing.emit(None)
            self.canvas.update()

    def key(self, event: QKeyEvent) -> bool:
        modifier = Qt.KeyboardModifier
        other = event.modifiers() & ~(modifier.ShiftModifier | modifier.KeypadModifier)
        if not (self.editable and self.ear and event.key() in _MOVES) or other:
            return False
        step = _COARSE if event.modifiers() & modifier.ShiftModifier else 1
        values = np.add(self.ear.values(), np.multiply(_MOVES[Qt.Key(event.key())], step))
        self._put(self._inside(_with_values(self.ear, *values)))
        self.finished.emit(self.index, self.ear)
        return True

    def _put(self, ear: Ear) -> None:
        if self.index is not None and ear != self.ear:
            self.ears[self.index] = ear
            self.changed.emit(self.index, ear)
            self.canvas.update()

    def _handles(self, ear: Ear) -> Points:
        return self.canvas.to_screen(ear.to_image(np.array(list(_HANDLES.values()))))

    def _hit(self, pointer: Pointer) -> tuple[str, int | None]:
        """Return the part under the pointer, if any, and the ear that it belongs to."""
        if not self.editable:
            return "", None
        if self.can_draw and pointer.modifiers & Qt.KeyboardModifier.ShiftModifier:
            return "new", None
        if self.ear:
            distances = np.hypot(*(self._handles(self.ear) - pointer.on_screen).T)
            # On a small ellipse, the handles leave the middle free for moving it.
            if distances.min() <= min(_REACH, 0.6 * self.ear.semi_minor * self.canvas.scale()):
                return list(_HANDLES)[distances.argmin()], self.index
        for index in sorted(range(len(self.ears)), key=lambda index: index != self.index):
            if np.hypot(*self.ears[index].to_frame(pointer.at)) <= 1.05:
                return "body", index
        return "new" if self.can_draw else "", None

    def _between(self, lobe: Points, top: Points) -> Ear:
        (cx, cy), half = (lobe + top) / 2, max(math.dist(lobe, top) / 2, _LEAST_AXIS)
        return self._inside(Ear(cx, cy, half, half * USUAL_ASPECT, _direction(top - lobe)))

    def _inside(self, ear: Ear) -> Ear:
        height, width = (0, 0) if self.canvas.image is None else self.canvas.image.shape[:2]
        return replace(ear, cx=min(max(ear.cx, 0), width), cy=min(max(ear.cy, 0), height))


def _dragged(ear: Ear, part: str, shift: Points, alone: bool) -> Ear:
    """Return `ear` with one part shifted: about the centre or, if `alone`, the opposite handle."""
    centre = np.array([ear.cx, ear.cy])
    major, minor, angle = ear.values()[2:]
    if part == "body":
        centre += shift
    else:
        arm = ear.to_image(np.array(_HANDLES[part])) - centre
        if part in ("left", "right"):
            shift = arm * (shift @ arm) / (arm @ arm)
        if alone:
            shift = shift / 2
            centre += shift
        arm += shift
        if part in ("left", "right"):
            minor = math.hypot(*arm)
        else:
            major, angle = math.hypot(*arm), _direction(arm if part == "top" else -arm)
    return _with_values(ear, centre[0], centre[1], major, minor, angle)


def _with_values(ear: Ear, cx: float, cy: float, major: float, minor: float, angle: float) -> Ear:
    major = max(major, _LEAST_AXIS)
    minor = min(max(minor, _LEAST_AXIS), 2 * major)
    return replace(ear, cx=cx, cy=cy, semi_major=major, semi_minor=minor, angle=angle)


def _direction(vector: Points) -> float:
    return math.degrees(math.atan2(vector[0], -vector[1]))
