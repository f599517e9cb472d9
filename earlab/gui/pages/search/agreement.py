"""An upright ear coloured by its agreement with the probe, and the parts that match each other."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from earlab.core.arrays import Array, Image, Points
from earlab.core.geometry import Box, Ear
from earlab.core.imaging.load import to_grey
from earlab.core.normalize import normalize
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.canvas import draw_line
from earlab.gui.widgets.theme import ORANGE, SKY, YELLOW

if TYPE_CHECKING:
    from earlab.core.match import Explanation

_MARGIN = 1.2
_RIM = 1.06  # The ellipse has the ear's moments, so it cuts through the helix.
_AGREES, _DIFFERS = 0.75, 0.3  # How strong each tint is. Agreement is rarer, and says more.


class MatchedPart(NamedTuple):
    """Where a part lies on this ear and on the other, in each one's frame, and how they compare."""

    here: Box
    there: Box
    distance: float
    agreement: float

    def swapped(self) -> "MatchedPart":
        return self._replace(here=self.there, there=self.here)


@dataclass(frozen=True)
class EarPicture:
    """An upright ear to show. It is made in a job.

    Attributes
    ----------
    plain, coloured : QImage
        The ear as it is, and coloured by agreement if its method explains itself.
    reach : float
        How far the picture extends from its middle, in the ear's frame.
    parts : tuple of MatchedPart
        Those that lie on the ear, and that counted.
    """

    plain: QImage
    reach: float
    coloured: QImage | None = None
    parts: tuple[MatchedPart, ...] = ()

    @classmethod
    def of(
        cls,
        pixels: Image,
        ear: Ear | None,
        height: int,
        explanation: "Explanation | None" = None,
        tiled: bool = False,
    ) -> Self:
        """Cut an ear out. With `tiled`, each part has one colour, as a window has one histogram."""
        region = normalize(pixels, ear, height, _MARGIN, blank=True) if ear else pixels
        if explanation is None or explanation.distances.size == 1:
            return cls(to_qimage(region), _MARGIN)
        points, half = explanation.probe_points, np.array(explanation.part_size) / 2
        reach = _MARGIN if ear else float((np.abs(points) + half).max())
        counted = ~np.isnan(explanation.agreement)
        on_ear = counted & (np.hypot(*points.transpose(2, 0, 1)) <= (_RIM if ear else np.inf))
        parts = tuple(
            MatchedPart(_box(here, half), _box(there, half), float(distance), float(agreement))
            for here, there, distance, agreement in zip(
                points[on_ear],
                explanation.reference_points[on_ear],
                explanation.distances[on_ear],
                explanation.agreement[on_ear],
                strict=True,
            )
        )
        coloured = _coloured(region, reach, explanation, tiled, ear is not None)
        return cls(to_qimage(region), reach, to_qimage(coloured), parts)

    def facing(self, other: "EarPicture") -> Self:
        """Return this picture of the probe with the parts that an enrolled ear was matched to."""
        parts = tuple(part.swapped() for part in other.parts)
        return replace(self, reach=other.reach if parts else self.reach, parts=parts)

    def fitted(self, room: QRectF) -> QRectF:
        """Return the largest rectangle of the picture's shape in the middle of `room`."""
        area = QRectF(room)
        area.setSize(
            self.plain.size().toSizeF().scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio)
        )
        area.moveCenter(room.center())
        return area

    def to_screen(self, points: Points, area: QRectF) -> Points:
        """Map points from the ear's frame to where the picture is drawn."""
        size, centre = np.array([area.width(), area.height()]), area.center()
        on_screen: Points = points / (2 * self.reach) * size + (centre.x(), centre.y())
        return on_screen

    def part_at(self, position: QPointF, area: QRectF) -> MatchedPart | None:
        """Return the part under the pointer."""
        if not self.parts:
            return None
        boxes = self.to_screen(np.array([x.here for x in self.parts]).reshape(-1, 2, 2), area)
        apart = np.abs(boxes.mean(axis=1) - (position.x(), position.y()))
        nearest = int(np.hypot(*apart.T).argmin())
        is_within = (apart[nearest] <= boxes[nearest, 1] - boxes[nearest, 0]).all()
        return self.parts[nearest] if is_within else None

    def draw(
        self, painter: QPainter, area: QRectF, coloured: bool, part: MatchedPart | None
    ) -> None:
        """Draw the ear, and a frame round one of its parts."""
        painter.drawImage(area, self.coloured if coloured and self.coloured else self.plain)
        if part:
            draw_line(painter, self.to_screen(part.here.corners(), area), YELLOW, closed=True)


def _box(centre: Points, half: Array) -> Box:
    return Box(*(centre - half).tolist(), *(centre + half).tolist())


def _coloured(
    region: Image, reach: float, explanation: "Explanation", tiled: bool, in_ellipse: bool
) -> Image:
    """Return the ear in grey, tinted blue where it agrees and orange where it differs.

    Only the hue changes, so that the ear's own shading stays readable.
    """
    height, width = region.shape[:2]
    x, y = np.meshgrid(*(((np.arange(n) + 0.5) * 2 / n - 1) * reach for n in (width, height)))
    # The grid may be turned or mirrored on the ear, so find the map from the frame to its cells.
    points = explanation.probe_points.reshape(-1, 2)
    cells = np.indices(explanation.agreement.shape).reshape(2, -1).T
    to_cells = np.linalg.lstsq(np.column_stack([points, np.ones(len(points))]), cells)[0]
    rows, columns = (np.stack([x, y, np.ones_like(x)], axis=2) @ to_cells).transpose(2, 0, 1)
    lean = cv2.remap(
        np.nan_to_num(2 * explanation.agreement - 1).astype(np.float32),
        columns.astype(np.float32),
        rows.astype(np.float32),
        cv2.INTER_NEAREST if tiled else cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    if in_ellipse:
        lean = lean * ((_RIM - np.hypot(x, y)) * 25).clip(0, 1)
    shift = np.multiply.outer(_AGREES * lean.clip(0, 1), _hue(SKY))
    shift -= np.multiply.outer(_DIFFERS * lean.clip(-1, 0), _hue(ORANGE))
    grey = cv2.normalize(to_grey(region), np.empty(0), 10, 225, cv2.NORM_MINMAX)[..., None]
    tinted: Image = (grey + shift * (0.6 + grey / 200)).clip(0, 255).astype(np.uint8)
    return tinted


def _hue(name: str) -> Array:
    """Return a colour less its brightness."""
    colour = np.array(QColor(name).getRgb())[:3]
    hue: Array = colour - colour @ np.array([0.3, 0.59, 0.11])
    return hue
