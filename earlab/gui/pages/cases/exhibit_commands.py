"""Adding exhibits and people to the open case, and correcting or withdrawing them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QHBoxLayout, QMenu

from earlab.core.errors import FileError
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.cases import forms
from earlab.gui.pages.cases.exhibit_tree import ExhibitTree
from earlab.gui.pages.cases.forms import Question
from earlab.gui.pages.cases.session import CaseSession
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import Action
from earlab.gui.widgets.basic import button, row
from earlab.workspace.cases import Case, Exhibit
from earlab.workspace.cases.exhibits import ROLES, Custody, Role
from earlab.workspace.cases.record import CaseRecord

_MOST_NAMES = 1000  # On offer; any other can be typed.
_NEW = {"questioned": "A new questioned person", "reference": "A new suspect"}


def people_choices(record: CaseRecord, role: Role) -> dict[str, str]:
    """Return the people of a role by their titles, and a new one, whose value is the role."""
    known = {x.title: label for label, x in record.people.items() if x.role == role}
    return known | {_NEW[role]: role}


def resolve_person(case: Case, choice: str, role: Role, name: str = "") -> str | None:
    """Return the label of the person who was chosen among `people_choices`, adding a new one."""
    if choice != role:
        return choice or None
    return (case.person(name, role) if name else case.add_person(role)).label


class ExhibitCommands:
    """The commands that act on the tree's current line, or add to it."""

    def __init__(self, session: CaseSession, tree: ExhibitTree) -> None:
        self._session, self._tree = session, tree

    def buttons(self) -> QHBoxLayout:
        """Return the row of buttons that goes under the tree."""
        add = button("Add…", self.add, "Copy in images or clips")
        return row(add, button("Details…", self.edit, "Edit the chosen exhibit or person"))

    def action_table(self) -> list[Action]:
        """Return the menu entries."""
        return [
            Action(
                "Exhibits",
                "Add questioned exhibits…",
                "",
                partial(self.add, "questioned"),
                self._open,
            ),
            Action(
                "Exhibits",
                "Add a suspect's photos…",
                "",
                partial(self.add, "reference"),
                self._open,
            ),
            Action("Exhibits", "Add a suspect from the gallery…", "", self.add_subject, self._open),
            Action("Exhibits", "Details…", "F2", self.edit, lambda: bool(self._tree.label)),
            Action("Exhibits", "Withdraw…", "", self.withdraw, lambda: bool(self._exhibit())),
        ]

    def show_menu(self, at: QPoint) -> None:
        """Offer the commands at a place in the tree."""
        menu = QMenu(self._tree)
        for action in self.action_table():
            if action.run and action.enabled and action.enabled():
                menu.addAction(action.title, action.run)
        menu.exec(self._tree.viewport().mapToGlobal(at))
        menu.deleteLater()

    def add(self, role: Role | None = None, paths: Sequence[Path] = ()) -> None:
        """Ask for files, for whom they show and where they came from, and copy them in."""
        record = self._session.record
        paths = paths or dialogs.open_files(self._tree, "Add exhibits", "Images and clips (*)")
        if not paths:
            return
        role = role or ("reference" if record.with_role("questioned") else "questioned")
        choices = people_choices(record, "questioned") | people_choices(record, "reference")
        # Never a suspect by default: a photo under the wrong name is the worst slip here.
        first = next(iter(people_choices(record, role).values())) if role == "questioned" else role
        fields = {
            "whom": Question("Shows", first, choices=choices),
            "name": Question("New person's name", hint="Such as “the man in the grey coat”"),
            **_custody_fields(Custody()),
        }
        names = ", ".join(path.name for path in paths[:4]) + ("…" if paths[4:] else "")
        title = f"Add {counted(len(paths), 'exhibit')}"
        if given := forms.ask(self._tree, title, "Add", fields, names):
            self._copy_in(paths, given)

    def add_subject(self) -> None:
        """Ask for a subject of the gallery, and file all of their enrolled photos."""

        def ask(subjects: list[str]) -> None:
            chosen = self._session.record.people.get(self._session.sides[1] or "")
            known = chosen.subject if chosen and chosen.subject else ""
            fields = {"subject": Question("Subject", known, required=True, suggestions=subjects)}
            if given := forms.ask(self._tree, "Add a suspect from the gallery", "Add", fields):
                self._session.take(
                    lambda case, progress: case.add_subject(given["subject"], progress),
                    lambda added: self._session.choose(*(each.label for each in added[:1])),
                    "Adding exhibits",
                )

        self._session.take(
            lambda case, _: list(case.workspace.gallery.subjects(limit=_MOST_NAMES)), ask
        )

    def edit(self) -> None:
        """Correct the current exhibit's details, or rename the current person."""
        record, label = self._session.record, self._tree.label
        if label and label in record.people:
            fields = {"name": Question("Name", record.people[label].name)}
            if named := forms.ask(self._tree, f"Person {label}", "Store", fields):
                self._session.take(lambda case, _: case.rename_person(label, named["name"]))
        elif exhibit := self._exhibit():
            choices = people_choices(record, exhibit.role) | {"Nobody: it is compared alone": ""}
            fields = {"whom": Question("Shows", exhibit.person or "", choices=choices)}
            fields |= _custody_fields(exhibit.custody)
            about = f"{exhibit.name}\nSHA-256 {exhibit.sha256}"
            if given := forms.ask(self._tree, f"Exhibit {label}", "Store", fields, about):
                store = partial(_store_details, exhibit, given)
                self._session.take(store, lambda _: self._session.choose(exhibit.label))
        else:
            self._session.app_state.messages.info("Choose an exhibit or a person first.")

    def withdraw(self) -> None:
        """Ask why the current exhibit no longer counts, and withdraw it."""
        if not (exhibit := self._exhibit()):
            return
        advice = (
            f"{exhibit.name} stays in the case and the report, but is no longer used. Results "
            "that rest on it are superseded. This cannot be undone."
        )
        fields = {"reason": Question("Reason", lines=3, required=True)}
        if given := forms.ask(self._tree, f"Withdraw {exhibit.label}", "Withdraw", fields, advice):
            self._session.take(lambda case, _: case.withdraw(exhibit.label, given["reason"]))

    def _open(self) -> bool:
        return self._session.case is not None and not self._session.record.is_blind_copy

    def _exhibit(self) -> Exhibit | None:
        exhibit = self._session.record.exhibits.get(self._tree.label or "")
        return exhibit if exhibit and exhibit.withdrawn is None else None

    def _copy_in(self, paths: Sequence[Path], given: forms.Answers) -> None:
        """Add the files. One that cannot be read does not stop the others."""
        whom, messages = given["whom"], self._session.app_state.messages
        role = next((x for x in ROLES if x == whom), None) or self._session.record.role_of(whom)
        custody = {name: given[name] for name in ("source", "seal", "captured")}

        def work(case: Case, progress: Progress) -> list[str]:
            person, labels = resolve_person(case, whom, role, given["name"]), []
            for path in paths:
                try:
                    added = case.add(
                        path, role, given["note"], None, progress, person=person, **custody
                    )
                    labels.append(added.label)
                except FileError as error:
                    messages.error(error)
            return labels[:1]

        self._session.take(work, lambda labels: self._session.choose(*labels), "Adding exhibits")


def _custody_fields(custody: Custody) -> dict[str, Question]:
    return {
        "source": Question("Source", custody.source, "Who supplied it, or the camera"),
        "seal": Question("Seal number", custody.seal),
        "captured": Question(
            "Captured", custody.captured, "As reported, or by the recorder's clock"
        ),
        "note": Question("Note", custody.note, lines=3),
    }


def _store_details(exhibit: Exhibit, given: forms.Answers, case: Case, _: Progress) -> None:
    case.set_custody(exhibit.label, **{name: given[name] for name in Custody._fields})
    case.assign(exhibit.label, resolve_person(case, given["whom"], exhibit.role))
