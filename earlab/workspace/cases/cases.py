"""A workspace's cases, its examiners, and the settings that all its cases share."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.align import Pairing
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.likelihood.calibration import AnyCalibration, load_calibration, read_calibration
from earlab.core.names import Spellings, clean_name, same_name
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.cases import files, guide, opening
from earlab.workspace.cases.bundle import Bundle, open_bundle
from earlab.workspace.cases.case import Case
from earlab.workspace.cases.importing import Import, import_bundle
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.sample import open_sample
from earlab.workspace.cases.stored import MAX_NAME
from earlab.workspace.cases.template import ReportTemplate
from earlab.workspace.cases.verify import Verification, left_over
from earlab.workspace.gallery import GalleryEntry, Ranking

if TYPE_CHECKING:
    from earlab.workspace import Workspace


class CaseSummary(NamedTuple):
    """One line of the list of cases. It gives away no finding."""

    name: str
    state: str
    next_step: str = ""
    exhibits: int = 0
    last_worked: str = ""


class Cases:
    """A workspace's cases. Where no operator is named, it is the user who is logged in."""

    def __init__(self, workspace: "Workspace") -> None:
        self.workspace = workspace

    def names(self) -> list[str]:
        """Return the cases' names, oldest first."""
        return [row[0] for row in self.workspace.store.rows("SELECT name FROM cases ORDER BY id")]

    def find(self, name: str) -> str | None:
        """Return a case's name as it is stored, or None if there is no such case."""
        return Spellings(self.names()).find(name)

    def summaries(self, operator: str = "") -> list[CaseSummary]:
        """Return each case's state, with the operator's next step in it."""
        summaries = []
        for name in self.names():
            try:
                case = self.open(name, operator)
                record = case.record
                advice = guide.next_step(record, case.operator).advice
                counts = len(record.exhibits), record.entries[-1].time
                summaries.append(CaseSummary(name, guide.state(record), advice, *counts))
            except (EarLabError, IndexError):
                summaries.append(CaseSummary(name, "Damaged", "Check it with earlab verify."))
        return summaries

    def create(self, name: str, operator: str = "", request: str = "", context: str = "") -> Case:
        """Open a new case, with what was asked and what the examiners were told."""
        if not 0 < len(name := clean_name(name)) <= MAX_NAME:
            raise EarLabError(f"a case needs a name of 1 to {MAX_NAME} characters")
        with self.workspace.store.transaction() as db:
            if taken := self.find(name):
                raise EarLabError(f"there is already a case named {taken!r}")
            db.execute("INSERT INTO cases (name, head) VALUES (?, '')", [name])
            case = self.open(name, operator)
            case.log("open", name=name, request=request, context=context, id=secrets.token_hex(16))
        return case

    def create_from_search(
        self,
        name: str,
        ranking: Ranking,
        samples: Sequence[Sample],
        operator: str = "",
        request: str = "",
        context: str = "",
        progress: Progress = silent,
    ) -> tuple[Case, LineUp]:
        """Open a case from a search that was made outside one, ready for its blind review.

        `samples` gives the file of each of the ranking's probes. The case discloses that names
        and scores were seen, and the description of the ear is locked, so any is marked as late.
        """
        with self._creating(name, operator, request, context) as case:
            return case, opening.fill_from_search(case, ranking, samples, progress)

    def create_from_comparison(
        self,
        name: str,
        questioned: Sequence[Sample],
        references: Sequence[Sample | GalleryEntry],
        operator: str = "",
        request: str = "",
        context: str = "",
        *,
        pairing: Pairing | None = None,
        ranking: Ranking | None = None,
        progress: Progress = silent,
    ) -> Case:
        """Open a case from a quick look, and disclose that the references and score were seen.

        A reference with a subject was picked from a search, which `ranking` describes.
        """
        with self._creating(name, operator, request, context) as case:
            sides = questioned, references
            opening.fill_from_comparison(case, *sides, pairing or Pairing(), ranking, progress)
        return case

    def open(self, name: str, operator: str = "") -> Case:
        """Return a case, for `operator` to work on."""
        if (stored := self.find(name)) is None:
            known = ", ".join(map(repr, self.names())) or "none"
            raise EarLabError(f"there is no case named {name!r}; this workspace has {known}")
        case_id = self.workspace.store.value("SELECT id FROM cases WHERE name = ?", [stored])
        return Case(self.workspace, case_id, stored, operator or self.workspace.labels.author)

    def sample(self, operator: str = "", progress: Progress = silent) -> Case:
        """Return the sample case, making it if it is new."""
        return open_sample(self, operator, progress)

    def import_case(
        self, file: PathLike | Bundle, operator: str = "", progress: Progress = silent
    ) -> Import:
        """Take in what `Case.export` wrote. A verifier's copy merges into the case it came from.

        A damaged or altered file is refused, and changes nothing.
        """
        if isinstance(file, Bundle):
            return import_bundle(self, file, operator, progress)
        with open_bundle(file, progress) as bundle:
            return import_bundle(self, bundle, operator, progress)

    def naming(self, subject: str) -> list[str]:
        """Return the cases whose logs name a subject, as a suspect or as a search's candidate."""
        named = []
        for name in self.names():
            with suppress(EarLabError):  # `verify` reports a damaged log.
                record = self.open(name).record
                candidates = {x for each in record.searches.values() for x in each["candidates"]}
                if any(same_name(subject, x) for x in candidates | record.suspects_names()):
                    named.append(name)
        return named

    def examiners(self) -> list[str]:
        """Return everybody who has worked on a case here, or who was added to the list."""
        rows = self.workspace.store.rows("SELECT DISTINCT operator FROM case_log")
        worked = Spellings(names := [row[0] for row in rows])
        added = json.loads(self.workspace.store.setting("examiners", "[]"))
        return sorted({*names, *map(worked.resolve, added)}, key=str.casefold)

    def add_examiner(self, name: str) -> str:
        """Put a name on the list of examiners, and return it as the list spells it."""
        if not 0 < len(clean_name(name)) <= MAX_NAME:
            raise EarLabError(f"an examiner needs a name of 1 to {MAX_NAME} characters")
        with self.workspace.store.transaction():
            names = self.examiners()
            name = Spellings(names).resolve(name)
            self.workspace.store.set_setting("examiners", json.dumps([*{*names, name}]))
        return name

    def verify(self, head: str | None = None, progress: Progress = silent) -> list[Verification]:
        """Verify every case, and name any that was removed whole.

        `head` is the hash at the foot of a report, which must still be in a log.
        """
        store, cases = self.workspace.store, [self.open(name) for name in self.names()]
        verdicts = [case.verify(progress) for case in cases]
        # SQLite remembers the highest id that it has given, and no step removes a case.
        opened = store.value("SELECT seq FROM sqlite_sequence WHERE name = 'cases'") or 0
        for gone in sorted(set(range(1, min(opened, 10**6) + 1)) - {case.id for case in cases}):
            verdicts.append(Verification(f"case number {gone}", problems=["it has been removed"]))
        query = "SELECT 1 FROM case_log WHERE hash = ?"
        if head is not None and not store.value(query, ["".join(head.split()).lower()]):
            verdicts.append(
                Verification("the report", problems=[f"no log entry has the hash {head}"])
            )
        return verdicts

    def leftovers(self) -> list[str]:
        """Return a note on each half-written file of the workspace that is in no case's folder."""
        root, rows = self.workspace.folder, self.workspace.store.rows("SELECT id FROM cases")
        checked = {root / "cases" / str(row[0]) for row in rows}
        folders = [root, *root.glob("*/"), *root.glob("cases/*/")]
        found = (path for x in folders if x not in checked for path in x.glob(".*.partial"))
        return [left_over(str(path)) for path in sorted(found)]

    def template(self) -> ReportTemplate:
        """Return the lab's template for reports."""
        stored = self.workspace.store.setting("report template")
        return ReportTemplate.from_json(stored) if stored else ReportTemplate()

    def set_template(self, template: ReportTemplate | None) -> None:
        """Use a template for all of this workspace's reports; None restores the plain one."""
        self.workspace.store.set_setting(
            "report template", template.to_json() if template else None
        )

    def calibration(self) -> AnyCalibration:
        """Return the calibration that this workspace has adopted, or the shipped one."""
        stored = self.workspace.store.setting("calibration")
        return read_calibration(stored) if stored else load_calibration()

    def adopt(self, calibration: AnyCalibration | None) -> None:
        """Use a calibration for new comparisons; None restores the shipped one."""
        self.workspace.store.set_setting(
            "calibration", calibration.to_json() if calibration else None
        )

    @contextmanager
    def _creating(self, name: str, operator: str, request: str, context: str) -> Iterator[Case]:
        """Make a case that stays only if the block fills it, so no half of it is undisclosed."""
        with self.workspace.store.transaction():
            case = self.create(name, operator, request, context)
            earlier = set(case.folder.glob("*"))
            try:
                yield case
            except BaseException:
                for path in set(case.folder.glob("*")) - earlier:
                    files.discard(path)
                raise
