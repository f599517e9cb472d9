"""What a case holds, as of one log entry. Nothing else is stored, so the chain covers it all."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from earlab.core.errors import EarLabError
from earlab.workspace.cases.annotations import Annotation, Outline, cover_hash, covers_of
from earlab.workspace.cases.exhibits import ROLES, CasePerson, Exhibit, Role
from earlab.workspace.cases.findings import (
    Analysis,
    Comparison,
    Enhancing,
    Figure,
    Inputs,
    Pair,
    PictureInput,
    Reconciliation,
    ScoringModels,
)
from earlab.workspace.cases.log import LogEntry
from earlab.workspace.cases.worksheet import CLOSED


@dataclass
class CaseRecord:
    """A case's state. Treat it as read-only: each step gives a new one, so any thread may read it.

    A *side* of a comparison is a person's label, which stands for all their pictures, or the label
    of a single picture. Exhibits and their ellipses are shared. All else is one examiner's own.

    Attributes
    ----------
    analyses : dict
        By (side, examiner).
    comparisons : dict
        By (questioned side, reference side, examiner).
    annotations, enhancements : dict
        By (exhibit, examiner). `enhancings` holds every one that was made, for replay.
    covers : dict
        Every mask that was ever drawn, by its hash, so that earlier scores replay.
    searches : dict
        By log entry. One gains a ``choice`` when it is reviewed.
    population : str or None
        The population that was chosen for this case, in place of the workspace's, and
        `population_chosen`, the entry of the last such choice.
    models : ScoringModels or None
        What the latest score was made with.
    last_finding, last_reveal : dict
        For each operator, the entry of their latest finding, and of their latest sight of others'.
    saw_score : set
        Operators who saw a score before the case was opened.
    reveals_logged : bool
        False if findings were entered with EarLab 0.1.0, which did not log who read a report.
    sent : set
        The last hash of each verifier's copy, as it was sent.
    merged : dict
        The numbers here of the entries that came back from those, by the hashes that they had.
    remote_examiners : set
        Who wrote those entries.
    """

    entries: list[LogEntry] = field(default_factory=list)
    about: dict[str, Any] = field(default_factory=dict)
    operators: dict[str, None] = field(default_factory=dict)
    people: dict[str, CasePerson] = field(default_factory=dict)
    exhibits: dict[str, Exhibit] = field(default_factory=dict)
    analyses: dict[tuple[str, str], Analysis] = field(default_factory=dict)
    comparisons: dict[tuple[str, str, str], Comparison] = field(default_factory=dict)
    annotations: dict[tuple[str, str], tuple[Annotation, ...]] = field(default_factory=dict)
    enhancements: dict[tuple[str, str], Enhancing] = field(default_factory=dict)
    enhancings: list[Enhancing] = field(default_factory=list)
    covers: dict[str, list[Outline]] = field(default_factory=dict)
    figures: dict[int, Figure] = field(default_factory=dict)
    reconciliations: dict[Pair, Reconciliation] = field(default_factory=dict)
    searches: dict[int, dict[str, Any]] = field(default_factory=dict)
    disclosures: list[tuple[str, str]] = field(default_factory=list)
    population: str | None = None
    population_chosen: int = 0
    models: ScoringModels | None = None
    last_finding: dict[str, int] = field(default_factory=dict)
    last_reveal: dict[str, int] = field(default_factory=dict)
    saw_score: set[str] = field(default_factory=set)
    reveals_logged: bool = True
    sent: set[str] = field(default_factory=set)
    merged: dict[str, int] = field(default_factory=dict)
    remote_examiners: set[str] = field(default_factory=set)

    @property
    def head(self) -> str:
        """The last entry's hash, which stands for the whole case."""
        return self.entries[-1].hash if self.entries else ""

    @property
    def origin(self) -> str:
        """The first entry's hash, which every copy of the case shares."""
        return self.entries[0].hash if self.entries else ""

    @property
    def is_blind_copy(self) -> bool:
        """Whether this is the copy that a verifier was sent, and not the case itself."""
        return bool(self.about.get("blind"))

    def exhibit(self, label: str) -> Exhibit:
        """Return an exhibit by a label such as ``Q1``."""
        if label not in self.exhibits:
            known = ", ".join(self.exhibits) or "none"
            raise EarLabError(f"there is no exhibit {label}; the case has {known}")
        return self.exhibits[label]

    def with_role(self, role: Role) -> list[Exhibit]:
        """Return the questioned exhibits, or the references, with any that were withdrawn."""
        return [exhibit for exhibit in self.exhibits.values() if exhibit.role == role]

    def role_of(self, side: str) -> Role:
        """Return the role of a person or an exhibit."""
        if found := self.people.get(side) or self.exhibits.get(side):
            return found.role
        known = ", ".join([*self.people, *self.exhibits]) or "none"
        raise EarLabError(f"there is no person or exhibit {side}; the case has {known}")

    def title(self, side: str) -> str:
        """Return a side's label, with the person's name if there is one."""
        return self.people[side].title if side in self.people else side

    def pictures(self, side: str) -> list[Exhibit]:
        """Return the still pictures that a side stands for, but for those withdrawn."""
        return [
            exhibit
            for exhibit in self.exhibits.values()
            if side in (exhibit.person, exhibit.label)
            and not exhibit.is_clip
            and exhibit.withdrawn is None
        ]

    def sides(self, role: Role) -> list[str]:
        """Return the people who have pictures, and then the pictures that belong to nobody."""
        people = [person.label for person in self.people.values() if person.role == role]
        loose = [exhibit.label for exhibit in self.with_role(role) if not exhibit.person]
        return [side for side in people + loose if self.pictures(side)]

    def pairs(self) -> list[Pair]:
        """Return the comparisons that the case calls for.

        These are each questioned person with each suspect, and any other pair that was begun.
        """
        sides = [self.sides(role) for role in ROLES]
        people = ([side for side in each if side in self.people] for each in sides)
        begun = [*self.about.get("pairs", ()), *(key[:2] for key in self.comparisons)]
        pairs = [(first, second) for first, second in (*product(*people), *begun)]
        return list(dict.fromkeys(pairs or product(sides[0], sides[1])))

    def examiners(self, pair: Pair) -> list[str]:
        """Return who has worked on a pair, in the order in which they first concluded."""
        work = {key[2]: each for key, each in self.comparisons.items() if key[:2] == pair}

        def first_conclusion(name: str) -> float:
            return min((each.entry for each in work[name].conclusions), default=float("inf"))

        return sorted(work, key=first_conclusion)

    def analysis(self, side: str, examiner: str) -> Analysis:
        """Return an examiner's description of a side, which may be empty."""
        return self.analyses.get((side, examiner), Analysis())

    def comparison(self, pair: Pair, examiner: str) -> Comparison:
        """Return an examiner's work on a pair, which may be none."""
        return self.comparisons.get((*pair, examiner), Comparison())

    def has_locked(self, label: str, examiner: str) -> bool:
        """Say whether an examiner has locked a description of a side, or of a picture's person."""
        person = self.exhibits[label].person if label in self.exhibits else None
        return any(self.analysis(side, examiner).locked for side in (label, person) if side)

    def may_see(self, label: str, examiner: str) -> bool:
        """Say whether an exhibit may be shown: a reference, only once a description is locked."""
        locks = (each.locked for (_, name), each in self.analyses.items() if name == examiner)
        return self.role_of(label) == "questioned" or any(locks)

    def inputs(self, sides: Iterable[str], examiner: str) -> Inputs:
        """Return the pictures of some sides as they now are, with that examiner's masks."""
        inputs = {}
        for side in sides:
            for exhibit in self.pictures(side):
                covers = covers_of(self.annotations.get((exhibit.label, examiner), ()))
                inputs[exhibit.label] = PictureInput(
                    exhibit.pixels, exhibit.ear, cover_hash(covers)
                )
        return inputs

    def ratings(self, pair: Pair, examiner: str) -> dict[str, dict[str, str]]:
        """Return an examiner's answers to the `CLOSED` rows, by side.

        What was said of a person holds for each of their pictures, and the other way round.
        """
        pictures = [exhibit for side in pair for exhibit in self.pictures(side)]
        related = [*pair, *(x.label for x in pictures), *(x.person for x in pictures if x.person)]
        ratings = {}
        for side in related:
            notes = self.analysis(side, examiner).notes
            if answers := {row: notes[row] for row in CLOSED if notes.get(row)}:
                ratings[side] = answers
        return ratings

    def suspects_names(self) -> set[str]:
        """Return every name that the case gives to a suspect."""
        suspects = (person for person in self.people.values() if person.role == "reference")
        names = {name for person in suspects for name in (person.name, person.subject) if name}
        notes = (exhibit.note for exhibit in self.exhibits.values())
        # This is how EarLab 0.1.0 noted whom a reference from the gallery shows.
        return names | {x.removeprefix("Subject ") for x in notes if x.startswith("Subject ")}
