"""The Evaluate tab: figures with their intervals, plots, and the errors behind them."""

import html
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QLineEdit, QTabWidget

from earlab.core.evaluate import charts
from earlab.core.evaluate.evaluation import Setup, evaluate_methods
from earlab.core.evaluate.protocols import PROTOCOLS
from earlab.core.evaluate.results import MethodComparison
from earlab.core.match import METHODS, Method
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.pages.train.mistakes import Mistakes
from earlab.gui.pages.train.source import SampleSource
from earlab.gui.pages.train.task import FigureTable, Task, form
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import (
    EmptyState,
    Heading,
    PlainLabel,
    button,
    chooser,
    column,
    method_title,
    panel,
    row,
    tick_box,
)
from earlab.gui.widgets.plots import Plot
from earlab.gui.widgets.theme import MARGIN
from earlab.reports import evaluation as reports
from earlab.workspace.method_files import read_features, read_scores

_EARS = {
    "Located": "located",
    "As labelled": "labelled",
    "By a newly trained CPR": "cpr",
    "Whole images": "whole",
}
_FILES = {
    "A network (.onnx)…": ("model", [".onnx", ".npz"]),
    "A file of features…": ("features", [".csv", ".npy"]),
    "A file of scores…": ("scores", [".csv", ".npy"]),
}


