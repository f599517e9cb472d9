"""Work on one case: its exhibits, and the operator's examination of the chosen pair."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QStackedWidget

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear
from earlab.core.progress import Progress
from earlab.gui.pages.compare.clip import ClipView
from earlab.gui.pages.compare.pair import PairView, ShownEar
from earlab.gui.pages.compare.quick import PANEL_WIDTH
from earlab.gui.pages.compare.steps import ExaminationTabs
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import EmptyState, Part, PlainLabel, button, chooser, panel, row
from earlab.workspace.cases import Case, Examination, Exhibit
from earlab.workspace.cases.record import Comparison, Role

ROLES: tuple[Role, Role] = ("questioned", "reference")
_EMPTY, _CLIP, _PAIR = range(3)


class CaseView(QStackedWidget):
    """`bar` chooses the exhibits, and belongs in the page's top row."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state
        self.case: Case | None = None
        self.examination: Examination | None = None
        self._images: dict[str, Image] = {}
        self.choosers = [chooser(f"{role.capitalize()} exhibit", {}) for role in ROLES]
        parts: list[Part] = []
        for role, box in zip(ROLES, self.choosers, strict=True):
            box.setSizeAdjustPolicy(
                QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
            )
            box.activated.connect(self._examine)
            add = button("Add…", partial(self.ask_to_add, role), f"Copy in a {role} image or clip")
            parts += [PlainLabel(role.capitalize(), "muted"), (box, 1), add]
        self.bar = panel(row(*parts))

        self.clip, self.pair = ClipView(app_state), PairView()
        self.steps = ExaminationTabs(self.store, self.score)
        self.steps.setFixedWidth(PANEL_WIDTH + 20)
        first = button(
            "Add a questioned exhibit…", partial(self.ask_to_add, ROLES[0]), primary=True
        )
        advice = "Add the image or the clip in question. It is copied in unchanged, with its hash."
        for widget in (EmptyState("This case is empty", advice, first), self.clip):
            self.addWidget(widget)
        self.addWidget(panel(row((self.pair, 1), self.steps, gap=0)))
        self.setFocusProxy(self.pair)
        self.clip.taken.connect(self.choose)
        self.pair.ear_edited.connect(self._edit_ear)
        self.pair.marks_edited.connect(partial(self._edit, Examination.mark_up))
        self.pair.alignment_edited.connect(partial(self._edit, Examination.align))

    def open_case(self, case: Case | None) -> None:
        """Turn to a case, at the pair that was last worked on."""
        record = case and case.record
        self.steps.flush()
        self.app_state.jobs.cancel("exhibits")
        self.clip.close_clip()
        self.case, self.examination, self._images = case, None, {}
        self.steps.show_examination(None)
        self.pair.show_pair([None, None], Comparison())
        if record:
            self._list(*next(reversed(record.pairs()), ()))

    def choose(self, exhibit: Exhibit | None) -> None:
        """Turn to an exhibit that has just been added."""
        if self.case and (not exhibit or self.case.record.exhibits.get(exhibit.label) == exhibit):
            self._list(
                *(box.currentData() for box in self.choosers), exhibit.label if exhibit else None
            )

    def ask_to_add(self, role: Role) -> None:
        """Ask for files, and add them."""
        self.add(dialogs.open_files(self, f"Add {role} exhibits", "Images and clips (*)"), role)

    def add(self, paths: Sequence[Path], role: Role) -> None:
        """Copy files into the case. One that cannot be read does not stop the others."""
        if not (paths and (case := self.case)):
            return
        added = list[Exhibit]()

        def work(progress: Progress) -> None:
            for path in paths:
                try:
                    added.append(case.add(path, role, progress=progress))
                except FileError as error:
                    self.app_state.messages.error(error)

        self.app_state.jobs.start(
            work, title="Adding exhibits", ended=lambda: self.choose(added[0] if added else None)
        )

    def store(self, step: Callable[[], object]) -> None:
        """Take a quick step of the case, and show the result."""
        try:
            step()
        except EarLabError as error:
            self.app_state.messages.error(error)
        self._show()

    def score(self) -> None:
        """Score the pair, which has been concluded."""
        if examination := self.examination:
            self.app_state.jobs.start(
                lambda _: examination.score(), title="Scoring", ended=self._show
            )

    def _list(self, *labels: str | None) -> None:
        """Fill the choosers. Of `labels`, the last of each role is chosen; else the newest."""
        for role, box in zip(ROLES, self.choosers, strict=True):
            box.clear()
            for exhibit in self.case.record.with_role(role) if self.case else ():
                box.addItem(f"{exhibit.label}  {exhibit.name}", exhibit.label)
            wishes = (box.findData(label) for label in reversed(labels))
            box.setCurrentIndex(next((index for index in wishes if index >= 0), box.count() - 1))
        self._examine()

    def _examine(self) -> None:
        self.steps.flush()
        if not (case := self.case):
            return
        exhibits = [case.record.exhibits.get(box.currentData()) for box in self.choosers]
        questioned, reference = exhibits
        locked = (
            questioned and not questioned.is_clip and case.examine(questioned.label).analysis.locked
        )
        clip = questioned if questioned and questioned.is_clip else None
        if locked and reference and reference.is_clip:
            clip = reference
        if clip:
            self.clip.open_clip(case, clip.label)
        self.setCurrentIndex(_CLIP if clip else _PAIR if questioned else _EMPTY)
        self.setFocusProxy(self.clip if clip else self.pair)
        self.examination = None
        if questioned and not clip:
            other = reference.label if reference and not reference.is_clip else None
            self.examination = case.examine(questioned.label, other)
        self._show()

    def _labels(self) -> list[str | None]:
        """Return the exhibits that the examiner may see."""
        if not (examination := self.examination):
            return [None, None]
        return [
            examination.questioned,
            examination.reference if examination.analysis.locked else None,
        ]

    def _show(self) -> None:
        examination, labels = self.examination, self._labels()
        self.steps.show_examination(examination)
        if not examination:
            return
        case, locked = examination.case, examination.analysis.locked
        waiting = "The reference stays hidden until you lock your description."
        self.pair.canvases[1].placeholder = (
            "Add or choose a reference picture." if locked else waiting
        )
        self._images = {label: image for label, image in self._images.items() if label in labels}
        sides = [
            ShownEar(label, self._images[label], case.record.exhibit(label).ear)
            if label in self._images
            else None
            for label in labels
        ]
        self.pair.show_pair(sides, examination.comparison)
        self.app_state.jobs.cancel("exhibits")
        if missing := [label for label in labels if label and label not in self._images]:

            def loaded(images: dict[str, Image]) -> None:
                self._images |= images
                self._show()

            self.app_state.jobs.start(
                lambda _: {x: case.image(x) for x in missing}, loaded, lane="exhibits"
            )

    def _edit(self, step: Callable[..., object], *values: object) -> None:
        if self.examination:
            self.store(partial(step, self.examination, *values))

    def _edit_ear(self, which: int, ear: Ear) -> None:
        case, label = self.case, self._labels()[which]
        if case and label and ear.side:
            self.store(lambda: case.mark_ear(label, ear))
        elif case and label:
            self.app_state.jobs.start(lambda _: case.mark_ear(label, ear), ended=self._show)
