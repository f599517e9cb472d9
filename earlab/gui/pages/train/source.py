"""Choosing the labels to train or evaluate on."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from earlab.core.sample import Sample
from earlab.core.wording import counted
from earlab.gui.state.app_state import AppState
from earlab.gui.state.messages import explain
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import Heading, PlainLabel, chooser, column
from earlab.workspace.datasets import read_samples
from earlab.workspace.evaluation_samples import workspace_samples

_NONE = "None yet. Check some ears on the Annotate page, enrol a gallery, or choose a manifest."


class SampleSource(QWidget):
    """This workspace, a manifest or a folder of subjects, with a count of what it holds."""

    recounted = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self._app_state, self.has_labels = app_state, False
        self._path: Path | None = None
        choices = {
            "This workspace": "here",
            "A manifest…": "file",
            "A folder of subjects…": "folder",
        }
        self.choice, self.count = chooser("Labels", choices), PlainLabel(tone="muted", wrap=True)
        self.choice.activated.connect(self._picked)
        for signal in (app_state.labels_changed, app_state.gallery_changed):
            signal.connect(lambda: self.recount() if self.isVisible() else None)
        self.setLayout(column(Heading("Labels"), self.choice, self.count))

    def reader(self) -> Callable[[], list[Sample]]:
        """Return a function that reads the chosen labels, for a job to call."""
        if self._path:
            return partial(read_samples, self._path)
        return partial(workspace_samples, self._app_state.workspace)

    def choose(self, path: Path | None) -> None:
        """Take the labels from a path, or from the workspace."""
        self._path = path
        self.choice.removeItem(3)
        if path:
            self.choice.addItem(f"{path.parent.name}/{path.name}")
        self.choice.setCurrentIndex(3 if path else 0)
        self.recount()

    def ask_manifest(self) -> None:
        """Ask for a manifest, and take it."""
        kind = dialogs.file_kind("Manifests", [".csv"])
        self.choose(dialogs.open_file(self, "Choose a manifest", kind) or self._path)

    def recount(self) -> None:
        """Say what the labels hold now."""
        read = self.reader()

        def show(summary: str, problem: str = "") -> None:
            self.has_labels = bool(summary)
            self.count.say(problem or summary or _NONE, "error" if problem else "muted")
            self.recounted.emit()

        self._app_state.jobs.start(
            lambda _: _summary(read()),
            show,
            failed=lambda error: show("", explain(error)),
            lane=self,
        )

    def _picked(self) -> None:
        match self.choice.currentData():
            case "here":
                self.choose(None)
            case "file":
                self.ask_manifest()
            case "folder":
                title = "Choose a folder with a sub-folder for each subject"
                self.choose(dialogs.open_folder(self, title) or self._path)


def _summary(samples: list[Sample]) -> str:
    if not samples:
        return ""
    images, people = {s.image for s in samples}, {s.subject for s in samples} - {None}
    ellipses = sum(sample.ellipse is not None for sample in samples)
    counts = (len(images), "image"), (ellipses, "ellipse"), (len(people), "subject")
    return ", ".join(counted(*count) for count in counts)
