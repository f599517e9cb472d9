"""Small widgets that every page uses. Whatever text they are given stays plain text."""

import html
from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from earlab.core.arrays import Image
from earlab.gui.widgets.theme import GAP, MARGIN, Tone

Layout = TypeVar("Layout", bound=QBoxLayout)
Part = QWidget | QLayout | None | tuple[QWidget | QLayout, int]
"""A part of a row or column: None is a spring, and ``(part, n)`` stretches by n."""


class PlainLabel(QLabel):
    """A label whose text is never read as HTML."""

    def __init__(self, text: str = "", tone: Tone = "text", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setText(text)
        self.setProperty("tone", tone)

    def say(self, text: str, tone: Tone = "text") -> None:
        """Change the text and its colour."""
        self.setText(text)
        if tone != self.property("tone"):
            self.setProperty("tone", tone)
            self.style().polish(self)


class ElidedLabel(PlainLabel):
    """One line of any length, which is shortened to the room that it gets."""

    def __init__(self, text: str = "", tone: Tone = "text") -> None:
        super().__init__(text, tone)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment() | Qt.TextFlag.TextSingleLine, text)


class Heading(PlainLabel):
    """The title of a panel."""

    def __init__(self, text: str, scale: float = 1.0) -> None:
        super().__init__(text)
        font = self.font()
        font.setWeight(QFont.Weight.DemiBold)
        font.setPointSizeF(font.pointSizeF() * scale)
        self.setFont(font)


class EmptyState(QWidget):
    """What a page shows when it has nothing to show: a title, what to do next, and buttons."""

    def __init__(self, title: str = "", advice: str = "", *buttons: QWidget) -> None:
        super().__init__()
        self.title, self.advice = Heading(title, 1.35), PlainLabel(advice, "muted", wrap=True)
        self.advice.setMaximumWidth(520)
        for label in (self.title, self.advice):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        parts = self.title, row(None, (self.advice, 100), None), row(None, *buttons, None)
        self.setLayout(column(None, *parts, None, margin=MARGIN, gap=MARGIN))

    def say(self, title: str, advice: str = "") -> None:
        """Change the words."""
        self.title.setText(title)
        self.advice.setText(advice)


def button(
    title: str, run: Callable[[], object], tip: str = "", primary: bool = False
) -> QPushButton:
    """Return a button that leaves the keyboard's focus where it is when clicked."""
    made = QPushButton(title)
    made.setProperty("primary", primary)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(lambda: run())
    return made


def chooser(name: str, choices: Mapping[str, object], default: object = None) -> QComboBox:
    """Return a drop-down list of words; `currentData` gives the value that they stand for."""
    made = QComboBox()
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setAccessibleName(name)
    made.setToolTip(tooltip(name))
    for words, value in choices.items():
        made.addItem(words, value)
    made.setCurrentIndex(max(made.findData(default), 0))
    return made


def tick_box(title: str, checked: bool = False, tip: str = "") -> QCheckBox:
    """Return a tick box that leaves the keyboard's focus where it is when clicked."""
    made = QCheckBox(title)
    made.setChecked(checked)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setToolTip(tooltip(tip))
    return made


def row(*parts: Part, margin: int = 0, gap: int = GAP) -> QHBoxLayout:
    """Lay parts out from left to right."""
    return _fill(QHBoxLayout(), parts, margin, gap)


def column(*parts: Part, margin: int = 0, gap: int = GAP) -> QVBoxLayout:
    """Lay parts out from top to bottom."""
    return _fill(QVBoxLayout(), parts, margin, gap)


def panel(layout: QLayout) -> QWidget:
    """Return a plain widget that holds a layout."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def tooltip(text: str) -> str:
    """Return a tooltip that shows `text` as typed; Qt would guess whether it is HTML."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def method_title(name: str) -> str:
    """Return a method's name as menus show it: "Default", or "BSIF + SVM"."""
    words = name.upper().replace("ULBP", "uLBP").split("-")
    return " + ".join(words) if words[1:] else name.capitalize()


def to_qimage(image: Image) -> QImage:
    """Return a copy of uint8 grey, RGB or RGBA pixels. Any thread may call it."""
    pixels, kind = np.ascontiguousarray(image), QImage.Format
    channels = 1 if pixels.ndim == 2 else pixels.shape[2]
    layout = {1: kind.Format_Grayscale8, 3: kind.Format_RGB888, 4: kind.Format_RGBA8888}[channels]
    shared = QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], layout)
    return shared.convertToFormat(kind.Format_ARGB32 if channels == 4 else kind.Format_RGB32)


def _fill(layout: Layout, parts: tuple[Part, ...], margin: int, gap: int) -> Layout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(gap)
    for entry in parts:
        part, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, stretch)
        else:
            layout.addWidget(part, stretch)
    return layout
