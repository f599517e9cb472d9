"""What the two tabs share: a button that starts or cancels, forms, and tables of figures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFormLayout,
    QFrame,
    QHeaderView,
    QStackedLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from earlab.core.progress import Progress, Step
from earlab.gui.pages.train.source import SampleSource
from earlab.gui.state.app_state import AppState
from earlab.gui.state.jobs import Job
from earlab.gui.widgets.basic import EmptyState, button, tooltip
from earlab.gui.widgets.theme import GAP

Result = TypeVar("Result")


class Task(QWidget):
    """A tab that runs one job at a time. It shows `empty` until it has `results` to show.

    The page puts `form`, the tab's settings, in its side panel.
    """

    def __init__(
        self, app_state: AppState, source: SampleSource, verb: str, empty: EmptyState
    ) -> None:
        super().__init__()
        self.app_state, self.source, self.verb = app_state, source, verb
        self.job: Job | None = None
        self.form, self.results = QWidget(), QWidget()
        self.go = button(verb, lambda: self.cancel() if self.job else self.start(), primary=True)
        self.views = QStackedLayout(self)
        self.views.addWidget(empty)
        self.views.addWidget(self.results)
        source.recounted.connect(self.refresh)

    @property
    def can_start(self) -> bool:
        """Whether there are labels, and no job is running."""
        return self.source.has_labels and not self.job

    def start(self) -> None:
        """Begin, with the form's settings."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the present state."""
        self.go.setText("Cancel" if self.job else self.verb)
        self.go.setEnabled(self.can_start or bool(self.job))

    def cancel(self) -> None:
        """Stop the job. Earlier results stay."""
        if self.job:
            self.job.cancel()

    def run(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        stepped: Callable[[Step], object] | None = None,
    ) -> None:
        """Run `work` in the background."""

        def ended() -> None:
            self.job = None
            self.refresh()

        self.job = self.app_state.jobs.start(work, done, title=title, stepped=stepped, ended=ended)
        self.refresh()


def form(fields: Mapping[str, QWidget]) -> QFormLayout:
    """Lay fields out beside their names."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(GAP)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, field in fields.items():
        layout.addRow(name, field)
    return layout


class FigureTable(QTreeWidget):
    """Rows of plain text, whose column `wide` takes the spare room."""

    def __init__(self, name: str, headings: Sequence[str], wide: int = 0) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setHeaderLabels(list(headings))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(wide, QHeaderView.ResizeMode.Stretch)

    def add(self, cells: Iterable[str], tip: str = "", bold: bool = False) -> None:
        """Append a row."""
        item, font = QTreeWidgetItem(self, list(cells)), self.font()
        font.setBold(bold)
        for index in range(self.columnCount()):
            item.setToolTip(index, tooltip(tip))
            item.setFont(index, font)
