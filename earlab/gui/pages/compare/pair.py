"""Two ears, aligned: side by side, blinking, wiped or overlaid; and their whole pictures."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QCheckBox, QSlider, QTabBar, QWidget

from earlab.core.align import Alignment
from earlab.core.arrays import Image, Points
from earlab.core.geometry import Ear, opposite
from earlab.gui.pages.compare.layers import Caption, Marks, Wipe
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import ElidedLabel, button, column, row
from earlab.gui.widgets.canvas import Canvas, EllipseEditor, EllipseStyle, Viewport
from earlab.workspace.cases import Mark
from earlab.workspace.cases.record import Comparison

SIDE_BY_SIDE, BLINK, WIPE, OVERLAY, WHOLE = range(5)
_MODES = ("Side by side", "Blink", "Wipe", "Overlay", "Whole pictures")
_BLINK_MS = 600  # Well under three flashes a second.
_MOST_FILL = 1.6  # A closer view would cut into a wide ear.


class ShownEar(NamedTuple):
    """A picture with its ear, if one is marked."""

    name: str
    image: Image
    ear: Ear | None


class PairView(QWidget):
    """Shows what it is given. The user's edits are signalled, and the owner gives them back."""

    ear_edited = Signal(int, object)
    marks_edited = Signal(object)
    alignment_edited = Signal(bool, bool)

    def __init__(self) -> None:
        super().__init__()
        self.sides: list[ShownEar | None] = [None, None]
        self.comparison = Comparison()
        self.alignment: Alignment | None = None
        self.canvases = Canvas(), Canvas()
        self.editors = [EllipseEditor(canvas, can_draw=True) for canvas in self.canvases]
        self.marks = [Marks(canvas) for canvas in self.canvases]
        self.captions = [Caption(canvas) for canvas in self.canvases]
        self.wipe = Wipe(self.canvases[0])
        self._views: list[Image | None] = [None, None]
        self._pending: tuple[int, Points] | None = None
        self._blinked, self._timer = 0, QTimer(self, interval=_BLINK_MS)

        self.modes = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for title in _MODES:
            self.modes.addTab(title)
        self.mirror, self.by_marks = QCheckBox("Mirror"), QCheckBox("Align by marks")
        self.mirror.setToolTip("Show the reference mirrored. A person's two ears differ.")
        self.mark_button = button("Mark", self._arm, "Click one place on each ear (M)")
        self.mark_button.setCheckable(True)
        self.blend = QSlider(Qt.Orientation.Horizontal)
        self.blend.setMaximum(100)
        self.blend.setValue(50)
        self.blend.setAccessibleName("Blend")
        self.hint = ElidedLabel(tone="muted")
        self.hint.setMinimumHeight(24)
        top = row(self.modes, None, self.mirror, self.by_marks, self.mark_button)
        bottom = row((self.hint, 1), (self.blend, 1))
        self.setLayout(column(top, (row(*self.canvases, gap=2), 1), bottom, gap=2))
        self.setFocusProxy(self.canvases[0])

        self.modes.currentChanged.connect(lambda: self._refresh(keep_view=False))
        self.blend.valueChanged.connect(self._compose)
        self.wipe.moved.connect(lambda share: self.blend.setValue(round(100 * share)))
        self._timer.timeout.connect(self._blink)
        for box in (self.mirror, self.by_marks):
            box.clicked.connect(self._realign)
        for which in (0, 1):
            self.canvases[which].view_changed.connect(partial(self._follow, 1 - which))
            self.editors[which].finished.connect(partial(self._adjusted, which))
            self.editors[which].drawn.connect(partial(self.ear_edited.emit, which))
            self.marks[which].placed.connect(partial(self._place, which))
            self.marks[which].moved.connect(partial(self._move, which))
        self._refresh(keep_view=False)

    @property
    def mode(self) -> int:
        """What is on show, which is the whole pictures until their ears are marked."""
        if self.alignment is None:
            return WHOLE
        chosen = self.modes.currentIndex()
        return chosen if chosen == WHOLE or all(self.sides) else SIDE_BY_SIDE

    def show_pair(self, sides: Sequence[ShownEar | None], comparison: Comparison) -> None:
        """Show the questioned picture and the reference; either may be None."""
        same = all(
            (old and id(old.image)) == (new and id(new.image))
            for old, new in zip(self.sides, sides, strict=True)
        )
        before, self.sides, self.comparison = self.mode, list(sides), comparison
        ears = [side.ear for side in sides if side]
        self.alignment = None
        if ears and ears[0] and ears[-1]:
            self.alignment = comparison.alignment(ears[0], ears[-1])
        self._views = [
            _rgb(self.alignment.view(which, side.image)) if self.alignment and side else None
            for which, side in enumerate(sides)
        ]
        self._pending = None
        self._refresh(keep_view=same and before == self.mode)

    def keep_marks(self) -> None:
        """Keep marks and alignment here, for an owner that stores nothing."""

        def change(**parts: Any) -> None:
            self.show_pair(self.sides, replace(self.comparison, **parts))

        self.marks_edited.connect(lambda marks: change(marks=marks))
        self.alignment_edited.connect(lambda mirror, by: change(mirror=mirror, by_marks=by))

    def action_table(self) -> list[Action]:
        """Return the menu entries. Zoom and brightness act on both canvases."""

        def on_both(first: Action, second: Action) -> Action:
            def run() -> None:
                view = self.canvases[1].view
                if first.run:
                    first.run()
                if second.run and self.canvases[1].view == view:  # Or it has followed already.
                    second.run()

            return first._replace(run=first.run and run)

        modes = enumerate(_MODES)
        return [
            *map(on_both, *(canvas.action_table() for canvas in self.canvases)),
            *(
                Action(
                    "Ear",
                    title,
                    f"{n + 1}",
                    partial(self.modes.setCurrentIndex, n),
                    partial(self._offers, n),
                )
                for n, title in modes
            ),
            Action("Ear", SEPARATOR),
            Action(
                "Ear",
                "Mirror the reference",
                "Ctrl+M",
                self.mirror.click,
                None,
                self.mirror.isChecked,
            ),
            Action("Ear", "Place a pair of marks", "M", self.mark_button.click),
            Action(
                "Ear",
                "Remove the last pair",
                "Shift+M",
                self._remove_last,
                lambda: bool(self.comparison.marks),
            ),
            Action(
                "Ear",
                "Call this ear the other side's",
                "F",
                self._flip,
                lambda: self.mode == WHOLE,
            ),
            *self.editors[0].action_table(),
        ]

    def escape(self) -> bool:
        """Leave the marking tool, and say whether it was on."""
        if was_on := self.mark_button.isChecked():
            self.mark_button.click()
        return was_on

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _offers(self, mode: int) -> bool:
        return self.modes.isTabEnabled(mode) and self.modes.isTabVisible(mode)

    def _refresh(self, keep_view: bool = True) -> None:
        mode, paired = self.mode, all(view is not None for view in self._views)
        self.modes.blockSignals(True)
        for index in (BLINK, WIPE, OVERLAY):
            self.modes.setTabEnabled(index, paired)
        self.modes.blockSignals(False)
        self.mirror.setChecked(self.comparison.mirror)
        self.by_marks.setChecked(self.comparison.by_marks)
        self.mirror.setEnabled(paired)
        self.by_marks.setEnabled(paired and len(self.comparison.marks) > 1)
        self.mark_button.setEnabled(paired and mode == SIDE_BY_SIDE)
        self.mark_button.setChecked(self.mark_button.isChecked() and self.mark_button.isEnabled())
        self.blend.setVisible(mode in (WIPE, OVERLAY))
        self.canvases[1].setVisible(mode in (SIDE_BY_SIDE, WHOLE))
        self.wipe.visible = mode == WIPE
        self._timer.start() if mode == BLINK and self.isVisible() else self._timer.stop()
        for which, (canvas, side) in enumerate(zip(self.canvases, self.sides, strict=True)):
            canvas.set_image(
                side and side.image if mode == WHOLE else self._views[which], keep_view
            )
            ear = side and side.ear
            self.editors[which].visible = mode == WHOLE
            self.editors[which].set_ears(
                [ear] if ear else [], 0, [EllipseStyle(caption=_side(ear))]
            )
            self.marks[which].visible = mode == SIDE_BY_SIDE and paired
            self._caption(which, [which])
        if not keep_view and mode == SIDE_BY_SIDE:
            room = self.width() / 2, self.height() - self.modes.height() - self.hint.height()
            self.canvases[0].set_view(Viewport(zoom=min(max(room[1] / room[0], 1), _MOST_FILL)))
        self._show_marks()
        self._compose()

    def _compose(self) -> None:
        first, second = self._views
        if self.mode in (SIDE_BY_SIDE, WHOLE) or first is None or second is None:
            return
        self.wipe.share = share = self.blend.value() / 100
        if self.mode == BLINK:
            image = (first, second)[self._blinked]
        elif self.mode == WIPE:
            edge = round(share * len(first))
            image = np.hstack([first[:, :edge], second[:, edge:]])
        else:
            image = cv2.addWeighted(first, 1 - share, second, share, 0)
        self._caption(0, [self._blinked] if self.mode == BLINK else [0, 1])
        self.canvases[0].set_image(image, keep_view=True)

    def _caption(self, canvas: int, showing: Sequence[int]) -> None:
        sides = filter(None, (self.sides[which] for which in showing))
        self.captions[canvas].text = "   |   ".join(f"{s.name}, {_side(s.ear)}" for s in sides)
        mirrored = self.comparison.mirror and 1 in showing and self.mode != WHOLE
        self.captions[canvas].warning = "The reference is MIRRORED" * mirrored

    def _show_marks(self) -> None:
        for which, layer in enumerate(self.marks):
            points = np.array([mark[which] for mark in self.comparison.marks]).reshape(-1, 2)
            if self._pending and self._pending[0] == which:
                points = np.vstack([points, self._pending[1]])
            layer.points = self.alignment.to_view(which, points) if self.alignment else points
            layer.placing = self.mark_button.isChecked()
            layer.canvas.update()
        ears = [side.ear for side in self.sides if side]
        if None in ears:
            self.hint.say("No ear is marked. Drag from its lobe to its top.", "warning")
        elif self.mode == WHOLE:
            self.hint.say(
                "Adjust an ellipse to shift, turn or scale its ear. F changes its side.", "muted"
            )
        elif self.mark_button.isChecked():
            where = "the same place on the other ear" if self._pending else "a place on either ear"
            self.hint.say(f"Click {where}.", "accent")
        elif len({ear.side for ear in ears if ear}) > 1:
            self.hint.say("These are opposite ears, and a person's two ears differ.", "warning")
        else:
            self.hint.say("Aligned by shift, rotation and scale only." * (len(ears) > 1), "muted")

    def _follow(self, follower: int, view: Viewport) -> None:
        if self.mode != WHOLE:
            self.canvases[follower].set_view(view)

    def _blink(self) -> None:
        self._blinked = 1 - self._blinked
        self._compose()

    def _realign(self) -> None:
        self.alignment_edited.emit(self.mirror.isChecked(), self.by_marks.isChecked())

    def _adjusted(self, which: int, index: int, ear: Ear) -> None:
        self.ear_edited.emit(which, ear)

    def _flip(self) -> None:
        which = int(self.canvases[1].hasFocus())
        if ear := self.editors[which].ear:
            self.ear_edited.emit(which, replace(ear, side=opposite(ear.side or "right")))

    def _arm(self) -> None:
        self._pending = None
        self._show_marks()

    def _place(self, which: int, at: Points) -> None:
        if not self.alignment:
            return
        point, waiting = self.alignment.to_image(which, at), self._pending
        if waiting and waiting[0] != which:
            first, second = (point, waiting[1])[:: -1 if which else 1]
            self.marks_edited.emit((*self.comparison.marks, Mark(tuple(first), tuple(second))))
        else:
            self._pending = which, point
            self._show_marks()

    def _move(self, which: int, index: int, at: Points) -> None:
        marks = list(self.comparison.marks)
        if index == len(marks):
            self._place(which, at)
        elif self.alignment:
            points = list(marks[index][:2])
            points[which] = tuple(self.alignment.to_image(which, at))
            marks[index] = Mark(points[0], points[1], marks[index].note)
            self.marks_edited.emit(tuple(marks))

    def _remove_last(self) -> None:
        self.marks_edited.emit(self.comparison.marks[:-1])


def _side(ear: Ear | None) -> str:
    return f"{ear.side} ear" if ear and ear.side else "side unknown" if ear else "no ear marked"


def _rgb(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
