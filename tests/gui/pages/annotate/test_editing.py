import sqlite3
from contextlib import closing
from threading import get_ident

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest

from earlab.core.errors import FileError
from earlab.core.geometry import Ear, Ellipse, dice
from earlab.workspace.labels import Labels
from earlab.workspace.labels.history import History
from earlab.workspace.store import Store


def test_enter_accepts_and_goes_to_the_next_unchecked(window, labels, truths, press):
    assert labels.samples() == []
    press("PgDown", "Return", "PgUp", "PgUp", "Return")
    assert window.app_state.current.id == 3
    for sample, truth in zip(labels.samples(), truths[:2], strict=True):
        assert dice(sample.ellipse, truth.ellipse) > 0.7
    assert labels.get(1)[0].origin == "accepted"
    assert [window.app_state.images.statuses[key].text for key in (1, 3)] == [
        "Checked",
        "Suggested",
    ]


def test_enter_confirms_that_no_ear_was_found(window, page, labels, press):
    press("Space", "V", "Return", "Return")
    assert labels.statuses() == {1: "suggested", 2: "no ear", 3: "checked", 4: "no ear"}
    assert window.app_state.current.id == 1
    assert page.view.progress.text() == "3 of 4 checked  ·  shipped locator"


def test_enter_accepts_nothing_unseen(window, page, labels, settle):
    labels.suggestions.forget([1])
    page.model.reload()
    settle(window)
    QTest.keyClick(page.view.canvas, Qt.Key_Return)
    assert (labels.all(), window.app_state.selected) == ({}, 1)
    (accept,) = [x for x in window.findChildren(QAction) if x.text() == "Accept, and go on"]
    assert not accept.autoRepeat()


def test_a_missed_ear_takes_one_drag_and_one_key(window, page, labels, truths, drag, settle, press):
    labels.suggestions.put(labels.models.locator().id, [(1, [Ear(60, 60, 30, 20, 0, "right")])])
    page.model.reload()
    settle(window)
    truth = truths[0].ellipse
    drag(page.view.canvas, *truth.outline(2)[::-1])
    settle(window)
    assert [label.origin for label in labels.get(1)] == ["suggested", "drawn"]
    assert len(page.view.preview.ears) == 2
    assert page.view.editor.looks[1].caption == "left? (a guess)"
    press("Shift+Return")
    (label,) = labels.get(1)
    assert (label.origin, label.side, label.side_guessed) == ("drawn", "left", True)
    assert label.ellipse.values()[:3] == pytest.approx(truth.values()[:3], abs=1.5)
    assert label.ellipse.angle == pytest.approx(truth.angle, abs=1.5)
    press("Ctrl+Z", "Ctrl+Z")
    assert labels.all() == {}


def test_shift_drag_adds_an_ear_and_each_is_edited_alone(window, page, labels, drag, settle, press):
    drag(page.view.canvas, (80, 200), (80, 100), modifier=Qt.ShiftModifier)
    settle(window)
    assert [label.origin for label in labels.get(1)] == ["suggested", "drawn"]
    press("X", "Del")
    assert [label.ellipse.cx for label in labels.get(1)] == pytest.approx([80], abs=1)


@pytest.mark.parametrize(("key", "kept"), [("Return", [60, 300]), ("Shift+Return", [60])])
def test_a_stray_second_suggestion_costs_no_extra_key(
    window, page, labels, press, settle, key, kept
):
    labels.suggestions.put("model", [(1, [Ear(x, 60, 30, 20, 0) for x in (60, 300)])])
    page.model.reload()
    settle(window)
    press(key)
    assert ([x.ellipse.cx for x in labels.get(1)], window.app_state.current.id) == (kept, 2)


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ((300, 400), (330, 380), (330, 380, 100, 50, 0)),
        ((350, 400), (370, 400), (300, 400, 100, 70, 0)),
        ((300, 300), (420, 400), (300, 400, 120, 50, 90)),
    ],
)
def test_a_drag_of_a_handle_is_one_stored_step(
    window, page, labels, drag, press, settle, start, end, expected
):
    page.model.adjust(Ear(300, 400, 100, 50, 0), by_key=False)
    drag(page.view.canvas, start, np.mean([start, end], axis=0), end)
    settle(window)
    assert labels.get(1)[0].ellipse.values() == pytest.approx(expected, abs=2)
    press("Ctrl+Z")
    assert labels.get(1)[0].ellipse == Ellipse(300, 400, 100, 50, 0)


def test_keys_adjust_in_fine_and_coarse_steps(page, labels, press):
    page.model.adjust(Ear(300, 400, 100, 50, 0), by_key=False)
    press("Right", "Shift+Up", "W", "Shift+A", "E", "Shift+E")
    assert labels.get(1)[0].ellipse == Ellipse(301, 390, 101, 40, 5.5)
    press("T", "F")
    assert (labels.get(1)[0].ellipse.angle, labels.get(1)[0].side) == (-174.5, "right")
    press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert labels.get(1)[0].ellipse == Ellipse(300, 400, 100, 50, 0)


def test_snap_pulls_a_rough_ellipse_to_the_ear(labels, truths, press):
    press("Shift+Right", "Shift+Right", "Shift+Down")
    rough = dice(labels.get(1)[0].ellipse, truths[0].ellipse)
    press("R")
    assert dice(labels.get(1)[0].ellipse, truths[0].ellipse) > rough + 0.05
    assert labels.get(1)[0].origin == "accepted"


