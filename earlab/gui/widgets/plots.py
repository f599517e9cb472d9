"""Plots in the window's own colours. pyqtgraph is slow to import: keep this off start-up."""

import pyqtgraph as pg
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

from earlab.gui.widgets.basic import column
from earlab.gui.widgets.theme import SERIES, colours


class Plot(QWidget):
    """A still plot with a legend. `item` is pyqtgraph's `PlotItem`, which reads names as HTML."""

    def __init__(self, across: str, up: str) -> None:
        super().__init__()
        self.view = pg.PlotWidget(enableMenu=False)
        self.item = self.view.getPlotItem()
        self.item.setMouseEnabled(False, False)
        self.item.hideButtons()
        self.item.showGrid(True, True, 0.15)
        self.item.setContentsMargins(4, 12, 16, 4)
        self.legend = self.item.addLegend(offset=(-10, 10))
        for side, title in (("bottom", across), ("left", up)):
            self.item.getAxis(side).enableAutoSIPrefix(False)
            self.item.setLabel(side, title)
        self.setLayout(column(self.view))
        self._recolour()

    def curve(self, name: str | None = None, series: int = 0) -> pg.PlotDataItem:
        """Add an empty curve in the `series`-th colour; fill it with ``setData(x, y)``."""
        pen = pg.mkPen(SERIES[series % len(SERIES)], width=2)
        return self.item.plot(name=name, pen=pen, antialias=True)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.layout():
            self._recolour()

    def _recolour(self) -> None:
        scheme = colours()
        self.view.setBackground(scheme.base)
        self.legend.setLabelTextColor(scheme.text)
        for _, label in self.legend.items:
            label.setText(label.text)
        for side in ("bottom", "left"):
            self.item.getAxis(side).setPen(scheme.faint)
            self.item.getAxis(side).setTextPen(scheme.muted)
