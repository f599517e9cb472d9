"""Opening images, folders and workspaces."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from earlab.core.errors import EarLabError
from earlab.core.progress import Progress, Step
from earlab.core.wording import counted
from earlab.gui.state.app_state import AppState
from earlab.gui.state.requests import BatchRequest, CaseFileRequest, Request
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import EmptyState, button
from earlab.gui.widgets.theme import settings
from earlab.workspace import Workspace, is_workspace, user_folder
from earlab.workspace.demo import fill_sample

_REQUESTS: dict[str, Callable[[list[Path]], Request]] = {
    ".earbatch": BatchRequest,
    ".earcase": CaseFileRequest,
}


def sample_folder() -> Path:
    """Return the workspace that holds the sample data."""
    return user_folder() / "Sample"


def own_folder() -> Path:
    """Return the workspace that a user's folders and people go to, in place of the sample."""
    return user_folder() / "My workspace"


def first_workspace(paths: Sequence[Path]) -> Workspace:
    """Return the workspace to start on: one among the paths, the last one, or the sample."""
    named = next(filter(is_workspace, paths), None)
    wanted = named or Path(str(settings().value("workspace", str(sample_folder()))))
    # `FileCommands.start` tries again in a job, which waits for a lock or says what is wrong.
    with suppress(EarLabError):
        return Workspace(wanted, create=wanted == sample_folder())
    # Another window may be busy with the sample, so this waits as a job would.
    with ThreadPoolExecutor(1) as worker:
        return worker.submit(Workspace, sample_folder()).result()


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

        def stay() -> None:
            self._entered()
            self.open(paths)

        last = Path(str(settings().value("workspace", str(self._app_state.workspace.folder))))
        if last == self._app_state.workspace.folder or any(map(is_workspace, paths)):
            stay()
        else:
            self.switch(last, then=partial(self.open, paths), otherwise=stay)

    def open(self, paths: Sequence[Path]) -> None:
        """Go to the first workspace among the paths, and add the rest to the list.

        Single photos can be tried on the sample, but a folder is real work, which stays out of it.
        """

        def look(progress: Progress) -> tuple[list[Path], bool]:
            return list(filter(is_workspace, paths)), any(path.is_dir() for path in paths)

        def go(found: tuple[list[Path], bool]) -> None:
            workspaces, has_folder = found
            others = [path for path in paths if path not in workspaces]
            if workspaces:
                self.switch(workspaces[0], then=partial(self._add, others))
            elif not has_folder or self.leave_sample():
                self._add(others)

        if paths:
            self._app_state.jobs.start(look, go)

    def leave_sample(self) -> bool:
        """Make sure that the workspace is one of the user's own, and say whether it now is."""
        if self.in_sample:
            with self._app_state.messages.reporting():
                if self._take(Workspace(own_folder())):
                    note = f"Left the sample for your own workspace, in {own_folder()}"
                    self._app_state.messages.info(note)
        return not self.in_sample

    def switch(
        self,
        folder: Path,
        create: bool = False,
        then: Callable[[], object] | None = None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        """Open another workspace in the background; call `then`, or if it fails `otherwise`."""

        def opened(workspace: Workspace) -> None:
            if self._take(workspace) and then:
                then()

        def failed(error: Exception) -> None:
            self._app_state.messages.error(error)
            if otherwise:
                otherwise()

        self._app_state.jobs.start(
            lambda _: Workspace(folder, create),
            opened,
            failed=failed,
            title="Opening the workspace",
            lane="workspace",
        )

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
        app_state = self._app_state
        ids, images = app_state.marked, app_state.workspace.images
        question = f"Remove {counted(len(ids), 'image')} from the list?"
        detail = "Their labels are deleted for good. The files, and enrolled ears, stay."

        def done() -> None:
            app_state.reload_images()
            app_state.labels_changed.emit()

        if dialogs.confirm(self._parent, question, "Remove", detail):
            app_state.jobs.start(lambda _: images.remove(ids), lambda _: done())

    def _take(self, workspace: Workspace) -> bool:
        """Make a workspace the open one, unless the user would rather finish a job first."""
        is_open = workspace.folder == self._app_state.workspace.folder
        if is_open or not self.may_stop_jobs("Open the other workspace"):
            workspace.close()
            return is_open
        self._app_state.set_workspace(workspace)
        self._entered()
        return True

    def _add(self, paths: Sequence[Path]) -> None:
        if images := [path for path in paths if path.suffix.lower() not in _REQUESTS]:
            self._app_state.add_images(images)
        for suffix, request in _REQUESTS.items():
            if files := [path for path in paths if path.suffix.lower() == suffix]:
                self._app_state.send(request(files))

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
