"""A quick look at two ears, which needs no case and stores nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from earlab.core.align import Pairing
from earlab.core.geometry import Ear
from earlab.core.likelihood.calibration import LikelihoodRatio, observe_ear
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import (
    ElidedLabel,
    EmptyState,
    Heading,
    PlainLabel,
    button,
    column,
    panel,
    row,
)
from earlab.gui.widgets.pair import PairView, ShownEar
from earlab.gui.widgets.ratio_view import RatioView
from earlab.gui.widgets.theme import MARGIN
from earlab.workspace.gallery.extract import ear_of

PANEL_WIDTH = 330
_PICKED = "This candidate was picked from a search, and the best of many strangers can be close."
_ROLES = ("Questioned", "Reference")


class QuickLook(QStackedWidget):
    """`samples` holds the two ears. A reference with a subject came from a search."""

    def __init__(
        self, app_state: AppState, start_case: Callable[[], object], offer: QWidget
    ) -> None:
        super().__init__()
        self.app_state, self.pair, self.weight = app_state, PairView(), RatioView()
        self.samples: list[Sample | None] = [None, None]
        self._picked = PlainLabel(_PICKED, "warning", wrap=True)
        self._names = ElidedLabel(), ElidedLabel()
        first = button("Compare the current image", partial(self.use_current, 0), primary=True)
        advice = (
            "Choose two images for a quick look, or click a candidate on the Search page. "
            "A case adds exhibits, video, the worksheet, a log and a report."
        )
        self.addWidget(EmptyState("Compare two ears", advice, first, offer))
        slots = [
            column(
                Heading(role),
                self._names[which],
                row(
                    button("Current image", partial(self.use_current, which)),
                    button("Open…", partial(self._open, which)),
                    None,
                ),
                gap=4,
            )
            for which, role in enumerate(_ROLES)
        ]
        self.keep = button("Start a case with these…", start_case, primary=True)
        side = panel(
            column(
                *slots, self.weight, self._picked, None, self.keep, margin=MARGIN, gap=MARGIN + 4
            )
        )
        side.setFixedWidth(PANEL_WIDTH)
        self.addWidget(panel(row((self.pair, 1), side, gap=0)))
        self.setFocusProxy(self.pair)
        self.pair.canvases[0].placeholder = "Choose the questioned image."
        self.pair.canvases[1].placeholder = "Choose an image in the list, and press Current image."
        self.pair.ear_edited.connect(self._edit_ear)
        self.pair.keep_marks()

    def clear(self) -> None:
        """Forget both ears."""
        for which in (0, 1):
            self.app_state.jobs.cancel(("quick look", which))
            self._put(which, None, None)
        self.setCurrentIndex(0)

    def use_current(self, which: int) -> None:
        """Take the image that is chosen in the list, with its checked or corrected ear."""
        if not (file := self.app_state.current):
            self._open(which)
            return
        labels = self.app_state.workspace.labels.get(file.id)
        checked = (label.ear for label in labels if label.is_truth and label.ear)
        ear = (
            self.app_state.ears.ear
            or self.app_state.ears.correction(file.id)
            or next(checked, None)
        )
        self.load(which, _with_ear(Sample(file.path), ear))

    def load(self, which: int, sample: Sample) -> None:
        """Read the questioned image (0) or the reference (1), and locate its ear if need be."""
        workspace, cache = self.app_state.workspace, self.app_state.cache

        def work(_: Progress) -> ShownEar:
            image = cache.load(sample.image)
            return ShownEar(sample.image.name, image, ear_of(sample, image, workspace.locator()))

        self.setCurrentIndex(1)
        self.app_state.jobs.start(
            work, partial(self._put, which, sample), lane=("quick look", which)
        )

    def weigh(self) -> None:
        """Score the pair again."""
        self.app_state.jobs.cancel("quick weight")
        self.weight.show_weight(None)
        ears = [(side.image, side.ear) for side in self.pair.sides if side and side.ear]
        workspace = self.app_state.workspace

        def work(_: Progress) -> LikelihoodRatio:
            matcher = workspace.matcher()
            return workspace.cases.calibration().weigh(
                matcher, *(observe_ear(matcher, *x) for x in ears)
            )

        self._picked.setVisible(bool(self.samples[1] and self.samples[1].subject))
        self.keep.setEnabled(len(ears) == 2)
        if len(ears) == 2:
            self.app_state.jobs.start(work, self.weight.show_weight, lane="quick weight")

    def _open(self, which: int) -> None:
        if path := dialogs.open_file(self, f"{_ROLES[which]} image", dialogs.IMAGES):
            self.load(which, Sample(path))

    def _put(self, which: int, sample: Sample | None, shown: ShownEar | None) -> None:
        sides, ear = list(self.pair.sides), shown.ear if shown else None
        same = (old := sides[which]) and shown and old.image is shown.image
        sides[which] = shown
        self.samples[which] = sample and _with_ear(sample, ear)
        subject = f"{sample.subject}: " if sample and sample.subject else ""
        self._names[which].say(subject + shown.name if shown else "None yet", "muted")
        self.pair.show_pair(sides, self.pair.pairing if same else Pairing())
        self.weigh()

    def _edit_ear(self, which: int, ear: Ear) -> None:
        if (sample := self.samples[which]) and ear.side is None:
            self.load(which, _with_ear(sample, ear))
        elif shown := self.pair.sides[which]:
            self._put(which, sample, shown._replace(ear=ear))


def _with_ear(sample: Sample, ear: Ear | None) -> Sample:
    return replace(sample, side=ear.side if ear else None, ellipse=ear)
