import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.enhance import Enhancement
from earlab.gui.widgets.enhancement_panel import EnhancementPanel


@pytest.fixture
def panel(no_leaks):
    made = EnhancementPanel()
    made.previews, made.commits = [], []
    made.previewed.connect(made.previews.append)
    made.committed.connect(made.commits.append)
    made.resize(330, 300)
    made.show()
    yield made
    made.close()
    made.deleteLater()


def test_a_drag_is_previewed_all_along_and_committed_once(panel):
    slider = panel.sliders["sharpen"]
    middle = slider.height() // 2
    QTest.mousePress(slider, Qt.LeftButton, pos=QPoint(5, middle))
    for x in (20, 40, 60):
        QTest.mouseMove(slider, QPoint(x, middle))
    assert len(panel.previews) == 3 and panel.commits == []
    QTest.mouseRelease(slider, Qt.LeftButton, pos=QPoint(60, middle))
    assert panel.commits == [panel.previews[-1]] and "Sharpen" in panel.active.text()


def test_several_keys_are_one_change_and_hiding_loses_none(panel):
    for _ in range(4):
        QTest.keyClick(panel.sliders["gamma"], Qt.Key_Right)
    panel.hide()
    assert panel.commits == [Enhancement(gamma=1.2)]


def test_the_levels_cannot_cross(panel):
    panel.set_enhancement(Enhancement(white=100))
    QTest.keyClick(panel.sliders["black"], Qt.Key_End)
    assert panel.enhancement == Enhancement(black=99, white=100)


def test_what_is_stored_is_shown_silently_and_can_be_reset(panel):
    panel.set_enhancement(Enhancement(grey=True, denoise=6))
    assert panel.active.text() == "Active: Grey; Denoise 6 (non-local means)."
    assert panel.previews == panel.commits == []
    QTest.mouseClick(panel.reset_button, Qt.LeftButton)
    assert panel.commits == [Enhancement()] and "original" in panel.active.text()


def test_true_pixels_are_a_view_and_no_enhancement(panel, qtbot):
    with qtbot.waitSignal(panel.true_pixels_toggled):
        QTest.keyClick(panel.true_pixels, Qt.Key_Space)
    assert panel.previews == []
