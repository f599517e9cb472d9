"""The gallery's dialog: browse, rename, merge and delete people, and mend what enrolment left."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QPushButton, QTabWidget, QWidget

from earlab.gui.gallery.duplicates import DuplicatesTab
from earlab.gui.gallery.editing import Editing
from earlab.gui.gallery.missed import MissedTab
from earlab.gui.gallery.people import PeopleTab
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import button, column, row
from earlab.gui.widgets.theme import GAP, MARGIN


class GalleryDialog(QDialog):
    """Everything in it is read and changed in the background."""

    def __init__(self, app_state: AppState, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Gallery")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(900, 640)
        self.editing = Editing(app_state, self)
        self.people, self.doubles = PeopleTab(self.editing), DuplicatesTab(self.editing)
        self.missed = MissedTab(self.editing)
        self.tabs = QTabWidget()
        self.tabs.addTab(self.people, "People")
        self.tabs.addTab(self.missed, "Not enrolled")
        self.tabs.addTab(self.doubles, "Possible doubles")
        footer = row((self.editing.status, 1), button("Close", self.reject))
        footer.setContentsMargins(GAP, 0, GAP, 0)
        self.setLayout(column(self.tabs, footer, margin=MARGIN))
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Or Enter in the filter would press Rename.
        self.missed.count_changed.connect(self._show_missed)
        self.tabs.currentChanged.connect(self._tab_changed)
        app_state.gallery_changed.connect(self._reload)
        app_state.labels_changed.connect(self.missed.reload)
        app_state.workspace_closing.connect(self.reject)

    def setVisible(self, visible: bool) -> None:
        super().setVisible(visible)
        self.editing.set_open(visible)
        self._reload()

    def _reload(self) -> None:
        self.people.reload()
        self.missed.reload()
        self.doubles.forget()
        self._tab_changed()

    def _tab_changed(self) -> None:
        if self.tabs.currentWidget() is self.doubles:
            self.doubles.look()

    def _show_missed(self, count: int) -> None:
        title = f"Not enrolled ({count:,})" if count else "Not enrolled"
        self.tabs.setTabText(self.tabs.indexOf(self.missed), title)
