"""The Gallery menu: enrolling people from the window."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from earlab.core.errors import FileError
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.state.app_state import AppState
from earlab.gui.state.ear_selection import find_ears
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.workspace.layouts import UnclearLayout

if TYPE_CHECKING:
    from earlab.workspace.gallery import Enrolment

_RULES = """Type what names the subject:
top: the first folder
folder: the image's own folder
prefix: the file's name, up to the first separator
number: the first number in the file's name
or a regular expression for the file's name."""


class EnrolmentCommands:
    """Asks what to enrol, and reports how it went."""

    def __init__(self, parent: QWidget, app_state: AppState) -> None:
        self._parent, self._app_state = parent, app_state

    def action_table(self) -> list[Action]:
        """Return the Gallery menu's rows."""

        def has_image() -> bool:
            return self._app_state.pixels is not None

        return [
            Action("Gallery", "Enrol this ear…", "Ctrl+E", self.ask_subject, has_image),
            Action("Gallery", "Enrol a folder…", "", self.ask_folder),
            Action("Gallery", "Enrol a manifest…", "", self.ask_manifest),
            Action("Gallery", "Enrol the checked labels", "", self.enrol_labels),
            Action("Gallery", SEPARATOR),
            Action("Gallery", "People…", "Ctrl+G", self.browse),
        ]

    def ask_subject(self) -> None:
        """Enrol the current image's ear, under a name that the user gives."""
        app_state = self._app_state
        workspace, file, pixels = app_state.workspace, app_state.current, app_state.pixels
        if not file or pixels is None:
            return
        in_view, is_one_of_several = app_state.ears.ear, len(app_state.ears.found) > 1

        def look(progress: Progress) -> tuple[Ear | None, str]:
            """Return the ear, unless enrolment's own rule must choose it, and its labelled name."""
            ears = [in_view] if in_view else [x.ear for x in find_ears(workspace, file.id, pixels)]
            if not ears:
                raise FileError(file.path, "no ear was found: draw it on the Inspect page first")
            names = {label.subject for label in workspace.labels.get(file.id) if label.subject}
            return ears[0] if len(ears) == 1 else None, names.pop() if len(names) == 1 else ""

        def ask(found: tuple[Ear | None, str]) -> None:
            ear, known = found
            question = f"Whose ear is in {file.path.name}?"
            if ear and is_one_of_several:
                question = f"{file.path.name} has several ears. Whose is the one drawn in blue?"
            if subject := dialogs.ask_text(self._parent, "Enrol", question, known):
                self._enrol([Sample(file.path, subject, ear.side if ear else None, ear)])

        app_state.jobs.start(look, ask)

    def ask_folder(self) -> None:
        """Enrol a folder that has a sub-folder for each person."""
        self._enrol_source(dialogs.open_folder(self._parent, "Enrol a folder of people's folders"))

    def ask_manifest(self) -> None:
        """Enrol a manifest's rows."""
        kind = dialogs.file_kind("Manifests", [".csv", ".tsv"])
        self._enrol_source(dialogs.open_file(self._parent, "Enrol a manifest", kind))

    def enrol_labels(self) -> None:
        """Enrol the workspace's checked ears."""
        self._enrol(self._app_state.workspace.folder)

    def browse(self) -> None:
        """Show the enrolled people."""
        from earlab.gui.gallery import GalleryDialog

        GalleryDialog(self._app_state, self._parent).show()

    def _enrol_source(self, source: Path | None) -> None:
        if source and FileCommands(self._parent, self._app_state).leave_sample():
            self._enrol(source)

    def _enrol(self, source: Path | list[Sample], subjects: str | None = None) -> None:
        app_state, workspace = self._app_state, self._app_state.workspace

        def done(report: "Enrolment") -> None:
            app_state.messages.info(report.summary())
            if details := report.details():
                lines = [report.summary(), *details]
                if report.no_ear or report.unclear:
                    lines[0] += " Choose or draw those ears under Gallery > People."
                app_state.messages.error("\n".join(lines))

        def failed(error: Exception) -> None:
            if not isinstance(error, UnclearLayout):
                app_state.messages.error(error)
            elif rule := dialogs.ask_text(self._parent, "Enrol", f"{error.doubt}\n\n{_RULES}"):
                self._enrol(source, rule)

        def ended() -> None:  # A cancelled run has stored what it finished.
            app_state.reload_images()
            app_state.gallery_changed.emit()

        app_state.jobs.start(
            lambda progress: workspace.gallery.enroll(source, progress=progress, subjects=subjects),
            done,
            title="Enrolling",
            failed=failed,
            ended=ended,
        )
