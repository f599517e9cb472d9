import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.geometry import Ear
from earlab.gui.widgets.canvas import EllipseEditor

EAR, OTHER = Ear(200, 150, 80, 40, 0, "left"), Ear(60, 150, 40, 20, 0, "right")


@pytest.fixture
def editor(canvas):
    editor = EllipseEditor(canvas, can_draw=True)
    editor.set_ears([EAR, OTHER])
    editor.stored, editor.new = [], []
    editor.finished.connect(lambda index, ear: editor.stored.append((index, ear)))
    editor.drawn.connect(editor.new.append)
    return editor


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ((200, 150), (230, 140), (230, 140, 80, 40, 0)),
        ((200, 70), (200, 50), (200, 150, 100, 40, 0)),
        ((200, 70), (280, 150), (200, 150, 80, 40, 90)),
        ((200, 230), (280, 150), (200, 150, 80, 40, -90)),
        ((160, 150), (150, 170), (200, 150, 80, 50, 0)),
        ((200, 150), (900, 150), (400, 150, 80, 40, 0)),
    ],
)
def test_a_drag_is_one_edit(canvas, editor, drag, start, end, expected):
    drag(canvas, start, (10, 10), end)
    [(index, ear)] = editor.stored
    assert (index, ear.side) == (0, "left")
    assert ear.values() == pytest.approx(expected)


def test_ctrl_leaves_the_opposite_handle_still(canvas, editor):
    QTest.mousePress(canvas, Qt.LeftButton, Qt.ControlModifier, QPoint(200, 70))
    QTest.mouseRelease(canvas, Qt.LeftButton, Qt.ControlModifier, QPoint(200, 50))
    assert editor.ear.values() == pytest.approx((200, 140, 90, 40, 0))


def test_a_click_chooses_an_ear_and_edits_nothing(qtbot, canvas, editor, drag):
    with qtbot.waitSignal(editor.chosen):
        drag(canvas, (60, 150), (61, 150))
    drag(canvas, (350, 50), (352, 52))
    assert (editor.ear, editor.stored, editor.new) == (OTHER, [], [])


def test_one_drag_from_lobe_to_top_draws(canvas, editor, drag):
    drag(canvas, (300, 250), (360, 170))
    [ear] = editor.new
    assert (ear.cx, ear.cy, ear.semi_major) == (330, 210, 50)
    assert ear.angle == pytest.approx(36.87, abs=0.01)


def test_escape_gives_a_drag_up(canvas, editor, drag):
    drag(canvas, (200, 150), (250, 150), release=False)
    assert editor.ear.cx == 250
    QTest.keyClick(canvas, Qt.Key_Escape)
    QTest.mouseRelease(canvas, Qt.LeftButton, pos=QPoint(250, 150))
    assert (editor.ear, editor.stored) == (EAR, [])


def test_a_refresh_in_the_middle_of_a_drag_keeps_it(canvas, editor, drag):
    drag(canvas, (200, 150), (250, 150), release=False)
    editor.set_ears([EAR, OTHER])
    QTest.mouseRelease(canvas, Qt.LeftButton, pos=QPoint(260, 150))
    assert [ear.cx for _, ear in editor.stored] == [260]


def test_keys_move_resize_and_turn_in_fine_and_coarse_steps(canvas, editor):
    for key in (Qt.Key_Right, Qt.Key_Up, Qt.Key_W, Qt.Key_A, Qt.Key_E):
        QTest.keyClick(canvas, key)
        QTest.keyClick(canvas, key, Qt.ShiftModifier)
    assert editor.ear.values() == (211, 139, 91, 29, 5.5)
    assert len(editor.stored) == 10
