"""Case work: exhibits, examinations, a hash-chained log and the report."""

from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.likelihood.calibration import Calibration, load_calibration
from earlab.core.names import same_name
from earlab.core.progress import Progress, silent
from earlab.workspace.cases.case import Case
from earlab.workspace.cases.verify import Verification

if TYPE_CHECKING:
    from earlab.workspace import Workspace


SAMPLE_CASE = "Sample case"
MAX_NAME = 200


class Cases:
    """A workspace's cases. Where no operator is named, it is the user who is logged in."""

    def __init__(self, workspace: "Workspace") -> None:
        self.workspace = workspace

    def names(self) -> list[str]:
        """Return the cases' names, oldest first."""
        return [row[0] for row in self.workspace.store.rows("SELECT name FROM cases ORDER BY id")]

    def create(self, name: str, operator: str = "", request: str = "", context: str = "") -> Case:
        """Open a new case, with what was asked and what the examiners were told."""
        if not 0 < len(name := " ".join(name.split())) <= MAX_NAME:
            raise EarLabError(f"a case needs a name of 1 to {MAX_NAME} characters")
        with self.workspace.store.transaction() as db:
            if name in self.names():
                raise EarLabError(f"there is already a case named {name!r}")
            db.execute("INSERT INTO cases (name, head) VALUES (?, '')", [name])
            case = self.open(name, operator)
            case.log("open", name=name, request=request, context=context)
        return case

    def open(self, name: str, operator: str = "") -> Case:
        """Return a case, for `operator` to work on."""
        query, name = "SELECT id FROM cases WHERE name = ?", " ".join(name.split())
        if (case_id := self.workspace.store.value(query, [name])) is None:
            known = ", ".join(map(repr, self.names())) or "none"
            raise EarLabError(f"there is no case named {name!r}; this workspace has {known}")
        return Case(self.workspace, case_id, name, operator or self.workspace.labels.author)

    def naming(self, subject: str) -> list[str]:
        """Return the cases whose logs name a subject of the gallery."""
        named = []
        for name in self.names():
            searches = self.open(name).record.searches.values()
            candidates = (each for search in searches for each in search["candidates"])
            if any(same_name(subject, each) for each in candidates):
                named.append(name)
        return named

    def sample(self, operator: str = "", progress: Progress = silent) -> Case:
        """Return the sample case, a rendered clip and a reference, making it if it is new."""
        if SAMPLE_CASE not in self.names():
            request = "Is the person in the corridor clip subject R03?"
            self.create(SAMPLE_CASE, operator, request, "All pictures are rendered.")
        case, folder = self.open(SAMPLE_CASE, operator), shipped("sample_data")
        if not case.record.with_role("questioned"):
            case.add(folder / "case" / "corridor.mp4", "questioned", progress=progress)
        if not case.record.with_role("reference"):
            case.add(folder / "gallery" / "R03" / "R03-left.jpg", "reference", "Subject R03")
        return case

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

    def calibration(self) -> Calibration:
        """Return the calibration that this workspace has adopted, or the shipped one."""
        stored = self.workspace.store.setting("calibration")
        return Calibration.from_json(stored) if stored else load_calibration()

    def adopt(self, calibration: Calibration | None) -> None:
        """Use a calibration for new comparisons; None restores the shipped one."""
        self.workspace.store.set_setting(
            "calibration", calibration.to_json() if calibration else None
        )
