"""Reviewing: all the labelled ears at a glance, or two annotators' side by side."""

from collections.abc import Mapping
from typing import Literal

from PySide6.QtWidgets import QStackedLayout, QWidget

from earlab.core.progress import Progress, Step
from earlab.gui.pages.annotate.contact_sheet import ContactSheet, SheetTile
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.pages.annotate.tiles import Outline
from earlab.gui.widgets.basic import ElidedLabel, EmptyState, chooser, counted
from earlab.gui.widgets.theme import ORANGE, SKY, Tone
from earlab.workspace.images import ImageFile
from earlab.workspace.labels import Labels
from earlab.workspace.labels.agreement import ImageAgreement, LabelPair, summarise
from earlab.workspace.labels.suggestions import disagreement

Sort = Literal["name", "model", "subject", "annotators"]
_SORTS: dict[str, Sort] = {
    "By name": "name",
    "By subject": "subject",
    "By disagreement with the model": "model",
    "By disagreement between annotators": "annotators",
}
_FAR = 0.2


class Review(QWidget):
    """The page places `summary` and `sort` in its own top row."""

    def __init__(self, model: AnnotationModel) -> None:
        super().__init__()
        self._model, self.sheet = model, ContactSheet(model.app_state.jobs)
        self.summary, self.sort, self.empty = ElidedLabel(), chooser("Order", _SORTS), EmptyState()
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.sheet)
        self._stack.addWidget(self.empty)
        self.setFocusProxy(self.sheet)
        self.sort.activated.connect(lambda: self.reload(keep_place=False))
        self.sort.activated.connect(lambda: self.setFocus())

    @property
    def between_annotators(self) -> bool:
        """Whether the tiles are the two rounds' differences."""
        return bool(self.sort.currentData() == "annotators")

    def reload(self, keep_place: bool = True) -> None:
        """Read the labels again."""
        labels, files = self._model.labels, self._model.app_state.images.files
        sort: Sort = self.sort.currentData()

        def work(progress: Progress) -> tuple[list[SheetTile], str]:
            if sort == "annotators":
                return _compared(labels, files)
            tiles = _labelled(labels, files, sort, progress)
            return tiles, f"{counted(len(tiles), 'ear')}; click one to edit it" * bool(tiles)

        def done(result: tuple[list[SheetTile], str]) -> None:
            self.sheet.set_tiles(result[0], keep_place)
            self.summary.setText(result[1])
            self._stack.setCurrentIndex(int(not result[0]))

        if sort == "annotators":
            self.empty.say(
                "No ear has been labelled twice",
                "A second annotator starts with Labels, Label blind. The two are compared here.",
            )
        else:
            self.empty.say("Nothing to review yet", "Ears that you accept or draw appear here.")
        self._model.app_state.jobs.start(work, done, title="Reading labels", lane=self)


def outlines_of(pair: LabelPair) -> list[Outline]:
    """Return the first annotator's ellipse in blue, and the second's in orange."""
    both = (pair.first, SKY), (pair.second, ORANGE)
    return [(label.ellipse, colour) for label, colour in both if label and label.ellipse]


def _labelled(
    labels: Labels, files: Mapping[int, ImageFile], sort: Sort, progress: Progress
) -> list[SheetTile]:
    ears = [
        (image_id, index, label, label.ellipse)
        for image_id, found in labels.all().items()
        for index, label in enumerate(found)
        if label.is_truth and label.ellipse and image_id in files
    ]
    suggested = {}
    if sort == "model":
        labels.suggest(
            sorted({ear[0] for ear in ears} - labels.suggestions.confidences().keys()), progress
        )
        suggested = labels.suggestions.all()
    ranked = []
    for count, (image_id, index, label, ellipse) in enumerate(ears):
        progress(Step("Sorting ears", count, len(ears)))
        remark = " · ".join(filter(None, [label.side or "side?", label.subject]))
        tile = SheetTile(image_id, index, files[image_id].location, [(ellipse, SKY)], remark)
        apart = 0.0
        if image_id in suggested:
            apart = disagreement(label, suggested[image_id])
            remark = (
                "Other side or end"
                if apart > 1
                else f"Dice {1 - apart:.2f}"
                if apart < 1
                else "Model sees none"
            )
            tile = tile._replace(remark=remark, tone="warning" if apart > _FAR else "muted")
        subject = label.subject or "" if sort == "subject" else ""
        ranked.append(((-apart, subject, tile.location.casefold()), tile))
    return [tile for _, tile in sorted(ranked, key=lambda pair: pair[0])]


def _compared(labels: Labels, files: Mapping[int, ImageFile]) -> tuple[list[SheetTile], str]:
    def tile(comparison: ImageAgreement, pair: LabelPair) -> SheetTile:
        remark = "Settled" if comparison.settled else describe(pair)[0]
        location = files[comparison.image_id].location
        tone: Tone = "warning" if comparison.open and not pair.close else "muted"
        return SheetTile(comparison.image_id, 0, location, outlines_of(pair), remark, tone)

    comparisons = [each for each in labels.comparisons() if each.image_id in files]
    tiles = [tile(each, pair) for each in comparisons for pair in each.pairs]
    found = summarise(comparisons)
    words = [f"{found.to_settle:,} of {counted(found.images, 'image')} to settle"]
    if found.ears:
        medians = f"Dice {found.dice:.3f}, centre {found.centre:.1%}, angle {found.angle:.1f}°"
        words.append(f"medians of {counted(found.ears, 'ear')}: {medians}")
    return tiles, "  ·  ".join(words) * bool(comparisons)


def describe(pair: LabelPair) -> list[str]:
    """Return how two annotators differ on an ear, the most telling first."""
    if not (pair.first and pair.second):
        return [f"Only the {'first' if pair.first else 'second'}"]
    return [
        *([] if pair.same_side else ["Sides differ"]),
        f"Dice {pair.dice:.2f}, {pair.angle:.0f}°",
        f"Centres {pair.centre:.1%} of the ear apart",
    ]
