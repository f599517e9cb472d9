"""Reviewing: all the labels at a glance, near-duplicate photos, or where annotators differ."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Literal

from PySide6.QtWidgets import QStackedLayout, QWidget

from earlab.core.geometry import Ear, Ellipse
from earlab.core.names import name_key
from earlab.core.progress import Progress, Step
from earlab.core.wording import counted
from earlab.gui.pages.annotate.adjudication import outlines_of
from earlab.gui.pages.annotate.contact_sheet import ContactSheet, SheetTile
from earlab.gui.pages.annotate.selection import Targets
from earlab.gui.pages.annotate.session import Session
from earlab.gui.pages.annotate.tiles import marks_of
from earlab.gui.pages.annotate.wording import difference_words, has_doubtful_fit
from earlab.gui.pages.annotate.worklist import Worklist
from earlab.gui.widgets.basic import ElidedLabel, EmptyState, chooser
from earlab.gui.widgets.theme import SKY, Tone
from earlab.workspace.labels import Label, Labels
from earlab.workspace.labels.agreement import summarise
from earlab.workspace.labels.suggestions import disagreement

Sort = Literal["name", "subject", "model", "side", "duplicates", "annotators"]
Sheet = tuple[list[SheetTile], str]
"""The tiles, and a line about them."""

_SORTS: dict[str, Sort] = {
    "By name": "name",
    "By subject": "subject",
    "By disagreement with the model": "model",
    "By side": "side",
    "Near-duplicate photos": "duplicates",
    "By disagreement between annotators": "annotators",
}
_NOTHING = "Nothing to review yet", "Ears that you accept or draw appear here."
_EMPTY = {
    "duplicates": ("No near-duplicates", "No photo in the list is a copy of another."),
    "annotators": (
        "No ear has been labelled twice",
        "Merge batches that overlap, or choose Labels, Label blind. Annotators are compared here.",
    ),
}
_FAR = 0.2


class Review(QWidget):
    """The sheet of the images in the list. The page places `summary` and `sort` in its top row."""

    def __init__(self, session: Session, worklist: Worklist) -> None:
        super().__init__()
        self._worklist = worklist
        self._session, self.sheet = session, ContactSheet(session.app_state.jobs)
        self.summary, self.sort, self.empty = ElidedLabel(), chooser("Order", _SORTS), EmptyState()
        self._stack = QStackedLayout(self)
        self._stack.addWidget(self.sheet)
        self._stack.addWidget(self.empty)
        self.setFocusProxy(self.sheet)
        self.showing: Sort = "name"
        """The kind of sheet that the tiles belong to."""
        self.sort.activated.connect(lambda: self.reload(keep_place=False))
        self.sort.activated.connect(lambda: self.setFocus())

    def targets(self) -> Targets:
        """Return the labels of the selected tiles."""
        targets: dict[int, list[Ellipse] | None] = {}
        for tile in self.sheet.selected_tiles():
            ears = [ellipse for ellipse, _ in tile.outlines]
            targets[tile.image_id] = [*(targets.get(tile.image_id) or ()), *ears] or None
        return targets

    def reload(self, keep_place: bool = True) -> None:
        """Read the labels again."""
        session, images = self._session, self._session.app_state.images
        labels, listed, files = session.labels, images.ids, images.files
        sort: Sort = self.sort.currentData()
        fields = [field.name for field in session.scheme.fields if field.choices]

        changed = self._worklist.changed_photos

        def work(progress: Progress) -> Sheet:
            places = {image_id: files[image_id].location for image_id in listed}
            if sort == "annotators":
                return _compared(labels, places)
            if sort == "duplicates":
                return _duplicates(labels, places, progress)
            return _labelled(labels, places, sort, fields, changed, progress)

        def done(sheet: Sheet) -> None:
            tiles, summary = sheet
            self.sheet.set_tiles(tiles, keep_place and sort == self.showing)
            self.showing = sort
            self.summary.setText(summary if tiles else "")
            self.empty.say(*_EMPTY.get(sort, _NOTHING))
            self._stack.setCurrentIndex(0 if tiles else 1)

        session.read("Reading labels", work, done, lane=self)


def _labelled(
    labels: Labels,
    places: Mapping[int, str],
    sort: Sort,
    fields: list[str],
    changed: set[int],
    progress: Progress,
) -> Sheet:
    suggested = {}
    if sort == "model" and not labels.is_blind:
        unseen = places.keys() - labels.unchecked() - labels.suggestions.fits().keys()
        labels.suggest(sorted(unseen), progress)
        suggested = labels.suggestions.all()
    tiles, ranks = [], []
    for count, (image_id, found) in enumerate(labels.each()):
        progress(Step("Sorting ears", count, len(places)))
        for index, label in enumerate(found):
            if not (label.is_truth and image_id in places):
                continue
            apart, (remark, tone), badge = 0.0, _remark(label, fields), _badge(label)
            if image_id in suggested:
                apart, remark, tone = _against_the_model(label, suggested[image_id])
            if image_id in changed:
                remark, tone = "Photo changed", "error"
            outlines = [(label.ellipse, SKY)] if label.ellipse else []
            place, marks = places[image_id], marks_of(label)
            tiles.append(
                SheetTile(image_id, index, place, outlines, remark, tone, badge, marks=marks)
            )
            group = name_key(label.subject or "") if sort == "subject" else ""
            ranks.append((-apart, badge if sort == "side" else group, place.casefold()))
    tiles = [tiles[index] for index in sorted(range(len(tiles)), key=ranks.__getitem__)]
    without = sum(not tile.outlines for tile in tiles)
    words = counted(len(tiles) - without, "ear") + (f", {without:,} with no ear" if without else "")
    return tiles, f"{words}  ·  Enter opens one; F, T, V, Del, I and fields' keys edit the selected"


def _badge(label: Label) -> str:
    if label.no_ear:
        return "no ear"
    return f"{label.side or 'side'}{'?' if label.side_guessed or not label.side else ''}"


def _remark(label: Label, fields: list[str]) -> tuple[str, Tone]:
    if has_doubtful_fit(label):
        return "Doubtful fit", "warning"
    said = [label.subject, *(label.attributes.get(name) for name in fields)]
    return " · ".join(filter(None, said)), "muted"


def _against_the_model(label: Label, ears: list[Ear]) -> tuple[float, str, Tone]:
    apart = disagreement(label, ears)
    if label.no_ear:
        remark = "Model sees an ear" if apart else "Model sees none"
    elif apart < 1:
        remark = f"Dice {1 - apart:.2f}"
    else:
        remark = "Other side or end" if apart > 1 else "Model sees none"
    return apart, remark, "warning" if apart > _FAR else "muted"


def _duplicates(labels: Labels, places: Mapping[int, str], progress: Progress) -> Sheet:
    groups, tiles = labels.near_duplicates(places, progress), []
    for number, (first, *copies) in enumerate(groups, 1):
        badge, like = f"group {number}", f"Like {PurePath(places[first]).stem}"
        tiles.append(SheetTile(first, 0, places[first], [], "", badge=badge))
        tiles += [SheetTile(x, 0, places[x], [], like, "warning", badge) for x in copies]
    words = f"{counted(len(tiles), 'photo')} in {counted(len(groups), 'group')}"
    return tiles, f"{words}  ·  Del takes the selected off the list"


def _compared(labels: Labels, places: Mapping[int, str]) -> Sheet:
    comparisons = [each for each in labels.comparisons() if each.image_id in places]
    tiles = []
    for image_id, ears in comparisons:
        for ear in ears:
            remark = "Settled" if ear.settled else difference_words(ear)[0]
            tone: Tone = "warning" if ear.open else "muted"
            tiles.append(
                SheetTile(image_id, 0, places[image_id], outlines_of(ear), remark, tone, "", ear)
            )
    tiles.sort(key=lambda tile: tile.tone != "warning")
    found, left = summarise(comparisons), sum(tile.tone == "warning" for tile in tiles)
    words = [f"{left:,} of {counted(len(tiles), 'ear')} to settle"]
    if found.ears:
        medians = f"Dice {found.dice:.3f}, centre {found.centre:.1%}, angle {found.angle:.1f}°"
        words.append(f"medians of {counted(found.ears, 'pair')}: {medians}")
    if accepted := sum(ear.accepted_by_all for each in comparisons for ear in each.ears):
        words.insert(1, f"{accepted:,} accepted by all, and not measured")
    return tiles, "  ·  ".join(words)
