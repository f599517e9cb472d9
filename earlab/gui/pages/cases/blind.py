"""Reviewing a candidate list blind: shuffled ears, with no names, ranks or scores."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from earlab.core.align import Pairing
from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, Step
from earlab.gui.pages.cases.exhibit_tree import untinted_icon
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, panel, row
from earlab.gui.widgets.pair import PairView, ShownEar
from earlab.gui.widgets.pair.view import WHOLE
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.cases import Case, LineUp

_LANE, _PANEL_WIDTH = "line-up", 330


class BlindReview(QWidget):
    """The questioned ear beside one candidate at a time, until the reviewer decides."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state, self.pair = app_state, PairView()
        self._review: tuple[Case, LineUp, Callable[[int | None], object]] | None = None
        self.candidates = QListWidget()
        self.candidates.setAccessibleName("Candidates")
        self.candidates.setIconSize(QSize(68, 104))
        self.candidates.setViewMode(QListWidget.ViewMode.IconMode)
        self.candidates.setMovement(QListWidget.Movement.Static)
        self.candidates.setGridSize(QSize(72, 132))
        self.choose_button = button(
            "This one", lambda: self._decide(self.candidates.currentRow()), primary=True
        )
        self.none_button = button("None of these", lambda: self._decide(None))
        advice = "The order is random, and the person may not be here. Your decision is final."
        parts = Heading("Blind review"), PlainLabel(advice, "muted", True), (self.candidates, 1)
        side = panel(column(*parts, row(self.choose_button, self.none_button), margin=MARGIN))
        side.setFixedWidth(_PANEL_WIDTH)
        self.setLayout(row((self.pair, 1), side, gap=0))
        self.setFocusProxy(self.candidates)
        self.candidates.currentRowChanged.connect(self._look_at)
        self.pair.keep_marks()
        self.pair.modes.setTabVisible(WHOLE, False)  # A face would give the name away.
        for editor in self.pair.editors:
            editor.editable = False

    @property
    def active(self) -> bool:
        """Whether a decision is awaited."""
        return self._review is not None

    def start(
        self, case: Case, label: str, line_up: LineUp, decided: Callable[[int | None], object]
    ) -> None:
        """Begin a review against one questioned picture. `decided` gets a position, or None."""
        self.abandon()
        self._review, count = (case, line_up, decided), len(line_up.ranked)

        def work(progress: Progress) -> tuple[ShownEar, list[Image]]:
            pictures = []
            for position in range(count):
                progress(Step("Reading the candidates", position, count))
                _, image, ear, *_ = _candidate(case, line_up, position)
                pictures.append(normalize(image, ear, 208, 1.25, blank=True) if ear else image)
            return ShownEar(label, case.image(label), case.ear(label)), pictures

        self.app_state.jobs.start(work, self._list, title="Reading the candidates", lane=_LANE)

    def abandon(self) -> None:
        """Leave the review undecided, as the log will show."""
        self.app_state.jobs.cancel(_LANE)
        self._review = None
        self.candidates.clear()
        self.pair.show_pair([None, None], Pairing())
        self.choose_button.setEnabled(False)
        self.none_button.setEnabled(False)

    def _list(self, read: tuple[ShownEar, list[Image]]) -> None:
        self.pair.show_pair([read[0], None], Pairing())
        for number, picture in enumerate(read[1], 1):
            self.candidates.addItem(QListWidgetItem(untinted_icon(picture), str(number)))
        self.candidates.setCurrentRow(0)
        self.choose_button.setEnabled(bool(read[1]))
        self.none_button.setEnabled(True)

    def _look_at(self, position: int) -> None:
        def show(candidate: ShownEar) -> None:
            self.pair.show_pair([self.pair.sides[0], candidate], Pairing())

        if position >= 0 and self._review:
            case, line_up, _ = self._review
            self.app_state.jobs.start(
                lambda _: _candidate(case, line_up, position), show, lane=_LANE
            )

    def _decide(self, position: int | None) -> None:
        if review := self._review:
            self.abandon()
            review[2](position)


def _candidate(case: Case, line_up: LineUp, position: int) -> ShownEar:
    name = f"Candidate {position + 1}"
    try:
        photo = case.candidate(line_up, position)
    except EarLabError as error:  # Its message would give the name away.
        raise EarLabError(f"{name} cannot be read: search again.") from error
    height, width = photo.pixels.shape[:2]
    ear = photo.ear or Ear(width / 2, height / 2, height / 2, width / 2, 0)  # It is all ear.
    return ShownEar(name, photo.pixels, ear, (), (photo.notice,) if photo.notice else ())
