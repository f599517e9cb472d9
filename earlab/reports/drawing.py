"""The ear's diagram and an examiner's marks, painted alike in the window and in the report."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from earlab.core.arrays import Points
from earlab.core.geometry import transform_points
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.views import Placement
from earlab.workspace.cases.worksheet import row_number

MARK_COLOUR, ANNOTATION_COLOUR, COVER_COLOUR = "#f0e442", "#56b4e9", "#cc79a7"
DIAGRAM_SIZE = 132, 204
# Points along the lines of a left ear, in a box of `DIAGRAM_SIZE`.
_LINES = (
    # The outline, and the rim's inner edge, which ends as the helix root.
    "16,84 16,52 32,20 66,7 100,16 122,48 123,88 108,130 88,162 70,189 48,196 31,184 25,160",
    "92,140 105,114 113,82 110,50 94,27 66,19 40,29 28,54 30,78 44,92 62,98",
    "16,84 24,97 42,102 62,98",
    # The bowl's edge, round the antitragus, the notch and the tragus.
    "30,72 50,68 74,77 86,100 80,124 68,133 58,132 51,143 42,152 34,146 35,134 39,122 29,110 25,98",
    # The triangular fossa, and the ridge's outer edge.
    "31,60 48,57 68,60 64,45 52,29",
    "76,25 88,44 98,70 99,102 90,128 79,144",
    "106,41 102,48 111,55",
)
# Where each worksheet row's number goes. Rows about the whole ear have no place.
_PLACES = {
    "Helix root": (32, 90),
    "Upper helix": (66, 12),
    "Rear helix": (113, 98),
    "Darwin's tubercle": (109, 44),
    "Antihelix stem": (91, 102),
    "Superior crus": (76, 45),
    "Inferior crus": (57, 65),
    "Triangular fossa": (48, 45),
    "Scapha": (104, 70),
    "Concha": (62, 114),
    "Tragus": (26, 124),
    "Antitragus": (64, 143),
    "Intertragic notch": (42, 146),
    "Lobe": (52, 175),
}
_WHOLE_EAR = ("Overall shape", "Size and position", "Protrusion")
_SHADE = QColor(0, 0, 0, 170)


def paint_diagram(
    painter: QPainter, box: QRectF, ink: QColor, paper: QColor, accent: QColor, chosen: str = ""
) -> None:
    """Draw a left ear with the worksheet's numbers; the row `chosen` stands out."""
    scale = min(box.width() / DIAGRAM_SIZE[0], box.height() / DIAGRAM_SIZE[1])
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.translate(box.center() - QPointF(*DIAGRAM_SIZE) * scale / 2)
    painter.scale(scale, scale)
    for index, line in enumerate(_LINES):
        whole = index == 0 and chosen in _WHOLE_EAR
        pen = QPen(accent if whole else ink, 2 if whole else 1.1, c=Qt.PenCapStyle.RoundCap)
        painter.strokePath(_curve(np.array([p.split(",") for p in line.split()], float)), pen)
    for feature, place in _PLACES.items():
        colours = (accent, paper, accent) if feature == chosen else (paper, ink, ink)
        _badge(painter, QPointF(*place), str(row_number(feature)), 6.5, *colours)
    painter.restore()


def mark_letter(index: int) -> str:
    """Return a paired mark's name: A to Z, then A2. Numbers stand for worksheet rows."""
    turn, letter = divmod(index, 26)
    return chr(ord("A") + letter) + (str(turn + 1) if turn else "")


def paint_marks(painter: QPainter, points: Points | Sequence[Points], size: float = 1.0) -> None:
    """Draw lettered rings, each letter set off so that it hides nothing at the mark itself."""
    for index, point in enumerate(points):
        ring = QPainterPath()
        ring.addEllipse(QPointF(*point), 5 * size, 5 * size)
        _stroke(painter, ring, MARK_COLOUR, size)
        _tag(painter, point + np.array([12, -12]) * size, mark_letter(index), MARK_COLOUR, size)


