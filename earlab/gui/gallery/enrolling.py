"""The Gallery menu: enrolling people from the window."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from earlab.core.errors import FileError
from earlab.core.sample import Sample
from earlab.gui.shell.opening import FileCommands
from earlab.gui.state.app_state import AppState
from earlab.gui.state.ear_selection import find_ears
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action

if TYPE_CHECKING:
    from earlab.workspace.gallery import Enrolment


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
        workspace, file, pixels = (
            self._app_state.workspace,
            self._app_state.current,
            self._app_state.pixels,
        )
        if not file or pixels is None:
            return
        chosen = self._app_state.ears.ear
        known = next((each.subject for each in workspace.labels.get(file.id) if each.subject), "")
        question = f"Whose ear is in {file.path.name}?"

        def samples() -> list[Sample]:
            ears = (
                [chosen] if chosen else [each.ear for each in find_ears(workspace, file.id, pixels)]
            )
            if not ears:
                raise FileError(file.path, "no ear was found: draw it on the Inspect page first")
            return [Sample(file.path, subject, ears[0].side, ears[0])]

        if subject := dialogs.ask_text(self._parent, "Enrol", question, known):
            self._enrol(samples)

    def ask_folder(self) -> None:
        """Enrol a folder that has a sub-folder for each person."""
        self._enrol_source(dialogs.open_folder(self._parent, "Enrol a folder of people's folders"))

    def ask_manifest(self) -> None:
        """Enrol a manifest's rows."""
        kind = dialogs.file_kind("Manifests", [".csv", ".tsv"])
        self._enrol_source(dialogs.open_file(self._parent, "Enrol a manifest", kind))

    def enrol_labels(self) -> None:
        """Enrol the workspace's checked ears."""
        folder = self._app_state.workspace.folder
        self._enrol(lambda: folder)

    def browse(self) -> None:
        """Show the enrolled people."""
        from earlab.gui.gallery import GalleryDialog

        GalleryDialog(self._app_state, self._parent).show()

    def _enrol_source(self, source: Path | None) -> None:
        if source and FileCommands(self._parent, self._app_state).leave_sample():
            self._enrol(lambda: source)

    def _enrol(self, source: Callable[[], Path | list[Sample]]) -> None:
        app_state, workspace = self._app_state, self._app_state.workspace

        def done(report: "Enrolment") -> None:
            app_state.messages.info(report.summary())
            if details := report.details():
                app_state.messages.error("\n".join([report.summary(), *details]))

        def ended() -> None:  # A cancelled run has stored what it finished.
            app_state.reload_images()
            app_state.gallery_changed.emit()

        app_state.jobs.start(
            lambda progress: workspace.gallery.enroll(source(), progress=progress),
            done,
            title="Enrolling",
            ended=ended,
        )
