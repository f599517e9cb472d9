"""Importing labels, and exporting labels or a dataset. Nothing is changed before it is agreed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QListWidget, QListWidgetItem, QSpinBox, QWidget

from earlab.core.wording import counted
from earlab.gui.pages.annotate.questions import QuestionDialog, lines_box, show_report
from earlab.gui.pages.annotate.session import Session
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import Part, PlainLabel, chooser, row, tick_box
from earlab.workspace.export_card import Dataset
from earlab.workspace.export_dataset import DATASET_FORMATS, export_dataset
from earlab.workspace.formats import FORMATS, LABEL_SUFFIXES
from earlab.workspace.formats.exporting import Exported, ExportPlan, plan_export
from earlab.workspace.formats.importing import Imported, ImportPlan, plan_import
from earlab.workspace.formats.label_files import LabelFiles

_NAMED = 5


class ExchangeCommands:
    """The commands, and the questions that they ask first."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        self._parent, self._session, self._app_state = parent, session, session.app_state

    def action_table(self) -> list[Action]:
        """Return the File menu's rows."""
        return [
            Action("File", "Import labels…", "Ctrl+I", self.ask_file),
            Action("File", "Import a folder of labels…", "", self.ask_folder),
            Action("File", "Export labels…", "Ctrl+Shift+E", self.ask_export),
            Action("File", "Export a dataset…", "", self.ask_dataset),
        ]

    def ask_file(self) -> None:
        """Ask for a label file to import."""
        kind = dialogs.file_kind("Labels", LABEL_SUFFIXES)
        if path := dialogs.open_file(self._parent, "Import labels", kind):
            self.import_labels(path)

    def ask_folder(self) -> None:
        """Ask for a folder of label files to import."""
        if path := dialogs.open_folder(self._parent, "Import a folder of labels"):
            self.import_labels(path)

    def import_labels(
        self,
        source: Path | LabelFiles,
        images: Path | None = None,
        ear_classes: Sequence[str] | None = None,
    ) -> None:
        """Import labels. If images are missing, or there is a choice to make, ask first."""
        if not FileCommands(self._parent, self._app_state).leave_sample():
            return
        labels = self._session.labels
        self._session.read(
            "Reading labels",
            lambda progress: plan_import(labels, source, None, images, ear_classes, progress),
            partial(self._ask_about, images=images, classes_chosen=ear_classes is not None),
        )

    def ask_export(self) -> None:
        """Ask for a format and a place, and write the labels."""
        formats = chooser("Format", {x.title: name for name, x in FORMATS.items()})
        suggestions = tick_box("Include suggestions that no one has accepted")

        def export() -> None:
            self._export(formats.currentData(), suggestions.isChecked())

        parts = row(PlainLabel("Format"), (formats, 1)), suggestions
        QuestionDialog(self._parent, "Export labels", {"Export…": export}, *parts)

    def ask_dataset(self) -> None:
        """Ask what a dataset is to hold, and write it."""
        formats = chooser("Format", {FORMATS[name].title: name for name in DATASET_FORMATS})
        pictures = chooser("Images", {"Whole photos": False, "An upright crop of each ear": True})
        validation, test = (QSpinBox(suffix=" %", maximum=49, value=10) for _ in range(2))
        form = QFormLayout()
        form.addRow("Labels", formats)
        form.addRow("Images", pictures)
        form.addRow("For validation", validation)
        form.addRow("For testing", test)

        def export() -> None:
            held = validation.value(), test.value()
            self._export_dataset(
                formats.currentData(), pictures.currentData(), (100 - sum(held), *held)
            )

        about = PlainLabel("No person, clip or copy of a photo is put in two splits.", "muted")
        QuestionDialog(self._parent, "Export a dataset", {"Export…": export}, form, about)

    def _export_dataset(self, format: str, crops: bool, splits: Sequence[int]) -> None:
        if not (folder := dialogs.save_file(self._parent, "Name the dataset's folder", "dataset")):
            return
        force = folder.is_dir() and any(folder.iterdir())
        question = f"Replace the dataset in {folder.name}?"
        if force and not dialogs.confirm(self._parent, question, "Replace"):
            return

        def done(report: Dataset) -> None:
            self._app_state.messages.info(report.summary())
            show_report(self._parent, "Export a dataset", report.summary(), report.details())

        work = partial(
            export_dataset, self._session.labels, folder, format, crops, splits, 0, force
        )
        self._session.read("Exporting a dataset", work, done)

    def _ask_about(self, plan: ImportPlan, images: Path | None, classes_chosen: bool) -> None:
        report = plan.report
        choose_classes = len(report.classes) > len(report.ear_classes) or len(report.classes) > 2
        if not (report.conflicts or report.missing or (choose_classes and not classes_chosen)):
            self._apply(plan, replace=False, tell=True)
            return
        classes = _class_list(report)

        def ticked() -> list[str]:
            items = (classes.item(index) for index in range(classes.count()))
            chosen = (item for item in items if item.checkState() == Qt.CheckState.Checked)
            return [item.data(Qt.ItemDataRole.UserRole) for item in chosen]

        def go_on(replace: bool) -> None:
            if set(ticked()) == set(report.ear_classes):
                self._apply(plan, replace, tell=False)
            else:
                self.import_labels(plan.files, images, ticked())

        def elsewhere() -> None:
            if folder := dialogs.open_folder(self._parent, "The folder that holds the images"):
                self.import_labels(plan.files, folder, ticked() if report.classes else None)

        answers: dict[str, Callable[[], None]] = {"Import": partial(go_on, False)}
        if report.conflicts:
            answers = {
                "Import, and take the file's": partial(go_on, True),
                "Import, and keep mine": partial(go_on, False),
            }
        if report.missing:
            answers["Find the images…"] = elsewhere
        parts: list[Part] = [PlainLabel(f"Nothing is imported yet. {report.summary()}", wrap=True)]
        if choose_classes:
            parts += [PlainLabel("The classes that are ears. The others are kept too."), classes]
        QuestionDialog(self._parent, "Import", answers, *parts, lines_box(report.details()))

    def _apply(self, plan: ImportPlan, replace: bool, tell: bool) -> None:
        def done(report: Imported) -> None:
            self._app_state.reload_images()
            self._app_state.messages.info(report.summary())
            if tell:
                show_report(self._parent, "Import", report.summary(), report.details())

        self._session.command("Importing labels", partial(plan.apply, replace), done)

    def _export(self, name: str, suggestions: bool) -> None:
        labels, format = self._session.labels, FORMATS[name]
        if format.file_of:
            path = dialogs.open_folder(self._parent, "A folder for the label files")
        else:
            kind = dialogs.file_kind(format.title, [format.suffix])
            path = dialogs.save_file(self._parent, "Export labels", f"labels{format.suffix}", kind)

        def written(report: Exported) -> None:
            self._app_state.messages.info(report.summary())
            show_report(self._parent, "Export", report.summary(), report.details())

        def planned(plan: ExportPlan) -> None:
            unasked = [file for file in plan.replaced if file != path]
            if not unasked or self._may_replace(unasked):
                work = partial(plan.write, bool(plan.replaced))
                self._app_state.jobs.start(work, written, title="Exporting labels")

        if path:
            work = partial(plan_export, labels, path, name, suggestions)
            self._session.read("Exporting labels", work, planned)

    def _may_replace(self, files: list[Path]) -> bool:
        names = ", ".join(file.name for file in files[:_NAMED]) + (", …" if files[_NAMED:] else "")
        detail = f"{names}\n\nWhatever they hold that this workspace does not will be lost."
        return dialogs.confirm(
            self._parent, f"Replace {counted(len(files), 'file')}?", "Replace", detail
        )


def _class_list(report: Imported) -> QListWidget:
    classes = QListWidget()
    classes.setAccessibleName("Classes")
    classes.setMaximumHeight(130)
    for name, count in report.classes.items():
        item = QListWidgetItem(f"{name} ({counted(count, 'shape')})", classes)
        item.setData(Qt.ItemDataRole.UserRole, name)
        is_ear = name in report.ear_classes
        item.setCheckState(Qt.CheckState.Checked if is_ear else Qt.CheckState.Unchecked)
    return classes
