import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earlab.gui.pages.annotate.contact_sheet import ContactSheet
from earlab.gui.widgets import dialogs


def test_a_wrong_label_comes_first_and_one_click_opens_it(qtbot, window, page, press, settle):
    press("Return", "F", "Return", "Return", "Ctrl+R")
    sheet = page.view.review.sheet
    assert [tile.image_id for tile in sheet.tiles] == [1, 2, 3]
    for _ in range(2):
        QTest.keyClick(page.view.review.sort, Qt.Key_Down)
    settle(window)
    assert (sheet.tiles[0].image_id, sheet.tiles[0].remark) == (2, "Other side or end")
    qtbot.waitUntil(lambda: len(sheet.pictures) == 3)
    QTest.mouseClick(sheet.viewport(), Qt.LeftButton, pos=sheet.frame_of(0).center())
    settle(window)
    assert page.view.canvas.hasFocus() and window.app_state.current.id == 2
    press("F", "Return")
    assert isinstance(window.focusWidget(), ContactSheet)
    assert {tile.remark for tile in sheet.tiles} == {"Dice 1.00"}
    press("Right", "Return")
    assert window.app_state.current.id == sheet.tiles[1].image_id
    press("Esc", "Esc")
    assert page.mode == "edit"


def test_a_second_annotator_labels_blind_and_differences_are_settled(
    window, page, labels, press, drag, settle, monkeypatch
):
    press("PgDown", "Return", "Return")
    first = labels.get(2)[0].ellipse
    monkeypatch.setattr(dialogs, "ask_text", lambda *_: "B")
    next(x for x in window.menus.table if x.title == "Label blind…").run()
    settle(window)
    assert (window.app_state.current.id, page.view.editor.ears) == (2, [])
    assert {status.text for status in window.app_state.images.statuses.values()} == {"Unchecked"}
    press("Return", "Ctrl+R")
    assert (window.app_state.current.id, page.mode) == (2, "edit")
    drag(page.view.canvas, *np.add(first.outline(2)[::-1], (20, 0)))
    press("F", "Return", "V")
    assert labels.get(2)[0].ellipse == first
    QTest.mouseClick(page.view.blind_button, Qt.LeftButton)
    settle(window)
    assert page.view.review.summary.text().startswith("2 of 2 images to settle")
    press("Return")
    assert "no ear here" in page.view.settling.words.text()
    press("2", "3")
    assert labels.statuses()[3] == "no ear"
    assert labels.get(2)[0].ellipse.cx == pytest.approx(first.cx + 10, abs=1)
    assert page.view.review.summary.text().startswith("0 of 2 images to settle")