def test_typing_is_stored_and_fires_no_shortcut(window, page, labels, press, settle):
    press("I")
    QTest.keyClicks(window.focusWidget(), "vf r 007")
    settle(window)
    (label,) = labels.get(1)
    assert (label.subject, label.side, label.origin) == ("vf r 007", "left", "suggested")
    press("Return")
    assert page.view.canvas.hasFocus() and window.app_state.current.id == 1
    QTest.keyClicks(page.view.details.note, "<b>stud")
    QTest.keyClick(page.view.details.occlusion, Qt.Key_End)
    press("Return")
    assert labels.get(1)[0].attributes == {"note": "<b>stud", "occlusion": "heavy"}
    assert page.view.details.note.text() == ""


def test_undo_and_redo_go_to_the_image(window, labels, press):
    press("Return", "V", "Ctrl+Z", "Ctrl+Z")
    assert (window.app_state.current.id, labels.all()) == (1, {})
    press("Ctrl+Shift+Z", "Ctrl+Y")
    assert (window.app_state.current.id, labels.statuses()[2]) == (2, "no ear")


def test_a_failed_write_is_shown_and_tried_again(qtbot, window, page, labels, settle, monkeypatch):
    def full(*_):
        raise FileError("earlab.sqlite", "the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(History, "record", full)
        QTest.keyClick(page.view.canvas, Qt.Key_V)
        qtbot.waitUntil(page.view.trouble.isVisible)
        assert "1 edit (the disk is full)" in page.view.trouble.text()
    settle(window)
    assert labels.get(1)[0].no_ear and not page.view.trouble.isVisible()


def test_another_windows_edit_is_never_overwritten_unseen(window, page, labels, press):
    Labels(labels.workspace, "B").mark_no_ear(1)
    press("Return")
    assert "changed elsewhere" in window.banner.problems[0]
    assert labels.get(1)[0].no_ear and labels.comparison(1).open


def test_least_sure_first(window, page, labels, settle):
    fits = enumerate((0.95, 0.5, 0.9), 1)
    found = [(key, [Ear(9, 9, 5, 3, 0, "left", 0.99, fit)]) for key, fit in fits]
    labels.suggestions.put(labels.models.locator().id, found)
    QTest.keyClick(page.view.order, Qt.Key_End)
    settle(window)
    assert (window.app_state.images.ids, window.app_state.current.id) == ([4, 2, 3, 1], 4)
    window.app_state.labels_changed.emit()
    window.app_state.select(2)
    settle(window)
    assert window.app_state.images.statuses[2].text == "Suggested, doubtful"
    assert page.view.editor.looks[0].caption == "left, doubtful fit"


def test_the_view_can_follow_the_ear(page, press):
    press("Z")
    assert page.view.canvas.view.zoom > 1
    press("Return")
    assert page.view.canvas.view.zoom == 1
    press("Shift+Z", "Return")
    assert page.view.canvas.view.across * 720 == pytest.approx(page.view.editor.ear.cx)


def test_the_preview_follows_a_drag(page, drag, press):
    before, ear = page.view.preview.grab().toImage(), page.view.editor.ear
    drag(page.view.canvas, (ear.cx, ear.cy), (ear.cx + 40, ear.cy), release=False)
    assert page.view.preview.grab().toImage() != before
    press("Esc")
    assert page.view.preview.grab().toImage() == before


def test_no_key_has_two_meanings(window):
    keys = [key.toString() for x in window.menus.table if x.run for key in x.shortcuts()]
    assert len(keys) == len(set(keys))


def test_a_locked_workspace_is_never_touched_from_the_windows_thread(
    qtbot, window, page, labels, press, settle, monkeypatch
):
    threads, lend = set(), Store._connection
    monkeypatch.setattr(Store, "_connection", lambda x: threads.add(get_ident()) or lend(x))
    with closing(sqlite3.connect(labels.store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        for key in (Qt.Key_W, Qt.Key_F, Qt.Key_Return):
            QTest.keyClick(page.view.canvas, key)
        qtbot.waitUntil(lambda: window.app_state.current.id == 2)
        assert page.model.shown == () and window.app_state.images.statuses[1].text == "Checked"
        QTest.keyClick(page.view.canvas, Qt.Key_V)
    settle(window)
    press("Return", "Ctrl+Z", "L", "M", "P", "Ctrl+R", "F", "Return")
    assert get_ident() not in threads
    assert [(key, x.origin, x.side) for key, (x,) in labels.all().items()] == [(1, "drawn", "left")]


def test_edits_left_by_a_window_that_was_locked_out_are_stored_by_the_next(
    window, labels, open_window
):
    with closing(sqlite3.connect(labels.store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        QTest.keyClick(window.focusWidget(), Qt.Key_V)
        window.close()
    assert labels.all() == {}
    again = open_window("Annotate")
    assert labels.get(1)[0].no_ear and again.app_state.images.statuses[1].text == "No ear"


@pytest.mark.parametrize(("typed", "keys"), [("ann  LEE", []), ("an", [Qt.Key_Down])])
def test_a_known_subject_keeps_its_spelling(window, page, labels, press, settle, typed, keys):
    labels.set_field([2], "subject", "Ann Lee")
    window.app_state.labels_changed.emit()
    press("I")
    QTest.keyClicks(field := page.view.details.subject, typed)
    popup = field.completer().popup()
    for key in [*keys, Qt.Key_Return]:
        QTest.keyClick(popup if popup.isVisible() else field, key)
    settle(window)
    assert (labels.get(1)[0].subject, window.app_state.current.id) == ("Ann Lee", 1)
