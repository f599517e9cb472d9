"""What a case holds, read from its log. Nothing else is stored, so the chain covers everything."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from earlab.core.align import Alignment, align
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.likelihood.calibration import LikelihoodRatio
from earlab.workspace.cases.log import LogEntry

Role = Literal["questioned", "reference"]


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A file as it was received, or a frame taken from one.

    `pixels` is a hash of the decoded picture, and None for a clip. `source` gives a frame's clip,
    index, timestamp, field, pixel aspect, and how many times its rows were `enlarged`.
    """

    label: str
    role: Role
    name: str
    sha256: str
    bytes: int
    file: str
    width: int
    height: int
    decoder: str
    pixels: str | None = None
    frames: int | None = None
    source: dict[str, Any] | None = None
    note: str = ""
    ear: Ear | None = None

    @property
    def is_clip(self) -> bool:
        """Whether this is a video."""
        return self.pixels is None

    @property
    def enlarged(self) -> float:
        """How many times taller the picture is than it was recorded."""
        return float(self.source["enlarged"]) if self.source else 1.0


class WorksheetRow(NamedTuple):
    """A worksheet row's comparison."""

    outcome: str = ""
    reference: str = ""
    note: str = ""


class Mark(NamedTuple):
    """One place on both ears, in the pixels of each exhibit."""

    questioned: tuple[float, float]
    reference: tuple[float, float]
    note: str = ""


class Conclusion(NamedTuple):
    """An opinion, as a key of `CONCLUSIONS`."""

    level: str
    reasons: str
    time: str
    after_score: bool


class Scoring(NamedTuple):
    """A score with its ratio, and the ellipses that it came from."""

    weight: LikelihoodRatio
    ears: tuple[Ear, Ear]
    matcher: str
    entry: int


@dataclass
class Analysis:
    """One examiner's description of a questioned ear. `late` rows were changed after locking."""

    notes: dict[str, str] = field(default_factory=dict)
    locked: str | None = None
    late: set[str] = field(default_factory=set)


@dataclass
class Comparison:
    """One examiner's work on a pair. `late` rows were changed after concluding."""

    rows: dict[str, WorksheetRow] = field(default_factory=dict)
    late: set[str] = field(default_factory=set)
    marks: tuple[Mark, ...] = ()
    mirror: bool = False
    by_marks: bool = False
    reasons: str = ""
    conclusions: list[Conclusion] = field(default_factory=list)
    scorings: list[Scoring] = field(default_factory=list)

    def alignment(self, questioned: Ear, reference: Ear) -> Alignment:
        """Return the pair's alignment, as the examiner has set it."""
        pairs = np.array([mark[:2] for mark in self.marks]) if self.by_marks else None
        return align(questioned, reference, self.mirror, pairs)


@dataclass
class CaseRecord:
    """A case as of one entry. Treat it as read-only.

    `analyses` is keyed by (questioned, examiner) and `comparisons` by (questioned, reference,
    examiner). `searches` are keyed by their entry, and gain a ``choice`` once reviewed.
    """

    entries: list[LogEntry]
    about: dict[str, str] = field(default_factory=dict)
    exhibits: dict[str, Exhibit] = field(default_factory=dict)
    analyses: dict[tuple[str, str], Analysis] = field(default_factory=dict)
    comparisons: dict[tuple[str, str, str], Comparison] = field(default_factory=dict)
    searches: dict[int, dict[str, Any]] = field(default_factory=dict)
    disclosures: list[tuple[str, str]] = field(default_factory=list)

    @property
    def head(self) -> str:
        """The last entry's hash, which stands for the whole case."""
        return self.entries[-1].hash if self.entries else ""

    def exhibit(self, label: str) -> Exhibit:
        """Return an exhibit by a label such as ``Q1``."""
        if label not in self.exhibits:
            known = ", ".join(self.exhibits) or "none"
            raise EarLabError(f"there is no exhibit {label}; the case has {known}")
        return self.exhibits[label]

    def with_role(self, role: Role) -> list[Exhibit]:
        """Return the questioned exhibits, or the references."""
        return [exhibit for exhibit in self.exhibits.values() if exhibit.role == role]

    def pairs(self) -> dict[tuple[str, str], dict[str, Comparison]]:
        """Return each pair's comparisons by examiner, the first examiner's first."""
        pairs: dict[tuple[str, str], dict[str, Comparison]] = defaultdict(dict)
        for (questioned, reference, examiner), comparison in self.comparisons.items():
            pairs[questioned, reference][examiner] = comparison
        return dict(pairs)

    def hidden_from(self, examiner: str) -> list[str]:
        """Return the questioned exhibits that others have worked on and `examiner` is still at."""
        started = {label for label, name in self.analyses if name == examiner}
        own = [(q, c) for (q, _, name), c in self.comparisons.items() if name == examiner]
        finished = {q for q, c in own if c.conclusions} - {q for q, c in own if not c.conclusions}
        return sorted((started - finished) & {q for q, name in self.analyses if name != examiner})


