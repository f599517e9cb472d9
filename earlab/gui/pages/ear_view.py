"""The current photo with its ears, and the tools that correct them."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter, QShowEvent
from PySide6.QtWidgets import QPushButton, QWidget

from earlab.core.arrays import Points
from earlab.core.geometry import Box, Ear
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import ElidedLabel, button, column
from earlab.gui.widgets.canvas import (
    Canvas,
    EllipseEditor,
    EllipseStyle,
    Layer,
    Pointer,
    draw_caption,
    draw_line,
)
from earlab.gui.widgets.theme import SKY, WHITE, YELLOW, Tone

_LEAST_BOX = 8  # On the screen; anything smaller is a click.
_NOTABLY_COVERED = 0.1


class LookHere(Layer):
    """Takes a box or a click. From the keyboard, Enter means all that is in view."""

    pointed = Signal(object)

    def __init__(self, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._corners: list[Points] = []

    def paint(self, painter: QPainter) -> None:
        if self._corners:
            corners = self.canvas.to_screen(_box(self._corners).corners())
            draw_line(painter, corners, YELLOW, closed=True, dashed=True)

    def cursor(self, pointer: Pointer) -> Qt.CursorShape:
        return Qt.CursorShape.CrossCursor

    def press(self, pointer: Pointer) -> bool:
        self._corners = [pointer.at, pointer.at]
        return True

    def drag(self, pointer: Pointer) -> None:
        self._corners[1] = pointer.at
        self.canvas.update()

    def release(self, pointer: Pointer) -> None:
        start = self._corners[0]
        self.abandon()
        click = np.abs(pointer.at - start).min() * self.canvas.scale() < _LEAST_BOX
        self.pointed.emit(_box([(start + pointer.at) / 2] if click else [start, pointer.at]))

    def abandon(self) -> None:
        self._corners = []
        self.canvas.update()

    def key(self, event: QKeyEvent) -> bool:
        if pressed := event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            corners = np.array([(0, 0), (self.canvas.width(), self.canvas.height())])
            self.pointed.emit(_box(list(self.canvas.to_image(corners))))
        return pressed


class _Advice(Layer):
    text = ""

    def paint(self, painter: QPainter) -> None:
        if self.text:
            draw_caption(painter, np.array([self.canvas.width() / 2, 10]), self.text)


class EarView(QWidget):
    """Shows and edits `app_state.ears`. A page places `summary`, `next_ear` and `buttons` itself.

    Parameters
    ----------
    margin : float
        How many times the ear's size is shown when the view zooms to it.
    """

    def __init__(self, app_state: AppState, margin: float) -> None:
        super().__init__()
        self._app_state, self._ears, self._margin = app_state, app_state.ears, margin
        self._tool, self._framed = "", False
        self._tools: dict[str, tuple[Layer | None, str]] = {}
        self.buttons: dict[str, QPushButton] = {}
        self.canvas, self.summary = Canvas(), ElidedLabel()
        self.next_ear = button("", self._next_ear, "Go to the next ear in this image (X)")
        self.next_ear.hide()
        self.editor, self._look = EllipseEditor(self.canvas), LookHere(self.canvas)
        self._advice = _Advice(self.canvas)
        self.add_tool("Look here", "L", self._look, "Click the ear, or drag a box round it")
        self.add_tool("Draw", "N", None, "Drag from the lobe to the top of the ear")
        self.setLayout(column(self.canvas))
        self.setFocusProxy(self.canvas)

        self._ears.changed.connect(self._refresh)
        self.editor.changed.connect(lambda _, ear: self._ears.moving.emit(ear))
        self.editor.finished.connect(lambda _, ear: self._ears.correct(ear))
        self.editor.chosen.connect(self._ears.choose)
        self.editor.drawn.connect(self._draw)
        self._look.pointed.connect(self._look_at)

    def add_tool(self, name: str, key: str, layer: Layer | None, advice: str) -> None:
        """Add a tool with a button, whose layer shows only while it is in use."""
        self._tools[name] = layer, advice
        self.buttons[name] = button(name, partial(self.toggle, name), f"{advice} ({key})")
        self.buttons[name].setCheckable(True)
        self.buttons[name].setProperty("key", key)

    def toggle(self, name: str) -> None:
        """Take up a tool, or put it down."""
        self._tool = "" if name == self._tool else name
        self.canvas.setFocus()
        self._refresh()

    def image_changed(self) -> None:
        """Show the current image."""
        self._tool, self._framed = "", False
        self.canvas.placeholder = self._app_state.problem
        self.canvas.set_image(self._app_state.pixels)
        self._refresh()

    def zoom_to_ear(self) -> None:
        """Bring the chosen ear to the middle."""
        if self._ears.ear:
            self.canvas.zoom_to(self._ears.ear, self._margin)

    def action_table(self) -> list[Action]:
        """Return the Ear menu, and the canvas's rows."""
        ears = self._ears

        def has_ear() -> bool:
            return ears.ear is not None

        def snap() -> None:
            if ears.ear:
                ears.refit(ears.ear, snap=True)

        tools = (
            Action("Ear", name, b.property("key"), b.click, b.isEnabled, b.isChecked)
            for name, b in self.buttons.items()
        )
        return [
            Action("View", "Zoom to the ear", "Z", self.zoom_to_ear, has_ear),
            *self.canvas.action_table(),
            *tools,
            Action("Ear", SEPARATOR),
            Action("Ear", "Snap to the ear", "R", snap, has_ear),
            Action("Ear", "Flip the side", "F", ears.flip, has_ear),
            Action("Ear", "Next ear in the image", "X", self._next_ear, self.next_ear.isVisible),
            Action("Ear", SEPARATOR),
            Action("Ear", "Undo corrections", "Ctrl+Z", ears.reset),
            Action("Ear", "Save as label", "Ctrl+S", ears.store, has_ear),
            *self.editor.action_table(),
        ]

    def put_down(self) -> bool:
        """Put down the tool in use, and say whether there was one."""
        if held := self._tool:
            self.toggle(held)
        return bool(held)

    def showEvent(self, event: QShowEvent) -> None:
        # Once the page is laid out, so that zooming is right.
        self._app_state.jobs.post(self._refresh)

    def _next_ear(self) -> None:
        self._ears.choose(self._ears.index + 1)
        self.zoom_to_ear()

    def _look_at(self, hint: Box) -> None:
        self._tool, self._framed = "", False
        self._ears.look_at(hint)

    def _draw(self, ear: Ear) -> None:
        self._tool = ""
        self._ears.refit(ear, snap=False)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        ears, pixels = self._ears, self._app_state.pixels
        ears.want()
        tool = self._tool or ("Look here" if not (ears.found or ears.busy) else "")
        looks = [
            EllipseStyle(SKY if index == ears.index else WHITE) for index in range(len(ears.found))
        ]
        self.editor.set_ears([found.ear for found in ears.found], ears.index, looks)
        self.editor.can_draw, self.editor.editable = tool == "Draw", tool in ("", "Draw")
        self._advice.text = self._tools[tool][1] if tool else ""
        for name, (layer, _) in self._tools.items():
            self.buttons[name].setChecked(name == tool and pixels is not None)
            self.buttons[name].setEnabled(pixels is not None)
            if layer:
                layer.visible = name == tool
        if ears.found and not (self._framed or ears.busy) and self.canvas.image is pixels:
            self._framed = True
            self.zoom_to_ear()
        self.next_ear.setText(f"{ears.index + 1} of {len(ears.found)}")
        self.next_ear.setVisible(len(ears.found) > 1)
        self.summary.say(*self._words())
        self.canvas.update()

    def _words(self) -> tuple[str, Tone]:
        ears = self._ears
        if self._app_state.pixels is None:
            return ("Cannot be read", "error") if self._app_state.problem else ("", "text")
        if ears.busy:
            return "Looking for the ear…", "muted"
        if not ears.chosen:
            return ears.problem or "No ear found", "warning"
        from earlab.core.locate import is_doubtful  # The job that found the ear has loaded it.

        ear, origin = ears.chosen.ear, ears.chosen.origin
        parts = [f"{(ear.side or 'an').capitalize()} ear", f"{2 * ear.semi_major:,.0f} px"]
        if origin != "located":
            parts.append(origin)
        if ear.fit is not None:
            parts.append(f"fit {ear.fit:.2f}")
        if ear.covered is not None and ear.covered >= _NOTABLY_COVERED:
            parts.append(f"{ear.covered:.0%} hidden")
        if ears.chosen.label_outdated:
            return "The photo changed after labelling: check it on Annotate", "warning"
        if is_doubtful(ear):
            return "  ·  ".join(["Doubtful fit: check the ellipse", *parts]), "warning"
        return "  ·  ".join(parts), "text"


def _box(points: list[Points]) -> Box:
    return Box(*np.min(points, axis=0).tolist(), *np.max(points, axis=0).tolist())
