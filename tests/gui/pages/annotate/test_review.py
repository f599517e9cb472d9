import shutil
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from earlab.core.geometry import Ellipse
from earlab.gui.pages.annotate.contact_sheet import ContactSheet
from earlab.gui.widgets import dialogs
from earlab.workspace.labels import Label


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
    assert page.view.review.summary.text().startswith("2 of 2 ears to settle")
    press("Return")
    assert page.view.settling.buttons[1].text() == "B: no ear here (2)"
    press("2", "3")
    assert labels.statuses()[3] == "no ear"
    assert labels.get(2)[0].ellipse.cx == pytest.approx(first.cx + 10, abs=1)
    assert page.view.review.summary.text().startswith("0 of 2 ears to settle")


def test_keys_edit_the_selected_tiles_and_no_ear_is_on_the_sheet(page, labels, press, monkeypatch):
    monkeypatch.setattr(dialogs, "ask_text", lambda *_: "S")
    press("Return", "Return", "Return", "Return", "Ctrl+R")
    sheet = page.view.review.sheet
    assert [tile.badge for tile in sheet.tiles] == ["left", "left", "left", "no ear"]
    press("Shift+Right", "F", "I", "Right", "V", "Right", "Del")
    assert [(x.badge, x.remark) for x in sheet.tiles] == [
        ("right", "S"),
        ("right", "S"),
        ("no ear", ""),
    ]
    press("Ctrl+Z", "Ctrl+Z", "Ctrl+A", "T")
    assert [abs(x.ellipse.angle) > 90 for x in labels.samples()] == [True] * 3
    assert page.mode == "review"


def test_a_copy_is_shown_and_taken_off_the_list(window, page, truths, press, settle, monkeypatch):
    monkeypatch.setattr(dialogs, "confirm", lambda *_: True)
    window.app_state.add_images(
        [Path(shutil.copy(truths[1].image, truths[1].image.with_stem("copy")))]
    )
    settle(window)
    sort = page.view.review.sort
    sort.setCurrentIndex(sort.findData("duplicates"))
    press("PgUp", "Ctrl+R")
    assert [(x.image_id, x.remark) for x in page.view.review.sheet.tiles] == [
        (2, ""),
        (5, "Like 1"),
    ]
    press("Right", "Del")
    assert list(window.app_state.images.files) == [1, 2, 3, 4]


def test_settling_one_ear_of_two_shows_and_changes_that_ear(
    window, page, labels, press, choose, settle
):
    near, far = Ellipse(100, 100, 30, 20, 0), Ellipse(600, 600, 30, 20, 0)
    labels.put(1, [Label(near), Label(far)])
    labels.blind("B").put(
        1, [Label(Ellipse(80, 100, 30, 20, 0)), Label(Ellipse(590, 600, 30, 20, 0))]
    )
    choose(window, "Settle differences")
    settle(window)
    press("Right", "Return")
    assert page.view.canvas.view.across * 720 == pytest.approx(600)
    press("2")
    assert [(x.ellipse.cx, x.author == "B") for x in labels.get(1)] == [(100, False), (590, True)]
    assert page.view.review.summary.text().startswith("1 of 2 ears to settle")
