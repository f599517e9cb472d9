"""Enhancing one of the two pictures on view. Each change is a logged step."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QTabBar, QWidget

from earlab.core.enhance import Enhancement
from earlab.gui.pages.cases.pictures import CasePictures
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets.basic import PlainLabel, column
from earlab.gui.widgets.enhancement_panel import EnhancementPanel
from earlab.gui.widgets.theme import GAP, MARGIN

_ADVICE = (
    "This changes how you see one picture. It is logged, and the report prints it beside the "
    "original. The score never uses it."
)


class EnhanceTab(QWidget):
    """`which` chooses the questioned picture or the reference."""

    def __init__(self, session: CaseSession, pictures: CasePictures) -> None:
        super().__init__()
        self._session, self._pictures = session, pictures
        self._editing: tuple[object, str | None] = None, None
        self.which, self.panel = QTabBar(drawBase=False), EnhancementPanel()
        for _ in range(2):
            self.which.addTab("")
        advice = PlainLabel(_ADVICE, "muted", wrap=True)
        self.setLayout(column(self.which, self.panel, None, advice, margin=MARGIN, gap=GAP))
        self.which.currentChanged.connect(self._turn)
        self.panel.previewed.connect(self._preview)
        self.panel.committed.connect(self._store)
        session.leaving.connect(self.panel.commit)

    def refresh(self) -> None:
        """Show the chosen picture's enhancement."""
        with QSignalBlocker(self.which):
            for index, label in enumerate(self._session.on_view):
                self.which.setTabText(index, f"{('Questioned', 'Reference')[index]} {label or ''}")
        label = self._session.on_view[self.which.currentIndex()]
        if self._editing != (editing := (self._session.case, label)):
            self._editing = editing
            self.panel.set_enhancement(self._pictures.stored(label) if label else Enhancement())
        self.panel.setEnabled(label is not None)

    def _turn(self) -> None:
        self.panel.commit()
        self.refresh()

    def _preview(self, enhancement: Enhancement) -> None:
        if label := self._editing[1]:
            self._pictures.preview(label, enhancement)

    def _store(self, enhancement: Enhancement) -> None:
        if not (label := self._editing[1]):
            return

        def ended() -> None:
            """Never go on showing what could not be logged."""
            self._pictures.end_preview(label, enhancement)
            if self._editing[1] == label and self.panel.enhancement == enhancement:
                self.panel.set_enhancement(self._pictures.stored(label))

        self._session.take(
            lambda case, _: case.enhance(label, enhancement),
            lambda image: self._pictures.keep(label, enhancement, image),
            "Enhancing",
            ended,
        )
