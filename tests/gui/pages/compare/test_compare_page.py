import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QPushButton

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import read_manifest

DATA = shipped("sample_data")
GALLERY = read_manifest(DATA / "manifest.csv")
PROBE = read_manifest(DATA / "probes.csv")[0]
LEFT = next(row for row in GALLERY if row.image.name == "R03-left.jpg")
RIGHT = next(row for row in GALLERY if row.image.name == "R03-right.jpg")


def press(parent, title):
    (found,) = [b for b in parent.findChildren(QPushButton) if b.text() == title and b.isVisible()]
    assert found.isEnabled()
    QTest.mouseClick(found, Qt.LeftButton)


def tab(bar, index):
    QTest.mouseClick(bar, Qt.LeftButton, pos=bar.tabRect(index).center())


def words(page):
    return "\n".join(x.text() for x in page.findChildren(QLabel) if x.isVisible())


@pytest.fixture
def window(open_window):
    return open_window("Compare")


@pytest.fixture
def page(window):
    return window.pages["Compare"]


def test_a_quick_look_links_the_views_and_stores_nothing(window, page, settle, drag):
    page.compare(PROBE, LEFT)
    settle(window)
    pair = page.quick.pair
    before = pair.canvases[1].view
    QTest.keyClick(pair.canvases[0], "+")
    assert pair.canvases[0].view == pair.canvases[1].view
    assert pair.canvases[1].view.zoom == pytest.approx(1.25 * before.zoom)
    first, second = (canvas.image for canvas in pair.canvases)

    tab(pair.modes, 2)
    drag(pair.canvases[0], (360, 300), (180, 300))
    wiped = pair.canvases[0].image
    assert (wiped[:, :170] == first[:, :170]).all() and (wiped[:, 190:] == second[:, 190:]).all()
    tab(pair.modes, 3)
    assert np.abs(pair.canvases[0].image - (0.75 * first + 0.25 * second)).max() <= 1
    assert window.app_state.workspace.cases.names() == []


def test_blink_alternates_and_stops_when_hidden(window, page, settle, qtbot):
    page.compare(PROBE, LEFT)
    settle(window)
    pair = page.quick.pair
    second = pair.canvases[1].image
    tab(pair.modes, 1)
    qtbot.waitUntil(lambda: pair.canvases[0].image is second)
    assert pair.captions[0].text.startswith("R03-left")
    page.hide()
    assert not any(timer.isActive() for timer in pair.findChildren(QTimer))


def test_opposite_ears_are_mirrored_only_on_request(window, page, settle):
    page.compare(PROBE, RIGHT)
    settle(window)
    pair = page.quick.pair
    plain = pair.canvases[1].image
    assert "opposite ears" in words(page) and not pair.captions[1].warning
    QTest.mouseClick(pair.mirror, Qt.LeftButton, pos=QPoint(8, pair.mirror.height() // 2))
    assert np.abs(pair.canvases[1].image[:, ::-1].astype(int) - plain).mean() < 0.5
    assert "MIRRORED" in pair.captions[1].warning


def test_brightness_is_announced_and_does_not_outlast_the_pair(window, page, settle):
    page.compare(PROBE, LEFT)
    settle(window)
    pair = page.quick.pair
    QTest.keyClick(pair.canvases[0], "b")
    assert all("Brightness" in caption.warning for caption in pair.captions)
    page.compare(PROBE, RIGHT)
    settle(window)
    assert [(x.brightness, x.contrast) for x in pair.canvases] == [(0, 1), (0, 1)]


def test_a_view_is_saved_but_never_over_one_of_its_photos(
    window, page, settle, monkeypatch, tmp_path
):
    photo = Path(shutil.copy(PROBE.image, tmp_path / "probe.png"))
    page.compare(replace(PROBE, image=photo), LEFT)
    settle(window)
    tab(page.quick.pair.modes, 2)
    for path in (tmp_path / "view.png", photo):
        monkeypatch.setattr(dialogs, "save_file", lambda *_, path=path: path)
        press(page, "Save view…")
        settle(window)
    assert load_image(tmp_path / "view.png").shape[:2] == (1200, 1200)
    assert photo.read_bytes() == PROBE.image.read_bytes() and "input" in window.banner.problems[0]
