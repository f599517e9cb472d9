"""A quick look at two people's ears, which needs no case and stores nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QScrollArea, QStackedWidget, QWidget

from earlab.core.align import Pairing
from earlab.core.geometry import Ear
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.core.likelihood.weigh import check_set_sizes
from earlab.core.locate.selection import select_ear
from earlab.core.progress import Progress
from earlab.core.sample import Sample
from earlab.gui.pages.compare.image_set import ImageSet, SetImage
from earlab.gui.population import PopulationDialog
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.basic import EmptyState, PlainLabel, button, column, panel, row
from earlab.gui.widgets.pair import PairView, ShownEar
from earlab.gui.widgets.ratio_view import RatioView
from earlab.gui.widgets.theme import GAP, MARGIN
from earlab.workspace import Workspace
from earlab.workspace.cases import weighing

if TYPE_CHECKING:
    from earlab.workspace.gallery import GalleryEntry

PANEL_WIDTH = 330
_PICKED = "This candidate was picked from a search, and the best of many strangers can be close."
_ROLES = ("Questioned", "Reference")
_WARNINGS_SHOWN = 3

Reader = Callable[[Workspace], SetImage]


class QuickLook(QStackedWidget):
    """Side 0 is the questioned person, and side 1 the reference.

    A reference with a subject came from a search.
    """

    def __init__(
        self, app_state: AppState, start_case: Callable[[], object], offer: QWidget
    ) -> None:
        super().__init__()
        self.app_state, self.pair, self.ratio = app_state, PairView(), RatioView()
        self.sides = [ImageSet(role) for role in _ROLES]
        self._pending: tuple[list[Reader], list[Reader]] = [], []
        self._warnings = PlainLabel(tone="warning", wrap=True)
        first = button("Compare the current image", partial(self.use_current, 0), primary=True)
        advice = (
            "Choose one image or several of each person, or click a candidate on the Search page. "
            "A case adds exhibits, video, the worksheet, a log and a report."
        )
        self.addWidget(EmptyState("Compare two people's ears", advice, first, offer))
        self.population_button = button("Population…", self._ask_population)
        self.ratio.buttons.insertWidget(1, self.population_button)
        self.keep = button("Start a case with these…", start_case, primary=True)
        details = QScrollArea(widgetResizable=True)
        details.setWidget(
            panel(column(*self.sides, self._warnings, self.ratio, None, margin=MARGIN, gap=MARGIN))
        )
        details.setFrameShape(QFrame.Shape.NoFrame)
        details.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        side = panel(column((details, 1), row(self.keep, margin=GAP), gap=0))
        side.setFixedWidth(PANEL_WIDTH)
        self.addWidget(panel(row((self.pair, 1), side, gap=0)))
        self.setFocusProxy(self.pair)
        self.pair.canvases[0].placeholder = "Choose the questioned image."
        self.pair.canvases[1].placeholder = "Choose an image in the list, and press Current image."
        self.pair.ear_edited.connect(self._edit_ear)
        self.pair.ear_chosen.connect(self._choose_ear)
        self.pair.keep_marks()
        for which, images in enumerate(self.sides):
            images.current_wanted.connect(partial(self.use_current, which))
            images.files_wanted.connect(partial(self._open, which))
            images.shown_changed.connect(self._show)
            images.image_removed.connect(self._changed)

    @property
    def samples(self) -> list[Sample | None]:
        """The two samples on show."""
        return [side.shown.sample if side.shown else None for side in self.sides]

    @property
    def sets(self) -> list[list[Sample]]:
        """Each side's samples, with the one on show first."""
        return [[image.sample for image in side.in_order()] for side in self.sides]

    def clear(self) -> None:
        """Forget both sides."""
        for which, side in enumerate(self.sides):
            self.app_state.jobs.cancel(("quick look", which))
            self._pending[which].clear()
            side.set_images([])
        self._changed()
        self.setCurrentIndex(0)

    def use_current(self, which: int, add: bool = False) -> None:
        """Take the image that is chosen in the list, with its checked or corrected ear."""
        if not (file := self.app_state.current):
            self._open(which, add)
            return
        # Other pages show a first ear even where none is plainly the subject's.
        ears = self.app_state.ears
        chosen = ears.correction(file.id) or (ears.ear if ears.index else None)

        def read(workspace: Workspace) -> SetImage:
            stale = workspace.labels.changed_photos([file.id])
            labels = [] if stale else workspace.labels.get(file.id)
            checked = [label.ear for label in labels if label.is_truth and label.ear]
            ear = chosen or (checked[0] if len(checked) == 1 else None)
            return self._read(Sample(file.path, None, ear.side if ear else None, ear), workspace)

        self._load(which, [read], add)

    def load(self, which: int, *samples: Sample, add: bool = False) -> None:
        """Read images in place of a side's, or `add` them to it, and locate their ears."""
        self._load(which, [partial(self._read, sample) for sample in samples], add)

    def load_enrolled(self, entry: "GalleryEntry") -> None:
        """Make an enrolled ear the reference: its stored picture, if its photo has changed."""

        def read(workspace: Workspace) -> SetImage:
            photo = workspace.gallery.photo(entry)
            notices = (photo.notice,) if photo.notice else ()
            shown = ShownEar(entry.image.name, photo.pixels, photo.ear, notices=notices)
            if not (photo.ear and entry.ear):
                return SetImage(entry.sample, shown, problem="it has no ellipse, so draw one")
            return SetImage(
                entry.sample, shown, enlarged=photo.ear.semi_major / entry.ear.semi_major
            )

        self._load(1, [read], add=False)

    def weigh(self) -> None:
        """Score the two sides again."""
        self.app_state.jobs.cancel("quick ratio")
        self._show_result(None)
        questioned, reference = map(_evidence, self.sides)
        self.keep.setEnabled(bool(questioned and reference))
        if not (questioned and reference):
            return
        workspace, samples = self.app_state.workspace, [*self.sets[0], *self.sets[1]]

        def work(progress: Progress) -> LikelihoodRatio:
            parties = weighing.parties_of(samples, workspace)
            return weighing.weigh(workspace, questioned, reference, parties, progress=progress)

        self.app_state.jobs.start(work, self._show_result, title="Comparing", lane="quick ratio")

    def _read(self, sample: Sample, workspace: Workspace) -> SetImage:
        pixels = self.app_state.cache.load(sample.image)
        selection = select_ear(sample, pixels, workspace.locator())
        image = SetImage(sample, ShownEar(sample.image.name, pixels, None))
        if selection.ear:
            return image.with_ear(selection.ear)
        return image._replace(found=selection.found, problem=selection.problem)

    def _load(self, which: int, readers: Sequence[Reader], add: bool) -> None:
        side, pending, workspace = self.sides[which], self._pending[which], self.app_state.workspace
        if not add:
            pending.clear()
            side.set_images([])
        # The new job cancels the last one of its lane, so it reads that one's images too.
        pending += readers
        readers, messages = list(pending), self.app_state.messages

        def work(_: Progress) -> list[SetImage]:
            check_set_sizes(len(side.images) + len(readers))
            images = []
            for read in readers:
                with messages.reporting():
                    images.append(read(workspace))
            return images

        def done(images: list[SetImage]) -> None:
            pending.clear()
            side.set_images([*side.images, *images], len(side.images))
            self._changed()

        def failed(error: Exception) -> None:
            messages.error(error)
            done([])

        self.setCurrentIndex(1)
        self.app_state.jobs.cancel("quick ratio")
        self._show_result(None)
        self.app_state.jobs.start(work, done, lane=("quick look", which), failed=failed)

    def _open(self, which: int, add: bool) -> None:
        if paths := dialogs.open_files(self, f"{_ROLES[which]} images of one person"):
            self.load(which, *map(Sample, paths), add=add)

    def _ask_population(self) -> None:
        PopulationDialog(self, self.app_state).open()

    def _changed(self) -> None:
        self._show()
        self.weigh()

    def _show(self) -> None:
        images = [side.shown for side in self.sides]
        shown = [image.shown if image else None for image in images]
        same = all(
            (old and id(old.image)) == (new and id(new.image))
            for old, new in zip(self.pair.sides, shown, strict=True)
        )
        for layer, image in zip(self.pair.choices, images, strict=True):
            layer.ears = image.found if image else ()
        self.pair.show_pair(shown, self.pair.pairing if same else Pairing())

    def _show_result(self, result: LikelihoodRatio | None) -> None:
        self.ratio.show_result(result)
        offered = bool(result and result.fallback)
        self.population_button.setText("Make a population…" if offered else "Population…")
        images = [image for side in self.sides for image in side.images]
        lines = [f"{image.shown.name}: {image.problem}." for image in images if image.problem]
        for used in result.ears if result else ():
            if not used.share:
                lines.append(f"{used.name} was left out, as {used.problem}.")
            elif used.doubtful:
                lines.append(f"{used.name}: the ellipse may fit badly. See Whole pictures.")
        lines = lines[:_WARNINGS_SHOWN]
        if any(image.sample.subject for image in self.sides[1].images):
            lines.append(_PICKED)
        self._warnings.setText("\n".join(lines))
        self._warnings.setVisible(bool(lines))

    def _choose_ear(self, which: int, number: int) -> None:
        if image := self.sides[which].shown:
            self._replace_shown(which, image.with_ear(image.found[number - 1]))

    def _edit_ear(self, which: int, ear: Ear) -> None:
        if not (image := self.sides[which].shown):
            return
        workspace, drawn = self.app_state.workspace, replace(ear, fit=None, covered=None)

        def work(_: Progress) -> Ear:
            sample = replace(image.sample, side=drawn.side, ellipse=drawn)
            chosen = select_ear(sample, image.shown.image, workspace.locator()).ear
            return chosen or drawn

        def done(sided: Ear) -> None:
            if self.sides[which].shown is image:
                self._replace_shown(which, image.with_ear(sided))

        if ear.side:
            done(drawn)
        else:
            self.app_state.jobs.start(work, done, lane=("quick side", which))

    def _replace_shown(self, which: int, new: SetImage) -> None:
        side = self.sides[which]
        side.set_images([new if image is side.shown else image for image in side.images])
        self._changed()


def _evidence(side: ImageSet) -> list[EvidenceEar]:
    return [
        EvidenceEar(x.shown.image, x.shown.ear, x.shown.name, enlarged=x.enlarged)
        for x in side.images
        if x.shown.ear
    ]
