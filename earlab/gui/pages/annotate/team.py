"""The Team menu: packing, opening, returning and merging batches, and each annotator's figures."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.annotate.questions import QuestionDialog, show_report
from earlab.gui.pages.annotate.session import Session
from earlab.gui.pages.annotate.worklist import Worklist
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import PlainLabel, chooser, tick_box
from earlab.gui.widgets.theme import settings
from earlab.workspace import batches, user_folder
from earlab.workspace.batches.batch_file import SUFFIX, read_batch, safe_name
from earlab.workspace.batches.packing import batch_files
from earlab.workspace.labels.team import HEADINGS, AnnotatorSummary

_KIND = dialogs.file_kind("Batches", [SUFFIX])
_RETURNS = f"Returned batches (*returned*{SUFFIX});;{_KIND}"
_FIGURES = (
    "Pace leaves out breaks of over five minutes. Dice is measured before any settling, and not "
    "where both annotators accepted a suggestion unchanged."
)


class TeamCommands:
    """The commands, and the questions that they ask first. `settle` shows the settling sheet."""

    def __init__(
        self, parent: QWidget, session: Session, worklist: Worklist, settle: Callable[[], None]
    ) -> None:
        self._parent, self._session, self._app_state = parent, session, session.app_state
        self._worklist, self._settle = worklist, settle

    def action_table(self) -> list[Action]:
        """Return the Team menu's rows."""
        session = self._session

        def sighted() -> bool:
            return session.open and not session.second_round

        return [
            Action("Team", "Pack a batch…", "", self.ask_pack, sighted),
            Action("Team", "Merge returned batches…", "", self.ask_merge, sighted),
            Action("Team", "Settle differences", "", self._settle, sighted),
            Action("Team", "Pace and agreement…", "", self.show_figures, sighted),
            Action("Team", SEPARATOR),
            Action("Team", "Open a batch…", "", self.ask_open),
            Action(
                "Team", "Return this batch…", "", self.return_batch, lambda: bool(session.batch)
            ),
        ]

    def ask_pack(self) -> None:
        """Ask who is to label which images, and write their files."""
        listed, marked = self._app_state.images.ids, self._app_state.marked
        unchecked = [each for each in listed if each not in self._worklist.done]
        sets = {"The selected": marked} if len(marked) > 1 else {}
        sets |= {"The list's unchecked": unchecked} if unchecked else {}
        sets |= {"The whole list": listed}
        which = chooser(
            "Images", {f"{x}: {counted(len(ids), 'image')}": x for x, ids in sets.items()}
        )
        names = QLineEdit(
            str(settings().value("team", "")), placeholderText="Names, with commas between"
        )
        names.setAccessibleName("Annotators")
        overlap = QSpinBox(suffix=" % of the images go to two annotators", maximum=100, value=10)
        blind = tick_box("Blind: show them neither the present labels nor suggestions")

        def pack() -> None:
            annotators = [name for name in names.text().split(",") if name.strip()]
            batch_files("", annotators)  # Refuses bad names while they can still be corrected.
            settings().setValue("team", names.text())
            ids = sets[which.currentData()]
            self._pack(annotators, ids, overlap.value() / 100, blind.isChecked())

        form = QFormLayout()
        for title, field in (("Annotators", names), ("Images", which), ("Overlap", overlap)):
            form.addRow(title, field)
        about = PlainLabel("Each annotator gets one file, with the images inside.", "muted")
        QuestionDialog(self._parent, "Pack a batch", {"Pack…": pack}, form, blind, about)
        names.setFocus()

    def ask_open(self) -> None:
        """Ask for a batch to label."""
        if path := dialogs.open_file(self._parent, "Open a batch", _KIND):
            self.take([path])

    def ask_merge(self) -> None:
        """Ask for the files that annotators have returned."""
        if paths := dialogs.open_files(self._parent, "Merge returned batches", _RETURNS):
            self._merge(paths)

    def take(self, paths: Sequence[Path]) -> None:
        """Open a batch that is on its way out, or merge those that have come back."""

        def work(progress: Progress) -> Path | None:
            info = read_batch(paths[0]).info
            if info.returned:
                return None
            name = safe_name(f"{info.annotator} {info.packed[:10]} {info.id[-4:]}")
            with batches.open_batch(paths[0], user_folder() / "Batches" / name, progress) as opened:
                return opened.folder

        def done(folder: Path | None) -> None:
            if folder:
                FileCommands(self._parent, self._app_state).switch(folder)
            else:
                self._merge(paths)

        self._app_state.jobs.start(work, done, title="Opening the batch")

    def return_batch(self) -> None:
        """Ask where to write this batch's labels."""
        labels, name = self._session.labels, safe_name(f"{self._session.author} returned{SUFFIX}")
        left = len(self._app_state.images.files) - len(self._worklist.done)
        if not (path := dialogs.save_file(self._parent, "Return this batch", name, _KIND)):
            return

        def done(changed: int) -> None:
            rest = f" {counted(left, 'image')} still unchecked can follow later." if left else ""
            self._app_state.messages.info(
                f"Send {path.name} back: it has your work on {counted(changed, 'image')}.{rest}"
            )

        self._session.read("Writing", lambda _: batches.return_batch(labels, path, True), done)

    def show_figures(self) -> None:
        """Show each annotator's pace and agreement."""
        labels = self._session.labels

        def done(team: list[AnnotatorSummary]) -> None:
            about = PlainLabel(_FIGURES, "muted", wrap=True)
            QuestionDialog(self._parent, "Pace and agreement", {}, _table(team), about)

        self._session.read("Comparing annotators", lambda _: labels.team(), done)

    def _pack(self, annotators: list[str], ids: list[int], overlap: float, blind: bool) -> None:
        if not (folder := dialogs.open_folder(self._parent, "A folder for the annotators' files")):
            return
        there = [x.name for x in batch_files(folder, annotators).values() if x.exists()]
        if there and not dialogs.confirm(self._parent, f"Replace {', '.join(there)}?", "Replace"):
            return

        def done(packed: batches.Packed) -> None:
            self._app_state.messages.info(f"{packed.summary()} Their files are in {folder}")
            show_report(self._parent, "Pack a batch", packed.summary(), packed.left_out)

        labels = self._session.labels
        work = partial(
            batches.pack_batch, labels, folder, annotators, ids, overlap, blind, bool(there)
        )
        self._session.read("Packing", work, done)

    def _merge(self, paths: Sequence[Path]) -> None:
        def done(report: batches.MergeReport) -> None:
            self._app_state.messages.info(report.summary())
            if report.to_settle:
                self._settle()
            show_report(self._parent, "Merge", report.summary(), report.left_out)

        work = partial(batches.merge_batches, self._session.labels, paths)
        self._session.command("Merging", work, done)


def _table(team: list[AnnotatorSummary]) -> QTableWidget:
    table = QTableWidget(len(team), len(HEADINGS))
    table.setHorizontalHeaderLabels(HEADINGS)
    table.verticalHeader().hide()
    table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.horizontalHeader().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setMinimumWidth(780)
    for line, annotator in enumerate(team):
        for place, text in enumerate(annotator.cells()):
            item = QTableWidgetItem(text)
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            table.setItem(line, place, item)
    return table
