"""A label, and how an image's labels are stored."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from earlab.core.geometry import Box, Ear, Ellipse, Side
from earlab.core.sample import Sample

Origin = Literal["suggested", "accepted", "drawn", "imported"]
Round = Literal["main", "second", "first"]
Status = Literal["unchecked", "suggested", "checked", "no ear"]


@dataclass(frozen=True, slots=True)
class Label:
    """One ear or, without an ellipse, what is known of an image before its ear is marked.

    Parameters
    ----------
    attributes : mapping
        Free text by name. The window edits ``occlusion`` and ``note``.
    hint : Box
        Where another tool's box says to look.
    no_ear : bool
        Somebody found that the image shows no ear.
    dismissed : bool
        Somebody deleted the image's last ellipse, so suggestions are not offered again.
    author, time : str
        Who stored it, and when (ISO 8601, UTC). Storing a label with no time fills in both.
    """

    ellipse: Ellipse | None = None
    side: Side | None = None
    subject: str | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    hint: Box | None = None
    no_ear: bool = False
    dismissed: bool = False
    origin: Origin = "drawn"
    confidence: float | None = None
    author: str | None = None
    time: str | None = None

    @property
    def ear(self) -> Ear | None:
        """The ellipse with its side."""
        return Ear(*self.ellipse.values(), self.side) if self.ellipse else None

    @property
    def is_truth(self) -> bool:
        """Whether a person stands behind this ellipse, or behind there being no ear."""
        return bool(self.ellipse or self.no_ear) and self.origin != "suggested"

    @property
    def is_suggestion(self) -> bool:
        """Whether this is an ellipse that no one has accepted."""
        return self.ellipse is not None and self.origin == "suggested"

    @property
    def is_blank(self) -> bool:
        """Whether it only holds details, and waits for a suggestion."""
        return not (self.ellipse or self.no_ear or self.dismissed)

    def changed(self, **changes: Any) -> Self:
        """Return an edited copy, which will be stored under its editor's name."""
        return replace(self, author=None, time=None, **changes)

    def sample(self, image: Path) -> Sample:
        """Return this label as trainers and evaluations take it."""
        return Sample(image, self.subject, self.side, self.ellipse, self.attributes, self.hint)


Annotation = tuple[Label, ...]
"""An image's labels."""

_FIELDS = [item.name for item in fields(Label)]


def status_of(labels: Annotation) -> Status:
    """Return how far work on an image has come."""
    if any(label.is_suggestion for label in labels):
        return "suggested"
    if any(label.ellipse for label in labels):
        return "checked"
    return "no ear" if any(label.no_ear for label in labels) else "unchecked"


def encode(labels: Iterable[Label]) -> str:
    """Return labels as JSON, leaving out empty fields."""

    def stored(label: Label) -> dict[str, Any]:
        values = {name: getattr(label, name) for name in _FIELDS}
        values["ellipse"] = label.ellipse and label.ellipse.values()
        values["attributes"] = dict(label.attributes)
        return {name: value for name, value in values.items() if value}

    return json.dumps([stored(label) for label in labels], separators=(",", ":"))


def decode(text: str | None) -> Annotation:
    """Return the labels that `encode` was given."""

    def label(values: dict[str, Any]) -> Label:
        for name, kind in (("ellipse", Ellipse), ("hint", Box)):
            if name in values:
                values[name] = kind(*values[name])
        return Label(**values)

    return tuple(map(label, json.loads(text or "[]")))
