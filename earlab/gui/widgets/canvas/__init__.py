"""The image view that every page shares, and what can be laid over it."""

from earlab.gui.widgets.canvas.draw import draw_caption, draw_dots, draw_ear, draw_line
from earlab.gui.widgets.canvas.editor import EllipseEditor, EllipseStyle
from earlab.gui.widgets.canvas.view import Canvas, Layer, Pointer, Viewport, link_views

__all__ = [
    "Canvas",
    "EllipseEditor",
    "EllipseStyle",
    "Layer",
    "Pointer",
    "Viewport",
    "draw_caption",
    "draw_dots",
    "draw_ear",
    "draw_line",
    "link_views",
]
