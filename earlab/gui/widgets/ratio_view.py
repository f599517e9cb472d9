"""A likelihood ratio in one sentence and one plot, with its validation a click away."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF
from PySide6.QtWidgets import QDialog, QWidget

from earlab.core.arrays import Array
from earlab.core.likelihood.curve import TIPPETT_AT
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, row
from earlab.gui.widgets.theme import MARGIN, ORANGE, SKY, colours

_ALIGN = Qt.AlignmentFlag


class _Curves(NamedTuple):
    """Two curves over `across`, and this comparison's place on that axis."""

    across: Array
    different: Array | None
    same: Array | None
    mark: float
    caption: str
    ticks: dict[float, str]


class _CurvePlot(QWidget):
    """Different people in dashed orange, one person in blue, and a line at this comparison."""

    def __init__(self, height: int) -> None:
        super().__init__()
        self.curves: _Curves | None = None
        self.setFixedHeight(height)

    def show_curves(self, curves: _Curves | None) -> None:
        self.curves = curves
        self.setVisible(curves is not None)
        self.setAccessibleName(curves.caption if curves else "")
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (curves := self.curves):
            return
        scheme, line = colours(), self.fontMetrics().height()
        whole = QRectF(self.rect())
        area = whole.adjusted(1, line + 4, -1, -(2 if curves.ticks else 1) * line - 4)

        def x_of(value: float) -> float:
            return float(np.interp(value, curves.across[[0, -1]], (area.left(), area.right())))

        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            xs = [x_of(value) for value in curves.across]
            top = max(x.max() for x in (curves.different, curves.same) if x is not None)
            for values, colour, style in (
                (curves.different, ORANGE, Qt.PenStyle.DashLine),
                (curves.same, SKY, Qt.PenStyle.SolidLine),
            ):
                if values is not None:
                    ys = area.bottom() - area.height() * values / max(top, 1e-9)
                    _paint_curve(painter, list(map(QPointF, xs, ys)), area, colour, style)
            painter.setPen(QColor(scheme.faint))
            painter.drawLine(area.bottomLeft(), area.bottomRight())
            painter.setPen(QPen(QColor(scheme.text), 2))
            mark = x_of(curves.mark)
            painter.drawLine(QPointF(mark, area.top()), QPointF(mark, area.bottom()))
            painter.setPen(QColor(scheme.warning))
            painter.drawText(whole, _ALIGN.AlignLeft | _ALIGN.AlignTop, "Different people")
            painter.setPen(QColor(scheme.accent))
            painter.drawText(whole, _ALIGN.AlignRight | _ALIGN.AlignTop, "Same person")
            painter.setPen(QColor(scheme.muted))
            painter.drawText(whole, _ALIGN.AlignHCenter | _ALIGN.AlignBottom, curves.caption)
            for value, words in curves.ticks.items():
                place = QRectF(x_of(value) - 50, area.bottom() + 2, 100, line)
                painter.drawText(place, _ALIGN.AlignCenter, words)


def _paint_curve(
    painter: QPainter, points: list[QPointF], area: QRectF, colour: str, style: Qt.PenStyle
) -> None:
    fill = QColor(colour)
    fill.setAlphaF(0.22)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(fill)
    painter.drawPolygon(QPolygonF([area.bottomLeft(), *points, area.bottomRight()]))
    painter.setPen(QPen(QColor(colour), 1.6, style))
    painter.drawPolyline(QPolygonF(points))


class ValidationDialog(QDialog):
    """How ratios did in comparisons like this one, and all that the result rests on."""

    def __init__(self, parent: QWidget, result: LikelihoodRatio) -> None:
        super().__init__(parent)
        self.setWindowTitle("Validation")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        plot = _CurvePlot(200)
        plot.show_curves(_tippett_curves(result))
        ids = f"Matcher {result.matcher_id}; calibration {result.calibration_id}"
        if result.population_id:
            ids += f"; population {result.population_id[:16]}"
        texts = [PlainLabel(line, wrap=True) for line in result.validation_lines()]
        if result.matcher_id:
            texts.append(PlainLabel(ids + ".", "muted", wrap=True))
        for label in texts:
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        close = row(None, button("Close", self.accept, primary=True))
        self.setLayout(column(Heading(result.title(), 1.25), plot, *texts, close, margin=MARGIN))
        self.setMinimumWidth(620)


class RatioView(QWidget):
    """The ratio is never shown without its population."""

    def __init__(self) -> None:
        super().__init__()
        self.result: LikelihoodRatio | None = None
        self.title, self.finding = Heading("", 1.25), PlainLabel(wrap=True)
        self.plot, self.basis = _CurvePlot(120), PlainLabel(tone="muted", wrap=True)
        self.plot.setToolTip(
            "This score, among those of strangers and of true pairs of like quality. "
            "By itself, a score is not evidence."
        )
        self.validation_button = button("Validation…", self.show_validation)
        self.buttons = row(self.validation_button, None, gap=4)
        self.setLayout(column(self.title, self.finding, self.plot, self.basis, self.buttons, gap=6))
        self.show_result(None)

    def show_result(self, result: LikelihoodRatio | None) -> None:
        """Show a result, or nothing."""
        self.result = result
        self.setVisible(result is not None)
        if result is None:
            return
        finding, *basis = result.sentences()
        curves = _score_curves(result)
        if result.score is not None and not curves:
            basis.append(f"Score {result.score:.2f}, which by itself is not evidence.")
        self.title.setText(result.title())
        self.finding.setText(finding)
        self.plot.show_curves(curves)
        self.basis.setText("\n".join(basis))
        self.validation_button.setVisible(result.validation is not None)

    def show_validation(self) -> None:
        """Open the validation of the result that is on show."""
        if self.result:
            ValidationDialog(self, self.result).open()


def _score_curves(result: LikelihoodRatio) -> _Curves | None:
    if result.score is None or not (densities := result.densities()):
        return None
    return _Curves(*densities, result.score, f"The line is this score, {result.score:.1f}", {})


def _tippett_curves(result: LikelihoodRatio) -> _Curves | None:
    if result.log10_lr is None or not (validation := result.validation):
        return None
    return _Curves(
        TIPPETT_AT,
        np.array(validation.tippett_impostor),
        np.array(validation.tippett_genuine),
        result.log10_lr,
        "The share of comparisons that reach each ratio. The line is this one.",
        {-3: "1/1,000", -2: "1/100", -1: "1/10", 0: "1", 1: "10", 2: "100", 3: "1,000"},
    )
