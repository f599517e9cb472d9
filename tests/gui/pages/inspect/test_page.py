import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from earlab.core.describe import Bsif, Lbp
from earlab.core.files import shipped
from earlab.core.geometry import dice
from earlab.core.imaging.load import load_image, save_image
from earlab.core.normalize import long_axis_ellipse, normalize
from earlab.gui.pages.inspect.story import StoryStep
from earlab.workspace.formats.manifest import read_manifest

PROBE, SECOND, *_ = read_manifest(shipped("sample_data") / "probes.csv")


@pytest.fixture
def window(open_window):
    return open_window("Inspect", PROBE.image, SECOND.image)


@pytest.fixture
def page(window):
    return window.pages["Inspect"]


def press(window, *keys):
    for key in keys:
        QTest.keyClick(window.focusWidget(), key)


def test_the_maps_follow_a_drag_before_it_ends(window, page, drag):
    ear, pixels = window.app_state.ears.ear, window.app_state.pixels
    assert dice(ear, PROBE.ellipse) > 0.8
    drag(page.view.canvas, (ear.cx, ear.cy), (ear.cx + 20, ear.cy), release=False)
    moved = page.view.editor.ear
    assert moved.cx == pytest.approx(ear.cx + 20, abs=1)
    expected = Lbp(uniform=True).code_map(normalize(pixels, moved)).codes
    assert np.array_equal(page.maps.maps["uLBP"].code_map.codes, expected)


def test_a_setting_redraws_its_map_and_the_pointer_reads_every_code(window, page, settle):
    tile = page.maps.maps["BSIF"]
    QTest.keyClick(tile.setting, Qt.Key_Down)
    settle(window)
    codes = Bsif.standard(5, 8).code_map(
        normalize(window.app_state.pixels, window.app_state.ears.ear)
    )
    assert np.array_equal(tile.code_map.codes, codes.codes)
    other = page.maps.ear.canvas
    other.zoom_by(4)
    QTest.mouseMove(other, QPoint(*map(round, other.to_screen(np.array([55.5, 104.5])))))
    assert tile.readout.text() == str(codes.codes[104, 55])
    assert tile.canvas.view == other.view


def test_the_stages_play_pause_step_and_scrub(qtbot, window, page):
    player, timeline = page.player, page.player.timeline
    last = timeline.maximum()
    press(window, Qt.Key_End, *",,,,,,.")  # Back through the mask, the outline and the vote.
    assert (player.playing, player.layer.step) == (False, StoryStep.STAGES)
    assert player.layer.stage == last - 1
    middle_of_plot = timeline.plot_area().center().toPoint()
    QTest.mouseClick(timeline, Qt.LeftButton, pos=middle_of_plot)
    assert player.layer.stage == pytest.approx(last / 2, abs=2)
    middle = page.view.canvas.grab().toImage()
    press(window, Qt.Key_Space)
    qtbot.waitUntil(lambda: player.layer.stage > last / 2 + 5)
    press(window, Qt.Key_Space)
    assert not player.playing
    assert page.view.canvas.grab().toImage() != middle


def test_a_correction_is_remembered_but_is_a_label_only_once_saved(window, settle):
    ears, labels = window.app_state.ears, window.app_state.workspace.labels
    located = ears.ear
    press(window, Qt.Key_Right, "f", Qt.Key_PageDown, Qt.Key_PageUp)
    settle(window)
    corrected = ears.ear
    assert (corrected.cx, corrected.side, labels.samples()) == (located.cx + 1, "right", [])
    QTest.keyClick(window, Qt.Key_S, Qt.ControlModifier)
    settle(window)
    [sample] = labels.samples()
    assert (sample.ellipse.values(), sample.side) == (corrected.values(), "right")
    press(window, Qt.Key_Left)
    QTest.keyClick(window, Qt.Key_Z, Qt.ControlModifier)
    settle(window)
    assert (ears.chosen.origin, ears.ear.cx) == ("labelled", corrected.cx)


@pytest.mark.parametrize("reach", [0, 90])
def test_a_click_or_a_box_says_where_to_look(open_window, settle, drag, tmp_path, reach):
    pair = np.hstack([load_image(PROBE.image)] * 2)
    save_image(tmp_path / "pair.jpg", pair)
    window = open_window("Inspect", tmp_path / "pair.jpg")
    canvas = window.pages["Inspect"].view.canvas
    for shift in (0, pair.shape[1] // 2):
        centre = np.array([PROBE.ellipse.cx + shift, PROBE.ellipse.cy])
        press(window, "0", "l")
        drag(canvas, centre - reach, centre + reach)
        settle(window)
        assert (window.app_state.ears.ear.cx, window.app_state.ears.ear.cy) == pytest.approx(
            centre, abs=15
        )
    assert len(window.app_state.ears.found) == 2


def test_where_no_ear_is_found_one_can_be_drawn(open_window, settle, drag, tmp_path):
    save_image(tmp_path / "blank.png", np.full((300, 300), 128, np.uint8))
    window = open_window("Inspect", tmp_path / "blank.png")
    page = window.pages["Inspect"]
    assert (page.view.summary.text(), page.maps.ear.canvas.image) == ("No ear found", None)
    press(window, "n")
    drag(page.view.canvas, (150, 200), (150, 100))
    settle(window)
    assert window.app_state.ears.ear.values() == pytest.approx((150, 150, 50, 29, 0), abs=1)
    assert page.maps.ear.canvas.image.shape[0] == 200


def test_normalising_by_the_long_axis_uses_the_outline(window, page, settle):
    QTest.keyClick(page.normalising, Qt.Key_Down)
    settle(window)
    pixels, ear = window.app_state.pixels, window.app_state.ears.ear
    axis = long_axis_ellipse(window.app_state.workspace.locator().outline(pixels, ear), ear)
    assert np.array_equal(page.maps.ear.canvas.image, normalize(pixels, axis))
