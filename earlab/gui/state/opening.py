"""Opening images, folders and workspaces."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from earlab.core.errors import EarLabError
from earlab.core.progress import Step
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import EmptyState, button, counted
from earlab.gui.widgets.theme import settings
from earlab.workspace import Workspace, is_workspace, user_folder
from earlab.workspace.demo import fill_sample


def sample_folder() -> Path:
    """Return the workspace that holds the sample data."""
    return user_folder() / "Sample"


def own_folder() -> Path:
    """Return the workspace that a user's folders and people go to, in place of the sample."""
    return user_folder() / "My workspace"


def first_workspace(paths: Sequence[Path]) -> Workspace:
    """Return the workspace to start on: one among the paths, the last one, or the sample."""
    if named := next(filter(is_workspace, paths), None):
        return Workspace(named, create=False)
    last = Path(str(settings().value("workspace", str(sample_folder()))))
    with suppress(EarLabError):  # `FileCommands.start` says why.
        if last != sample_folder():
            return Workspace(last, create=False)
    return Workspace(sample_folder())


class FileCommands:
    """The File menu, and what happens to dropped files."""

    def __init__(self, parent: QWidget, app_state: AppState) -> None:
        self._parent, self._app_state = parent, app_state

    @property
    def in_sample(self) -> bool:
        """Whether the sample workspace is open."""
        return self._app_state.workspace.folder == sample_folder().resolve()

    def action_table(self) -> list[Action]:
        """Return the File menu's rows."""
        return [
            Action("File", "Add images…", "Ctrl+O", self.ask_images),
            Action("File", "Add a folder…", "Ctrl+Shift+O", self.ask_folder),
            Action(
                "File",
                "Remove from the list…",
                "",
                self.remove,
                lambda: bool(self._app_state.marked),
            ),
            Action("File", SEPARATOR),
            Action("File", "New workspace…", "Ctrl+N", self.ask_new_workspace),
            Action("File", "Open workspace…", "", self.ask_workspace),
            Action("File", "Open my workspace", "", lambda: self.switch(own_folder(), True)),
            Action("File", "Open the sample", "", lambda: self.switch(sample_folder(), True)),
        ]

    def start(self, paths: Sequence[Path]) -> None:
        """Carry on from `first_workspace`, now that there is a window to report to."""
        last = settings().value("workspace")
        if last and not any(map(is_workspace, paths)):
            self.switch(Path(str(last)), Path(str(last)) == sample_folder().resolve())
        self._entered()
        self.open(paths)

    def open(self, paths: Sequence[Path]) -> None:
        """Go to the first workspace among the paths, and add the rest to the list.

        Single photos can be tried on the sample, but a folder is real work, which stays out of it.
        """
        images = [path for path in paths if not is_workspace(path)]
        if folder := next(filter(is_workspace, paths), None):
            if not self.switch(folder):
                return
        elif any(path.is_dir() for path in images) and not self.leave_sample():
            return
        if images:
            self._app_state.add_images(images)

    def leave_sample(self) -> bool:
        """Make sure that the workspace is one of the user's own, and say whether it now is."""
        if self.in_sample and self.switch(own_folder(), create=True):
            self._app_state.messages.info(
                f"Left the sample for your own workspace, in {own_folder()}"
            )
        return not self.in_sample

    def switch(self, folder: Path, create: bool = False) -> bool:
        """Open another workspace, and say whether it is now the open one."""
        app_state = self._app_state
        try:
            workspace = Workspace(folder, create)
        except EarLabError as error:
            app_state.messages.error(error)
            return False
        if workspace.folder == app_state.workspace.folder:
            workspace.close()
        elif self.may_stop_jobs("Open the other workspace"):
            app_state.set_workspace(workspace)
            self._entered()
        else:
            workspace.close()
        return workspace.folder == app_state.workspace.folder

    def may_stop_jobs(self, verb: str) -> bool:
        """Ask before cancelling long work that the user started."""
        titles = [job.title for job in self._app_state.jobs.active if job.is_long]
        detail = "What has been stored so far is kept."
        return not titles or dialogs.confirm(self._parent, f"Stop “{titles[-1]}”?", verb, detail)

    def ask_images(self) -> None:
        """Ask for images to add."""
        self.open(dialogs.open_files(self._parent, "Add images"))

    def ask_folder(self) -> None:
        """Ask for a folder to add."""
        if folder := dialogs.open_folder(self._parent, "Add a folder of images"):
            self.open([folder])

    def ask_new_workspace(self) -> None:
        """Ask for the name and place of a new workspace."""
        if folder := dialogs.save_file(self._parent, "Name the new workspace", "New workspace"):
            self.switch(folder, create=True)

    def ask_workspace(self) -> None:
        """Ask for a workspace's folder."""
        if folder := dialogs.open_folder(self._parent, "Open a workspace's folder"):
            self.switch(folder)

    def remove(self) -> None:
        """Take the selected images off the list, with their labels."""
        app_state, ids, images = (
            self._app_state,
            self._app_state.marked,
            self._app_state.workspace.images,
        )
        question = f"Remove {counted(len(ids), 'image')} from the list?"
        detail = "Their labels are deleted for good. The files, and enrolled ears, stay."

        def done() -> None:
            app_state.reload_images()
            app_state.labels_changed.emit()

        if dialogs.confirm(self._parent, question, "Remove", detail):
            app_state.jobs.start(lambda _: images.remove(ids), lambda _: done())

    def _entered(self) -> None:
        app_state, workspace = self._app_state, self._app_state.workspace
        settings().setValue("workspace", str(workspace.folder))

        def stepped(step: Step) -> None:
            if app_state.images.is_empty:
                app_state.reload_images()

        def done() -> None:
            app_state.reload_images()
            app_state.gallery_changed.emit()

        if self.in_sample:
            work = partial(fill_sample, workspace)
            app_state.jobs.start(
                work, lambda _: done(), title="Preparing the sample", stepped=stepped
            )


def no_images(app_state: AppState, promise: str, folder: bool = False) -> EmptyState:
    """Return what a page shows while there are no images: it asks for a photo, or a `folder`."""
    empty = EmptyState(
        f"Drop a {'folder' if folder else 'photo'} here",
        promise,
        button(
            "Add images…", lambda: FileCommands(empty, app_state).ask_images(), primary=not folder
        ),
        button(
            "Add a folder…", lambda: FileCommands(empty, app_state).ask_folder(), primary=folder
        ),
    )
    return empty
