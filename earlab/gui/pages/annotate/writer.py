"""Storing edits in the background, for as long as it takes."""

import time
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QObject, Signal

from earlab.core.errors import FileError
from earlab.core.progress import Progress, Step
from earlab.gui.state.app_state import AppState
from earlab.workspace import user_folder
from earlab.workspace.labels.pending import Edit, PendingEdits
from earlab.workspace.store import wait_at_most

_WAIT_S, _RETRY_S = 0.5, 0.2


class EditWriter(QObject):
    """The window's thread only queues an edit, so a locked workspace never stalls it.

    `trouble` says why the `pending` edits cannot be stored yet, if they cannot.
    """

    stored = Signal()
    diverged = Signal()
    """What is stored may not be what is shown: edits were recovered, or met somebody else's."""
    trouble_changed = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self._app_state, self._writing = app_state, False
        self.pending = PendingEdits(app_state.workspace, user_folder() / "unsaved")
        self.trouble = ""
        app_state.workspace_closing.connect(self._finish)

    def take_up_workspace(self) -> None:
        """Write to the workspace that is now open, beginning with what an earlier window left."""
        self.pending = PendingEdits(self._app_state.workspace, user_folder() / "unsaved")
        self._writing, self.trouble = False, ""
        if not self._app_state.workspace.store.read_only and self.pending.recover():
            self._write(recovering=True)

    def add(self, edit: Edit) -> None:
        """Have an edit stored."""
        self.pending.add(edit)
        self._app_state.jobs.post(self._write)  # The next image is read before this locks.

    def _write(self, recovering: bool = False) -> None:
        pending, jobs = self.pending, self._app_state.jobs

        def work(progress: Progress) -> None:
            wait_at_most(_WAIT_S)
            while True:
                try:
                    return pending.store_all()
                except FileError as error:
                    progress(Step("Storing edits", 0, len(pending)))
                    jobs.post(partial(self._set_trouble, pending, error.cause))
                    time.sleep(_RETRY_S)

        def done(_: None) -> None:
            self._writing = False
            self._set_trouble(pending, "")
            outcome = self.diverged if recovering or pending.remarks else self.stored
            while pending.remarks:
                self._app_state.messages.error(pending.remarks.popleft())
            outcome.emit()
            self._write()

        def failed(error: Exception) -> None:
            self._writing = False
            self._app_state.messages.error(error)

        if len(pending) and not self._writing:
            self._writing = True
            jobs.start(work, done, failed=failed)

    def _set_trouble(self, pending: PendingEdits, cause: str) -> None:
        if pending is self.pending and (cause or self.trouble):
            self.trouble = cause
            self.trouble_changed.emit()

    def _finish(self) -> None:
        """Store the last edits. If the workspace refuses them, its next window recovers them."""
        pending = self.pending

        def work(_: Progress) -> None:
            wait_at_most(_WAIT_S)
            with suppress(FileError):
                pending.store_all()

        if len(pending):
            self._app_state.jobs.start(work)
