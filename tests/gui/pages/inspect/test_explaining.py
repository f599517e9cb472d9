from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.gui.pages.inspect.story import StoryStep
from earlab.gui.state.requests import PinRequest
from earlab.gui.widgets import dialogs
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.labels import Label

PROBE, SECOND, *_ = read_manifest(shipped("sample_data") / "probes.csv")


@pytest.fixture
def window(open_window):
    return open_window("Inspect", PROBE.image, SECOND.image)


@pytest.fixture
def page(window):
    return window.pages["Inspect"]


def click_at(canvas, x, y):
    spot = canvas.to_screen(np.array([x + 0.5, y + 0.5]))
    QTest.mouseClick(canvas, Qt.LeftButton, pos=QPoint(*map(round, spot)))


def save(page, title, path, monkeypatch):
    monkeypatch.setattr(dialogs, "save_file", lambda *_: path)
    menu = page.save.menu()
    [entry] = [each for each in menu.actions() if each.text() == title]
    menu.popup(QPoint())
    QTest.mouseClick(menu, Qt.LeftButton, pos=menu.actionGeometry(entry).center())


def test_each_step_shows_something_of_its_own_and_the_networks_are_named(page):
    assert "networks" in page.player.sentence.text()
    pictures, sentences = {}, set()
    for step, button in page.player.step_buttons.items():
        QTest.mouseClick(button, Qt.LeftButton)
        assert page.player.layer.step == step
        pictures[step] = bytes(page.view.canvas.grab().toImage().constBits())
        sentences.add(page.player.sentence.text())
    del pictures[StoryStep.MASK]  # An ear in full view has an empty one.
    assert (len(set(pictures.values())), len(sentences)) == (6, 7)


def test_cpr_alone_starts_widely_and_says_when_it_disagrees(window, page, settle):
    aided, ear = page.player.layer.story.trace, window.app_state.ears.ear
    QTest.keyClick(window.focusWidget(), "u")
    settle(window)
    assert page.player.playing
    assert page.player.layer.story.trace.spread()[0] > 1.5 * aided.spread()[0]
    assert window.app_state.ears.ear == ear
    QTest.keyClick(window.focusWidget(), Qt.Key_End)
    assert "agrees with" in page.player.sentence.text()
    window.app_state.ears.correct(type(ear)(150, 150, 60, 35, 80, "left"))
    settle(window)
    assert "disagrees" in page.player.sentence.text()


@pytest.mark.parametrize("title", ["uLBP", "LPQ", "BSIF", "HOG"])
def test_a_click_on_a_pixel_explains_its_code(page, title):
    tile = page.maps.maps[title]
    tile.canvas.zoom_by(6)
    click_at(tile.canvas, 50, 101)
    assert page.code_panel.isVisible()
    assert (
        f"{title} at (50, 101) is code {tile.code_map.codes[101, 50]}"
        in page.code_panel.words.text()
    )
    drawing = page.code_panel.drawing
    middle = len(drawing.explanation.patch) // 2
    assert drawing.explanation.patch[middle, middle] == tile.grey[101, 50]
    assert len(drawing.planes) == {"LPQ": 8, "BSIF": 12}.get(title, 0)
    assert not drawing.grab().isNull()


