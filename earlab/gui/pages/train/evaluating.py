"""The Evaluate tab: figures with their intervals, plots, and the errors behind them."""

from collections.abc import Sequence
from datetime import datetime

from PySide6.QtWidgets import QComboBox, QTabWidget

from earlab.core.evaluate import charts
from earlab.core.evaluate.evaluation import Evaluation, Setup, evaluate
from earlab.core.evaluate.protocols import PROTOCOLS
from earlab.core.match.papers.descriptor_matcher import METHODS
from earlab.core.progress import Progress
from earlab.gui.pages.train.mistakes import Mistakes
from earlab.gui.pages.train.source import Source
from earlab.gui.pages.train.task import FigureTable, Task, form
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import (
    ElidedLabel,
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
from earlab.reports.evaluation import write_results

_EARS = {
    "Located": "located",
    "As labelled": "labelled",
    "By a newly trained CPR": "cpr",
    "Whole images": "whole",
}


class Evaluating(Task):
    """Measures the workspace's locator, and any method, on the chosen labels."""

    def __init__(self, app_state: AppState, source: Source) -> None:
        advice = (
            "Evaluate tests the locator on images with an ellipse, and a method on subjects with "
            "two images or more. Use people whom the models did not learn from."
        )
        super().__init__(
            app_state, source, "Evaluate", EmptyState("Measure on your own images", advice)
        )
        self.evaluation: Evaluation | None = None
        self.method = chooser("Method", {method_title(name): name for name in METHODS})
        self.protocol = chooser("Protocol", {each.title: name for name, each in PROTOCOLS.items()})
        for box in (self.method, self.protocol):
            box.setEditable(True)
            box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.ears, self._rule = chooser("Ears", _EARS), PlainLabel(tone="muted", wrap=True)
        self.long_axis, self.grey = (
            tick_box("Normalise by the long axis"),
            tick_box("Drop colour"),
        )
        self.save = button("Save the results…", self._save, "The table, JSON, scores and plots")
        self.notes = PlainLabel(tone="muted", wrap=True)
        fields = form({"Method": self.method, "Ears": self.ears, "Protocol": self.protocol})
        settings = Heading("Test"), fields, self._rule, self.long_axis, self.grey, self.go
        self.form.setLayout(column(*settings, None, self.notes, self.save))

        self.title, self.mistakes = ElidedLabel(), Mistakes(app_state)
        self.table, self.tabs = (
            FigureTable("Figures", ["Figure", "Value", "95% interval"]),
            QTabWidget(),
        )
        self.plots: dict[str, Plot] = {}
        self._charts: Sequence[charts.Chart] = ()
        top = row((column(self.title, self.table), 1), (self.tabs, 1), gap=MARGIN)
        self.results.setLayout(column((top, 8), (self.mistakes, 5), margin=MARGIN, gap=MARGIN))
        self.protocol.currentTextChanged.connect(self.refresh)
        self.tabs.currentChanged.connect(self._draw)
        self.refresh()

    def start(self) -> None:
        read, workspace = self.source.reader(), self.app_state.workspace
        method, protocol = _named(self.method), _named(self.protocol)
        options = self.ears.currentData(), self.long_axis.isChecked(), self.grey.isChecked()

        def work(progress: Progress) -> tuple[Evaluation, list[charts.Chart]]:
            setup = Setup(method, protocol, *options)
            result = evaluate(read(), setup, workspace.locator(), workspace.matcher(), progress)
            return result, charts.charts(result)

        title = " · ".join(box.currentText() for box in (self.method, self.ears, self.protocol))
        self.run("Evaluating", work, lambda made: self._show(*made, title))

    def forget(self) -> None:
        """Drop the result, which belonged to another workspace."""
        self.evaluation = None
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        known, result = PROTOCOLS.get(_named(self.protocol)), self.evaluation
        typed = "Type COLUMN=VALUE, such as view=front, to enrol the rows that match."
        self._rule.setText(known.summary if known else typed)
        self.notes.setText("\n\n".join(_notes(result)) if result else "")
        self.save.setEnabled(result is not None)
        self.views.setCurrentIndex(int(result is not None))

    def _show(self, result: Evaluation, made: list[charts.Chart], title: str) -> None:
        self.evaluation, self._charts = result, ()
        self.title.setText(title)
        self.table.clear()
        for heading, figures in result.figures.items():
            self.table.add([heading], bold=True)
            for figure in figures:
                tip = "\n".join(filter(None, [figure.title, figure.note]))
                self.table.add([figure.title, *figure.shown()], tip)
        while old := self.tabs.widget(0):
            self.tabs.removeTab(0)
            old.deleteLater()
        self.plots, self._charts = {}, made
        for chart in made:
            self.tabs.addTab(panel(column()), chart.name)
        self.refresh()
        self.mistakes.list_mistakes(result.mistakes)
        for problem in result.problems[:100]:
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
            plot.curve(name or None, series).setData(*points)
        plot.item.setRange(xRange=chart.across.limits, yRange=chart.up.limits, padding=0.04)
        for side, axis in (("bottom", chart.across), ("left", chart.up)):
            plot.item.getAxis(side).setTicks(axis.ticks and [list(axis.ticks.items())])
        layout.addWidget(plot)

    def _save(self) -> None:
        result = self.evaluation
        if result and (parent := dialogs.open_folder(self, "Save the results in a new folder in")):
            folder = parent / f"evaluation-{datetime.now():%Y-%m-%d-%H%M%S}"
            self.app_state.jobs.start(
                lambda _: write_results(folder, result),
                lambda _: self.app_state.messages.info(f"Saved the results in {folder}."),
                title="Saving the results",
            )


def _named(box: QComboBox) -> str:
    """Return the chosen entry's name, or what the user typed in its place."""
    return str(box.itemData(box.findText(box.currentText())) or box.currentText())


def _notes(result: Evaluation) -> list[str]:
    figures = (figure for group in result.figures.values() for figure in group)
    return [f"{x.title}: {x.note}." for x in figures if x.value is None] + result.notes
