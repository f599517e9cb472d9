"""The Train tab: watch the error fall, compare with the current model, then adopt or save."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

from PySide6.QtWidgets import QHeaderView, QSpinBox

from earlab.core.evaluate.challenge import LocatorComparison, challenge_locator
from earlab.core.locate.cpr.boosting import LIMITS, CascadeSettings
from earlab.core.progress import Step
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
    panel,
    row,
    tick_box,
    tooltip,
)
from earlab.gui.widgets.plots import Plot
from earlab.gui.widgets.theme import MARGIN, Tone
from earlab.training.matcher.lab import Adaptation, train_matcher
from earlab.workspace.models import Kind, Model

_SETTINGS = {
    "stages": "Ferns applied one after another (T)",
    "features": "Pixel pairs drawn at each stage (F)",
    "ferns": "Random ferns tried at each stage (R)",
    "restarts": "Starts from which each ear is fitted (K)",
    "seed": "The same labels and seed give the same model",
}


class Trained(NamedTuple):
    """A model that waits to be adopted, with its comparison and its curve."""

    kind: Kind
    model: Model
    rival: str
    rows: Sequence[tuple[str, str, str]]
    verdict: tuple[str, Tone]
    errors: Sequence[float] = ()


class Training(Task):
    """Trains a locator or adapts the matcher. Nothing changes until the user adopts the result."""

    def __init__(self, app_state: AppState, source: SampleSource) -> None:
        advice = (
            "Train teaches the locator your own ellipses, or adapts the matcher to your own "
            "cameras. Some people are held out to test the new model, and nothing changes until "
            "you adopt it."
        )
        super().__init__(app_state, source, "Train", EmptyState("Train on your own labels", advice))
        self.trained: Trained | None = None
        self._errors: list[float] = []
        self._adopted: dict[Kind, str | None] = {}
        self.kind = chooser("Model", {"Locator": "locator", "Matcher": "matcher"})
        self.numbers = {name: _number(name, tip) for name, tip in _SETTINGS.items()}
        self.proposals = tick_box(
            "Start from the networks' proposals",
            CascadeSettings().proposals,
            "Without them, CPR suits only images framed like these",
        )
        self.whole = tick_box("Images are normalised ears")
        fields = form({name.capitalize(): box for name, box in self.numbers.items()})
        self._cascade, self.in_use = panel(column(fields, self.proposals)), PlainLabel(tone="muted")
        self.restore = button("Use the shipped model", lambda: self._use(self._kind(), None))
        settings = Heading("Model"), self.kind, self._cascade, self.whole, self.go
        self.form.setLayout(column(*settings, None, self.in_use, self.restore))

        self.plot = Plot("Stage", "Training error (% of the ear's length)")
        self.curve, self.table = self.plot.curve(), FigureTable("Comparison", ["", "", "New"])
        self.table.setFixedHeight(9 * (self.fontMetrics().height() + 4))
        self.table.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verdict = PlainLabel(wrap=True)
        self.adopt = button("Adopt the new model", self._adopt, "Use it in this workspace")
        self.save = button("Save the new model…", self._save)
        footer = row((self.verdict, 1), self.save, self.adopt)
        parts = column((self.plot, 1000), self.table, footer, None, margin=MARGIN, gap=MARGIN)
        self.results.setLayout(parts)
        self.kind.currentIndexChanged.connect(self.refresh)
        app_state.models_changed.connect(self.read_models)

    def start(self) -> None:
        read, workspace, self._errors = self.source.reader(), self.app_state.workspace, []
        if self._kind() == "matcher":
            whole = self.whole.isChecked()
            self.run(
                "Training", lambda progress: train_matcher(read(), whole, progress), self._adapted
            )
            return
        numbers = {name: box.value() for name, box in self.numbers.items()}
        settings = CascadeSettings(**numbers, proposals=self.proposals.isChecked())
        self.plot.item.setXRange(0, settings.stages, padding=0)
        self.run(
            "Training",
            lambda progress: challenge_locator(read(), settings, workspace.locator(), progress),
            self._challenged,
            self._stepped,
        )

    def read_models(self) -> None:
        """Find out which models the workspace uses."""
        models = self.app_state.workspace.models

        def done(adopted: dict[Kind, str | None]) -> None:
            self._adopted = adopted
            self.refresh()

        self.app_state.jobs.start(
            lambda _: {kind: models.adopted(kind) for kind in get_args(Kind)}, done, lane=self
        )

    def forget(self) -> None:
        """Drop the result, which belonged to another workspace."""
        self.trained = None
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        kind, shown = self._kind(), None if self.job else self.trained
        adopted = self._adopted.get(kind)
        self._cascade.setVisible(kind == "locator")
        self.whole.setVisible(kind == "matcher")
        self.kind.setEnabled(not self.job)
        self.in_use.setText(
            f"In use: {kind} {adopted}" if adopted else f"In use: the shipped {kind}"
        )
        self.restore.setEnabled(bool(adopted))
        self.views.setCurrentIndex(int(bool(self.job or shown)))
        self.plot.setVisible((shown.kind if shown else kind) == "locator")
        self._draw(shown.errors if shown else self._errors)
        self.table.clear()
        self.table.setHeaderLabels(["Held out", shown.rival if shown else "Current", "New"])
        for cells in shown.rows if shown else ():
            self.table.add(cells)
        self.verdict.say(*shown.verdict if shown else ("Training…", "muted"))
        self.save.setEnabled(bool(shown))
        in_use = shown and self._adopted.get(shown.kind) == shown.model.id
        self.adopt.setEnabled(bool(shown and not in_use))

    def _kind(self) -> Kind:
        return "matcher" if self.kind.currentData() == "matcher" else "locator"

    def _stepped(self, step: Step) -> None:
        if step.error is not None:
            self._errors.append(100 * step.error)
            if step.done % 4 == 1 or step.done == step.total:
                self._draw(self._errors)

    def _draw(self, errors: Sequence[float]) -> None:
        self.curve.setData(list(errors))
        self.plot.item.setYRange(0, max(errors, default=10), padding=0.02)
        if not self.job:
            self.plot.item.setXRange(0, max(1, len(errors)), padding=0)

    def _challenged(self, result: LocatorComparison) -> None:
        pairs = zip(
            *(each.figures["Detection"] for each in (result.current, result.new)), strict=True
        )
        rows = [(old.title, str(old), str(new)) for old, new in pairs]
        tone: Tone = "good" if result.better else "warning" if result.worse else "text"
        verdict = result.verdict(), tone
        self.trained = Trained("locator", result.locator, "Current", rows, verdict, self._errors)
        for problem in result.new.problems:
            self.app_state.messages.error(problem)

    def _adapted(self, result: Adaptation) -> None:
        rows = [("Rank-1", f"{result.before:.1%}", f"{result.after:.1%}")]
        change = f"{100 * (result.after - result.before):+.1f} points"
        words = f"On {result.people} people held out, rank-1 changes by {change}. {result.note}"
        tone: Tone = "warning" if result.after < result.before else "text"
        self.trained = Trained("matcher", result.matcher, "Shipped", rows, (words, tone))
        for problem in result.problems[:100]:
            self.app_state.messages.error(problem)

    def _adopt(self) -> None:
        if self.trained:
            self._use(self.trained.kind, self.trained.model)

    def _use(self, kind: Kind, model: Model | None) -> None:
        models = self.app_state.workspace.models

        def done(_: None) -> None:
            self.app_state.models_changed.emit()
            self.app_state.messages.info(
                f"This workspace now uses the {'new' if model else 'shipped'} {kind}."
            )

        self.app_state.jobs.start(lambda _: models.adopt(kind, model), done)

    def _save(self) -> None:
        trained, kind = self.trained, dialogs.file_kind("Models", [".npz"])
        if trained and (
            path := dialogs.save_file(self, "Save the model", f"{trained.kind}.npz", kind)
        ):
            # With the suffix added, no image or label file can be the one that is replaced.
            target = path if path.suffix.lower() == ".npz" else path.with_name(f"{path.name}.npz")
            if target != path and target.exists():
                self.app_state.messages.error(
                    f"{target} exists: choose it by that name to replace it"
                )
                return
            self.app_state.save_output(target, lambda _: trained.model.to_bytes())


def _number(name: str, tip: str) -> QSpinBox:
    box = QSpinBox()
    box.setAccessibleName(name)
    box.setToolTip(tooltip(tip))
    box.setRange(int(name in LIMITS), LIMITS.get(name, 999_999))
    box.setValue(getattr(CascadeSettings(), name))
    return box
