"""A label, and how an image's labels are stored."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, Ear, Ellipse, Side
from earlab.core.sample import Sample
from earlab.workspace.labels.marks import (
    Mask,
    OtherShape,
    Point,
    Polygon,
    as_points,
    as_polygon,
    transform_box,
    transform_named,
    transform_polygon,
)

Origin = Literal["suggested", "accepted", "drawn", "imported"]
Status = Literal["unchecked", "suggested", "checked", "no ear"]


@dataclass(frozen=True, slots=True)
class Label:
    """One ear or, without an ellipse, what is known of an image before its ear is marked.

    Parameters
    ----------
    ellipse : Ellipse, optional
        The ear, in pixels of the upright image.
    side : "left" or "right", optional
        The subject's own side.
    subject : str, optional
        Whose ear it is.
    attributes : mapping
        Text by name: ``occlusion``, ``note``, the workspace's own fields, and imported columns.
    hint : Box, optional
        Where another tool's box says to look.
    no_ear : bool
        Somebody found that the image shows no ear.
    dismissed : bool
        Somebody deleted the image's last ellipse, so suggestions are not offered again.
    origin : str
        ``suggested`` by a locator, ``accepted`` from one unchanged, ``drawn`` or ``imported``.
    confidence, fit : float, optional
        The locator's chance that it is an ear, and its expected Dice overlap with the truth.
    author, time : str
        Who stored it, and when (ISO 8601, UTC). Storing a label with no time fills in both.
    outline : sequence of (x, y)
        The ear's edge, as a closed polygon.
    points : mapping
        Each `Point`, or (x, y), by name.
    covered : Mask, optional
        The part of the ear that hair or anything else hides.
    mask : Mask, optional
        The ear's own pixels, as another tool gave them.
    box : Box, optional
        The ear's box, as another tool gave it.
    shapes : sequence of OtherShape
        Shapes of other classes. They are the image's, whichever of its labels carries them.
    ellipse_fixed : bool
        The ellipse was set by itself, and does not follow the outline.
    side_guessed : bool
        The side is the locator's guess, which nobody has confirmed.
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
    outline: Polygon = ()
    points: Mapping[str, Point] = field(default_factory=dict)
    covered: Mask | None = None
    mask: Mask | None = None
    box: Box | None = None
    shapes: tuple[OtherShape, ...] = ()
    ellipse_fixed: bool = False
    side_guessed: bool = False
    fit: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.outline, tuple) or self.outline:
            object.__setattr__(self, "outline", as_polygon(self.outline))
            if 0 < len(self.outline) < 3:
                raise EarLabError(f"an outline needs 3 points or more, not {len(self.outline)}")
        if self.points:
            object.__setattr__(self, "points", as_points(self.points))
        if not isinstance(self.shapes, tuple):
            object.__setattr__(self, "shapes", tuple(self.shapes))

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

    def transformed(self, matrix: Array) -> Self:
        """Return this label with all its geometry under a 2x3 similarity. It keeps its side."""
        return replace(
            self,
            ellipse=self.ellipse and self.ellipse.transformed(matrix),
            hint=self.hint and transform_box(matrix, self.hint),
            box=self.box and transform_box(matrix, self.box),
            outline=transform_polygon(matrix, self.outline),
            points=transform_named(matrix, self.points),
            covered=self.covered and self.covered.transformed(matrix),
            mask=self.mask and self.mask.transformed(matrix),
            shapes=tuple(shape.transformed(matrix) for shape in self.shapes),
        )

    def sample(self, image: Path) -> Sample:
        """Return this label as trainers and evaluations take it."""
        return Sample(image, self.subject, self.side, self.ellipse, self.attributes, self.hint)


Annotation = tuple[Label, ...]
"""An image's labels."""

_FIELDS = [item.name for item in fields(Label)]
_JSON = json.JSONEncoder(separators=(",", ":"))


def status_of(labels: Annotation) -> Status:
    """Return how far work on an image has come."""
    if any(label.is_suggestion for label in labels):
        return "suggested"
    if any(label.ellipse for label in labels):
        return "checked"
    return "no ear" if any(label.no_ear for label in labels) else "unchecked"


def now() -> str:
    """Return the time as labels keep it."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def other_shapes(labels: Iterable[Label]) -> tuple[OtherShape, ...]:
    """Return an image's shapes of other classes."""
    return tuple(shape for label in labels for shape in label.shapes)


def encode(labels: Iterable[Label]) -> str:
    """Return labels as JSON, leaving out empty fields."""
    return _JSON.encode([_stored(label) for label in labels])


def decode(text: str | None) -> Annotation:
    """Return the labels that `encode` was given."""
    return tuple(map(_label, json.loads(text))) if text else ()


def _stored(label: Label) -> dict[str, Any]:
    values = {name: value for name in _FIELDS if (value := getattr(label, name))}
    for name in ("ellipse", "covered", "mask"):
        if name in values:
            values[name] = values[name].values()
    if label.attributes:
        values["attributes"] = dict(label.attributes)
    if label.shapes:
        values["shapes"] = [
            (x.name, x.kind, x.points, x.mask and x.mask.values(), dict(x.attributes), x.keypoints)
            for x in label.shapes
        ]
    return values


_MADE_FROM_LISTS = {"ellipse": Ellipse, "hint": Box, "box": Box, "covered": Mask, "mask": Mask}


def _label(values: dict[str, Any]) -> Label:
    for name in _MADE_FROM_LISTS.keys() & values.keys():
        values[name] = _MADE_FROM_LISTS[name](*values[name])
    if "shapes" in values:
        values["shapes"] = tuple(
            OtherShape(name, kind, points, mask and Mask(*mask), attributes, keypoints)
            for name, kind, points, mask, attributes, keypoints in values["shapes"]
        )
    return Label(**values)
