"""Who is labelling, and the queues through which the page reads and changes the workspace."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from earlab.core.names import Spellings
from earlab.core.progress import Progress
from earlab.gui.pages.annotate.writer import EditWriter
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.theme import settings
from earlab.workspace.labels import Labels, Scheme
from earlab.workspace.labels.batch_info import BatchInfo

Result = TypeVar("Result")


class Session(QObject):
    """What the page knows of the workspace, read in the background.

    Attributes
    ----------
    open : bool
        Whether the other attributes are those of the open workspace yet.
    blind : bool
        Whether the annotator is shown no suggestions, and no labels but their own.
    own_locator : str or None
        The id of the locator that the workspace has adopted.
    """

    opened = Signal()
    changed = Signal()
    """The scheme, the subjects, the locator in use or `busy` has changed."""
    labels_changed = Signal()
    """A command has ended, which may have changed any image's labels."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.app_state, self.writer = app_state, EditWriter(app_state)
        self.labels: Labels = app_state.workspace.labels
        self.open = self.blind = False
        self.author, self.scheme = "", Scheme()
        self.batch: BatchInfo | None = None
        self.own_locator: str | None = None
        self.subjects: list[str] = []
        self.spellings = Spellings()
        self._commands: deque[Callable[[], object]] = deque()
        app_state.workspace_closing.connect(self._close)
        self.writer.diverged.connect(self.labels_changed)

    @property
    def busy(self) -> bool:
        """Whether a command is changing the labels. Editing pauses meanwhile."""
        return bool(self._commands)

    @property
    def second_round(self) -> bool:
        """Whether a further annotator is labelling blind, apart from the ground truth."""
        return self.labels.round != "main"

    def take_up_workspace(self) -> None:
        """Leave the last workspace's work behind."""
        self._commands = deque()
        self.labels, self.subjects = Labels(self.app_state.workspace, _own_name()), []
        self.writer.take_up_workspace()
        self.set_annotator()

    def set_annotator(self, blind_annotator: str | None = None) -> None:
        """Work on the ground truth or, with a name, on that annotator's blind round."""
        workspace, name = self.app_state.workspace, _own_name()

        def work(_: Progress) -> tuple[Labels, str, bool, BatchInfo | None, Scheme]:
            labels = Labels(workspace, "" if workspace.labels.batch else name)
            labels = labels.blind(blind_annotator) if blind_annotator else labels
            return labels, labels.author, labels.is_blind, labels.batch, labels.scheme

        def done(facts: tuple[Labels, str, bool, BatchInfo | None, Scheme]) -> None:
            self.labels, self.author, self.blind, self.batch, self.scheme = facts
            self.open = True
            self.opened.emit()
            self.changed.emit()

        self.open = False
        self.app_state.jobs.start(work, done, lane="annotator")

    def refresh(self) -> None:
        """Read again what commands and other pages may have changed."""
        labels = self.labels

        def done(facts: tuple[Scheme, str | None, list[str]]) -> None:
            self.scheme, self.own_locator, self.subjects = facts
            self.spellings = Spellings(self.subjects)
            self.changed.emit()

        self.app_state.jobs.start(
            lambda _: (labels.scheme, labels.models.adopted("locator"), labels.subjects()),
            done,
            lane="session",
        )

    def read(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object],
        **job: Any,
    ) -> None:
        """Start a job that sees every edit made so far. Editing goes on meanwhile."""
        pending = self.writer.pending

        def after_the_edits(progress: Progress) -> Result:
            pending.store_all()
            return work(progress)

        self.app_state.jobs.start(after_the_edits, done, title=title, **job)

    def command(
        self,
        title: str,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object] | None = None,
    ) -> None:
        """Change the labels in a job, after the edits and commands that came before."""
        commands, outcome = self._commands, list[Result]()

        def ended() -> None:
            commands.popleft()
            if (
                commands is not self._commands
                or self.labels.store is not self.app_state.workspace.store
            ):
                return
            if commands:
                commands[0]()
            self.labels_changed.emit()
            self.changed.emit()
            if done and outcome:
                done(outcome[0])

        commands.append(partial(self.read, title, work, outcome.append, ended=ended))
        if len(commands) == 1:
            commands[0]()
            self.changed.emit()

    def _close(self) -> None:
        self.open = False


def _own_name() -> str:
    return str(settings().value("annotator", ""))
