"""The locator's ellipses, kept apart from what people have said."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import length_hint
from time import monotonic
from typing import TYPE_CHECKING

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, Ellipse, dice
from earlab.core.progress import Progress, Step
from earlab.workspace.labels.label import Annotation, Label
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.core.locate import Locator

_STORE_EVERY_S = 0.25  # Each write locks the workspace for a moment.


class Suggestions:
    """For each image, the ears that the last locator to see it found, best first."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, image_id: int) -> list[Ear] | None:
        """Return an image's suggestions, or None if no locator has seen it."""
        text = self._store.value("SELECT ears FROM suggestions WHERE image_id = ?", [image_id])
        return None if text is None else _ears(text)

    def all(self) -> dict[int, list[Ear]]:
        """Return the suggestions by image."""
        rows = self._store.rows("SELECT image_id, ears FROM suggestions")
        return {image_id: _ears(text) for image_id, text in rows}

    def put(self, model: str, found: Iterable[tuple[int, Sequence[Ear]]]) -> None:
        """Store what the locator with the id `model` found in each image."""
        rows = [
            (
                model,
                min((ear.confidence for ear in ears), default=None),
                min((ear.fit for ear in ears if ear.fit is not None), default=None),
                json.dumps([_stored(ear) for ear in ears]),
                image_id,
            )
            for image_id, ears in found
        ]
        with self._store.transaction() as db:
            db.executemany(
                "REPLACE INTO suggestions (model, confidence, fit, ears, image_id)"
                " SELECT ?, ?, ?, ?, id FROM images WHERE id = ?",
                rows,
            )

    def forget(self, image_ids: Iterable[int]) -> None:
        """Have the locator look at these images again."""
        with self._store.transaction() as db:
            db.executemany("DELETE FROM suggestions WHERE image_id = ?", zip(image_ids))

    def fits(self, image_ids: Iterable[int] | None = None) -> dict[int, float]:
        """Return, by image, the `fit` of its least sure ear; 0 where none was found.

        An ear that may be no ear at all is no surer than its confidence.
        """
        among = "1" if image_ids is None else f"image_id IN ({','.join(map(str, image_ids))})"
        least = "ifnull(min(ifnull(fit, 1), confidence), 0)"
        rows = self._store.rows(f"SELECT image_id, {least} FROM suggestions WHERE {among}")
        return dict(map(tuple, rows))

    def wanted(self, model: str) -> list[int]:
        """Return the images that no locator has seen, and the unchecked ones that another saw."""
        query = """
            SELECT id FROM images
            LEFT JOIN suggestions ON suggestions.image_id = id
            LEFT JOIN annotations ON annotations.image_id = id AND round = 'main'
            WHERE model IS NULL OR (model != ? AND ifnull(status, 'unchecked') = 'unchecked')
            ORDER BY id"""
        return [row[0] for row in self._store.rows(query, [model])]

    def make(
        self,
        locator: "Locator",
        image_ids: Iterable[int],
        read: Callable[[int], tuple[Image, Annotation]],
        progress: Progress,
        stored: Callable[[list[int]], object] | None,
    ) -> list[EarLabError]:
        """Locate and store the ears of images that `read` gives, and return the failures."""
        failures = []
        total, queue = length_hint(image_ids), enumerate(image_ids)
        while True:
            tried, found, due = [], [], monotonic() + _STORE_EVERY_S
            for done, image_id in queue:
                progress(Step("Suggesting", done, total))
                tried.append(image_id)
                try:
                    found.append((image_id, suggest(locator, *read(image_id))))
                except EarLabError as error:
                    failures.append(error)
                if monotonic() > due:
                    break
            if not tried:
                return failures
            self.put(locator.id, found)
            if stored:
                stored(tried)


def suggest(locator: "Locator", image: Image, labels: Annotation) -> list[Ear]:
    """Return the ears in an image: one for each imported box, if it has any."""
    if hints := [label.hint for label in labels if label.hint]:
        return [ear for hint in hints for ear in locator.locate(image, hint)[:1]]
    return locator.locate(image)


def with_suggestions(labels: Annotation, ears: Sequence[Ear] | None) -> Annotation:
    """Return an image's labels, with the suggested `ears` if nobody has worked on it.

    What is already known of the image, such as its subject, goes to the likeliest ears.
    """
    if not ears or not all(label.is_blank for label in labels):
        return labels
    unused, offered = list(labels), []
    for ear in ears:
        known = max(unused, key=lambda label: _likeness(label, ear), default=None)
        if known:
            unused.remove(known)
        known = known or Label()
        offered.append(
            replace(
                known,
                ellipse=Ellipse(*ear.values()),
                side=known.side or ear.side,
                origin="suggested",
                confidence=float(ear.confidence),
                fit=ear.fit,
                author=None,
                time=None,
            )
        )
    return (*offered, *unused)


def disagreement(label: Label, ears: Sequence[Ear]) -> float:
    """Return 1 - Dice with the nearest of `ears`, and 2 more for the other side or way up."""
    if label.ellipse is None:
        return float(bool(ears))
    ellipse = label.ellipse
    if (nearest := max(ears, key=lambda ear: dice(ellipse, ear), default=None)) is None:
        return 1.0
    upside_down = 90 < abs(ellipse.angle - nearest.angle) < 270
    other_side = bool(label.side and nearest.side and label.side != nearest.side)
    overlap = dice(ellipse, nearest)
    return 1 - overlap + 2 * (overlap > 0 and (upside_down or other_side))


def _likeness(label: Label, ear: Ear) -> tuple[bool, bool]:
    box = label.hint
    inside = bool(box and box.left <= ear.cx <= box.right and box.top <= ear.cy <= box.bottom)
    return inside, label.side == ear.side


def _stored(ear: Ear) -> list[object]:
    fit = None if ear.fit is None else float(ear.fit)
    return [*ear.values(), ear.side, float(ear.confidence), fit]


def _ears(text: str) -> list[Ear]:
    return [Ear(*values) for values in json.loads(text)]
