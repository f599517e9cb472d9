"""Saving any widget, as it looks now, as a PNG or SVG figure."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QIODevice, QPoint
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from earlab.core.errors import FileError

FIGURE_KINDS = "PNG picture (*.png);;SVG drawing (*.svg)"
_PNG_SCALE = 2


def figure_bytes(widget: QWidget, path: Path) -> bytes:
    """Return the widget in the format that `path` names. In SVG, lines and text stay sharp."""
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    if path.suffix.lower() == ".svg":
        drawing = QSvgGenerator()
        drawing.setOutputDevice(buffer)
        drawing.setSize(widget.size())
        drawing.setViewBox(widget.rect())
        drawing.setResolution(widget.logicalDpiX())
        with QPainter(drawing) as painter:
            widget.render(painter, QPoint())
    elif path.suffix.lower() == ".png":
        picture = QImage(widget.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
        picture.setDevicePixelRatio(_PNG_SCALE)
        widget.render(picture)
        picture.save(buffer, "PNG")  # type: ignore[call-overload]
    else:
        raise FileError(path, "a figure's name ends in .png or .svg")
    return bytes(buffer.data().data())
