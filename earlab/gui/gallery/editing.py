"""What the dialog's tabs share: reading the gallery in the background, and the edits."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialog

from earlab.core.names import clean_name
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.state.app_state import AppState
from earlab.gui.state.messages import explain
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import PlainLabel
from earlab.workspace.gallery import Gallery, GalleryEntry
from earlab.workspace.gallery.records import PhotoState, photo_notice

Result = TypeVar("Result")
Work = Callable[[Gallery, Progress], Result]

_EARS_FOR_GOOD = "This cannot be undone. The photos themselves, and their labels, are not touched."
_PEOPLE_FOR_GOOD = (
    "This cannot be undone. It removes their ears under any name that looks just the same, their "
    "labels with the undo history, and their place in reference populations. The photos and the "
    "case logs are not touched."
)


class Editing(QObject):
    """Asks the user, then changes the gallery. An edit goes on if the dialog is closed."""

    renamed = Signal(str)

    def __init__(self, app_state: AppState, dialog: QDialog) -> None:
        super().__init__(dialog)
        self.app_state, self.status = app_state, PlainLabel(wrap=True)
        self._dialog, self._open = dialog, False
        self._lanes: set[object] = set()

    def read(
        self, lane: object, work: Work[Result], done: Callable[[Result], object], title: str = ""
    ) -> None:
        """Read from the gallery, in place of the lane's earlier reading."""
        if not self._open:
            return
        workspace = self.app_state.workspace
        self._lanes.add(lane := (lane, id(self)))
        self.app_state.jobs.start(
            lambda progress: work(workspace.gallery, progress),
            done,
            title=title,
            lane=lane,
            failed=self._failed,
        )

    def set_open(self, is_open: bool) -> None:
        """Follow the dialog: once it has closed, nothing is read and nothing calls back."""
        self._open = is_open
        while self._lanes and not is_open:
            self.app_state.jobs.cancel(self._lanes.pop())

    def change(self, title: str, work: Work[str], name: str = "") -> None:
        """Change the gallery, show the words that `work` returns, and go to the subject `name`."""
        app_state, workspace = self.app_state, self.app_state.workspace

        def done(words: str) -> None:
            if self._open:
                self.status.say(words)
                self.renamed.emit(clean_name(name))
            else:
                app_state.messages.info(words)

        def ended() -> None:
            if workspace is app_state.workspace:
                app_state.reload_images()
                app_state.gallery_changed.emit()
                app_state.labels_changed.emit()

        self.status.say(f"{title}…", "muted")
        app_state.jobs.start(
            lambda progress: work(workspace.gallery, progress),
            done,
            title=title,
            failed=self._failed,
            ended=ended,
        )

    def rename(self, subject: str) -> None:
        """Ask for a subject's new name."""
        name = dialogs.ask_text(self._dialog, "Rename", f"New name for {subject}", subject)
        if name and name != subject:
            words = f"{subject} is now {name}."
            self._edit("Renaming", lambda gallery: gallery.rename(subject, name), words, name)

    def merge(self, subjects: Sequence[str]) -> None:
        """Ask under which name to put several subjects' ears."""
        question = f"Put all the ears of {_names(subjects)} under this name. It cannot be undone."
        if name := dialogs.ask_text(self._dialog, "Merge", question, subjects[0]):
            words = f"Merged {_names(subjects)} as {name}."
            self._edit("Merging", lambda gallery: gallery.merge(subjects, name), words, name)

    def delete(self, subjects: Sequence[str]) -> None:
        """Ask whether to delete people."""
        question = f"Delete {_names(subjects)} from this workspace?"
        if dialogs.confirm(self._dialog, question, "Delete", _PEOPLE_FOR_GOOD):
            self.change("Deleting", lambda gallery, _: "\n".join(gallery.delete(subjects).lines()))

    def delete_entries(self, entries: Sequence[GalleryEntry]) -> None:
        """Ask whether to delete single ears."""
        ears = counted(len(entries), "ear")
        if dialogs.confirm(
            self._dialog, f"Delete {ears} from the gallery?", "Delete", _EARS_FOR_GOOD
        ):
            words = f"Deleted {ears}."
            self._edit("Deleting", lambda gallery: gallery.delete_entries(entries), words)

    def show_entry(self, entry: GalleryEntry) -> None:
        """Leave the dialog for an enrolled ear's photo, unless that has changed or gone."""

        def done(state: PhotoState) -> None:
            if state == "unchanged":
                self.show_photo(entry.image, "Inspect")
            else:
                self.status.say(f"{photo_notice(state)}: {entry.image}", "warning")

        self.read("gallery photo state", lambda gallery, _: gallery.photo_state(entry), done)

    def show_photo(self, path: Path, page: str) -> None:
        """Leave the dialog for a photo on one of the window's pages."""
        self.app_state.add_images([path])
        self.app_state.open_page(page)
        self._dialog.accept()

    def _edit(
        self, title: str, edit: Callable[[Gallery], object], words: str, name: str = ""
    ) -> None:
        def work(gallery: Gallery, progress: Progress) -> str:
            edit(gallery)
            return words

        self.change(title, work, name)

    def _failed(self, error: Exception) -> None:
        if self._open:
            self.status.say(explain(error), "error")
        else:
            self.app_state.messages.error(error)


def _names(subjects: Sequence[str]) -> str:
    if len(subjects) > 3:
        return counted(len(subjects), "person", "people")
    return " and ".join(filter(None, [", ".join(subjects[:-1]), subjects[-1]]))
