"""Saving a ranking as a CSV table, or as a picture."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from earlab.core.errors import FileError
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import method_title
from earlab.gui.widgets.figures import FIGURE_KINDS, figure_bytes
from earlab.gui.widgets.theme import GAP, MARGIN, colour

if TYPE_CHECKING:
    from earlab.workspace.gallery import Ranking


class _Figure(QWidget):
    """Lines of text above whole widgets, even those that the window has to scroll."""

    def __init__(self, lines: Sequence[str], parts: Sequence[QWidget]) -> None:
        super().__init__()
        self._lines, self._parts = lines, [part.grab() for part in parts]
        self._heights = [part.height() + GAP for part in parts]
        height = len(lines) * self.fontMetrics().lineSpacing() + sum(self._heights)
        self.resize(max(part.width() for part in parts) + 2 * MARGIN, height + 2 * MARGIN)

    def paintEvent(self, event: QPaintEvent) -> None:
        metrics, top = self.fontMetrics(), MARGIN
        with QPainter(self) as painter:
            painter.setPen(colour("text"))
            for line in self._lines:
                line = metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, self.width() - 24)
                painter.drawText(MARGIN, top + metrics.ascent(), line)
                top += metrics.lineSpacing()
            for part, height in zip(self._parts, self._heights, strict=True):
                painter.drawPixmap(QPoint(MARGIN, top + GAP), part)
                top += height


def save_ranking(
    parent: QWidget,
    app_state: AppState,
    ranking: "Ranking",
    probe_names: Sequence[str],
    words: Sequence[str],
    parts: Sequence[QWidget],
) -> None:
    """Ask for a file. A picture shows `parts` under the probes' names, the method and `words`."""
    suggested = f"{Path(probe_names[0]).stem} candidates.csv"
    path = dialogs.save_file(parent, "Save the list", suggested, f"Table (*.csv);;{FIGURE_KINDS}")
    if not path:
        return
    if path.suffix.lower() == ".csv":
        from earlab.workspace.gallery.table import ranking_csv  # It loads the label formats.

        app_state.save_output(path, lambda _: ranking_csv(ranking, probe_names))
        return
    with app_state.messages.reporting():
        if path.suffix.lower() not in (".png", ".svg"):
            raise FileError(path, "the list's name ends in .csv, .png or .svg")
        probes = ", ".join(dict.fromkeys(probe_names))
        figure = _Figure(
            [f"{probes}  ·  {method_title(ranking.method)}", "  ·  ".join(words)], parts
        )
        data = figure_bytes(figure, path)
        figure.deleteLater()
        app_state.save_output(path, lambda _: data)
