"""Making a workspace's reference population from the window."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QRadioButton, QWidget

from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.state.app_state import AppState
from earlab.gui.state.jobs import Job
from earlab.gui.state.messages import explain
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import ElidedLabel, Heading, PlainLabel, button, column, row
from earlab.gui.widgets.theme import MARGIN

if TYPE_CHECKING:
    from earlab.core.likelihood.population import Population

_ADVICE = (
    "A likelihood ratio weighs a score against other people's. Choose 30 or more people who were "
    "photographed as your references are; one photo each is enough. The parties to a comparison "
    "are left out of it, and later enrolments don't change it."
)


def population_action(parent: QWidget, app_state: AppState) -> Action:
    """Return the Gallery menu's row."""
    return Action(
        "Gallery", "Reference population…", "", lambda: PopulationDialog(parent, app_state).open()
    )


class PopulationDialog(QDialog):
    """Shows the population in use, and freezes another from the gallery, a folder or a manifest."""

    def __init__(self, parent: QWidget, app_state: AppState) -> None:
        super().__init__(parent)
        self.setWindowTitle("Reference population")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._app_state, self._workspace = app_state, app_state.workspace
        self._path: Path | None = None
        self._jobs: list[Job] = []
        self.current, self.status = PlainLabel(wrap=True), PlainLabel(wrap=True)
        self.from_gallery = QRadioButton("The gallery")
        self.from_gallery.setChecked(True)
        self.from_files, self._chosen = QRadioButton("Other photos:"), ElidedLabel(tone="muted")
        self.description = QLineEdit(placeholderText="Adults photographed in our custody suite.")
        self.description.setAccessibleName("Who the people are")
        self.freeze_button = button("Freeze", self._freeze, primary=True)
        self.freeze_button.setDefault(True)
        self.stop_button = button("Stop using it", self._stop_using)
        self.stop_button.hide()
        choosers = button("Folder…", self._ask_folder), button("Manifest…", self._ask_manifest)
        parts = (
            Heading("In use"),
            row((self.current, 1), self.stop_button),
            Heading("Make a new one"),
            PlainLabel(_ADVICE, "muted", wrap=True),
            self.from_gallery,
            row(self.from_files, (self._chosen, 1), *choosers),
            PlainLabel("Who are they, and how were they photographed? Every ratio shows this."),
            self.description,
            self.status,
            None,
            row(None, button("Close", self.reject), self.freeze_button),
        )
        self.setLayout(column(*parts, margin=MARGIN))
        self.setMinimumSize(580, 340)
        self.description.setFocus()
        self.finished.connect(self._cancel)
        populations = self._workspace.populations
        self._jobs.append(
            app_state.jobs.start(lambda _: populations.current(), self._show, failed=self._fail)
        )

    def _show(self, population: "Population | None") -> None:
        self.stop_button.setVisible(population is not None)
        if population is None:
            self.current.say("None, so ratios come from a cautious calibration.")
            return
        self.current.say(f"{population.description}\n{population.summary()}.")

    def _ask_folder(self) -> None:
        self._choose(dialogs.open_folder(self, "A folder of other people's photos"))

    def _ask_manifest(self) -> None:
        kind = dialogs.file_kind("Manifests", [".csv"])
        self._choose(dialogs.open_file(self, "A manifest of other people's photos", kind))

    def _choose(self, path: Path | None) -> None:
        if path:
            self._path = path
            self._chosen.say(path.name, "muted")
            self.from_files.setChecked(True)

    def _freeze(self) -> None:
        if self.from_files.isChecked() and not self._path:
            self.status.say("Choose a folder or a manifest.", "error")
            return
        source, description = (
            self._path if self.from_files.isChecked() else None,
            self.description.text(),
        )
        populations, problems = self._workspace.populations, list[str]()

        def work(progress: Progress) -> "Population":
            return populations.freeze(
                source,
                description,
                progress=progress,
                skipped=lambda sample, error: problems.append(sample.image.name),
            )

        def done(population: "Population") -> None:
            self._changed(population)
            words = "Frozen. New ratios use it."
            if problems:
                names = ", ".join(problems[:5]) + (" and others" if problems[5:] else "")
                words += f" {counted(len(problems), 'photo')} gave no ear: {names}."
            self.status.say(words, "good")

        self.freeze_button.setEnabled(False)
        self.status.say("Freezing…", "muted")
        title = "Freezing the population"
        self._jobs.append(self._app_state.jobs.start(work, done, title=title, failed=self._fail))

    def _stop_using(self) -> None:
        populations = self._workspace.populations
        self._jobs.append(
            self._app_state.jobs.start(
                lambda _: populations.adopt(None), self._changed, failed=self._fail
            )
        )

    def _changed(self, population: "Population | None") -> None:
        self.freeze_button.setEnabled(True)
        self._show(population)
        self._app_state.models_changed.emit()

    def _fail(self, error: Exception) -> None:
        self.freeze_button.setEnabled(True)
        words = explain(error)
        self.status.say(f"{words[0].upper()}{words[1:].rstrip('.')}.", "error")

    def _cancel(self) -> None:
        for job in self._jobs:
            job.cancel()
