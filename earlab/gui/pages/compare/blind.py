"""Reviewing a candidate list blind: shuffled ears, with no names, ranks or scores."""

from collections.abc import Callable

from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import fit_within
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.gui.pages.compare.pair import WHOLE, PairView, ShownEar
from earlab.gui.pages.compare.quick import PANEL_WIDTH
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, panel, row, to_qimage
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.cases import LineUp
from earlab.workspace.cases.record import Comparison

_LANE = "line-up"


class BlindReview(QWidget):
    """The questioned ear beside one candidate at a time, until the reviewer decides."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state, self.pair = app_state, PairView()
        self._shown: list[Sample] = []
        self._decided: Callable[[int | None], object] | None = None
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
        side.setFixedWidth(PANEL_WIDTH)
        self.setLayout(row((self.pair, 1), side, gap=0))
        self.setFocusProxy(self.candidates)
        self.candidates.currentRowChanged.connect(self._look_at)
        self.pair.keep_marks()
        self.pair.modes.setTabVisible(WHOLE, False)  # A face would give the name away.
        for editor in self.pair.editors:
            editor.editable = False

    def start(
        self, questioned: ShownEar, line_up: LineUp, decided: Callable[[int | None], object]
    ) -> None:
        """Begin a review. `decided` gets the position chosen, or None."""
        self._shown, self._decided = line_up.shown, decided
        self.candidates.clear()
        self.pair.show_pair([questioned, None], Comparison())
        self._enable(False)

        def work(progress: Progress) -> list[Image]:
            pictures = []
            for done, sample in enumerate(self._shown):
                progress(Step("Reading the candidates", done, len(self._shown)))
                image = _read(sample, done)
                pictures.append(
                    normalize(image, sample.ear, 208, 1.25)
                    if sample.ear
                    else fit_within(image, 208)
                )
            return pictures

        self.app_state.jobs.start(work, self._list, title="Reading the candidates", lane=_LANE)

    def _list(self, pictures: list[Image]) -> None:
        for number, picture in enumerate(pictures, 1):
            self.candidates.addItem(QListWidgetItem(untinted_icon(picture), str(number)))
        self.candidates.setCurrentRow(0)
        self._enable(True)

    def _enable(self, enabled: bool) -> None:
        self.choose_button.setEnabled(enabled)
        self.none_button.setEnabled(enabled)

    def _look_at(self, position: int) -> None:
        def show(image: Image) -> None:
            candidate = ShownEar(f"Candidate {position + 1}", image, sample.ear)
            self.pair.show_pair([self.pair.sides[0], candidate], Comparison())

        if position >= 0:
            sample = self._shown[position]
            self.app_state.jobs.start(lambda _: _read(sample, position), show, lane=_LANE)

    def _decide(self, position: int | None) -> None:
        decided, self._decided = self._decided, None
        self._enable(False)
        if decided:
            decided(position)


def untinted_icon(image: Image) -> QIcon:
    """Return an icon whose colours stay true when it is selected."""
    icon, picture = QIcon(), QPixmap.fromImage(to_qimage(image))
    for mode in (QIcon.Mode.Normal, QIcon.Mode.Selected):
        icon.addPixmap(picture, mode)
    return icon


def _read(sample: Sample, position: int) -> Image:
    try:
        return load_image(sample.image)
    except EarLabError as error:  # Its message would give the name away.
        advice = "relink the workspace's missing images"
        raise EarLabError(f"Candidate {position + 1} cannot be read: {advice}.") from error
