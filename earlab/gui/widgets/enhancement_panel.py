"""The controls of an `Enhancement`, which always say what is active."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QGridLayout, QSlider, QWidget

from earlab.core.enhance import LIMITS, Enhancement
from earlab.gui.widgets.basic import PlainLabel, button, column, row, tick_box, tooltip

_SETTLE_MS = 600  # After the last key or turn of the wheel, so that one adjustment is one change.


class _Setting(NamedTuple):
    title: str
    step: float
    tip: str
    most: float | None = None  # Where the slider ends, if before the setting's own limit.


_SETTINGS = {
    "denoise": _Setting("Denoise", 1, "Non-local means; about the noise's spread in grey levels."),
    "black": _Setting("Black level", 1, "This level and all below it become black."),
    "white": _Setting("White level", 1, "This level and all above it become white."),
    "gamma": _Setting("Gamma", 0.05, "Above 1 lifts the shadows.", 3),
    "local_contrast": _Setting("Local contrast", 0.25, "Equalises each tile by itself (CLAHE)."),
    "tile_px": _Setting("Tile size", 8, "In the image's pixels. About half an ear suits.", 400),
    "sharpen": _Setting("Sharpen", 0.1, "An unsharp mask. Too much draws haloes along edges."),
    "radius_px": _Setting("Radius", 0.25, "The size of the detail to sharpen, in pixels.", 10),
}
_SERVES = {"tile_px": "local_contrast", "radius_px": "sharpen"}


class EnhancementPanel(QWidget):
    """Show a preview on `previewed`, and store on `committed`. Both follow the user's edits only.

    `true_pixels_toggled` asks for a view that shows each pixel as a block. That changes no pixel,
    so it is no part of the enhancement.
    """

    previewed = Signal(object)
    committed = Signal(object)
    true_pixels_toggled = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.enhancement = self._stored = Enhancement()
        self.active = PlainLabel(wrap=True)
        self.grey = tick_box("Grey")
        self.true_pixels = tick_box("True pixels", tip="Show each recorded pixel as a block.")
        self.reset_button = button("Reset", lambda: self._set_at_once(Enhancement()))
        self.sliders: dict[str, QSlider] = {}
        self._values: dict[str, PlainLabel] = {}
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for line, (name, setting) in enumerate(_SETTINGS.items()):
            title = PlainLabel(setting.title, "muted" if name in _SERVES else "text")
            self.sliders[name] = self._slider(name, setting)
            self._values[name] = value = PlainLabel()
            value.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            value.setFixedWidth(value.fontMetrics().horizontalAdvance("00.00"))
            for place, widget in enumerate((title, self.sliders[name], value)):
                grid.addWidget(widget, line, place)
        switches = row(self.grey, self.true_pixels, None, self.reset_button)
        self.setLayout(column(switches, grid, self.active))

        self.grey.clicked.connect(lambda on: self._set_at_once(replace(self.enhancement, grey=on)))
        self.true_pixels.toggled.connect(self.true_pixels_toggled)
        self._settling.timeout.connect(self.commit)
        self._refresh()

    def set_enhancement(self, enhancement: Enhancement) -> None:
        """Show what is stored. Call `commit` first if the panel moves on to another picture."""
        self._settling.stop()
        self.enhancement = self._stored = enhancement
        self._refresh()

    def commit(self) -> None:
        """Emit `committed` now, if an edit is waiting."""
        self._settling.stop()
        if self.enhancement != self._stored:
            self._stored = self.enhancement
            self.committed.emit(self.enhancement)

    def hideEvent(self, event: QHideEvent) -> None:
        self.commit()

    def _slider(self, name: str, setting: _Setting) -> QSlider:
        least, most = LIMITS[name]
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setRange(round(least / setting.step), round((setting.most or most) / setting.step))
        slider.setAccessibleName(setting.title)
        slider.setToolTip(tooltip(setting.tip))
        slider.valueChanged.connect(lambda steps: self._slid(name, round(steps * setting.step, 2)))
        slider.sliderReleased.connect(self.commit)
        return slider

    def _slid(self, name: str, value: float) -> None:
        if name == "black":
            value = min(value, self.enhancement.white - 1)
        elif name == "white":
            value = max(value, self.enhancement.black + 1)
        self._preview(Enhancement.from_json(self.enhancement.to_json() | {name: value}))
        if not self.sliders[name].isSliderDown():
            self._settling.start()

    def _set_at_once(self, enhancement: Enhancement) -> None:
        self._preview(enhancement)
        self.commit()

    def _preview(self, enhancement: Enhancement) -> None:
        self.enhancement = enhancement
        self._refresh()
        self.previewed.emit(enhancement)

    def _refresh(self) -> None:
        values, untouched = self.enhancement.to_json(), Enhancement().to_json()
        for name, slider in self.sliders.items():
            with QSignalBlocker(slider):
                slider.setValue(round(values[name] / _SETTINGS[name].step))
            slider.setEnabled(name not in _SERVES or bool(values[_SERVES[name]]))
            changed = slider.isEnabled() and values[name] != untouched[name]
            self._values[name].say(f"{values[name]:g}", "accent" if changed else "muted")
        self.grey.setChecked(self.enhancement.grey)
        self.reset_button.setEnabled(bool(self.enhancement))
        if steps := self.enhancement.describe():
            self.active.say(f"Active: {'; '.join(steps)}.", "accent")
        else:
            self.active.say("Nothing is active: this is the original.", "muted")
