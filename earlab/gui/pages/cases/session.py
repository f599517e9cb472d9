"""The open case as the window knows it, and the queue in which its steps are taken."""

import threading
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from earlab.core.progress import Progress
from earlab.gui.state.app_state import AppState
from earlab.workspace.cases import Case, Examination, ReportTemplate
from earlab.workspace.cases.exhibits import ROLES
from earlab.workspace.cases.findings import Pair
from earlab.workspace.cases.record import CaseRecord

Result = TypeVar("Result")


class CaseSession(QObject):
    """Widgets read only `record`, so the window never waits for the database.

    Attributes
    ----------
    sides : list
        The questioned side and the reference side that are chosen. Either may be None.
    pictures : list
        The picture of each that is chosen.
    clip : str or None
        The clip that is on view in place of them.
    """

    leaving = Signal()
    """The case, the examiner or the choice is about to change: store what has been typed."""
    changed = Signal()

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state
        self.case: Case | None = None
        self.record, self.examiner, self.template = CaseRecord(), "", ReportTemplate()
        self.sides: list[str | None] = [None, None]
        self.pictures: list[str | None] = [None, None]
        self.clip: str | None = None
        self._waiting = 0
        self._last_step = threading.Event()
        self._last_step.set()

    @property
    def locked(self) -> bool:
        """Whether the examiner has locked their description of the chosen questioned side."""
        return bool(self.sides[0] and self.record.analysis(self.sides[0], self.examiner).locked)

    @property
    def pair(self) -> Pair | None:
        """The two sides, once they may be compared."""
        questioned, reference = self.sides
        return (questioned, reference) if questioned and reference and self.locked else None

    @property
    def on_view(self) -> list[str | None]:
        """The chosen pictures that the examiner may see."""
        return [self.pictures[0], self.pictures[1] if self.locked else None]

    @property
    def key(self) -> tuple[object, ...]:
        """What is the same for as long as one examiner works on one pair."""
        return self.case, *self.sides

    def open(
        self,
        find: Callable[[Progress], Case],
        then: Callable[[], object] | None = None,
        title: str = "",
    ) -> None:
        """Turn to the case that a job finds. If only the examiner changes, so does nothing else."""

        def work(progress: Progress) -> tuple[Case, CaseRecord, str, ReportTemplate]:
            case = find(progress)
            return case, case.record, case.operator, case.workspace.cases.template()

        def done(found: tuple[Case, CaseRecord, str, ReportTemplate]) -> None:
            self.leaving.emit()
            same = self.case is not None and self.case.id == found[0].id
            self.case, self.record, self.examiner, self.template = found
            if not same:
                last = next(reversed(self.record.comparisons), (None, None))
                self.sides, self.pictures, self.clip = list(last[:2]), [None, None], None
            self._settle()
            if then:
                then()

        self.leaving.emit()
        self.queue(work, done, title)

    def close(self) -> None:
        """Leave the case."""
        self.leaving.emit()
        self.case, self.record = None, CaseRecord()
        self._settle()

    def choose(self, *labels: str) -> None:
        """Turn to people or exhibits. A picture brings its person with it."""
        self.leaving.emit()
        for label in labels:
            which, exhibit = (
                ROLES.index(self.record.role_of(label)),
                self.record.exhibits.get(label),
            )
            self.clip = label if exhibit and exhibit.is_clip else None
            if not exhibit:
                self.sides[which] = label
            elif not self.clip:
                self.sides[which], self.pictures[which] = exhibit.person or label, label
        self._settle()

    def choose_sides(self, *sides: str) -> None:
        """Turn to a questioned side and perhaps a reference, even if it is one picture of many."""
        self.leaving.emit()
        self.sides[: len(sides)], self.clip = sides, None
        self._settle()

    def take(
        self,
        step: Callable[[Case, Progress], Result],
        done: Callable[[Result], object] | None = None,
        title: str = "",
        ended: Callable[[], object] | None = None,
    ) -> None:
        """Take a step of the open case in the background, and then show the case as it stands."""
        if not (case := self.case):
            return
        records = []

        def work(progress: Progress) -> Result:
            try:
                return step(case, progress)
            finally:
                records.append(case.record)

        def keep_record() -> None:
            if (
                case is self.case
                and records
                and len(records[0].entries) >= len(self.record.entries)
            ):
                self.record = records[0]

        def finished(result: Result) -> None:
            keep_record()
            if done and case is self.case:
                done(result)

        def end() -> None:
            keep_record()
            if ended:
                ended()

        self.queue(work, finished, title, end)

    def examine(
        self,
        step: Callable[[Examination], Result],
        done: Callable[[Result], object] | None = None,
        title: str = "",
    ) -> None:
        """Take a step of the examination of the sides that are chosen now."""
        questioned, reference = self.sides
        if questioned:
            self.take(lambda case, _: step(case.examine(questioned, reference)), done, title)

    def queue(
        self,
        work: Callable[[Progress], Result],
        done: Callable[[Result], object] | None = None,
        title: str = "",
        ended: Callable[[], object] | None = None,
    ) -> None:
        """Run a job once those before it are over. Each starts at once, so closing loses none."""
        before, self._last_step = self._last_step, (over := threading.Event())

        def in_turn(progress: Progress) -> Result:
            before.wait()
            try:
                return work(progress)
            finally:
                over.set()

        def end() -> None:
            self._waiting -= 1
            if ended:
                ended()
            self._settle()

        self._waiting += 1
        self.app_state.jobs.start(in_turn, done, title=title, ended=end)

    @property
    def busy(self) -> bool:
        """Whether steps are still on their way, so that `record` is behind what was entered."""
        return self._waiting > 0

    def _settle(self) -> None:
        """Keep the choice within what the case holds, and announce it."""
        record = self.record
        for which, role in enumerate(ROLES):
            side = self.sides[which]
            if not (side and record.pictures(side)):
                moved = record.exhibits.get(self.pictures[which] or "")
                offered = record.sides(role)
                side = (
                    moved.person if moved and moved.person in offered else next(iter(offered), None)
                )
            labels = [exhibit.label for exhibit in record.pictures(side)] if side else []
            self.sides[which] = side
            if self.pictures[which] not in labels:
                self.pictures[which] = next(iter(labels), None)
        clips = [x.label for x in record.exhibits.values() if x.is_clip and x.withdrawn is None]
        if self.clip not in clips or not record.may_see(self.clip, self.examiner):
            self.clip = None
        if not (self.clip or self.sides[0]):
            self.clip = next((x for x in clips if record.role_of(x) == "questioned"), None)
        self.changed.emit()
