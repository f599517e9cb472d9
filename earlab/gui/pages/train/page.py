"""The page: two tabs, with the labels and the tab's settings at their side."""

from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QTabWidget

from earlab.gui.pages.page import Page
from earlab.gui.pages.train.evaluating import Evaluating
from earlab.gui.pages.train.source import SampleSource
from earlab.gui.pages.train.task import Task
from earlab.gui.pages.train.training import Training
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import column, panel, row
from earlab.gui.widgets.theme import MARGIN


class TrainPage(Page):
    """Trains and evaluates, on the workspace's labels or on a manifest's."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.source = SampleSource(app_state)
        self.training, self.evaluating = (
            Training(app_state, self.source),
            Evaluating(app_state, self.source),
        )
        self.tabs, forms = QTabWidget(), QStackedWidget()
        for title, task in (("New model", self.training), ("Evaluation", self.evaluating)):
            self.tabs.addTab(task, title)
            forms.addWidget(task.form)
        self.tabs.currentChanged.connect(forms.setCurrentIndex)
        side = panel(column(self.source, (forms, 1), margin=MARGIN, gap=MARGIN))
        side.setFixedWidth(290)
        self.setLayout(row((self.tabs, 1), side, gap=0))
        self.setFocusProxy(self.source.choice)

    def workspace_changed(self) -> None:
        self.source.choose(None)
        self.training.forget()
        self.evaluating.forget()

    def activated(self) -> None:
        self.source.recount()
        self.training.read_models()

    def take_drop(self, paths: list[Path]) -> bool:
        if taken := len(paths) == 1 and paths[0].suffix.lower() == ".csv":
            self.source.choose(paths[0])
        return taken

    def action_table(self) -> list[Action]:
        training, evaluating = self.training, self.evaluating

        def start(task: Task, title: str, keys: str) -> Action:
            def run() -> None:
                self.tabs.setCurrentWidget(task)
                task.start()

            return Action("Model", title, keys, run, lambda: task.can_start)

        buttons = (training.adopt, training.save, training.restore, evaluating.save)
        return [
            start(training, "Train", "Ctrl+T"),
            start(evaluating, "Evaluate", "Ctrl+R"),
            Action("Model", "Take labels from a manifest…", "Ctrl+M", self.source.ask_manifest),
            Action("Model", SEPARATOR),
            *(Action("Model", each.text(), "", each.click, each.isEnabled) for each in buttons),
        ]
