"""The Compare page: which of the quick look, a case and a blind review is in front."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QStackedWidget

from earlab.core.errors import EarLabError
from earlab.core.imaging.load import SUFFIXES
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.pages.compare import details
from earlab.gui.pages.compare.blind import BlindReview
from earlab.gui.pages.compare.case_view import ROLES, CaseView
from earlab.gui.pages.compare.pair import PairView, ShownEar
from earlab.gui.pages.compare.quick import QuickLook
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import PlainLabel, button, chooser, column, panel, row
from earlab.gui.widgets.theme import GAP, MARGIN, settings
from earlab.workspace.cases import Case, LineUp, Verification

_Prepare = Callable[[Case, Progress], object]


class ComparePage(Page):
    """Two ears, the worksheet, the likelihood ratio and the report."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        sample = button("Open the sample case", self.open_sample)
        self.quick = QuickLook(app_state, self._keep_quick_look, sample)
        self.case_view, self.review = CaseView(app_state), BlindReview(app_state)
        self.stack = QStackedWidget()
        for widget in (self.quick, self.case_view, self.review):
            self.stack.addWidget(widget)
        self.cases = chooser("Case", {})
        self.cases.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.cases.setFixedWidth(170)
        self.cases.activated.connect(lambda: self._open_named(self.cases.currentData()))
        self.examiner = button(
            "", self.change_examiner, "Another examiner sees none of your findings"
        )
        self.examiner.setMaximumWidth(220)
        self.report = button("Report…", self.write_report)
        self._tools = panel(row((self.case_view.bar, 1), self.examiner, self.report, gap=2 * GAP))
        self._new = button("New case…", self.new_case)
        top = row(PlainLabel("Case", "muted"), self.cases, self._new, (self._tools, 100), None)
        self.setLayout(layout := column(top, (self.stack, 1), gap=4))
        layout.setContentsMargins(MARGIN, GAP, 0, 0)
        top.setContentsMargins(0, 0, MARGIN, 0)
        app_state.models_changed.connect(self.quick.weigh)

    @property
    def operator(self) -> str:
        """The name under which steps are logged."""
        return str(settings().value("examiner") or self.app_state.workspace.labels.author)

    def compare(self, questioned: Sample, reference: Sample) -> None:
        """Take a quick look at two ears."""
        self.show_case(None)
        self.quick.clear()
        self.quick.load(0, questioned)
        self.quick.load(1, reference)

    def review_blind(self, probe: Sample, candidates: list[Sample]) -> None:
        """Review a search's candidates, best first, shuffled and unnamed, in a new case."""

        def prepare(case: Case, progress: Progress) -> None:
            exhibit = case.add(probe.image, "questioned", ear=probe.ear, progress=progress)
            case.disclose(
                f"{exhibit.label} was searched on the Search page, which shows names and "
                "scores, before the blind review."
            )
            line_up = LineUp(tuple(candidates), len(case.workspace.gallery.subjects()))
            found.append((exhibit.label, case.log_search(exhibit.label, line_up)))

        found = list[tuple[str, LineUp]]()
        self.new_case(prepare, lambda case: self._review(case, *found[0]))

    def show_case(self, case: Case | None) -> None:
        """Turn to a case, or with None to the quick look."""
        try:
            self.case_view.open_case(case)
        except EarLabError as error:
            self.app_state.messages.error(error)
            self.case_view.open_case(case := None)
        self.cases.clear()
        self.cases.addItem("Quick look")
        for name in self.app_state.workspace.cases.names():
            self.cases.addItem(name, name)
        self.cases.setCurrentIndex(self.cases.findData(case.name) if case else 0)
        self.examiner.setText(f"Examiner: {self.operator}".replace("&", "&&"))
        self._bring_forward(self.case_view if case else self.quick)

    def new_case(
        self, prepare: _Prepare | None = None, then: Callable[[Case], object] | None = None
    ) -> None:
        """Ask for a case's details, and open it."""
        cases = self.app_state.workspace.cases
        if not (
            given := details.ask_details(
                self, details.CaseDetails("", self.operator), cases.names()
            )
        ):
            return
        settings().setValue("examiner", given.operator)

        def work(progress: Progress) -> Case:
            case = cases.create(*given)
            if prepare:
                prepare(case, progress)
            return case

        def done(case: Case) -> None:
            self.show_case(case)
            if then:
                then(case)

        self.app_state.jobs.start(work, done, title="Opening the case")

    def open_sample(self) -> None:
        """Open the sample case, making it the first time."""
        work = partial(self.app_state.workspace.cases.sample, self.operator)
        self.app_state.jobs.start(
            work, self.show_case, title="Opening the sample case", lane="sample case"
        )

    def change_examiner(self) -> None:
        """Go on as somebody else, who starts from a blank worksheet."""
        question = "Your name. A second examiner sees nothing of the first one's findings."
        if name := dialogs.ask_text(self, "Examiner", question, self.operator):
            settings().setValue("examiner", name)
            self._open_named(self.case_view.case.name if self.case_view.case else None)

    def write_report(self) -> None:
        """Ask where, and write the case's PDF."""
        self.case_view.steps.flush()
        if not (case := self.case_view.case):
            return
        name = re.sub(r"[^\w -]+", "-", case.name)
        if path := dialogs.save_file(self, "Write the report", f"{name}.pdf", "PDF (*.pdf)"):
            self.app_state.jobs.start(
                partial(case.report, path),
                lambda _: self.app_state.messages.info(f"Wrote {path}"),
                title="Writing the report",
            )

    def search(self) -> None:
        """Search the gallery with the questioned ear, and review the candidates blind."""
        if not (examination := self.case_view.examination):
            return
        case, label = examination.case, examination.questioned
        if not examination.analysis.locked:
            self.app_state.messages.error(
                f"Lock your description of {label} before seeing candidates."
            )
            return
        self.app_state.jobs.start(
            lambda progress: case.search(label, progress=progress),
            partial(self._review, case, label),
            title="Searching",
        )

    def workspace_changed(self) -> None:
        self.quick.clear()
        self.show_case(None)

    def activated(self) -> None:
        self.app_state.list_hidden.emit(self.stack.currentWidget() is self.review)

    def deactivated(self) -> None:
        self.app_state.list_hidden.emit(False)
        self.case_view.steps.flush()

    def escape(self) -> bool:
        return self._pair().escape()

    def take_drop(self, paths: list[Path]) -> bool:
        if not all(path.is_file() for path in paths) or any(p.suffix == ".sqlite" for p in paths):
            return False
        if case := self.case_view.case:
            role = ROLES[bool(case.record.with_role("questioned"))]
            question = f"Add {', '.join(path.name for path in paths[:5])} as {role} exhibits?"
            if dialogs.confirm(self, question, "Add", "An exhibit cannot be taken out again."):
                self.case_view.add(paths, role)
        elif any(path.suffix.lower() not in SUFFIXES for path in paths):
            self.new_case(then=lambda _: self.case_view.add(paths, "questioned"))
        elif len(paths) <= 2:
            for which, path in enumerate(paths, len(paths) == 1 and bool(self.quick.samples[0])):
                self.quick.load(which, Sample(path))
        else:
            return False
        return True

    def action_table(self) -> Sequence[Action]:
        def in_case() -> bool:
            return self.stack.currentWidget() is self.case_view

        def examining() -> bool:
            return in_case() and self.case_view.examination is not None

        adding = (partial(self.case_view.ask_to_add, role) for role in ROLES)
        return [
            Action("Case", "New case…", "Ctrl+Shift+N", self.new_case),
            Action("Case", "Open the sample case", "", self.open_sample),
            Action("Case", "Request and context…", "", self._amend, in_case),
            Action("Case", SEPARATOR),
            Action("Case", "Add questioned exhibits…", "", next(adding), in_case),
            Action("Case", "Add references…", "", next(adding), in_case),
            Action("Case", "Lock the description", "Ctrl+L", self.case_view.steps.lock, examining),
            Action("Case", "Search the gallery, and review blind", "", self.search, examining),
            Action("Case", "Verify as a second examiner…", "", self.change_examiner, in_case),
            Action("Case", SEPARATOR),
            Action("Case", "Check the exhibits and the log", "", self._verify, in_case),
            Action("Case", "Write the report…", "Ctrl+P", self.write_report, in_case),
            *self.case_view.clip.action_table(),
            *map(self._for_the_front, range(len(self._view_actions()))),
        ]

    def _pair(self) -> PairView:
        fronts = (self.case_view, self.review)
        return next((x.pair for x in fronts if x is self.stack.currentWidget()), self.quick.pair)

    def _view_actions(self) -> list[Action]:
        table = self._pair().action_table()
        own = self.case_view.clip.canvas.action_table() if self.case_view.clip.isVisible() else []
        return own + table[len(own) :]

    def _for_the_front(self, index: int) -> Action:
        """Return a menu entry that acts on whichever view is in front when it is used."""

        def ask(part: str) -> bool:
            return bool(getattr(self._view_actions()[index], part)())

        action = self._view_actions()[index]
        parts = (part for part in ("run", "enabled", "checked") if getattr(action, part))
        return action._replace(**{part: partial(ask, part) for part in parts})  # type: ignore[arg-type]

    def _bring_forward(self, widget: QuickLook | CaseView | BlindReview) -> None:
        self.stack.setCurrentWidget(widget)
        self._tools.setVisible(widget is self.case_view)
        self._new.setVisible(widget is self.quick)
        self.app_state.list_hidden.emit(widget is self.review and self.isVisible())
        self.setFocusProxy(widget)
        if self.isVisible():
            self.setFocus()

    def _open_named(self, name: str | None) -> None:
        self.show_case(self.app_state.workspace.cases.open(name, self.operator) if name else None)

    def _keep_quick_look(self) -> None:
        samples, work = list(self.quick.samples), self.quick.pair.comparison

        def prepare(case: Case, progress: Progress) -> None:
            for role, sample in zip(ROLES, filter(None, samples), strict=True):
                note = f"Subject {sample.subject}" if sample.subject else ""
                case.add(sample.image, role, note, sample.ear, progress)
            case.disclose("R1 and its score against Q1 were seen before the case was opened.")
            if (reference := samples[1]) and reference.subject:
                case.disclose("R1 was picked from a ranked list on the Search page.")
                case.log_search("Q1", LineUp((), len(case.workspace.gallery.subjects())))
            if work.marks or work.mirror:
                (examination := case.examine("Q1", "R1")).lock()
                examination.mark_up(work.marks)
                examination.align(work.mirror, work.by_marks)

        self.new_case(prepare)

    def _review(self, case: Case, label: str, line_up: LineUp) -> None:
        def decided(position: int | None) -> None:
            self._bring_forward(self.case_view)
            self.app_state.jobs.start(
                lambda _: case.decide(line_up, position), self.case_view.choose
            )

        def start(questioned: ShownEar) -> None:
            if case is self.case_view.case:
                self.review.start(questioned, line_up, decided)
                self._bring_forward(self.review)

        self.app_state.jobs.start(
            lambda _: ShownEar(label, case.image(label), case.ear(label)), start
        )

    def _amend(self) -> None:
        if case := self.case_view.case:
            old = details.CaseDetails(
                case.name,
                case.operator,
                *map(case.record.about.__getitem__, ("request", "context")),
            )
            if (new := details.ask_details(self, old, [])) and new != old:
                self.case_view.store(lambda: case.amend(new.request, new.context))

    def _verify(self) -> None:
        def tell(verdict: Verification) -> None:
            say = (
                self.app_state.messages.info
                if verdict and not verdict.notes
                else self.app_state.messages.error
            )
            say("\n".join([verdict.summary(), *verdict.notes]))

        if case := self.case_view.case:
            self.app_state.jobs.start(case.verify, tell, title="Checking the case")
