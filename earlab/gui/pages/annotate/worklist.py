"""The images still to check: their order, their statuses, and suggestions made ahead of time."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.imaging.load import load_image
from earlab.core.locate import DOUBTFUL_FIT
from earlab.core.progress import Progress
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.state.image_list import ImageStatus
from earlab.workspace.labels import Annotation, Labels
from earlab.workspace.labels.label import status_of
from earlab.workspace.labels.photos import resized

Order = Literal["added", "name", "doubt"]
ORDERS: dict[str, Order] = {"As added": "added", "By name": "name", "Least sure first": "doubt"}
_STATUSES = {
    "unchecked": ImageStatus("Unchecked"),
    "suggested": ImageStatus("Suggested", "warning"),
    "checked": ImageStatus("Checked", "good"),
    "no ear": ImageStatus("No ear", "good"),
}
_DONE = _STATUSES["checked"], _STATUSES["no ear"]
_DOUBTFUL = ImageStatus("Suggested, doubtful", "error")
_CHANGED = ImageStatus("Photo changed", "error")
_AHEAD = 3


class Worklist(QObject):
    """`done` holds the images that are checked. The locator runs only while `running`."""

    changed = Signal()

    def __init__(self, model: AnnotationModel) -> None:
        super().__init__(model)
        self._model, self._session, self._app_state = model, model.session, model.app_state
        self.done: set[int] = set()
        self.order: Order = "added"
        self.running = False
        self._wanted: set[int] = set()
        self._near: list[int] = []
        self._edited: dict[int, Annotation] = {}  # Since the statuses were last read whole.
        self.changed_photos: set[int] = set()
        self._suspects: list[int] | None = None  # The photos to check next; None is all.
        model.photo_checked.connect(self._hear_of_photo)
        model.edited.connect(self._take_edit)

    @property
    def to_suggest(self) -> int:
        """How many images the locator has still to look at."""
        return len(self._wanted)

    def unchecked(self) -> Iterator[int]:
        """Yield the list's unchecked images from the selected one on, and round to the start."""
        images, selected = self._app_state.images, self._app_state.selected
        row = None if selected is None else images.row_of(selected)
        ids = (
            images.ids
            if row is None
            else chain(islice(images.ids, row + 1, None), islice(images.ids, row))
        )
        return (each for each in ids if each not in self.done)

    def refresh(self, every_photo: bool = False) -> None:
        """Read every image's status, and check the photos that had changed, or `every_photo`."""
        labels, files, jobs = (
            self._session.labels,
            self._app_state.images.files,
            self._app_state.jobs,
        )

        def done(result: tuple[dict[int, ImageStatus], set[int]]) -> None:
            statuses, self.done = result
            self._app_state.images.set_statuses(statuses, replace=True)
            self.changed_photos = set()
            self._show({key: _edited_status(x) for key, x in self._edited.items() if key in files})
            jobs.start(
                partial(_changed, labels, self._suspects), mark_changed, lane="changed photos"
            )

        def mark_changed(image_ids: set[int]) -> None:
            self._suspects = []
            self._mark_changed(image_ids)

        def work(_: Progress) -> tuple[dict[int, ImageStatus], set[int]]:
            statuses = _read_statuses(labels, files, whole=True)
            return statuses, {key for key, status in statuses.items() if status in _DONE}

        self._edited = self._session.writer.pending.latest(labels)
        self._suspects = None if every_photo else self._suspects
        jobs.cancel("changed photos")
        jobs.start(work, done, lane="statuses")

    def arrange(self, go_to_first: bool = False) -> None:
        """Put the list in `order`. A second annotator gets the first one's images first."""
        app_state, labels, order = self._app_state, self._session.labels, self.order
        files, blind = app_state.images.files, self._session.second_round

        def work(_: Progress) -> list[int]:
            ids = list(files)
            if order == "name":
                ids.sort(key=lambda each: os.path.basename(files[each].location).casefold())  # noqa: PTH119
            if blind:
                unchecked = set(Labels(labels.workspace).unchecked())
                ids.sort(key=lambda each: each in unchecked)
            elif order == "doubt":
                fits = labels.suggestions.fits()
                ids.sort(key=lambda each: fits.get(each, 2))
            return ids

        def done(ids: list[int]) -> None:
            if ids != app_state.images.ids:
                app_state.images.set_order(ids)
            first = next((each for each in app_state.images.ids if each not in self.done), None)
            if go_to_first and first is not None:
                app_state.select(first)
            self.look_ahead()

        app_state.jobs.start(work, done, lane="order")

    def start(self) -> None:
        """Have the locator go through the images that it has not seen."""
        self.stop()
        self.running, labels = not self._session.blind, self._session.labels
        if self.running:
            self._app_state.jobs.start(
                lambda _: set(labels.to_suggest(labels.models.locator().id)),
                self._go_through,
                lane="suggest",
            )

    def stop(self) -> None:
        """Leave the processor to others."""
        self.running, self._wanted = False, set()
        for lane in ("suggest", "suggest next"):
            self._app_state.jobs.cancel(lane)

    def look_ahead(self) -> None:
        """Decode the images that Enter will lead to, and locate their ears before any others."""
        app_state = self._app_state
        if app_state.current is None:
            return
        coming = [
            each for each in islice(self.unchecked(), _AHEAD) if each in app_state.images.files
        ]
        if coming:
            app_state.read_ahead(coming)
        near = [x for x in (app_state.current.id, *coming) if x in self._wanted]
        if self._model.waiting and app_state.current.id not in near:
            near.insert(0, app_state.current.id)
        self._near = near
        if self.running and near:
            self._suggest([[each] for each in near], "suggest next", app_state.cache.load)

    def _go_through(self, wanted: set[int]) -> None:
        self._wanted = wanted
        self.look_ahead()
        self.changed.emit()
        # The list's order first; the second pass takes what is filtered out, or was passed by.
        passes = self._app_state.images.ids, list(wanted)
        if wanted:
            left = [(x for x in ids if x in wanted and x not in self._near) for ids in passes]
            self._suggest(left, "suggest", load_image)

    def _suggest(
        self, runs: Sequence[Iterable[int]], lane: str, load: Callable[[Path], Image]
    ) -> None:
        jobs, labels, wanted = self._app_state.jobs, self._session.labels, self._wanted

        def stored(image_ids: list[int]) -> None:
            wanted.difference_update(image_ids)
            jobs.post(partial(self._suggested, labels, _read_statuses(labels, image_ids)))

        def work(progress: Progress) -> None:
            for run in runs:  # An unreadable image says why when it is shown.
                labels.suggest(run, progress, load, stored)

        def done(_: None) -> None:
            if self.order == "doubt" and lane == "suggest":
                self.arrange()

        jobs.start(work, done, lane=lane)

    def _suggested(self, labels: Labels, statuses: dict[int, ImageStatus]) -> None:
        if labels is self._session.labels and self.running:
            self._show({key: x for key, x in statuses.items() if key not in self._edited})
            if self._app_state.current and self._app_state.current.id in statuses:
                self._model.reload()

    def _hear_of_photo(self, image_id: int, changed: bool) -> None:
        if changed:
            self._mark_changed({image_id})
        else:
            self.refresh()

    def _mark_changed(self, image_ids: set[int]) -> None:
        self.changed_photos = self.changed_photos | image_ids
        if self._suspects is not None:
            self._suspects = list(self.changed_photos)
        self._show(dict.fromkeys(image_ids, _CHANGED))

    def _take_edit(self, image_id: int, labels: Annotation) -> None:
        self._edited[image_id] = labels
        self._show({image_id: _edited_status(self._model.shown)})

    def _show(self, statuses: dict[int, ImageStatus]) -> None:
        statuses |= dict.fromkeys(self.changed_photos & statuses.keys(), _CHANGED)
        self.done.difference_update(statuses)
        self.done.update(key for key, status in statuses.items() if status in _DONE)
        self._app_state.images.set_statuses(statuses)
        self.changed.emit()


def _changed(labels: Labels, suspects: list[int] | None, progress: Progress) -> set[int]:
    if suspects is None:
        suspects = resized(labels.store, labels.images, progress)
    return labels.changed_photos(suspects, progress)


def _edited_status(labels: Annotation) -> ImageStatus:
    return _STATUSES[status_of(labels)]


def _read_statuses(
    labels: Labels, image_ids: Collection[int], whole: bool = False
) -> dict[int, ImageStatus]:
    """Return images' statuses as the list shows them. `whole` says that they are all there are."""
    among = None if whole else image_ids
    found = labels.statuses(among)
    statuses = {each: _STATUSES[found.get(each, "unchecked")] for each in image_ids}
    for image_id, fit in labels.suggestions.fits(among).items():
        if fit < DOUBTFUL_FIT and found.get(image_id) == "suggested" and image_id in statuses:
            statuses[image_id] = _DOUBTFUL
    return statuses