def paint_tile(
    painter: QPainter, tile: Placement, to_screen: Callable[[Points], Points], size: float = 1.0
) -> None:
    """Draw a picture's annotations, within its own part of the panel."""
    (left, top), _, (right, bottom), _ = to_screen(tile.box.corners())
    painter.save()
    painter.setClipRect(
        QRectF(left, top, right - left, bottom - top), Qt.ClipOperation.IntersectClip
    )
    for annotation in tile.shown.annotations:
        points = to_screen(transform_points(tile.to_panel, np.array(annotation.points)))
        paint_annotation(painter, annotation, points, size)
    painter.restore()


def paint_annotation(
    painter: QPainter, annotation: Annotation, points: Points, size: float = 1.0
) -> None:
    """Draw an annotation at `points` of the painter, with the number of its worksheet row."""
    colour = COVER_COLOUR if annotation.kind == "cover" else ANNOTATION_COLOUR
    path, tag_at = QPainterPath(), points[0] + np.array([-12, -12]) * size
    if annotation.kind == "point":
        path.addEllipse(QPointF(*points[0]), 3 * size, 3 * size)
    elif annotation.kind == "arrow":
        tail, tip = points[0], points[-1]
        back = (tail - tip) / max(float(np.hypot(*(tail - tip))), 1e-6) * size
        across = np.array([-back[1], back[0]])
        path.addPolygon(polygon([tail, tip]))
        path.addPolygon(polygon([tip + 9 * back + 4 * across, tip, tip + 9 * back - 4 * across]))
        tag_at = tail + 8 * back
    else:
        path.addPolygon(polygon(points))
        path.closeSubpath()
    if annotation.kind == "cover":
        veil = QColor(colour)
        veil.setAlpha(90)
        painter.fillPath(path, veil)
    _stroke(painter, path, colour, size)
    if number := row_number(annotation.feature):
        if painter.hasClipping():  # An arrow's tail may lie beyond the view.
            room = painter.clipBoundingRect().adjusted(9 * size, 9 * size, -9 * size, -9 * size)
            tag_at = np.clip(tag_at, (room.left(), room.top()), (room.right(), room.bottom()))
        _tag(painter, tag_at, str(number), colour, size)


def polygon(points: Points | Sequence[Points]) -> QPolygonF:
    """Return ``[n, (x, y)]`` as Qt wants it."""
    return QPolygonF([QPointF(x, y) for x, y in points])


def _stroke(painter: QPainter, path: QPainterPath, colour: str, size: float) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for pen in (QPen(_SHADE, 3.2 * size), QPen(QColor(colour), 1.8 * size)):
        painter.strokePath(path, pen)


def _tag(painter: QPainter, at: Points, label: str, colour: str, size: float) -> None:
    _badge(painter, QPointF(*at), label, 8 * size, _SHADE, QColor(colour), _SHADE)


def _badge(
    painter: QPainter,
    at: QPointF,
    label: str,
    radius: float,
    fill: QColor,
    text: QColor,
    edge: QColor,
) -> None:
    painter.setPen(QPen(edge, radius / 14))
    painter.setBrush(fill)
    painter.drawEllipse(at, radius, radius)
    font = painter.font()
    font.setPixelSize(round(1.2 * radius))
    painter.setFont(font)
    painter.setPen(text)
    box = QRectF(at.x() - 2 * radius, at.y() - radius, 4 * radius, 2 * radius)
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter, label)


def _curve(points: Points) -> QPainterPath:
    """Return the Catmull-Rom spline through points."""
    pulls, path = np.gradient(points, axis=0) / 3, QPainterPath(QPointF(*points[0]))
    for controls in zip(points[:-1] + pulls[:-1], points[1:] - pulls[1:], points[1:], strict=True):
        first, second, end = (QPointF(*point) for point in controls)
        path.cubicTo(first, second, end)
    return path
