"""What an examiner draws on one picture: points, arrows, outlines, and masks of covered parts."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, transform_points
from earlab.core.imaging.warp import inside
from earlab.core.normalize import square_view
from earlab.workspace.cases.worksheet import FEATURES, one_of

if TYPE_CHECKING:
    from earlab.core.locate import Locator

Kind = Literal["point", "arrow", "outline", "cover"]
Outline = Sequence[Sequence[float]]

_POINTS = {"point": (1, 1), "arrow": (2, 2), "outline": (3, 5000), "cover": (3, 5000)}
_SUBPIXEL_BITS = 4
_SEEN_PX = 128  # The side of the square in which hidden parts are outlined.


class Annotation(NamedTuple):
    """One drawing, in the pixels of its picture.

    Attributes
    ----------
    kind : "point", "arrow", "outline" or "cover"
        A ``cover`` encloses a part that hair or clothing hides, which the score leaves out.
    points : tuple of (x, y)
        An arrow runs from the first to the second.
    feature : str
        The worksheet row that it is about, if any.
    note : str
    """

    kind: Kind
    points: tuple[tuple[float, float], ...]
    feature: str = ""
    note: str = ""

    def checked(self) -> Self:
        """Return it as the log keeps it, to a hundredth of a pixel, or say what is wrong."""
        if self.kind not in _POINTS:
            raise EarLabError(f"{self.kind!r} is not one of {', '.join(_POINTS)}")
        feature = self.feature and one_of(self.feature, (row.name for row in FEATURES), "a row")
        least, most = _POINTS[self.kind]
        if not least <= len(self.points) <= most:
            wanted = f"{least}" if least == most else f"{least} to {most:,}"
            raise EarLabError(f"this {self.kind} has {len(self.points):,} points, not {wanted}")
        return self._replace(points=tuple(map(rounded_point, self.points)), feature=feature)

    @classmethod
    def from_json(cls, values: Sequence[Any]) -> Self:
        """Return the annotation that JSON stored as a list."""
        kind, points, feature, note = values
        return cls(kind, tuple((x, y) for x, y in points), feature, note)


def rounded_point(point: Sequence[float]) -> tuple[float, float]:
    """Return a point to a hundredth of a pixel."""
    if len(point) != 2 or not all(abs(value) < 1e7 for value in point):
        raise EarLabError(f"{tuple(point)} is not a point in a picture")
    return round(float(point[0]), 2), round(float(point[1]), 2)


def covers_of(annotations: Iterable[Annotation]) -> list[Outline]:
    """Return the outlines of the covered parts."""
    return [each.points for each in annotations if each.kind == "cover"]


def cover_hash(outlines: Sequence[Outline]) -> str | None:
    """Return the SHA-256 that stands for a mask, or None for no mask."""
    return hashlib.sha256(json.dumps(outlines).encode()).hexdigest() if outlines else None


def cover_mask(outlines: Sequence[Outline], shape: Sequence[int]) -> Image | None:
    """Return a mask that is 255 inside any of the outlines, or None if there are none."""
    if not outlines:
        return None
    mask: Image = np.zeros(shape[:2], np.uint8)
    for outline in outlines:  # One at a time, or OpenCV would leave their overlaps empty.
        corners = np.rint((np.array(outline) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
        cv2.fillPoly(mask, [corners], 255, shift=_SUBPIXEL_BITS)
    return mask


def covers_from_mask(mask: Image) -> list[Annotation]:
    """Return the outlines of what was painted over in a mask."""
    painted = (mask > 0).astype(np.uint8)
    contours, _ = cv2.findContours(painted, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    outlines = (cv2.approxPolyDP(contour, 0.7, True)[:, 0] + 0.5 for contour in contours)
    return [
        Annotation("cover", tuple(map(rounded_point, outline)))
        for outline in outlines
        if len(outline) >= 3
    ]


def hidden_parts(locator: "Locator", image: Image, ear: Ear) -> list[Annotation]:
    """Return masks of the parts of an ear that a locator takes for hair, a hat or jewellery."""
    view = square_view(ear, _SEEN_PX, _SEEN_PX / 1.3), _SEEN_PX, _SEEN_PX
    hidden = (locator.cover_mask(image, ear, *view) >= 0.5) & inside(image, *view)
    outlines = (transform_points(view[0], np.array(x.points)) for x in covers_from_mask(hidden))
    return [
        Annotation("cover", tuple(map(rounded_point, outline)), note="Found by the locator")
        for outline in outlines
    ]
