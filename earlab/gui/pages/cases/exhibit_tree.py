"""A case's exhibits, by person."""

from PySide6.QtCore import QModelIndex, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from earlab.core.arrays import Image
from earlab.gui.pages.cases.pictures import CasePictures
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets.basic import to_qimage, tooltip
from earlab.gui.widgets.theme import colour
from earlab.workspace.cases import CasePerson, Exhibit
from earlab.workspace.cases.exhibits import ROLES

_LABEL = Qt.ItemDataRole.UserRole
_SHORT_NAME = 11
_ICON = QSize(30, 44)
_LOOSE = {"questioned": "Questioned material", "reference": "Other references"}
_KINDS = {"questioned": "Questioned", "reference": "Suspect"}


def untinted_icon(image: Image) -> QIcon:
    """Return an icon whose colours stay true when it is selected."""
    icon, picture = QIcon(), QPixmap.fromImage(to_qimage(image))
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        icon.addPixmap(picture, mode)
    return icon


def _title(person: CasePerson) -> str:
    """Return a person's heading, with a long name on a line of its own."""
    heading = f"{_KINDS[person.role]} {person.label}"
    between = "\n" if len(person.name) > _SHORT_NAME else ": "
    return between.join(filter(None, [heading, person.name]))


class ExhibitTree(QTreeWidget):
    """Choosing a line turns the session to it. The lines on view are in the accent colour."""

    def __init__(self, session: CaseSession, pictures: CasePictures) -> None:
        super().__init__()
        self._session, self._pictures = session, pictures
        self._items: dict[str, QTreeWidgetItem] = {}
        self._layout: object = None
        self._on_view: list[str | None] = []
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.setItemsExpandable(False)
        self.setIndentation(6)
        self.setIconSize(_ICON)
        self.setAccessibleName("People and exhibits")
        self.setStyleSheet("QTreeView::item { padding: 3px 0; }")
        self.currentItemChanged.connect(self._choose)
        self.itemClicked.connect(self._choose)

    @property
    def label(self) -> str | None:
        """The person or the exhibit of the current line."""
        item = self.currentItem()
        return item.data(0, _LABEL) if item else None

    def item_of(self, label: str) -> QTreeWidgetItem:
        """Return the line of a person or an exhibit."""
        return self._items[label]

    def refresh(self) -> None:
        """Show the case as it stands."""
        session, record = self._session, self._session.record
        owners = [(x.label, x.person) for x in record.exhibits.values()]
        with QSignalBlocker(self):
            if self._layout != (layout := (record.origin, list(record.people.values()), owners)):
                self._layout = layout
                self._rebuild()
            on_view: list[str | None] = [session.clip] if session.clip else session.on_view
            for label, exhibit in record.exhibits.items():
                self._show_exhibit(exhibit, label in on_view)
            if self.label in self._on_view and self.label not in on_view:
                self.setCurrentIndex(QModelIndex())  # Or a command would act on what has gone.
            self._on_view = on_view

    def _rebuild(self) -> None:
        record, current = self._session.record, self.label
        self.clear()
        self._items = {}
        for role in ROLES:
            groups = {None: _LOOSE[role]} | {
                label: _title(person)
                for label, person in record.people.items()
                if person.role == role
            }
            for owner, title in groups.items():
                exhibits = [x for x in record.with_role(role) if x.person == owner]
                if owner or exhibits:
                    self._add_group(owner, title, exhibits)
        self.expandAll()
        if current in self._items:
            self.setCurrentItem(self._items[current])

    def _add_group(self, owner: str | None, title: str, exhibits: list[Exhibit]) -> None:
        group, font = QTreeWidgetItem(self, [title]), self.font()
        font.setBold(True)
        group.setFont(0, font)
        group.setToolTip(0, tooltip(title))
        items = {x.label: QTreeWidgetItem(group) for x in exhibits}
        for label, item in ({owner: group} | items if owner else items).items():
            item.setData(0, _LABEL, label)
            self._items[label] = item

    def _show_exhibit(self, exhibit: Exhibit, on_view: bool) -> None:
        item, session = self._items[exhibit.label], self._session
        visible = session.record.may_see(exhibit.label, session.examiner)
        thumbnail = self._pictures.thumbnail(exhibit.label) if visible else None
        state = self._state(exhibit) if visible else "hidden until you lock"
        item.setText(0, f"{exhibit.label}  {exhibit.name}\n{state}")
        item.setIcon(0, QIcon() if thumbnail is None else untinted_icon(thumbnail))
        lines = [exhibit.name, *exhibit.custody, exhibit.stand_in, exhibit.withdrawn]
        item.setToolTip(0, tooltip("\n".join(filter(None, lines))))
        tone = colour("accent" if on_view else "muted")
        plain = not on_view and visible and exhibit.withdrawn is None
        item.setData(0, Qt.ItemDataRole.ForegroundRole, None if plain else tone)

    def _state(self, exhibit: Exhibit) -> str:
        if exhibit.withdrawn is not None:
            return "withdrawn"
        if exhibit.is_clip:
            return f"clip, {exhibit.frames:,} frames"
        if not exhibit.ear:
            return "choose its ear" if exhibit.ears_found else "no ear is marked"
        words = f"{exhibit.ear.side} ear, {2 * exhibit.ear.semi_major / exhibit.enlarged:.0f} px"
        return f"{words}, enhanced" if self._pictures.stored(exhibit.label) else words

    def _choose(self) -> None:
        if label := self.label:
            self._session.choose(label)