def read_record(entries: Iterable[LogEntry]) -> CaseRecord:
    """Apply a log's entries in order. An action that this version does not know changes nothing."""
    record = CaseRecord(list(entries))
    for entry in record.entries:
        try:
            _apply(record, entry, json.loads(entry.details))
        except (ValueError, LookupError, TypeError, AttributeError, EarLabError) as error:
            raise EarLabError(f"log entry {entry.number} is damaged: run earlab verify") from error
    return record


def _apply(record: CaseRecord, entry: LogEntry, details: dict[str, Any]) -> None:
    match entry.action:
        case "open" | "amend":
            record.about |= details
        case "receive" | "take frame":
            record.exhibits[details["label"]] = Exhibit(**details)
        case "mark ear":
            exhibit = record.exhibits[details["exhibit"]]
            record.exhibits[exhibit.label] = replace(exhibit, ear=Ear(**details["ear"]))
        case "disclose":
            record.disclosures.append((entry.operator, details["text"]))
        case "search":
            record.searches[entry.number] = details | {"operator": entry.operator}
        case "review":
            record.searches[details["search"]] |= {"choice": details["choice"]}
        case "describe" | "lock":
            key = details["questioned"], entry.operator
            analysis = record.analyses.setdefault(key, Analysis())
            if entry.action == "lock":
                analysis.locked = entry.time
                return
            analysis.notes[details["feature"]] = details["text"]
            if analysis.locked:
                analysis.late.add(details["feature"])
        case "compare" | "mark up" | "align" | "draft" | "conclude" | "score":
            pair = details["questioned"], details["reference"], entry.operator
            _apply_to_pair(record.comparisons.setdefault(pair, Comparison()), entry, details)


def _apply_to_pair(comparison: Comparison, entry: LogEntry, details: dict[str, Any]) -> None:
    match entry.action:
        case "compare":
            row = WorksheetRow(details["outcome"], details["text"], details["note"])
            comparison.rows[details["feature"]] = row
            if comparison.conclusions:
                comparison.late.add(details["feature"])
        case "mark up":
            comparison.marks = tuple(Mark(tuple(q), tuple(r), n) for q, r, n in details["marks"])
        case "align":
            comparison.mirror, comparison.by_marks = details["mirror"], details["by_marks"]
        case "draft":
            comparison.reasons = details["reasons"]
        case "conclude":
            comparison.reasons = details["reasons"]
            opinion = details["level"], details["reasons"], entry.time, bool(comparison.scorings)
            comparison.conclusions.append(Conclusion(*opinion))
        case "score":
            first, second = (Ear(**ear) for ear in details["ears"])
            weight = LikelihoodRatio.from_json(details["weight"])
            scoring = Scoring(weight, (first, second), details["matcher"], entry.number)
            comparison.scorings.append(scoring)
