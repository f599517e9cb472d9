import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from earlab.core.geometry import Ellipse
from earlab.gui.widgets.canvas import Canvas, Viewport, link_views


def shown(canvas, x, y):
    return canvas.grab().toImage().pixelColor(x, y).getRgb()[:3]


def wheel(canvas, x, y, notches):
    at, turn = QPointF(x, y), QPoint(0, 120 * notches)
    event = QWheelEvent(at, at, QPoint(), turn, Qt.NoButton, Qt.NoModifier, Qt.NoScrollPhase, False)
    QApplication.sendEvent(canvas, event)


def test_an_image_is_shown_upright_and_pixel_for_pixel(canvas):
    assert shown(canvas, 99, 99) == (255, 0, 0)
    assert shown(canvas, 100, 99) == shown(canvas, 299, 200) == (100, 100, 100)
    assert shown(canvas, 300, 200) == (0, 0, 255)


def test_a_large_odd_sized_image_lands_where_its_points_map_to(canvas):
    image = np.zeros((2999, 4001), np.uint8)
    image[2000:, 3000:] = 255
    canvas.set_image(image)
    x, y = np.rint(canvas.to_screen(np.array([3000, 2000]))).astype(int)
    assert shown(canvas, x + 1, y + 1) == (255, 255, 255)
    assert shown(canvas, x - 2, y + 1) == shown(canvas, x + 1, y - 2) == (0, 0, 0)


def test_fine_stripes_shrink_to_grey(canvas):
    canvas.set_image(np.tile(np.array([0, 255], np.uint8), (2400, 1600)))
    assert shown(canvas, 200, 150)[0] == pytest.approx(128, abs=2)


def test_the_wheel_keeps_the_point_under_the_pointer_still(canvas):
    wheel(canvas, 90, 70, 5)
    assert canvas.scale() == pytest.approx(1.25**5)
    assert canvas.to_image(np.array([90, 70])) == pytest.approx([90, 70])
    assert shown(canvas, 115, 70) == (255, 0, 0)


def test_a_drag_pans_but_never_loses_the_image(canvas, drag):
    drag(canvas, (200, 150), (230, 140))
    assert canvas.to_screen(np.zeros(2)) == pytest.approx([30, -10])
    canvas.pan_by(np.array([1e6, 1e6]))
    assert canvas.view == Viewport(0, 0, 1)


def test_zooming_to_an_ellipse_centres_it(canvas):
    canvas.zoom_to(Ellipse(50, 60, 30, 15, 0), margin=2)
    ends = canvas.to_screen(np.array([[50, 30], [50, 90]]))
    assert ends == pytest.approx(np.array([[200, 75], [200, 225]]))


def test_brightness_changes_the_display_only(canvas):
    canvas.set_display(brightness=1)
    assert shown(canvas, 200, 150) == (160, 160, 160)
    assert canvas.image[150, 200, 0] == 100


def test_linked_canvases_show_the_same_part_of_images_of_different_size(canvas):
    other = Canvas()
    other.resize(400, 300)
    other.set_image(np.zeros((150, 200), np.uint8))
    link_views(canvas, other)
    wheel(canvas, 90, 70, 3)
    corner = np.array([10, 20])
    assert 2 * other.to_image(corner) == pytest.approx(canvas.to_image(corner))
