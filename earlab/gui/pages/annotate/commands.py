"""Work on all the labels at once: importing, exporting, subjects, relinking and training."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QDialog, QLineEdit, QPlainTextEdit, QWidget

from earlab.core.errors import EarLabError
from earlab.core.progress import Progress
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.shell.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import Part, PlainLabel, button, chooser, column, counted, row
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.formats.catalogue import FORMATS, LABEL_SUFFIXES
from earlab.workspace.formats.exporting import export_labels
from earlab.workspace.formats.importing import Imported, import_labels
from earlab.workspace.labels.subjects import subject_from_name

_MOST_LINES = 2000
_PATTERNS = {
    "The folder's name": "folder",
    "The file's name, up to the first _ - . or space": "prefix",
    "The first number in the file's name": "number",
    "A regular expression on the file's name": "",
}


class QuestionDialog(QDialog):
    """A small dialog with one button that acts. It leaves the window's loop running."""

    def __init__(
        self, parent: QWidget, title: str, verb: str, act: Callable[[], object], *parts: Part
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self.go = button(verb, self.accept, primary=True)
        self.go.setDefault(True)
        self.accepted.connect(act)
        buttons = row(None, button("Close" if not verb else "Cancel", self.reject), self.go)
        self.setLayout(column(*parts, buttons, margin=MARGIN, gap=MARGIN))
        self.go.setVisible(bool(verb))
        self.open()


class LabelCommands:
    """The commands, and the questions that they ask first."""

    def __init__(self, parent: QWidget, model: AnnotationModel) -> None:
        self._parent, self._model, self._app_state = parent, model, model.app_state

    def action_table(self) -> list[Action]:
        """Return the rows of the File and Labels menus."""

        def sighted() -> bool:
            return not (self._model.blind or self._model.busy)

        def trained() -> bool:
            return self._app_state.workspace.models.path("locator") is not None

        return [
            Action("File", "Import labels…", "Ctrl+I", self.ask_file),
            Action("File", "Import a folder of labels…", "", self.ask_folder),
            Action("File", "Export labels…", "Ctrl+Shift+E", self.ask_export),
            Action("File", "Find missing images…", "", self.relink),
            Action("Labels", "Fill subjects from names…", "", self.ask_subjects, sighted),
            Action("Labels", "Train on my labels", "Ctrl+T", self.train, sighted),
            Action("Labels", "Go back to the shipped locator", "", self.untrain, trained),
        ]

    def ask_file(self) -> None:
        """Ask for a label file to import."""
        kind = dialogs.file_kind("Labels", LABEL_SUFFIXES)
        if path := dialogs.open_file(self._parent, "Import labels", kind):
            self.bring_in(path)

    def ask_folder(self) -> None:
        """Ask for a folder of label files to import."""
        if path := dialogs.open_folder(self._parent, "Import a folder of labels"):
            self.bring_in(path)

    def bring_in(self, source: Path, images: Path | None = None, replace: bool = False) -> None:
        """Import labels, and offer the next step if images are missing or labels conflict."""

        def elsewhere() -> None:
            if folder := dialogs.open_folder(self._parent, "The folder that holds the images"):
                self.bring_in(source, folder, replace)

        def done(report: Imported) -> None:
            self._app_state.reload_images()
            verb, act = "", elsewhere
            if report.missing:
                verb = "Find the images…"
            elif report.conflicts and not replace:
                verb, act = "Take the file's labels", lambda: self.bring_in(source, images, True)
            self._report("Import", report.summary(), report.details(), verb, act)

        if FileCommands(self._parent, self._app_state).leave_sample():
            labels = self._model.labels
            self._model.in_background(
                "Importing labels",
                lambda progress: import_labels(labels, source, None, images, replace, progress),
                done,
            )

    def ask_export(self) -> None:
        """Ask for a format and a place, and write the labels."""
        formats = chooser("Format", {x.title: name for name, x in FORMATS.items() if x.write})
        suggestions = QCheckBox("Include suggestions that no one has accepted")

        def export() -> None:
            self._export(formats.currentData(), suggestions.isChecked())

        parts = row(PlainLabel("Format"), (formats, 1)), suggestions
        QuestionDialog(self._parent, "Export labels", "Export…", export, *parts)

    def ask_subjects(self) -> None:
        """Ask how names tell the subject, showing the outcome for the current image."""
        source, typed = chooser("Take the subject from", _PATTERNS), QLineEdit(r"^(\w+?)_")
        overwrite, example = (
            QCheckBox("Replace subjects that are already there"),
            PlainLabel(wrap=True),
        )
        file, labels = self._app_state.current, self._model.labels

        def pattern() -> str:
            return str(source.currentData() or typed.text())

        def refresh() -> None:
            typed.setVisible(not source.currentData())
            try:
                if file:
                    subject = subject_from_name(file.path, pattern()) or "no subject"
                    example.say(f"{file.path.name} gives {subject}", "muted")
            except EarLabError as error:
                example.say(str(error), "error")

        def done(count: int) -> None:
            self._app_state.messages.info(f"Gave {counted(count, 'image')} a subject.")

        def fill() -> None:
            work = partial(labels.fill_subjects, pattern(), overwrite.isChecked())
            self._model.in_background("Filling subjects", lambda _: work(), done)

        source.currentIndexChanged.connect(refresh)
        typed.textChanged.connect(refresh)
        parts = PlainLabel("Take each image's subject from"), source, typed, overwrite, example
        QuestionDialog(self._parent, "Fill subjects from names", "Fill", fill, *parts)
        refresh()

    def relink(self) -> None:
        """Ask where the missing images have gone, and point the workspace at them."""
        images = self._app_state.workspace.images

        def done(counts: tuple[int, int]) -> None:
            self._app_state.reload_images()
            self._app_state.messages.info(
                f"Found {counted(counts[0], 'image')}; {counts[1]:,} still missing."
            )

        if folder := dialogs.open_folder(self._parent, "The folder that now holds the images"):
            self._app_state.jobs.start(
                lambda progress: (images.relink(folder, progress), len(images.missing())),
                done,
                title="Finding images",
            )

    def train(self) -> None:
        """Retrain CPR on the ground truth. Work can go on meanwhile."""
        labels = self._model.labels

        def done(ears: int) -> None:
            self._app_state.models_changed.emit()
            self._app_state.messages.info(
                f"Trained on {counted(ears, 'ear')}. Unchecked images get new suggestions."
            )

        def work(progress: Progress) -> int:
            return labels.train(progress=progress)

        self._app_state.jobs.start(work, done, title="Training", lane="train on labels")

    def untrain(self) -> None:
        """Put the shipped locator back."""
        models = self._app_state.workspace.models
        self._app_state.jobs.start(
            lambda _: models.adopt("locator", None), lambda _: self._app_state.models_changed.emit()
        )

    def _export(self, name: str, suggestions: bool) -> None:
        labels, format = self._model.labels, FORMATS[name]
        if format.file_of:
            path = dialogs.open_folder(self._parent, "A folder for the label files")
        else:
            kind = dialogs.file_kind(format.title, [format.suffix])
            path = dialogs.save_file(self._parent, "Export labels", f"labels{format.suffix}", kind)
        if path:
            self._app_state.jobs.start(
                lambda progress: export_labels(labels, path, name, suggestions, progress),
                lambda report: self._report("Export", report.summary(), report.details()),
                title="Exporting labels",
            )

    def _report(
        self,
        title: str,
        summary: str,
        details: Sequence[str],
        verb: str = "",
        act: Callable[[], object] = bool,
    ) -> None:
        self._app_state.messages.info(summary)
        if details:
            more = [f"…and {len(details) - _MOST_LINES:,} more"] * (len(details) > _MOST_LINES)
            text = QPlainTextEdit(readOnly=True)
            text.setMinimumWidth(600)
            text.setPlainText("\n".join([*details[:_MOST_LINES], *more]))
            QuestionDialog(self._parent, title, verb, act, PlainLabel(summary, wrap=True), text)
