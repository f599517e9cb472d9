"""The images still to check: their order, their statuses, and suggestions made ahead of time."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image
from earlab.core.progress import Progress
from earlab.gui.pages.annotate.model import AnnotationModel
from earlab.gui.state.image_list import ImageStatus
from earlab.workspace import labels as store

Order = Literal["added", "name", "doubt"]
ORDERS: dict[str, Order] = {"As added": "added", "By name": "name", "Least sure first": "doubt"}
_STATUSES = {
    "unchecked": ImageStatus("Unchecked"),
    "suggested": ImageStatus("Suggested", "warning"),
    "checked": ImageStatus("Checked", "good"),
    "no ear": ImageStatus("No ear", "good"),
}
_DONE = ("checked", "no ear")
_AHEAD = 3


class Worklist(QObject):
    """`done` holds the images that are checked. The locator runs only while `running`."""

    changed = Signal()

    def __init__(self, model: AnnotationModel) -> None:
        super().__init__(model)
        self._model, self._app_state = model, model.app_state
        self.done: set[int] = set()
        self.order: Order = "added"
        self.running = False
        self._wanted: set[int] = set()
        self._near: list[int] = []
        self._edited_meanwhile: set[int] = set()
        model.stored.connect(self.refresh)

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

    def refresh(self, image_ids: list[int] | None = None) -> None:
        """Read the statuses of a few images at once, or of all in the background."""
        labels = self._model.labels
        if image_ids is not None:
            self._edited_meanwhile.update(image_ids)
            try:
                statuses, checked = _shown(image_ids, labels.statuses(image_ids))
            except EarLabError:  # The workspace is locked, and a job can wait for it.
                self.refresh()
                return
            self.done.difference_update(image_ids)
            self.done.update(checked)
            self._app_state.images.set_statuses(statuses)
            self.changed.emit()
            return

        files = self._app_state.images.files

        def work(_: Progress) -> tuple[dict[int, ImageStatus], set[int]]:
            return _shown(files, labels.statuses())

        def done(result: tuple[dict[int, ImageStatus], set[int]]) -> None:
            self._app_state.images.set_statuses(result[0], replace=True)
            self.done = result[1]
            self.refresh(list(self._edited_meanwhile))

        self._edited_meanwhile.clear()
        self._app_state.jobs.start(work, done, lane="statuses")

    def arrange(self, go_to_first: bool = False) -> None:
        """Put the list in `order`. A second annotator gets the first one's images first."""
        app_state, labels, order = self._app_state, self._model.labels, self.order
        files, blind = app_state.images.files, self._model.blind

        def work(_: Progress) -> list[int]:
            ids = list(files)
            if order == "name":
                ids.sort(key=lambda each: os.path.basename(files[each].location).casefold())  # noqa: PTH119
            if blind:
                first = labels.workspace.labels.statuses()
                ids.sort(key=lambda each: first.get(each) not in _DONE)
            elif order == "doubt":
                confidences = labels.suggestions.confidences()
                ids.sort(key=lambda each: confidences.get(each, 2))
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
        self.running, labels = not self._model.blind, self._model.labels
        if self.running:
            self._app_state.jobs.start(
                lambda _: set(labels.to_suggest(labels.workspace.locator().id)),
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
        jobs, labels, wanted = self._app_state.jobs, self._model.labels, self._wanted

        def stored(image_ids: list[int]) -> None:
            wanted.difference_update(image_ids)
            jobs.post(partial(self._suggested, labels, image_ids))

        def work(progress: Progress) -> None:
            for run in runs:  # An unreadable image says why when it is shown.
                labels.suggest(run, progress, load, stored)

        def done(_: None) -> None:
            if self.order == "doubt" and lane == "suggest":
                self.arrange()

        jobs.start(work, done, lane=lane)

    def _suggested(self, labels: store.Labels, image_ids: list[int]) -> None:
        if labels is self._model.labels and not self._model.busy:
            self.refresh(image_ids)
            if self._app_state.current and self._app_state.current.id in image_ids:
                self._model.reload()


def _shown(
    image_ids: Iterable[int], found: dict[int, store.Status]
) -> tuple[dict[int, ImageStatus], set[int]]:
    """Return the images' statuses as the list shows them, and the images that are done."""
    statuses = {each: _STATUSES[found.get(each, "unchecked")] for each in image_ids}
    return statuses, {each for each, status in found.items() if status in _DONE}
