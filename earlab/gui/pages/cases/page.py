"""The Cases page: the list of cases, one case with its next step, or a blind review."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QStackedWidget

from earlab.core.progress import Progress
from earlab.gui.pages.cases import forms
from earlab.gui.pages.cases.blind import BlindReview
from earlab.gui.pages.cases.case_commands import CaseCommands, CaseDetails
from earlab.gui.pages.cases.case_list import CaseList
from earlab.gui.pages.cases.case_view import CaseView
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.pages.page import Page
from earlab.gui.state.app_state import AppState
from earlab.gui.state.case_requests import KeepComparisonRequest, NewCaseRequest, ReviewRequest
from earlab.gui.state.requests import CaseFileRequest, Request
from earlab.gui.widgets.actions import SEPARATOR, Action
from earlab.gui.widgets.basic import (
    ElidedLabel,
    Heading,
    PlainLabel,
    button,
    chooser,
    column,
    panel,
    row,
    tooltip,
)
from earlab.gui.widgets.theme import GAP, MARGIN
from earlab.workspace.cases import Case, CaseSummary, Exhibit, LineUp, guide
from earlab.workspace.cases.bundle import SUFFIX

_VERBS: dict[guide.Task, str] = {
    "add questioned": "Add…",
    "take frame": "Find ears",
    "mark ear": "Show it",
    "describe": "Describe",
    "add reference": "Add…",
    "conclude": "Compare",
    "score": "Work it out",
    "verify": "Verify…",
    "return": "Export…",
    "reveal": "Show both",
    "reconcile": "Reconcile…",
    "report": "Report…",
}


class CasesPage(Page):
    """The cases and their state; in one, its exhibits by person, and the next step."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.session = CaseSession(app_state)
        self.commands = commands = CaseCommands(self, self.session)
        first = button("New case…", commands.new_case, primary=True)
        self.case_list = CaseList(first, button("Open the sample case", commands.open_sample))
        self.case_view, self.review = CaseView(self.session), BlindReview(app_state)
        self.stack = QStackedWidget()
        for widget in (self.case_list, self.case_view, self.review):
            self.stack.addWidget(widget)
        self._logged_in = ""
        self._build_bar()
        self.case_list.opened.connect(commands.open_named)
        self.session.changed.connect(self._refresh)
        self.examiner.activated.connect(self._pick_examiner)

    def show_list(self) -> None:
        """Leave the case for the list of cases."""
        self.review.abandon()
        self.session.close()
        self._read_lists()

    def take_next_step(self) -> None:
        """Go to where the next step is taken, or take it."""
        view, commands, session = self.case_view, self.commands, self.session
        step = guide.next_step(session.record, session.examiner)
        if step.task in ("take frame", "mark ear"):
            session.choose(*step.about)
        elif step.about:
            session.choose_sides(*step.about)
        if step.task in ("describe", "conclude", "score", "reveal", "reconcile"):
            rows = step.task == "describe" or (step.task == "conclude" and not self._has_rows())
            view.tabs.setCurrentWidget(tab := view.worksheet if rows else view.opinion)
            tab.setFocus()
        actions: dict[guide.Task, Callable[[], object]] = {
            "add questioned": partial(view.commands.add, "questioned"),
            "take frame": view.player.find_ears,
            "add reference": partial(view.commands.add, "reference"),
            "conclude": partial(view.worksheet.go_to, 0),
            "score": view.opinion.score,
            "verify": self._arrange_verification,
            "return": commands.export,
            "reveal": partial(commands.reveal, view.opinion.refresh),
            "reconcile": view.opinion.reconcile,
            "report": commands.report,
        }
        if action := actions.get(step.task):
            action()

    def search(self) -> None:
        """Search the gallery with the questioned person, and review the candidates blind."""
        if side := self.session.sides[0]:
            self.session.leaving.emit()
            self.session.take(
                lambda case, x: case.search(side, progress=x), self._review, "Searching"
            )

    def take_request(self, request: Request) -> None:
        self.review.abandon()
        if isinstance(request, CaseFileRequest):
            for path in request.paths:  # The dialogs need the names that are in use.
                self._read_lists(partial(self.commands.import_file, path))
        else:
            self._read_lists(partial(self._new_case_from, request))

    def workspace_changed(self) -> None:
        self.review.abandon()
        self.session.close()

    def activated(self) -> None:
        self.app_state.list_hidden.emit(True)
        self._read_lists()
        self.session.take(lambda case, _: None)  # Somebody else may have worked on it.

    def deactivated(self) -> None:
        self.app_state.list_hidden.emit(False)
        self.session.leaving.emit()

    def escape(self) -> bool:
        return (self.review.pair if self.review.active else self.case_view.pair).escape()

    def take_drop(self, paths: list[Path]) -> bool:
        if not all(path.is_file() for path in paths) or any(p.suffix == ".sqlite" for p in paths):
            return False
        if all(path.suffix.lower() == SUFFIX for path in paths):
            self.take_request(CaseFileRequest(paths))
        elif self.session.case:
            self.case_view.commands.add(None, paths)
        else:
            self.take_request(NewCaseRequest(paths))
        return True

    def action_table(self) -> Sequence[Action]:
        def in_case() -> bool:
            return self.stack.currentWidget() is self.case_view

        def has_own() -> bool:
            return self.session.record.population is not None

        commands, view = self.commands, self.case_view
        on_view, paired = (
            view.pair.isVisible,
            lambda: view.pair.isVisible() and bool(self.session.pair),
        )
        blind_copy = partial(commands.export, True)
        return [
            Action("Case", "All cases", "Ctrl+Shift+A", self.show_list),
            Action("Case", "New case…", "Ctrl+Shift+N", commands.new_case),
            Action("Case", "Open the sample case", "", commands.open_sample),
            Action("Case", "Import a case, or a verifier's work…", "", commands.import_file),
            Action("Case", SEPARATOR),
            Action("Case", "Take the next step", "Ctrl+Return", self.take_next_step, in_case),
            Action("Case", "Request and context…", "", commands.amend, in_case),
            Action("Case", "Lock the description", "Ctrl+L", view.worksheet.lock, on_view),
            Action("Case", "Search the gallery, and review blind", "", self.search, on_view),
            Action("Case", "Add this view to the report…", "Ctrl+Shift+F", view.add_figure, paired),
            Action("Case", "Save this view…", "Ctrl+Shift+S", view.save_view, on_view),
            *view.worksheet.action_table(),
            Action("Case", "Use the workspace's population", "", commands.drop_population, has_own),
            Action("Case", "Disclose something…", "", commands.disclose, in_case),
            Action("Case", SEPARATOR),
            Action("Case", "Export a blind copy for a verifier…", "", blind_copy, in_case),
            Action("Case", "Export the case…", "", commands.export, in_case),
            Action("Case", "Check the exhibits and the log", "", commands.check, in_case),
            Action("Case", SEPARATOR),
            Action("Case", "Report template…", "", commands.edit_template),
            Action("Case", "Load a report template…", "", commands.load_template),
            Action("Case", "Write the report…", "Ctrl+P", commands.report, in_case),
            *view.commands.action_table(),
            *view.player.action_table(),
            *map(self._for_the_front, view.pair.action_table()),
        ]

    def _new_case_from(self, request: Request) -> None:
        cases, found = self.app_state.workspace.cases, list[LineUp]()

        def create(details: CaseDetails, progress: Progress) -> Case:
            name, rest = details.name, details[1:]
            if isinstance(request, ReviewRequest):
                search = request.ranking, request.samples
                case, line_up = cases.create_from_search(name, *search, *rest, progress=progress)
                found.append(line_up)
                return case
            if isinstance(request, KeepComparisonRequest):
                sides = request.questioned, request.references
                return cases.create_from_comparison(
                    name,
                    *sides,
                    *rest,
                    pairing=request.pairing,
                    ranking=request.ranking,
                    progress=progress,
                )
            return cases.create(*details)

        def then() -> None:
            if found:
                self._review(found[0])
            elif isinstance(request, NewCaseRequest) and request.paths:
                self.case_view.commands.add("questioned", request.paths)

        self.commands.new_case(create, then)

    def _build_bar(self) -> None:
        commands = self.commands
        self.title, self.advice = Heading(""), ElidedLabel(tone="accent")
        self.title.setMaximumWidth(220)
        self.next_button = button("", self.take_next_step, "Take the next step (Ctrl+Enter)", True)
        self.examiner = chooser("Examiner", {})
        self.examiner.setFixedWidth(170)
        self._next = panel(row(self.next_button, (self.advice, 1)))
        self._in_case = panel(
            row(button("All cases", self.show_list), self.title, (self._next, 1), gap=MARGIN)
        )
        self._in_list = panel(
            row(
                button("New case…", commands.new_case),
                button("Import…", commands.import_file, "A case, or a verifier's work on one"),
                button("Report template…", commands.edit_template),
                None,
            )
        )
        self.report = button("Report…", commands.report)
        who = PlainLabel("Examiner", "muted"), self.examiner, self.report
        bar = row((self._in_list, 1), (self._in_case, 1), *who)
        bar.setContentsMargins(GAP, GAP, GAP, 0)
        self.setLayout(column(bar, (self.stack, 1), gap=2))

    def _refresh(self) -> None:
        session, before = self.session, self.stack.currentWidget()
        in_case = session.case is not None
        front = self.case_view if in_case else self.case_list
        self.stack.setCurrentWidget(self.review if in_case and self.review.active else front)
        self._in_list.setVisible(not in_case)
        self._in_case.setVisible(in_case)
        self.report.setVisible(in_case)
        for widget in (self._next, self.report, self.examiner):
            widget.setEnabled(not self.review.active)
        if session.case:
            step = guide.next_step(session.record, session.examiner)
            self.title.setText(session.case.name)
            self.advice.setText(f"Next: {step.advice}")
            self.advice.setToolTip(tooltip(step.advice))
            self.next_button.setText(_VERBS[step.task])
        self._show_examiners()
        self.setFocusProxy(self.review if self.review.active else front)
        if self.isVisible() and before is not self.stack.currentWidget():
            self.setFocus()

    def _show_examiners(self) -> None:
        session = self.session
        current = session.examiner if session.case else self.commands.operator or self._logged_in
        names = sorted(
            {*self.commands.examiners, *session.record.operators, current}, key=str.casefold
        )
        with QSignalBlocker(self.examiner):
            if names != [self.examiner.itemData(n) for n in range(self.examiner.count() - 1)]:
                self.examiner.clear()
                for name in names:
                    self.examiner.addItem(name, name)
                self.examiner.addItem("New examiner…")
            self.examiner.setCurrentIndex(names.index(current))

    def _pick_examiner(self) -> None:
        if name := self.examiner.currentData():
            self.commands.become(name)
            self._read_lists()
        else:
            self.commands.add_examiner(self._read_lists)
            self._show_examiners()

    def _read_lists(self, then: Callable[[], object] | None = None) -> None:
        """Read the names of the cases and the examiners and, if the list is on view, the states."""
        workspace, operator = self.app_state.workspace, self.commands.operator
        listing = self.session.case is None

        def work(_: Progress) -> tuple[list[str], list[str], list[CaseSummary], str]:
            cases = workspace.cases
            summaries = cases.summaries(operator) if listing else []
            return cases.names(), cases.examiners(), summaries, workspace.labels.author

        def done(found: tuple[list[str], list[str], list[CaseSummary], str]) -> None:
            self.commands.taken, self.commands.examiners, summaries, self._logged_in = found
            if listing:
                self.case_list.show_cases(summaries)
            if then:
                then()

        self.session.queue(work, done)

    def _has_rows(self) -> bool:
        """Say whether the examiner has already been down the chosen pair's worksheet."""
        session = self.session
        work = session.record.comparison(session.pair or ("", ""), session.examiner)
        return bool(work.conclusions or work.rows)

    def _arrange_verification(self) -> None:
        commands, session = self.commands, self.session
        names = [name for name in commands.examiners if name != session.examiner]
        ways: dict[str, Callable[[], object]] = {
            **{f"Here, by {name}": partial(commands.become, name) for name in names},
            "Here, by a new examiner…": partial(commands.add_examiner, self._read_lists),
            "Elsewhere: export a blind copy…": partial(commands.export, True),
            "It has come back: import the verifier's work…": commands.import_file,
        }
        advice = (
            "The second examiner starts from a blank worksheet, and sees none of your findings."
        )
        fields = {"way": forms.Question("Verify", choices={way: way for way in ways})}
        if given := forms.ask(self, "Verification", "Go on", fields, advice):
            ways[given["way"]]()

    def _review(self, line_up: LineUp) -> None:
        def decided(position: int | None) -> None:
            self.session.take(lambda case, _: case.decide(line_up, position), chosen)
            self._refresh()

        def chosen(exhibit: Exhibit | None) -> None:
            self.session.choose(*([exhibit.label] if exhibit else []))

        if (case := self.session.case) and (label := self.session.pictures[0]):
            self.review.start(case, label, line_up, decided)
            self._refresh()

    def _for_the_front(self, action: Action) -> Action:
        """Return a pair view's entry that acts on whichever view is in front when it is used."""

        def in_front() -> Action | None:
            if self.review.active:
                table = self.review.pair.action_table()
            elif self.case_view.pair.isVisible():
                return action
            else:
                table = self.case_view.player.canvas.action_table()
            return next((each for each in table if each.title == action.title), None)

        def run() -> None:
            if (front := in_front()) and front.run:
                front.run()

        def enabled() -> bool:
            return bool((front := in_front()) and (not front.enabled or front.enabled()))

        return action._replace(run=run, enabled=enabled) if action.run else action
