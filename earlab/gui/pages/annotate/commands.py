"""Work on all the labels at once: clips, subjects, the scheme, relinking and training."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QWidget

from earlab.core.errors import EarLabError
from earlab.core.imaging.kinds import CLIP_SUFFIXES
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.annotate.questions import QuestionDialog
from earlab.gui.pages.annotate.scheme_dialog import ask_scheme
from earlab.gui.pages.annotate.session import Session
from earlab.gui.state.opening import FileCommands
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import PlainLabel, chooser, row, tick_box
from earlab.workspace.labels import Scheme, add_clip
from earlab.workspace.labels.subjects import subject_from_name

if TYPE_CHECKING:
    from earlab.core.evaluate.challenge import LocatorComparison

_PATTERNS = {
    "The folder's name": "folder",
    "The file's name, up to the first _ - . or space": "prefix",
    "The first number in the file's name": "number",
    "A regular expression on the file's name": "",
}


class LabelCommands:
    """The commands, and the questions that they ask first."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        self._parent, self._session, self._app_state = parent, session, session.app_state

    def action_table(self) -> list[Action]:
        """Return the rows of the File and Labels menus."""
        session = self._session

        def sighted() -> bool:
            return session.open and not session.blind

        def trained() -> bool:
            return session.own_locator is not None

        return [
            Action("File", "Add frames of a clip…", "", self.ask_clips),
            Action("File", "Find missing images…", "", self.relink),
            Action("Labels", "Fields and points…", "", self.ask_scheme, lambda: session.open),
            Action("Labels", "Fill subjects from names…", "", self.ask_subjects, sighted),
            Action("Labels", "Train on my labels", "Ctrl+T", self.train, sighted),
            Action("Labels", "Go back to the shipped locator", "", self.untrain, trained),
        ]

    def ask_clips(self) -> None:
        """Ask for clips to label."""
        kind = dialogs.file_kind("Clips", CLIP_SUFFIXES)
        if paths := dialogs.open_files(self._parent, "Add frames of a clip", kind):
            self.add_clips(paths)

    def add_clips(self, paths: Sequence[Path]) -> None:
        """Ask how often to take a frame, and add those frames to the list."""
        every = QDoubleSpinBox(suffix=" s", decimals=2, minimum=0, maximum=3600, singleStep=0.5)
        every.setValue(1)

        def done(ids: list[int]) -> None:
            self._app_state.reload_images(ids[0] if ids else None)
            self._app_state.messages.info(f"Added {counted(len(ids), 'frame')}.")

        def add() -> None:
            if FileCommands(self._parent, self._app_state).leave_sample():
                labels, every_s = self._app_state.workspace.labels, every.value()

                def work(progress: Progress) -> list[int]:
                    return [x for path in paths for x in add_clip(labels, path, every_s, progress)]

                self._app_state.jobs.start(work, done, title="Sampling frames")

        about = "Frames in which nothing has changed are left out. The clip is only read."
        parts = row(PlainLabel("Take a frame every"), (every, 1)), PlainLabel(about, "muted")
        QuestionDialog(self._parent, "Add frames of a clip", {"Add": add}, *parts)

    def ask_scheme(self) -> None:
        """Let the user define the workspace's own fields and points."""
        session, labels = self._session, self._session.labels

        def store(scheme: Scheme) -> None:
            session.command("Storing", lambda _: setattr(labels, "scheme", scheme))

        ask_scheme(self._parent, session.scheme, store)

    def ask_subjects(self) -> None:
        """Ask how names tell the subject, showing the outcome for the current image."""
        source, typed = chooser("Take the subject from", _PATTERNS), QLineEdit(r"^(\w+?)_")
        overwrite = tick_box("Replace subjects that are already there")
        example = PlainLabel(wrap=True)
        file, labels = self._app_state.current, self._session.labels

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
            self._session.command("Filling subjects", lambda _: work(), done)

        source.currentIndexChanged.connect(refresh)
        typed.textChanged.connect(refresh)
        parts = PlainLabel("Take each image's subject from"), source, typed, overwrite, example
        QuestionDialog(self._parent, "Fill subjects from names", {"Fill": fill}, *parts)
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
            self._session.read(
                "Finding images",
                lambda progress: (images.relink(folder, progress), len(images.missing())),
                done,
            )

    def train(self) -> None:
        """Train a locator on the ground truth, and use it if it is better. Work can go on."""
        labels = self._session.labels

        def done(comparison: "LocatorComparison") -> None:
            outcome = "The workspace keeps the locator that it had."
            if comparison.better:
                outcome = "The workspace now uses it, and unchecked images get new suggestions."
                self._app_state.models_changed.emit()
            words = PlainLabel(f"{comparison.verdict()}\n\n{outcome}", wrap=True)
            QuestionDialog(self._parent, "Train on my labels", {}, words)

        work = partial(labels.train_and_compare, None)
        self._session.read("Training", work, done, lane="train on labels")

    def untrain(self) -> None:
        """Put the shipped locator back."""
        models = self._app_state.workspace.models
        self._app_state.jobs.start(
            lambda _: models.adopt("locator", None), lambda _: self._app_state.models_changed.emit()
        )
