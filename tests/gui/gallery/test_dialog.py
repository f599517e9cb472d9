from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.core.sample import Sample
from earlab.gui.gallery import GalleryDialog
from earlab.gui.widgets import dialogs
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.labels import Label

# R01 to R03, two ears each.
SAMPLES = read_manifest(shipped("sample_data").resolve() / "manifest.csv")[:12:2]


@pytest.fixture
def browse(open_window, settle, tmp_path):
    def show(samples):
        workspace = Workspace(tmp_path / "workspace")
        workspace.gallery.enroll(samples)
        window = open_window("Inspect", workspace=workspace)
        dialog = GalleryDialog(window.app_state, window)
        dialog.show()
        settle(window)
        return dialog, window

    return show


def click(view, row, modifier=Qt.NoModifier):
    spot = view.visualItemRect(view.item(row)).center()
    QTest.mouseClick(view.viewport(), Qt.LeftButton, modifier, spot)


def press(button):
    QTest.mouseClick(button, Qt.LeftButton)


def test_people_are_found_renamed_and_merged(browse, settle, monkeypatch):
    dialog, window = browse(SAMPLES)
    tab, gallery = dialog.people, window.app_state.workspace.gallery
    QTest.keyClicks(tab.filter, "r02")
    QTest.keyClick(tab.filter, Qt.Key_Return)
    settle(window)
    assert tab.names.values == ["R02"] and tab.ears.values == gallery.entries("R02")
    tab.filter.clear()
    for name in ("R01", "<b>Z"):
        monkeypatch.setattr(dialogs, "ask_text", lambda *_, name=name: name)
        press(tab.rename)
        settle(window)
        assert ("merge the two instead" in dialog.editing.status.text()) == (name == "R01")
        assert tab.names.chosen() == ["R02" if name == "R01" else name]
    click(tab.names, 2, Qt.ControlModifier)
    press(tab.merge)
    settle(window)
    assert gallery.subjects() == {"<b>Z": 4, "R01": 2} and tab.ears.count() == 4


def test_deleting_asks_first_and_takes_an_ear_or_a_person(browse, settle, monkeypatch):
    dialog, window = browse(SAMPLES)
    tab, gallery = dialog.people, window.app_state.workspace.gallery
    monkeypatch.setattr(dialogs, "confirm", lambda *_: False)
    press(tab.delete)
    settle(window)
    assert len(gallery) == 6
    monkeypatch.setattr(dialogs, "confirm", lambda *_: True)
    click(tab.ears, 1)
    press(tab.delete)
    settle(window)
    assert [entry.image for entry in gallery.entries("R01")] == [SAMPLES[0].image]
    click(tab.names, 2)
    press(tab.delete)
    dialog.reject()  # The edit outlives the dialog.
    settle(window)
    assert gallery.subjects() == {"R01": 1, "R02": 2} and len(window.app_state.images.ids) == 3


def test_a_missed_ear_is_drawn_and_enrolled(browse, settle, tmp_path):
    save_image(wall := tmp_path / "wall.png", np.full((800, 720), 128, np.uint8))
    dialog, window = browse([SAMPLES[0], Sample(wall, "X")])
    app_state = window.app_state
    dialog.tabs.setCurrentWidget(dialog.missed)
    assert dialog.tabs.tabText(1) == "Not enrolled (1)" and not dialog.missed.enrol.isVisible()
    press(dialog.missed.draw)
    settle(window)
    assert (
        app_state.current.path == wall
        and window.tabs.tabText(window.tabs.currentIndex()) == "Annotate"
    )
    app_state.workspace.labels.put(
        app_state.current.id, [Label(SAMPLES[0].ellipse, origin="imported")]
    )
    dialog = GalleryDialog(app_state, window)
    dialog.show()
    dialog.tabs.setCurrentWidget(dialog.missed)
    settle(window)
    press(dialog.missed.enrol)
    settle(window)
    assert (
        "X" in app_state.workspace.gallery.subjects() and dialog.tabs.tabText(1) == "Not enrolled"
    )


def test_a_double_is_shown_and_merged(browse, settle, monkeypatch):
    dialog, window = browse([*SAMPLES, replace(SAMPLES[2], subject="Again")])
    dialog.tabs.setCurrentWidget(dialog.doubles)
    settle(window)
    assert [entry.subject for entry in dialog.doubles.ears.values] == ["R02", "Again"]
    monkeypatch.setattr(dialogs, "ask_text", lambda *asked: asked[-1])
    press(dialog.doubles.merge)
    settle(window)
    assert window.app_state.workspace.gallery.subjects()["R02"] == 3
    assert all("Again" not in str(double) for double in dialog.doubles.pairs.values)


def test_the_ear_of_an_unclear_photo_is_chosen_by_a_click(browse, settle, tmp_path):
    save_image(pair := tmp_path / "pair.png", np.hstack([load_image(SAMPLES[0].image)] * 2))
    dialog, window = browse([Sample(pair, "X"), Sample(pair, "Y")])
    tab, gallery = dialog.missed, window.app_state.workspace.gallery
    dialog.tabs.setCurrentWidget(tab)
    settle(window)
    assert len(tab.choice.ears) == 2 and not tab.enrol_chosen.isEnabled()
    ear = max(tab.choice.ears, key=lambda each: each.cx)
    spot = tab.canvas.to_screen(np.array([ear.cx, ear.cy]))
    QTest.mouseClick(tab.canvas, Qt.LeftButton, pos=QPoint(*map(round, spot)))
    press(tab.enrol_chosen)
    settle(window)
    assert [(x.subject, x.ear.values()) for x in gallery.entries()] == [("X", ear.values())]
    press(tab.leave_out)
    settle(window)
    assert gallery.missed() == [] and dialog.tabs.tabText(1) == "Not enrolled"


def test_a_missing_photo_is_marked_and_not_opened(browse, settle, tmp_path):
    save_image(copy := tmp_path / "copy.png", load_image(SAMPLES[0].image))
    dialog, window = browse([Sample(copy, "X")])
    copy.unlink()
    window.app_state.gallery_changed.emit()
    settle(window)
    ears = dialog.people.ears
    assert ears.item(0).text().endswith("Photo missing")
    click(ears, 0)
    QTest.keyClick(ears, Qt.Key_Return)
    settle(window)
    assert dialog.isVisible() and "the photo is missing" in dialog.editing.status.text()
