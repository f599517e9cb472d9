"""CPR's run on one ear, played back stage by stage."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QEasingCurve, QPointF, QRectF, Qt, QVariantAnimation
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractSlider, QWidget

from earlab.core.arrays import Array
from earlab.core.geometry import Ellipse
from earlab.gui.widgets.basic import ElidedLabel, PlainLabel, column, row
from earlab.gui.widgets.canvas import Canvas, Layer, draw_dots, draw_ear, draw_line
from earlab.gui.widgets.canvas.draw import polygon
from earlab.gui.widgets.icons import GlyphButton
from earlab.gui.widgets.theme import ORANGE, SKY, YELLOW, colour, colours

if TYPE_CHECKING:
    from earlab.core.locate import CprTrace

_PLAY_MS = 2500


class Restarts(Layer):
    """Every restart's ellipse at one stage, the winner's, and the pixels that its fern compares."""

    fit: "CprTrace | None" = None
    stage = 0

    def paint(self, painter: QPainter) -> None:
        if not self.fit:
            return
        poses, scale, ink = self.fit.poses[self.stage], self.canvas.scale(), QColor(ORANGE)
        settled = self.stage == len(self.fit.poses) - 1
        ink.setAlphaF(0.035 if settled else 0.35)
        painter.setPen(QPen(ink, 0))
        centres = self.canvas.to_screen(poses[:, :2]).tolist()
        for centre, (major, minor, angle) in zip(centres, poses[:, 2:].tolist(), strict=True):
            painter.translate(*centre)
            painter.rotate(angle)
            painter.drawEllipse(QPointF(), minor * scale, major * scale)
            painter.resetTransform()
        if not settled:
            draw_ear(painter, self.canvas, Ellipse(*poses[self.fit.winner]), ORANGE, 2)
            pairs = self.canvas.to_screen(self.fit.pixel_pairs(self.stage))
            for pair in pairs:
                draw_line(painter, pair, YELLOW, 1)
            draw_dots(painter, pairs, YELLOW)


class Timeline(QAbstractSlider):
    """The stage slider, drawn as the curves of spread and error."""

    def __init__(self) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal)
        self.setAccessibleName("CPR stage")
        self.curves: list[tuple[Array, str]] = []
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFixedHeight(64)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QColor(colours().accent if self.hasFocus() else colours().line))
            painter.setBrush(QColor(colours().base))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 5, 5)
            if not self.curves:
                return
            area, top = self._area(), max(values.max() for values, _ in self.curves) or 1
            across = np.linspace(area.left(), area.right(), self.maximum() + 1)
            now, every = across[self.value()], slice(None, None, max(1, len(across) // 128))
            painter.setPen(QPen(colour("muted"), 1))
            painter.drawLine(QPointF(now, 3), QPointF(now, self.height() - 3))
            for values, ink in self.curves:
                points = np.column_stack([across, area.bottom() - values / top * area.height()])
                painter.setPen(QPen(QColor(ink), 1.6))
                painter.drawPolyline(polygon(points[every]))
                draw_dots(painter, points[self.value()], ink, 3.5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        area = self._area()
        stage = (event.position().x() - area.left()) / area.width() * self.maximum()
        self.setSliderPosition(round(stage))
        self.triggerAction(QAbstractSlider.SliderAction.SliderMove)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(10, 8, -10, -8)


class Player(QWidget):
    """Play, pause, step and scrub, over the `Restarts` that it lays on a canvas."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.restarts, self.timeline = Restarts(canvas), Timeline()
        canvas.layers.insert(0, canvas.layers.pop())  # Under the ellipse and its handles.
        self.play_button = GlyphButton("play", "Play or pause (Space)")
        back, forward = (
            GlyphButton("back", "Stage back (,)"),
            GlyphButton("forward", "Stage on (.)"),
        )
        self.stage, self.spread, self.error = (
            ElidedLabel(),
            PlainLabel(tone="warning"),
            PlainLabel(tone="accent"),
        )
        self.spread.setToolTip("The restarts' mean distance from their median, in ear lengths")
        self.error.setToolTip(
            "The winning restart's distance from the blue ellipse, in ear lengths"
        )
        controls = row(back, self.play_button, forward, gap=0)
        words = row(controls, (self.stage, 1), self.spread, self.error, gap=12)
        self.setLayout(column(words, self.timeline, gap=4))
        self._error_name = ""

        # Most of the movement comes in the first stages, so they get most of the time.
        self._clock = QVariantAnimation(self, startValue=0.0, endValue=1.0, duration=_PLAY_MS)
        self._clock.setEasingCurve(QEasingCurve.Type.InQuad)
        self._clock.valueChanged.connect(self._tick)
        self._clock.stateChanged.connect(self._refresh)
        self.timeline.valueChanged.connect(self._refresh)
        self.timeline.actionTriggered.connect(self._clock.stop)
        self.play_button.clicked.connect(self.toggle)
        back.clicked.connect(lambda: self.step(-1))
        forward.clicked.connect(lambda: self.step(1))
        self.show_fit(None)

    @property
    def playing(self) -> bool:
        """Whether the stages are running."""
        return self._clock.state() == QVariantAnimation.State.Running

    def show_fit(self, fit: "CprTrace | None", truth: Ellipse | None = None) -> None:
        """Show a run, with its error against `truth` or else its own result. A new run plays."""
        new = fit is not self.restarts.fit
        self.restarts.fit, self.timeline.curves = fit, []
        self._error_name = "Error" if truth else "To go"
        self.setEnabled(fit is not None)
        if fit:
            self.timeline.curves = [(fit.spread(), ORANGE), (fit.error(truth or fit.ear), SKY)]
        if new:
            self._clock.stop()
            self.timeline.setRange(0, len(fit.poses) - 1 if fit else 0)
            if fit:
                self._clock.start()
                self.timeline.setValue(0)
        self._refresh()

    def toggle(self) -> None:
        """Pause, or play on from the current stage; from the last, start again."""
        if self.playing:
            self._clock.stop()
        elif last := self.timeline.maximum():
            share = self.timeline.value() % last / last
            self._clock.start()
            self._clock.setCurrentTime(round(_PLAY_MS * share**0.5))

    def step(self, stages: int) -> None:
        """Pause, and move by so many stages."""
        self._clock.stop()
        self.timeline.setValue(self.timeline.value() + stages)

    def finish(self) -> None:
        """Pause at the last stage."""
        self.step(self.timeline.maximum())

    def _tick(self, share: float) -> None:
        self.timeline.setValue(round(share * self.timeline.maximum()))

    def _refresh(self) -> None:
        stage, curves = self.timeline.value(), self.timeline.curves
        self.restarts.stage = stage
        self.play_button.glyph = "pause" if self.playing else "play"
        self.stage.setText(f"CPR stage {stage} of {self.timeline.maximum()}" if curves else "")
        self.spread.setText(f"Spread {curves[0][0][stage]:.1%}" if curves else "")
        self.error.setText(f"{self._error_name} {curves[1][0][stage]:.1%}" if curves else "")
        for widget in (self.restarts.canvas, self.timeline, self.play_button):
            widget.update()
