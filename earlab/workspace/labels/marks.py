"""What a label can hold beside its ellipse: an outline, named points, masks and other shapes.

Coordinates are pixels of the upright image, and the top-left pixel's centre is (0.5, 0.5).
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Points
from earlab.core.errors import EarLabError
from earlab.core.geometry import Box, transform_points

Polygon = tuple[tuple[float, float], ...]
"""The (x, y) of each corner. The last is joined to the first."""

MAX_MASK_PIXELS = 2**28


def as_polygon(points: Points | Iterable[Iterable[float]]) -> Polygon:
    """Return points of the shape ``[n, 2]`` in the form that a label keeps.

    Examples
    --------
    >>> as_polygon(np.array([[0, 0], [4, 0], [0, 3]]))
    ((0.0, 0.0), (4.0, 0.0), (0.0, 3.0))
    """
    try:
        polygon = tuple((_coordinate(x), _coordinate(y)) for x, y in points)
    except (TypeError, ValueError) as error:
        raise EarLabError("each point of a shape must be a pair of numbers, x and y") from error
    return polygon


class Point(NamedTuple):
    """A named point of an ear. One that is not `visible` is where its annotator thinks it is."""

    x: float
    y: float
    visible: bool = True


def as_points(points: Mapping[str, Iterable[Any]]) -> dict[str, Point]:
    """Return named points, given as ``(x, y)`` or ``(x, y, visible)``, as a label keeps them."""
    try:
        given = {name: Point(*values) for name, values in points.items()}
        return {
            name: Point(_coordinate(x), _coordinate(y), bool(visible))
            for name, (x, y, visible) in given.items()
        }
    except (TypeError, ValueError) as error:
        raise EarLabError("each named point must be a pair of numbers, x and y") from error


@dataclass(frozen=True, slots=True)
class Mask:
    """A set of an image's pixels, kept exactly as run lengths within their tight box.

    Parameters
    ----------
    left, top, width, height : int
        The box, in pixels of the image.
    runs : tuple of int
        Lengths that alternate between unset and set pixels, row by row, starting with unset.

    Examples
    --------
    >>> mask = Mask.of(np.array([[0, 0, 0], [0, 1, 1]]))
    >>> mask.box(), mask.area
    (Box(left=1, top=1, right=3, bottom=2), 2)
    """

    left: int
    top: int
    width: int
    height: int
    runs: tuple[int, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "runs", tuple(self.runs))
        if not all(type(x) is int for x in (*self.box(), *self.runs)):
            raise EarLabError("a mask is made of whole numbers")
        if min(self.width, self.height) < 1 or self.width * self.height > MAX_MASK_PIXELS:
            raise EarLabError(f"a mask cannot be {self.width}x{self.height} pixels")
        if sum(self.runs) != self.width * self.height or min(self.runs) < 0:
            raise EarLabError("a mask's runs do not fill its box")

    @classmethod
    def of(cls, pixels: Array, left: int = 0, top: int = 0) -> Self | None:
        """Return the mask of an array's non-zero pixels, or None if there are none.

        Parameters
        ----------
        pixels : array ``[row, col]``
            The whole image, or the part of it whose top-left pixel is at `left`, `top`.
        """
        rows, columns = np.flatnonzero(pixels.any(axis=1)), np.flatnonzero(pixels.any(axis=0))
        if not len(rows):
            return None
        inside = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] != 0
        changes = np.flatnonzero(np.diff(inside.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=inside.size)
        height, width = inside.shape
        return cls(int(left + columns[0]), int(top + rows[0]), width, height, tuple(runs.tolist()))

    @property
    def area(self) -> int:
        """How many pixels are set."""
        return sum(self.runs[1::2])

    def box(self) -> Box:
        """Return the tight box."""
        return Box(self.left, self.top, self.left + self.width, self.top + self.height)

    def pixels(self) -> Array:
        """Return the pixels within `box`, as booleans ``[height, width]``."""
        values = np.arange(len(self.runs)) % 2 == 1
        return np.repeat(values, self.runs).reshape(self.height, self.width)

    def to_array(self, width: int, height: int, left: int = 0, top: int = 0) -> Array:
        """Return booleans ``[height, width]``: the image, or its part from `left`, `top`."""
        result = np.zeros((height, width), bool)
        x, y = self.left - left, self.top - top
        part = self.pixels()[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        x, y = max(x, 0), max(y, 0)
        result[y : y + part.shape[0], x : x + part.shape[1]] = part
        return result

    def transformed(self, matrix: Array) -> Self | None:
        """Return this mask under a 2x3 affine map, or None if no pixel is left."""
        box = transform_box(matrix, self.box())
        left, top = np.floor(box[:2]).astype(int).tolist()
        right, bottom = np.ceil(box[2:]).astype(int).tolist()
        size = max(right - left, 1), max(bottom - top, 1)
        if size[0] * size[1] > MAX_MASK_PIXELS:
            raise EarLabError(f"a mask cannot be {size[0]}x{size[1]} pixels")
        # OpenCV puts a pixel's centre at whole numbers.
        shift = transform_points(matrix, np.add(self.box()[:2], 0.5)) - (left + 0.5, top + 0.5)
        local = np.column_stack([matrix[:2, :2], shift])
        pixels = cv2.warpAffine(
            self.pixels().astype(np.uint8), local, size, flags=cv2.INTER_NEAREST
        )
        return self.of(pixels, left, top)

    def values(self) -> tuple[int, int, int, int, tuple[int, ...]]:
        """Return the arguments that make this mask."""
        return self.left, self.top, self.width, self.height, self.runs


@dataclass(frozen=True, slots=True)
class OtherShape:
    """An imported shape that is no ear, such as a nose or an earring. It is kept to go out again.

    Parameters
    ----------
    name : str
        Its class.
    kind : str
        ``polygon``, ``polyline`` and ``points`` list their points. A ``box`` has its top-left and
        bottom-right corners. A ``rotated box`` has its four corners, and an ``ellipse`` those of
        its rectangle. A ``mask`` has `mask`, and a ``tag`` says something of the whole image.
    attributes : mapping
        Its own fields, as text.
    keypoints : mapping
        Its named points.
    """

    name: str
    kind: str
    points: Polygon = ()
    mask: Mask | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    keypoints: Mapping[str, Point] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_polygon(self.points))
        object.__setattr__(self, "keypoints", as_points(self.keypoints))

    def transformed(self, matrix: Array) -> Self:
        """Return this shape under a 2x3 similarity."""
        points = transform_polygon(matrix, self.points)
        if self.kind == "box" and len(points) == 2:
            box = transform_box(matrix, Box(*self.points[0], *self.points[1]))
            points = (box.left, box.top), (box.right, box.bottom)
        return replace(
            self,
            points=points,
            mask=self.mask and self.mask.transformed(matrix),
            keypoints=transform_named(matrix, self.keypoints),
        )


def transform_polygon(matrix: Array, polygon: Polygon) -> Polygon:
    """Apply a 2x3 affine map to a polygon, which may be empty."""
    return as_polygon(transform_points(matrix, np.reshape(polygon, (-1, 2))))


def transform_named(matrix: Array, points: Mapping[str, Point]) -> dict[str, Point]:
    """Apply a 2x3 affine map to named points."""
    moved = transform_polygon(matrix, tuple((x, y) for x, y, _ in points.values()))
    return {
        name: Point(x, y, point.visible)
        for (name, point), (x, y) in zip(points.items(), moved, strict=True)
    }


def transform_box(matrix: Array, box: Box) -> Box:
    """Return the axis-aligned box round a box under a 2x3 affine map."""
    corners = transform_points(matrix, box.corners())
    return Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())


def _coordinate(value: Any) -> float:
    if not abs(number := float(value)) < 1e7:
        raise EarLabError(f"a point's coordinate cannot be {number}")
    return number
