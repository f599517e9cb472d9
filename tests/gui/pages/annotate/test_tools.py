import numpy as np
import pytest
from PySide6.QtCore import QItemSelectionModel, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPlainTextEdit

from earlab.core.geometry import ellipse_of_outline


@pytest.fixture
def stroke(window, page, drag, settle):
    def make(*points, **options):
        drag(page.view.canvas, *points, points[-1], **options)
        settle(window)

    return make


def test_a_suggested_outline_is_stored_only_by_enter_or_an_edit(labels, press):
    press("L", "Esc", "Return", "L", "Return")
    assert [len(labels.get(key)[0].outline) for key in (1, 2)] == [0, 32]
    assert labels.get(2)[0].origin == "accepted"


def test_dragging_an_outline_point_moves_its_neighbours_and_the_ellipse(
    page, labels, press, stroke
):
    press("L")
    before = page.view.tools.outline.outline
    stroke(before[0], before[0] - (0, 12))
    (label,) = labels.get(1)
    moved = np.hypot(*(label.outline - before).T)
    assert moved[0] == pytest.approx(12, abs=0.5) and moved[[1, -1]].min() > 2 and moved[16] == 0
    assert label.ellipse == ellipse_of_outline(np.array(label.outline))
    stroke(before[16], before[16] + (0, 6), modifier=Qt.ControlModifier)
    assert np.count_nonzero(np.subtract(labels.get(1)[0].outline, label.outline).any(axis=1)) == 1
    stroke(before[8], modifier=Qt.ShiftModifier)
    assert len(labels.get(1)[0].outline) == 31
    press("L", "Right")
    assert labels.get(1)[0].ellipse_fixed and not page.view.details.follows.isChecked()


def test_points_are_asked_for_in_turn(page, labels, press, stroke):
    press("P")
    ear, names = page.view.editor.ear, labels.scheme.point_names
    top, back, lobe, _ = ear.outline(4)
    assert page.view.diagram.isVisible() and names[0] in page.view.details.next_point.text()
    stroke(top)
    press("N")
    stroke(lobe, modifier=Qt.ShiftModifier)
    stroke(top, top + 5)
    QTest.mouseClick(
        page.view.diagram, Qt.LeftButton, pos=page.view.diagram.spot_of("tragus").toPoint()
    )
    stroke(back)
    points = labels.get(1)[0].points
    assert {name: x.visible for name, x in points.items()} == {
        names[0]: True,
        names[2]: False,
        "tragus": True,
    }
    assert points[names[0]][:2] == pytest.approx(top + 5, abs=0.5)
    press("Del", "Return")
    assert list(labels.get(1)[0].points) == [names[0], names[2]]
    assert page.view.tools.points.wanted == names[0]


def test_the_brush_paints_and_erases_the_covered_part(page, labels, press, stroke):
    press("M", "Del")
    top, _, lobe, _ = page.view.editor.ear.outline(4)
    stroke(top, lobe)
    stroke(lobe, modifier=Qt.ShiftModifier)
    pixels = labels.get(1)[0].covered.to_array(720, 720)
    assert [pixels[int(y), int(x)] for x, y in (top, (top + lobe) / 2, lobe)] == [True, True, False]
    press("Del", "Return")
    assert labels.get(1)[0].covered is None


def test_an_own_fields_key_sets_one_ear_or_the_selection(
    window, page, labels, press, choose, question, answer
):
    choose(window, "Fields and points…")
    fields = question().findChild(QPlainTextEdit)
    fields.setPlainText("side: a")
    answer()
    assert "is taken" in question().problem.text()
    fields.setPlainText("pose: profile (1), frontal (2)\ncamera")
    answer()
    assert list(page.view.details.fields)[-2:] == ["pose", "camera"]
    press("1", "Return")
    selection = window.sidebar.table.selectionModel()
    selection.select(window.app_state.images.index(2), QItemSelectionModel.Select)
    press("2")
    assert (labels.find("pose:profile"), labels.find("pose:frontal")) == ({1}, {2, 3})
    assert (
        page.model.label.is_suggestion
        and page.view.details.fields["pose"].currentData() == "frontal"
    )