def test_a_click_on_a_bar_lights_its_pixels_alone(window, page):
    tile = page.maps.maps["HOG"]
    before, histogram = tile.canvas.image, tile.histogram
    QTest.mouseClick(histogram, Qt.LeftButton, pos=QPoint(histogram.width() // 2, 10))
    assert histogram.picked == range(4, 5)
    lit = tile.canvas.image.max(axis=2) > 60
    assert lit.any() and (tile.code_map.codes[lit] == 4).all()
    QTest.keyClick(window, Qt.Key_Escape)
    assert np.array_equal(tile.canvas.image, before)


def test_a_pinned_ear_stays_beside_the_next_and_differs_from_it(window, page, settle, drag):
    tile = page.maps.maps["LPQ"]
    QTest.keyClick(window.focusWidget(), "p")
    settle(window)
    pinned, own_score = tile.pinned_canvas.image, page.maps.matcher.score
    assert np.array_equal(pinned, tile.canvas.image)
    assert tile.distances.max() < 0.01
    QTest.keyClick(window, Qt.Key_PageDown)
    settle(window)
    assert tile.difference_canvas.isVisible() and tile.distances.min() > 0.2
    assert page.maps.matcher.score < own_score
    assert PROBE.image.name in page.caption.text()
    before, ear = tile.distances, window.app_state.ears.ear
    drag(page.view.canvas, (ear.cx, ear.cy), (ear.cx + 15, ear.cy), release=False)
    assert not np.array_equal(tile.distances, before)
    QTest.keyClick(page.view.canvas, Qt.Key_Escape)
    QTest.mouseClick(page.pin_button, Qt.LeftButton)
    assert tile.distances is None and not tile.pinned_canvas.isVisible()


def test_the_other_sides_ear_is_pinned_mirrored_and_says_so(window, page, settle):
    pixels, ear = window.app_state.pixels, window.app_state.ears.ear
    mirror = type(ear)(pixels.shape[1] - ear.cx, *ear.values()[1:4], -ear.angle, "right")
    window.app_state.send(PinRequest(pixels[:, ::-1].copy(), mirror, "<b>R03"))
    settle(window)
    assert page.caption.text().endswith("<b>R03, MIRRORED, as it is the other side's ear")
    for tile in (page.maps.ear, page.maps.matcher):
        assert np.abs(tile.pinned_canvas.image.astype(int) - tile.canvas.image).mean() < 3


def test_views_are_saved_as_figures_but_never_over_a_photo(
    open_window, settle, tmp_path, monkeypatch
):
    save_image(photo := tmp_path / "photo.png", load_image(PROBE.image))
    window, before = open_window("Inspect", photo), photo.read_bytes()
    page = window.pages["Inspect"]
    for title, name in (("All maps…", "maps.png"), ("Curve…", "curve.svg"), ("Photo…", photo.name)):
        save(page, title, tmp_path / name, monkeypatch)
        settle(window)
    assert load_image(tmp_path / "maps.png").shape[1] == 2 * page.maps.width()
    assert "% of ear length" in "".join(
        ElementTree.parse(tmp_path / "curve.svg").getroot().itertext()
    )
    assert photo.read_bytes() == before and "is an input" in window.banner.problems[0]


def test_the_replay_is_saved_as_a_video(qtbot, window, page, settle, tmp_path, monkeypatch):
    save(page, "Replay, as a video…", tmp_path / "replay.mp4", monkeypatch)
    qtbot.waitUntil(lambda: not page.saver.filming, timeout=120_000)
    settle(window)
    with av.open(str(tmp_path / "replay.mp4")) as video:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in video.decode()]
    assert 90 < len(frames) < 150
    assert np.abs(frames[20] - frames[-1]).max() > 60


def test_a_label_on_a_photo_that_has_changed_is_not_used(open_window, settle, tmp_path):
    save_image(photo := tmp_path / "photo.png", load_image(PROBE.image))
    window = open_window("Inspect", photo)
    window.app_state.workspace.labels.put(1, [Label(PROBE.ellipse, "left")])
    photo.unlink()
    save_image(photo, load_image(PROBE.image)[:, 150:])
    window = open_window("Inspect")
    assert window.app_state.ears.ear.cx == pytest.approx(PROBE.ellipse.cx - 150, abs=10)
    assert "changed after labelling" in window.pages["Inspect"].view.summary.text()


def test_what_lies_outside_a_photo_is_neither_counted_nor_compared(window, page, settle):
    pixels, ear = window.app_state.pixels, window.app_state.ears.ear
    upper_half = pixels[: round(ear.cy)]
    window.app_state.send(PinRequest(upper_half, ear, "cut"))
    settle(window)
    tile = page.maps.maps["LPQ"]
    assert np.isnan(tile.distances[-3:]).all() and np.nanmax(tile.distances[:3]) < 0.05
    window.app_state.ears.correct(type(ear)(0, 300, 60, 30, 0, "left"))
    settle(window)
    assert tile.histogram.counts.sum() == pytest.approx(tile.code_map.codes.size / 2, rel=0.03)
