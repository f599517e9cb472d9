"""A case as it is stored: its log, its people, and its exhibits' files."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.names import Spellings, clean_name, same_name
from earlab.core.progress import Progress, silent
from earlab.workspace.cases import files, log, standing
from earlab.workspace.cases.exhibits import ROLES, CasePerson, Role
from earlab.workspace.cases.reading import ACTIONS, VERIFIERS_ACTIONS, read_record
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip
    from earlab.workspace import Workspace

MAX_NAME = 200


class StoredCase:
    """What every step of a `Case` reads and writes through, on behalf of one operator."""

    def __init__(self, workspace: "Workspace", case_id: int, name: str, operator: str) -> None:
        if not 0 < len(clean_name(operator)) <= MAX_NAME:
            raise EarLabError(f"every step needs an operator's name, of 1 to {MAX_NAME} characters")
        self.workspace, self.id, self.name = workspace, case_id, name
        self.folder = workspace.folder / "cases" / str(case_id)
        self._operator = operator
        self._record = CaseRecord()

    @property
    def operator(self) -> str:
        """The name under which steps are logged, as this case first spelt it."""
        return Spellings(self.record.operators).resolve(self._operator)

    @property
    def record(self) -> CaseRecord:
        """What the case holds now."""
        store, record = self.workspace.store, self._record
        if record.head != log.stored_head(store, self.id):
            last = record.entries[-1].number if record.entries else 0
            more = log.read_log(store, self.id, last)
            if more and more[0].hash == more[0].chained(record.head):
                record = read_record(more, record)
            else:  # What was read last has since been rolled back.
                record = read_record(log.read_log(store, self.id))
            self._record = record
        return record

    def log(self, action: str, **details: Any) -> int:
        """Add a step to the log, and return its number."""
        if action not in ACTIONS:
            raise EarLabError(f"{action!r} is not a step of a case")
        with self.workspace.store.transaction():
            if self.record.is_blind_copy and action not in VERIFIERS_ACTIONS:
                raise EarLabError(
                    "a verifier's copy takes only the verifier's own findings: its exhibits, "
                    "ellipses and ratios belong to the case itself"
                )
            log.append(self.workspace.store, self.id, self.operator, action, details)
            return self.record.entries[-1].number  # An entry that cannot be read is rolled back.

    def add_person(self, role: Role, name: str = "", subject: str | None = None) -> CasePerson:
        """Add somebody in the questioned material or, with the role ``reference``, a suspect.

        Parameters
        ----------
        role : "questioned" or "reference"
        name : str
            What the report calls them, such as "the man in the grey coat".
        subject : str, optional
            A suspect's name in the gallery and the population, if it is not `name`.
        """
        check_role(role)
        with self.workspace.store.transaction():
            count = sum(person.role == role for person in self.record.people.values())
            label = f"{'P' if role == 'questioned' else 'S'}{count + 1}"
            return self._name_person(CasePerson(label, role, name, subject))

    def rename_person(self, label: str, name: str) -> None:
        """Change what the report calls somebody."""
        self._name_person(self.person(label)._replace(name=name))

    def person(self, label_or_name: str, role: Role | None = None) -> CasePerson:
        """Return a person by label or by name. Given their `role`, a new name makes a new one."""
        people = self.record.people
        named = (
            person
            for person in people.values()
            if role in (None, person.role)
            and any(same_name(label_or_name, x) for x in (person.name, person.subject) if x)
        )
        found = people.get(label_or_name.strip().upper()) or next(named, None)
        if found and role not in (None, found.role):
            raise EarLabError(f"{found.title} has {found.role} exhibits, and not {role} ones")
        if not (found := found or (role and self.add_person(role, label_or_name))):
            known = ", ".join(person.title for person in people.values()) or "none"
            raise EarLabError(f"there is no person {label_or_name!r}; the case has {known}")
        return found

    def suspect(self, subject: str) -> CasePerson:
        """Return the suspect who is this subject of the gallery, adding them if they are new."""
        for person in self.record.people.values():
            if person.role == "reference" and same_name(person.subject or person.name, subject):
                return person
        return self.add_person("reference", subject[:MAX_NAME], subject)

    def path(self, label: str) -> Path:
        """Return an exhibit's file, after checking its hash."""
        exhibit = self.record.exhibit(label)
        path = self.folder / Path(exhibit.file).name
        if not path.is_file():
            raise EarLabError(f"exhibit {label} ({exhibit.name}) is missing: {path}")
        if digest_file(path).sha256 != exhibit.sha256:
            raise EarLabError(f"exhibit {label} ({exhibit.name}) has changed since it was received")
        return path

    def image(self, label: str) -> Image:
        """Return an exhibit's picture, with no enhancement."""
        if self.record.exhibit(label).is_clip:
            raise EarLabError(f"{label} is a clip: take a frame from it first")
        return files.read_picture(self.path(label), self.record.exhibit(label).pixels)

    def clip(self, label: str, progress: Progress = silent, stream: int | None = None) -> "Clip":
        """Return one of an exhibit's video tracks; by default its main one."""
        from earlab.core.imaging.video import Clip

        if not self.record.exhibit(label).is_clip:
            raise EarLabError(f"{label} is an image, not a clip")
        return Clip(self.path(label), progress, stream)

    def ear(self, label: str) -> Ear:
        """Return an exhibit's ear, which must have been marked."""
        exhibit = self.record.exhibit(label)
        if exhibit.ear is None:
            advice = "choose one of those found" if exhibit.ears_found else "mark it"
            raise EarLabError(f"no ear is marked on {label}: {advice}, or withdraw the exhibit")
        return exhibit.ear

    def reveal(self) -> None:
        """Log that the operator is about to see other examiners' findings, if there are new ones.

        An opinion that they record afterwards is not blind. It is refused to an examiner who is
        halfway through.
        """
        record, operator = self.record, self.operator
        if not (others := standing.unseen_findings(record, operator)):
            return
        if sides := standing.unfinished(record, operator):
            raise EarLabError(
                f"this would show another examiner's findings on {', '.join(sides)}, and "
                f"{operator} has not concluded yet"
            )
        if not self.workspace.store.read_only:
            self.log("reveal", examiners=others)
        elif record.reveals_logged and operator not in record.last_reveal:
            raise EarLabError(
                f"the log must show that {operator} saw the findings of {', '.join(others)}, but "
                "the workspace is read-only: name the examiner as the operator, or work on a copy"
            )

    def _name_person(self, person: CasePerson) -> CasePerson:
        person = person._replace(name=clean_name(person.name))
        if len(person.name) > MAX_NAME:
            raise EarLabError(f"a person's name has at most {MAX_NAME} characters")
        for other in self.record.people.values():
            namesake = other.role == person.role and same_name(other.name, person.name)
            if person.name and namesake and other.label != person.label:
                raise EarLabError(f"the case already has {other.title}")
        self.log("person", **person._asdict())
        return person


def check_role(role: str) -> None:
    """Refuse a word that is no role."""
    if role not in ROLES:
        raise EarLabError(f"an exhibit is questioned or reference, not {role!r}")