class Evaluating(Task):
    """Measures the workspace's locator, and one method or two, on the chosen labels."""

    def __init__(self, app_state: AppState, source: SampleSource) -> None:
        advice = (
            "Evaluate tests the locator on images with an ellipse, and a method on subjects with "
            "two images or more. Use people whom the models did not learn from."
        )
        super().__init__(
            app_state, source, "Evaluate", EmptyState("Measure on your own images", advice)
        )
        self.results_shown: MethodComparison | None = None
        self._files: dict[str, tuple[str, Path]] = {}
        methods = {method_title(name): name for name in METHODS}
        files = {title: title for title in _FILES}
        self.method = chooser("Method", methods | files)
        self.beside = chooser("A second method, to compare", {"Nothing": ""} | files | methods)
        for box in (self.method, self.beside):
            box.activated.connect(lambda _, box=box: self._ask_file(box))
        self.by = QLineEdit(placeholderText="A column, such as side")
        self.by.setAccessibleName("Break down by")
        self.protocol = chooser("Protocol", {each.title: name for name, each in PROTOCOLS.items()})
        for box in (self.method, self.beside, self.protocol):
            box.setEditable(True)
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.ears, self._rule = chooser("Ears", _EARS), PlainLabel(tone="muted", wrap=True)
        self.long_axis, self.grey = (
            tick_box("Normalise by the long axis"),
            tick_box("Drop colour"),
        )
        self.save = button("Save the results…", self._save, "The tables, scores and plots")
        self.notes = PlainLabel(tone="muted", wrap=True)
        fields = form(
            {
                "Method": self.method,
                "Beside": self.beside,
                "Ears": self.ears,
                "Protocol": self.protocol,
                "Group by": self.by,
            }
        )
        settings = Heading("Test"), fields, self._rule, self.long_axis, self.grey, self.go
        self.form.setLayout(column(*settings, None, self.notes, self.save))

        self.title, self.mistakes = PlainLabel(wrap=True), Mistakes(app_state)
        self.table, self.tabs = (
            FigureTable("Figures", ["Figure", "Value", "95% interval"]),
            QTabWidget(),
        )
        self.plots: dict[str, Plot] = {}
        self._charts: Sequence[charts.Chart] = ()
        top = row((self.table, 1), (self.tabs, 1), gap=MARGIN)
        self.results.setLayout(
            column(self.title, (top, 8), (self.mistakes, 5), margin=MARGIN, gap=MARGIN)
        )
        self.protocol.currentTextChanged.connect(self.refresh)
        self.tabs.currentChanged.connect(self._draw)
        self.refresh()

    def start(self) -> None:
        read, workspace = self.source.reader(), self.app_state.workspace
        names = [name for name in (_named(self.method), _named(self.beside)) if name]
        protocol, files = _named(self.protocol), dict(self._files)
        options = self.ears.currentData(), self.long_axis.isChecked(), self.grey.isChecked()
        by = tuple(filter(None, (column.strip() for column in self.by.text().split(","))))

        def work(progress: Progress) -> tuple[MethodComparison, list[charts.Chart], list[str]]:
            samples, setup = read(), Setup("default", protocol, *options, by=by)
            methods = [_method(*files[name], samples) if name in files else name for name in names]
            models = workspace.locator(), workspace.matcher()
            result = evaluate_methods(samples, methods, setup, *models, progress)
            return result, charts.charts(*result.evaluations.values()), reports.conditions(result)

        self.run("Evaluating", work, lambda made: self._show(*made))

    def forget(self) -> None:
        """Drop the result, which belonged to another workspace."""
        self.results_shown = None
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        known, result = PROTOCOLS.get(_named(self.protocol)), self.results_shown
        typed = "Type COLUMN=VALUE, such as view=front, to enrol the rows that match."
        self._rule.setText(known.summary if known else typed)
        self.notes.setText("\n\n".join(reports.notes(result)) if result else "")
        self.save.setEnabled(result is not None)
        self.views.setCurrentIndex(int(result is not None))

    def _ask_file(self, box: QComboBox) -> None:
        """If the user chose one of `_FILES`, ask for the file, and put it in the list."""
        if box.currentText() not in _FILES:
            return
        kind, suffixes = _FILES[box.currentText()]
        path = dialogs.open_file(self, "Choose a method", dialogs.file_kind("Methods", suffixes))
        if path:
            self._files[str(path)] = kind, path
            if box.findText(path.name) >= 0:
                box.removeItem(box.findText(path.name))
            box.addItem(path.name, str(path))
        box.setCurrentIndex(box.count() - 1 if path else 0)

    def _fill_table(self, result: MethodComparison) -> None:
        names, heading = list(result.evaluations), ""
        self.table.clear()
        self.table.setHeaderLabels(["Figure", *(names if names[1:] else ["Value", "95% interval"])])
        for figure_row in reports.figure_rows(result):
            if figure_row.heading != heading:
                heading = figure_row.heading
                self.table.add([heading], bold=True)
            figures = figure_row.by_method
            tips = [f"{name}: {figure} {figure.note}".strip() for name, figure in figures.items()]
            if not names[1:]:
                cells = list(figures[names[0]].shown())
            elif len(figures) == 1 and result.differences:  # A difference needs its interval.
                cells = [str(figures[name]) if name in figures else "" for name in names]
            else:
                cells = [figures[name].shown()[0] if name in figures else "" for name in names]
            self.table.add([figure_row.title, *cells], "\n".join([figure_row.title, *tips]))

    def _show(self, result: MethodComparison, made: list[charts.Chart], lines: list[str]) -> None:
        self.results_shown, self._charts = result, ()
        self.title.setText("  ·  ".join(lines))
        self._fill_table(result)
        while old := self.tabs.widget(0):
            self.tabs.removeTab(0)
            old.deleteLater()
        self.plots, self._charts = {}, made
        for chart in made:
            self.tabs.addTab(panel(column()), chart.name)
        self.refresh()
        self.mistakes.list_mistakes(result.first.mistakes)
        for problem in result.first.problems[:100]:
            self.app_state.messages.error(problem)

    def _draw(self, index: int) -> None:
        """Build a plot when its tab is first shown, since each takes a while."""
        holder = self.tabs.widget(index)
        if (
            not (self._charts and holder and (layout := holder.layout()) is not None)
            or layout.count()
        ):
            return
        chart = self._charts[index]
        plot = self.plots[chart.name] = Plot(chart.across.title, chart.up.title)
        for series, (name, points) in enumerate(chart.curves.items()):
            plot.curve(html.escape(name), series).setData(*points)
        plot.item.setRange(xRange=chart.across.limits, yRange=chart.up.limits, padding=0.04)
        for side, axis in (("bottom", chart.across), ("left", chart.up)):
            plot.item.getAxis(side).setTicks(axis.ticks and [list(axis.ticks.items())])
        layout.addWidget(plot)

    def _save(self) -> None:
        result = self.results_shown
        if result and (parent := dialogs.open_folder(self, "Save the results in a new folder in")):
            folder = parent / f"evaluation-{datetime.now():%Y-%m-%d-%H%M%S}"
            self.app_state.jobs.start(
                lambda _: reports.write_results(folder, result),
                lambda _: self.app_state.messages.info(f"Saved the results in {folder}."),
                title="Saving the results",
            )


def _named(box: QComboBox) -> str:
    """Return the chosen entry's name, or what the user typed in its place."""
    index = box.findText(box.currentText())
    return box.currentText().strip() if index < 0 else str(box.itemData(index))


def _method(kind: str, path: Path, samples: list[Sample]) -> Method:
    if kind == "features":
        return read_features(path, samples)
    return read_scores(path, samples) if kind == "scores" else path
