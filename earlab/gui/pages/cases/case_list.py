"""The workspace's cases, each with its state and its next step."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHeaderView, QStackedWidget, QTreeWidget, QTreeWidgetItem, QWidget

from earlab.gui.widgets.basic import EmptyState, column, panel
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.cases import CaseSummary

_ADVICE = (
    "A case keeps the exhibits, each examiner's findings and a log of every step, and ends in a "
    "report to sign."
)


class CaseList(QStackedWidget):
    """`opened` gives a case's name. With no case, it shows the `offers`."""

    opened = Signal(str)

    def __init__(self, *offers: QWidget) -> None:
        super().__init__()
        self.names: list[str] = []
        self.table = QTreeWidget()
        self.table.setRootIsDecorated(False)
        self.table.setAccessibleName("Cases")
        self.table.setHeaderLabels(
            ["Case", "State", "Exhibits", "Last worked on (UTC)", "Next step"]
        )
        self.table.setStyleSheet("QTreeView::item { padding: 6px 12px 6px 2px; }")
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.header().setMaximumSectionSize(520)
        for chosen in (self.table.itemClicked, self.table.itemActivated):
            chosen.connect(lambda item: self.opened.emit(item.text(0)))
        self.addWidget(panel(column(self.table, margin=MARGIN)))
        self.addWidget(EmptyState("No cases yet", _ADVICE, *offers))
        self.setFocusProxy(self.table)

    def show_cases(self, summaries: Sequence[CaseSummary]) -> None:
        """List the cases, the last worked on first."""
        self.names = [each.name for each in summaries]
        self.table.clear()
        for each in sorted(summaries, key=lambda summary: summary.last_worked, reverse=True):
            worked = each.last_worked[:16].replace("T", " ")
            texts = [each.name, each.state, str(each.exhibits), worked, each.next_step]
            self.table.addTopLevelItem(QTreeWidgetItem(texts))
        if first := self.table.topLevelItem(0):
            self.table.setCurrentItem(first)
        self.setCurrentIndex(0 if summaries else 1)
