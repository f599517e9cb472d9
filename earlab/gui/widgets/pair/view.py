"""Two ears, aligned: side by side, blinking, wiped or overlaid; their whole pictures; all ears."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSlider, QTabBar, QWidget

from earlab.core.align import Pairing
from earlab.core.geometry import Ear, opposite
from earlab.core.locate import is_doubtful
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import ElidedLabel, column, row, tick_box
from earlab.gui.widgets.canvas import EllipseEditor, EllipseStyle, Viewport
from earlab.gui.widgets.pair.canvases import CanvasPair
from earlab.gui.widgets.pair.layers import Annotations, Caption, EarChoices, Sheet, Wipe
from earlab.gui.widgets.pair.paired_marks import PairedMarks
from earlab.gui.widgets.pair.toolbar import PAIR, MarkingTools
from earlab.workspace.cases import views
from earlab.workspace.cases.annotations import Kind
from earlab.workspace.cases.views import Mode, Panel, ShownEar, View

SIDE_BY_SIDE, BLINK, WIPE, OVERLAY, WHOLE, TOGETHER = range(6)
_TITLES = ("Side by side", "Blink", "Wipe", "Overlay", "Whole pictures", "All together")
_AS_FIGURE: dict[int, Mode] = {
    WIPE: "wipe",
    OVERLAY: "overlay",
    WHOLE: "whole pictures",
    TOGETHER: "all together",
}
_BLINK_MS = 600  # Well under three flashes a second.
_MOST_FILL = 1.6  # A closer view would cut into a wide ear.
_KINDS = ("point", "arrow", "outline", "cover")


class PairView(QWidget):
    """Shows what it is given. The user's edits are signalled, and the owner gives them back.

    Parameters
    ----------
    for_a_case : bool
        Whether to offer annotations and the view of all pictures together. Such a view has no
        brightness keys, since a case logs every enhancement.
    """

    ear_edited = Signal(int, object)
    ear_chosen = Signal(int, int)
    marks_edited = Signal(object)
    alignment_edited = Signal(bool, bool)
    annotated = Signal(object, object)
    """A `Placement`, and the `Annotation` that was drawn on its picture."""
    picked = Signal(object)
    """The `Placement` that was clicked among all the pictures."""

    def __init__(self, for_a_case: bool = False) -> None:
        super().__init__()
        self.sides: list[ShownEar | None] = [None, None]
        self.sets: Sequence[Sequence[ShownEar]] = ((), ())
        self.pairing, self.true_pixels = Pairing(), False
        self._both = CanvasPair(self)
        self.canvases = self._both.canvases
        self.editors = [EllipseEditor(canvas, can_draw=True) for canvas in self.canvases]
        self.choices = [EarChoices(canvas) for canvas in self.canvases]
        self.sheets = [Sheet(canvas) for canvas in self.canvases]
        self.wipe = Wipe(self.canvases[0])
        self.annotations = [Annotations(canvas) for canvas in self.canvases]
        self.marks = PairedMarks(self.canvases)
        self.captions = [Caption(canvas) for canvas in self.canvases]
        self._for_a_case = for_a_case
        self._aligned: list[Panel | None] | None = None
        self._last_sheets: list[Panel | None] = [None, None]
        self._blinked, self._timer = 0, QTimer(self, interval=_BLINK_MS)
        self._build()
        self._connect()
        self._refresh(keep_view=False)

    @property
    def mode(self) -> int:
        """What is on show, which is the whole pictures until their ears are marked."""
        chosen = self.modes.currentIndex()
        if self._aligned is None:
            return WHOLE
        return chosen if chosen in (WHOLE, TOGETHER) or all(self.sides) else SIDE_BY_SIDE

    def show_pair(
        self,
        sides: Sequence[ShownEar | None],
        pairing: Pairing,
        sets: Sequence[Sequence[ShownEar]] = ((), ()),
    ) -> None:
        """Show the questioned picture and the reference, either of which may be None.

        `sets` holds every picture of the two sides, for the view of all together.
        """
        before, same = self.mode, _names(self.sides) == _names(sides)
        if (
            same
            and pairing == self.pairing
            and all(map(_alike, self.sides, sides))
            and self._aligned
        ):
            self._aligned = [_showing(*each) for each in zip(self._aligned, sides, strict=True)]
        else:
            self._aligned = views.aligned_panels(sides, pairing, self.true_pixels)
            self.marks.pending = None
        self.sides, self.pairing, self.sets = list(sides), pairing, sets
        if not same:
            self._both.set_display()
        self._refresh(keep_view=same and before == self.mode)

    def set_true_pixels(self, on: bool) -> None:
        """Show each recorded pixel as a block, or blend them."""
        self.true_pixels, self._last_sheets = on, [None, None]
        self._aligned = views.aligned_panels(self.sides, self.pairing, on)
        for canvas in self.canvases:
            canvas.smooth = not on
        self._refresh()

    def set_pairing(self, pairing: Pairing) -> None:
        """Show the same pictures with other marks, or another alignment."""
        self.show_pair(self.sides, pairing, self.sets)

    def keep_marks(self) -> None:
        """Keep marks and alignment here, for an owner that stores nothing."""
        self.marks_edited.connect(
            lambda marks: self.set_pairing(self.pairing._replace(marks=marks))
        )
        self.alignment_edited.connect(
            lambda *how: self.set_pairing(Pairing(self.pairing.marks, *how))
        )

    def view(self) -> View:
        """Return what is on show, for a figure. A blink is given as side by side."""
        mode = _AS_FIGURE.get(self.mode, "side by side")
        return View(mode, self.blend.value() / 100, self.true_pixels, self._both.crops())

    def pictures_on_view(self) -> Sequence[Sequence[ShownEar]]:
        """Return the pictures of each side that `view` is of."""
        return self.sets if self.mode == TOGETHER else [[x] if x else [] for x in self.sides]

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        modes = (
            Action(
                "Ear",
                title,
                f"{n + 1}",
                partial(self.modes.setCurrentIndex, n),
                partial(self._offers, n),
            )
            for n, title in enumerate(_TITLES)
            if n != TOGETHER or self._for_a_case
        )
        return [
            *self._both.action_table(with_display=not self._for_a_case),
            *modes,
            Action("Ear", SEPARATOR),
            Action(
                "Ear",
                "Mirror the reference",
                "Ctrl+M",
                self.mirror.click,
                None,
                self.mirror.isChecked,
            ),
            *self.tools.action_table(),
            Action(
                "Ear",
                "Remove the last pair",
                "Shift+M",
                self._remove_last,
                lambda: bool(self.pairing.marks),
            ),
            Action(
                "Ear", "Call this ear the other side's", "F", self._flip, lambda: self.mode == WHOLE
            ),
            *self.editors[0].action_table(),
        ]

    def escape(self) -> bool:
        """Put down the marking tool, and say whether one was in hand."""
        if was_on := self.tools.tool is not None:
            self.tools.take_up(None)
        return was_on

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def _build(self) -> None:
        self.modes = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        for title in _TITLES:
            self.modes.addTab(title)
        self.modes.setTabVisible(TOGETHER, self._for_a_case)
        self.mirror = tick_box("Mirror", tip="Mirror the reference. A person's two ears differ.")
        self.by_marks = tick_box("Align by pairs", tip="It takes two or more pairs of marks.")
        self.tools = MarkingTools(self._for_a_case)
        self.blend = QSlider(Qt.Orientation.Horizontal)
        self.blend.setMaximum(100)
        self.blend.setValue(50)
        self.blend.setAccessibleName("Blend")
        self.hint = ElidedLabel(tone="muted")
        self.hint.setMinimumHeight(26)
        self.bar = row(self.tools, None, self.mirror, self.by_marks, margin=4)
        """The row of tools, to which a page may add."""
        bottom = row((self.hint, 2), (self.blend, 1))
        bottom.setContentsMargins(8, 0, 8, 0)
        stage = row(*self.canvases, gap=2)
        self.setLayout(column(self.modes, self.bar, (stage, 1), bottom, gap=0))
        self.setFocusProxy(self.canvases[0])

    def _connect(self) -> None:
        self.modes.currentChanged.connect(lambda: self._refresh(keep_view=False))
        self.blend.valueChanged.connect(self._show_panels)
        self.wipe.moved.connect(lambda share: self.blend.setValue(round(100 * share)))
        self.tools.changed.connect(self._change_tool)
        self.marks.edited.connect(self.marks_edited)
        self.marks.began.connect(self._advise)
        self._both.display_changed.connect(self._show_panels)
        self._timer.timeout.connect(self._blink)
        for box in (self.mirror, self.by_marks):
            box.clicked.connect(self._realign)
        for which in (0, 1):
            self.editors[which].finished.connect(partial(self._adjusted, which))
            self.editors[which].drawn.connect(partial(self.ear_edited.emit, which))
            self.choices[which].chosen.connect(partial(self.ear_chosen.emit, which))
            self.sheets[which].picked.connect(self.picked)
            self.annotations[which].drawn.connect(self.annotated)

    def _offers(self, mode: int) -> bool:
        return self.modes.isTabEnabled(mode) and self.modes.isTabVisible(mode)

    def _refresh(self, keep_view: bool = True) -> None:
        mode, paired = self.mode, bool(self._aligned and all(self._aligned))
        with QSignalBlocker(self.modes):
            chosen = self.modes.currentIndex()
            for index in (BLINK, WIPE, OVERLAY):  # Qt would move on from a disabled tab.
                self.modes.setTabEnabled(index, paired or index == chosen)
        self.mirror.setChecked(self.pairing.mirror)
        self.by_marks.setChecked(self.pairing.by_marks)
        self.mirror.setEnabled(paired)
        self.by_marks.setEnabled(paired and len(self.pairing.marks) > 1)
        drawing = _KINDS if mode in (SIDE_BY_SIDE, WHOLE, TOGETHER) and any(self.sides) else ()
        self.tools.offer([*drawing, PAIR] if paired and mode == SIDE_BY_SIDE else drawing)
        self.blend.setVisible(mode in (WIPE, OVERLAY))
        self.canvases[1].setVisible(mode in (SIDE_BY_SIDE, WHOLE, TOGETHER))
        self._both.linked = mode not in (WHOLE, TOGETHER)
        self.wipe.visible = mode == WIPE
        if mode == BLINK and self.isVisible():
            self._timer.start()
        else:
            self._timer.stop()
        for which, side in enumerate(self.sides):
            ear = side.ear if side else None
            self.editors[which].visible = self.choices[which].visible = mode == WHOLE
            self.editors[which].set_ears(
                [ear] if ear else [], 0, [EllipseStyle(caption=_side(ear))]
            )
        self._show_panels()
        if not keep_view:
            self._fill_the_room()
        self._show_marks()

    def _panels(self) -> list[Panel | None]:
        if self.mode == TOGETHER:
            return [self._sheet(which, pictures) for which, pictures in enumerate(self.sets)]
        if self.mode == WHOLE or not self._aligned:
            return [each and views.whole_panel(n, each) for n, each in enumerate(self.sides)]
        first, second = self._aligned
        if self.mode == SIDE_BY_SIDE or not (first and second):
            return self._aligned
        if self.mode == BLINK:
            return [self._aligned[self._blinked], None]
        self.wipe.share = share = self.blend.value() / 100
        return [views.blended_panel(first, second, _AS_FIGURE[self.mode], share), None]

    def _sheet(self, which: int, pictures: Sequence[ShownEar]) -> Panel | None:
        """Return a side's sheet, drawing it again only if its pixels would differ."""
        marked, last = [x for x in pictures if x.ear], self._last_sheets[which]
        before = [tile.shown for tile in last.tiles] if last else []
        if len(before) == len(marked) and all(map(_alike, before, marked)):
            return _showing(last, *marked)
        self._last_sheets[which] = views.sheet_panel(which, marked, self.true_pixels)
        return self._last_sheets[which]

    def _show_panels(self) -> None:
        for which, panel in enumerate(self._panels()):
            tiles, together = panel.tiles if panel else (), self.mode == TOGETHER
            self.canvases[which].set_image(panel.image if panel else None, keep_view=True)
            self.annotations[which].tiles = tiles
            self.sheets[which].tiles = tiles if together else ()
            tiles = () if together else tiles
            warnings = [
                f"{tile.shown.name} {notice}" if tiles[1:] else notice
                for tile in tiles
                for notice in tile.shown.notices
            ]
            if self.pairing.mirror and self.mode != WHOLE and any(x.which for x in tiles):
                warnings.insert(0, "The reference is MIRRORED")
            if self._both.adjusted:
                warnings.append("Brightness or contrast changed (O resets)")
            names = (f"{x.shown.name}, {_side(x.shown.ear)}" for x in tiles)
            self.captions[which].text = "   |   ".join(names)
            self.captions[which].warning = "; ".join(warnings)

    def _fill_the_room(self) -> None:
        self._both.fit()
        if self.mode == SIDE_BY_SIDE:
            tall = (self.height() - 94) / (self.width() / 2)
            self.canvases[0].set_view(Viewport(zoom=min(max(tall, 1), _MOST_FILL)))
        elif self.mode == TOGETHER:  # Every ear at one length, however many a side has.
            self._both.match_scales()

    def _show_marks(self) -> None:
        panels = self._aligned if self._aligned and self.mode == SIDE_BY_SIDE else []
        maps = [panel.tiles[0].to_panel for panel in panels if panel]
        self.marks.show(self.pairing, maps if len(maps) == 2 else [], self.tools.tool == PAIR)
        self._advise()

    def _advise(self) -> None:
        ears = [side.ear for side in self.sides if side]
        if self.marks.pending:
            self.hint.say("Click the same place on the other ear.", "accent")
        elif self.tools.tool:
            self.hint.say(self.tools.advice, "accent")
        elif any(layer.ears for layer in self.choices):
            self.hint.say("There is more than one ear. Click the one that is meant.", "warning")
        elif None in ears:
            self.hint.say("No ear is marked. Drag from its lobe to its top.", "warning")
        elif self.mode == TOGETHER:
            self.hint.say("Click an ear to compare it.", "muted")
        elif any(ear and is_doubtful(ear) for ear in ears):
            self.hint.say("An ellipse may fit badly. Check it under Whole pictures.", "warning")
        elif self.mode == WHOLE:
            self.hint.say("Adjust an ellipse to shift, turn or scale. F changes its side.", "muted")
        elif len({ear.side for ear in ears if ear}) > 1:
            self.hint.say("These are opposite ears, and a person's two ears differ.", "warning")
        else:
            self.hint.say("Aligned by shift, rotation and scale only." if ears[1:] else "", "muted")

    def _change_tool(self) -> None:
        for layer in self.annotations:
            layer.kind = cast(Kind, self.tools.tool) if self.tools.tool in _KINDS else None
        self._show_marks()

    def _blink(self) -> None:
        self._blinked = 1 - self._blinked
        self._show_panels()

    def _realign(self) -> None:
        self.alignment_edited.emit(self.mirror.isChecked(), self.by_marks.isChecked())

    def _adjusted(self, which: int, index: int, ear: Ear) -> None:
        self.ear_edited.emit(which, ear)

    def _flip(self) -> None:
        which = int(self.canvases[1].hasFocus())
        if ear := self.editors[which].ear:
            self.ear_edited.emit(which, replace(ear, side=opposite(ear.side or "right")))

    def _remove_last(self) -> None:
        self.marks_edited.emit(self.pairing.marks[:-1])


def _names(sides: Sequence[ShownEar | None]) -> list[str | None]:
    return [side.name if side else None for side in sides]


def _alike(old: ShownEar | None, new: ShownEar | None) -> bool:
    """Say whether two sides give the same pixels once aligned."""
    return old.image is new.image and old.ear == new.ear if old and new else old is new


def _showing(panel: Panel | None, *pictures: ShownEar | None) -> Panel | None:
    """Return the same pixels with their pictures' newer annotations and notices."""
    if panel is None:
        return None
    pairs = zip(panel.tiles, filter(None, pictures), strict=True)
    return Panel(panel.image, tuple(tile._replace(shown=shown) for tile, shown in pairs))


def _side(ear: Ear | None) -> str:
    if ear is None:
        return "no ear marked"
    return f"{ear.side} ear" if ear.side else "side unknown"
