"""The commands on whole cases: opening, exchanging, checking and reporting."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtWidgets import QWidget

from earlab.core.errors import EarLabError
from earlab.core.names import Spellings
from earlab.core.progress import Progress
from earlab.gui.pages.cases import forms
from earlab.gui.pages.cases.forms import Answers, Question
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.theme import settings
from earlab.workspace.cases import MAX_NAME, Case, ReportTemplate, Verification, standing
from earlab.workspace.cases.bundle import SUFFIX
from earlab.workspace.cases.exporting import Export
from earlab.workspace.cases.template import read_template

_CASE_FILES = dialogs.file_kind("Cases", [SUFFIX])
_CONTEXT_HINT = "Anything you were told that could sway a judgement"
_TEMPLATE_FIELDS = {
    "lab": Question("Lab's name"),
    "address": Question("Address", lines=2),
    "title": Question("Title"),
    "same": Question("First proposition"),
    "different": Question("Second proposition"),
    "limits": Question("Further limits", lines=3),
    "declaration": Question("Declaration", lines=5),
}


class CaseDetails(NamedTuple):
    """What a case is called, who works on it, what was asked, and what they were told."""

    name: str
    operator: str
    request: str
    context: str


Create = Callable[[CaseDetails, Progress], Case]


class CaseCommands:
    """`examiners` and `taken` are the names in use, which the page keeps up to date."""

    def __init__(self, parent: QWidget, session: CaseSession) -> None:
        self._parent, self._session, self._app_state = parent, session, session.app_state
        self.examiners: list[str] = []
        self.taken: list[str] = []
        self._identified = False

    @property
    def operator(self) -> str:
        """The name under which steps are logged; empty for the user who is logged in."""
        return str(settings().value("examiner") or "")

    def open_named(self, name: str) -> None:
        """Turn to a case, as the present examiner."""
        if not self._identify():
            return
        cases, operator = self._app_state.workspace.cases, self.operator
        self._session.open(lambda _: cases.open(name, operator))

    def open_sample(self) -> None:
        """Open the sample case, making it the first time."""
        cases, operator = self._app_state.workspace.cases, self.operator
        self._session.open(lambda x: cases.sample(operator, x), title="Opening the sample case")

    def new_case(
        self, create: Create | None = None, then: Callable[[], object] | None = None
    ) -> None:
        """Ask for a case's details, and open it: empty, or as `create` makes it from them."""
        cases, taken = self._app_state.workspace.cases, Spellings(self.taken)
        fields = {
            "name": Question("Name", hint="Such as its reference number", required=True),
            "operator": Question(
                "Examiner", self.operator, required=True, suggestions=self.examiners
            ),
            "request": Question("Request", hint="What you are asked", lines=3),
            "context": Question("Context", hint=_CONTEXT_HINT, lines=3),
        }

        def problem(given: Answers) -> str:
            if max(len(given["name"]), len(given["operator"])) > MAX_NAME:
                return f"A name has at most {MAX_NAME} characters."
            return "That name is taken." if taken.find(given["name"]) else ""

        if given := forms.ask(self._parent, "New case", "Open the case", fields, "", problem):
            self._work_as(given["operator"])
            make = create or (lambda details, _: cases.create(*details))
            details = CaseDetails(**given)
            self._session.open(lambda progress: make(details, progress), then, "Opening the case")

    def become(self, examiner: str) -> None:
        """Go on as another examiner, at the same pair, with that examiner's own findings."""
        if examiner != self._session.examiner and examiner in self._session.record.last_finding:
            detail = "Their findings will be shown, and what you enter will be logged as theirs."
            if not dialogs.confirm(self._parent, f"Are you {examiner}?", "I am", detail):
                return
        self._work_as(examiner)
        if case := self._session.case:
            self.open_named(case.name)

    def add_examiner(self, then: Callable[[], object]) -> None:
        """Ask for a new examiner's name, and go on as them."""

        def added(name: str) -> None:
            self.become(name)
            then()

        cases = self._app_state.workspace.cases
        advice = "A second examiner sees nothing of the first one's findings."
        fields = {"name": Question("Name", required=True)}
        if given := forms.ask(self._parent, "New examiner", "Add", fields, advice):
            self._session.queue(lambda _: cases.add_examiner(given["name"]), added)

    def amend(self) -> None:
        """Restate the request and the context."""
        about = self._session.record.about
        fields = {
            "request": Question("Request", about.get("request", ""), lines=4),
            "context": Question("Context", about.get("context", ""), _CONTEXT_HINT, 4),
        }
        given = forms.ask(self._parent, "Request and context", "Store", fields)
        if given and any(given[name] != field.value for name, field in fields.items()):
            self._session.take(lambda case, _: case.amend(**given))

    def disclose(self) -> None:
        """Add something that the report's reader should know."""
        fields = {"text": Question("Disclosure", lines=4, required=True)}
        if given := forms.ask(
            self._parent, "Disclose", "Record", fields, "It goes in the statement."
        ):
            self._session.take(lambda case, _: case.disclose(given["text"]))

    def drop_population(self) -> None:
        """Stop weighing the case against a population of its own."""
        question = "Weigh this case against the workspace's population, and not its own?"
        if dialogs.confirm(self._parent, question, "Use it", "Its ratios will be superseded."):
            self._session.take(lambda case, _: case.use_population(None))

    def reveal(self, then: Callable[[], object]) -> None:
        """Log that the examiner looks at the other's findings, and show them."""
        if self._may_reveal():
            self._session.take(lambda case, _: case.reveal(), lambda _: then())

    def export(self, blind: bool = False) -> None:
        """Ask where, and write the case as one file."""

        def tell(export: Export) -> None:
            lines = [f"Wrote {path}", *export.contents, f"Its log hash is {export.head}"]
            forms.tell(self._parent, "Exported", "\n\n".join(lines))

        self._session.leaving.emit()
        name = self._file_name(f" for verification{SUFFIX}" if blind else SUFFIX)
        if path := dialogs.save_file(self._parent, "Export the case", name, _CASE_FILES):
            self._session.take(lambda case, x: case.export(path, blind, True, x), tell, "Exporting")

    def import_file(self, path: Path | None = None) -> None:
        """Take in a case, or a verifier's work on one, and turn to it."""
        path = path or dialogs.open_file(self._parent, "Import a case", _CASE_FILES)
        if not (path and self._identify()):
            return
        cases, operator = self._app_state.workspace.cases, self.operator

        def work(progress: Progress) -> Case:
            imported = cases.import_case(path, operator, progress)
            self._app_state.messages.info(imported.summary())
            return imported.case

        self._session.open(work, title="Importing")

    def check(self) -> None:
        """Check the exhibits and the log, and replay the processing."""

        def tell(verdict: Verification) -> None:
            messages = self._app_state.messages
            say = messages.info if verdict and not verdict.notes else messages.error
            say("\n".join([verdict.summary(), *verdict.notes]))

        self._session.take(Case.verify, tell, "Checking the case")

    def report(self) -> None:
        """Ask where, and write the case's PDF."""
        self._session.leaving.emit()
        if not self._may_reveal():
            return
        name = self._file_name(".pdf")
        if path := dialogs.save_file(self._parent, "Write the report", name, "PDF (*.pdf)"):
            self._session.take(
                lambda case, progress: case.report(path, progress, force=True),
                lambda _: self._app_state.messages.info(f"Wrote {path}"),
                "Writing the report",
            )

    def edit_template(self) -> None:
        """Ask for the lab's name, logo and wording, for all of this workspace's reports."""
        cases = self._app_state.workspace.cases
        self._session.queue(lambda _: cases.template(), self._ask_template)

    def load_template(self) -> None:
        """Take the template from a file, such as one that the whole lab shares."""
        if path := dialogs.open_file(self._parent, "Report template", "Templates (*.toml)"):
            self._store_template(lambda: read_template(path))

    def _identify(self) -> bool:
        """Ask once who is working, so that a verifier never opens on the last user's findings."""
        if not self._identified:
            name = Question("Examiner", self.operator, required=True, suggestions=self.examiners)
            advice = "You see only your own findings, and your steps are logged under this name."
            if given := forms.ask(self._parent, "Who is working?", "Go on", {"name": name}, advice):
                self._work_as(given["name"])
        return self._identified

    def _work_as(self, examiner: str) -> None:
        settings().setValue("examiner", examiner)
        self._identified = True

    def _ask_template(self, old: ReportTemplate) -> None:
        def edited(given: Answers) -> ReportTemplate:
            return replace(old, **{name: given[name] for name in _TEMPLATE_FIELDS})  # type: ignore[arg-type]

        def problem(given: Answers) -> str:
            try:
                edited(given)
            except EarLabError as error:
                return str(error)
            return ""

        fields = {
            name: x._replace(value=getattr(old, name)) for name, x in _TEMPLATE_FIELDS.items()
        }
        logos = {"Keep it": "keep"} if old.logo else {}
        fields["logo"] = Question(
            "Logo", choices=logos | {"None": "none", "Choose a picture…": "new"}
        )
        if not (given := forms.ask(self._parent, "Report template", "Store", fields, "", problem)):
            return
        new = replace(edited(given), logo=None) if given["logo"] == "none" else edited(given)
        logo = given["logo"] == "new" and dialogs.open_file(self._parent, "Logo", dialogs.IMAGES)
        self._store_template(lambda: new.with_logo(logo) if logo else new)

    def _store_template(self, make: Callable[[], ReportTemplate]) -> None:
        cases = self._app_state.workspace.cases

        def work(_: Progress) -> ReportTemplate:
            cases.set_template(template := make())
            return template

        def done(template: ReportTemplate) -> None:
            self._session.template = template
            self._app_state.messages.info("This workspace's reports now use the template.")

        self._session.queue(work, done)

    def _may_reveal(self) -> bool:
        """Ask before an examiner who has yet to conclude is shown another's findings."""
        record, examiner = self._session.record, self._session.examiner
        own = [standing.current_opinion(record, pair, examiner) for pair in record.pairs()]
        if (own and all(own)) or not (others := standing.unseen_findings(record, examiner)):
            return True
        question = f"This shows the findings of {' and '.join(others)} to {examiner}. Go on?"
        detail = "It is logged, and an opinion that you record afterwards will not count as blind."
        return dialogs.confirm(self._parent, question, "Show them", detail)

    def _file_name(self, ending: str) -> str:
        return re.sub(r"[^\w -]+", "-", self._session.record.about.get("name", "")) + ending
