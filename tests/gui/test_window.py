import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QLabel

import earlab
from earlab.core.files import shipped
from earlab.core.imaging.load import save_image
from earlab.core.progress import Step
from earlab.gui.shell.about import AboutBox
from earlab.gui.shell.window import PAGES
from earlab.gui.state import jobs
from earlab.gui.state.image_list import ImageStatus
from earlab.gui.state.opening import first_workspace, own_folder, sample_folder
from earlab.gui.widgets import dialogs
from earlab.gui.widgets.actions import HelpSheet
from earlab.gui.widgets.theme import DARK, LIGHT, colours, settings
from earlab.workspace import Workspace
from earlab.workspace.labels import Label

PROBES = shipped("sample_data") / "probes"


@pytest.fixture
def greys(tmp_path):
    """A folder of images whose grey level is their number."""
    for number in range(60):
        save_image(tmp_path / "greys" / f"{number:02}.png", np.full((8, 8), number, np.uint8))
    return tmp_path / "greys"


# Qt 6.12 deprecates the only constructor of a drag event that 6.10 has.
pytestmark = pytest.mark.filterwarnings("ignore:Function. 'QDragEnterEvent")


def drop(window, *paths):
    data, actions = QMimeData(), Qt.CopyAction | Qt.MoveAction
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    for kind, at in ((QDragEnterEvent, QPoint(600, 300)), (QDropEvent, QPointF(600, 300))):
        event = kind(at, actions, data, Qt.LeftButton, Qt.ShiftModifier)
        QApplication.sendEvent(window, event)
    return event


def test_dropped_files_are_listed_and_a_bad_one_stops_nothing(open_window, settle, tmp_path):
    window = open_window("Inspect")
    (empty := tmp_path / "empty.jpg").touch()
    (cut := tmp_path / "cut.jpg").write_bytes((PROBES / "probe-1.jpg").read_bytes()[:5000])
    (bare := tmp_path / "bare").mkdir()
    event = drop(window, empty, cut, PROBES / "probe-1.jpg")
    window.app_state.add_images([bare])
    settle(window)
    assert event.dropAction() == Qt.CopyAction
    assert sorted(window.banner.problems) == [
        f"{bare}: there are no images in this folder",
        f"{empty}: the file is empty",
    ]
    assert f"{cut}: the image is damaged" in window.pages["Inspect"].view.canvas.placeholder
    QTest.keyClick(window, Qt.Key_PageDown)
    settle(window)
    assert window.app_state.ears.ear.side == "left"


def test_the_next_image_is_ready_and_only_rows_in_sight_get_thumbnails(qtbot, open_window, greys):
    window = open_window("Inspect", greys)
    QTest.keyClick(window, Qt.Key_PageDown)
    assert window.app_state.pixels[0, 0] == 1
    qtbot.waitUntil(
        lambda: len(window.sidebar.thumbnails) > 10 and not window.app_state.jobs.active
    )
    assert len(window.sidebar.thumbnails) < 20


def test_an_image_that_changed_on_disk_is_read_again(open_window, settle, greys):
    window = open_window("Inspect", greys)
    save_image(greys / "01.png", np.full((9, 9), 200, np.uint8), force=True)
    window.app_state.step(1)
    settle(window)
    assert window.app_state.pixels[0, 0] == 200


def test_the_list_is_ordered_filtered_and_clicked(open_window, settle, greys):
    window = open_window("Inspect", greys)
    listing, table = window.app_state.images, window.sidebar.table
    ids = list(listing.ids)
    listing.set_order([ids[15]])
    listing.set_statuses({ids[2]: ImageStatus("Checked"), ids[3]: ImageStatus("Unchecked")})
    QTest.keyClicks(window.sidebar.filter, "5.PNG")
    assert listing.ids == [ids[each] for each in (15, 5, 25, 35, 45, 55)]
    window.sidebar.filter.setText("check")
    assert listing.ids == [ids[2]]
    QTest.mouseClick(table.viewport(), Qt.LeftButton, pos=QPoint(80, 20))
    settle(window)
    assert (window.app_state.pixels[0, 0], window.app_state.marked) == (2, [ids[2]])


def test_the_list_is_filtered_by_the_labels_fields(open_window, settle, greys):
    window = open_window("Inspect", greys)
    for image_id in (3, 13):
        window.app_state.workspace.labels.put(image_id, [Label(attributes={"pose": "front"})])
    QTest.keyClicks(window.sidebar.filter, "pose:front")
    settle(window)
    assert window.app_state.images.ids == [3, 13]
    QTest.keyClicks(window.sidebar.filter, " 12.png")
    settle(window)
    assert window.app_state.images.ids == [13]


def test_typing_in_a_field_fires_no_shortcut(open_window):
    window = open_window("Inspect", PROBES / "probe-1.jpg", PROBES / "probe-2.jpg")
    QTest.keyClick(window, Qt.Key_F, Qt.ControlModifier)
    QTest.keyClick(window.focusWidget(), Qt.Key_PageDown)
    QTest.keyClicks(window.focusWidget(), "f 0?")
    assert (window.sidebar.filter.text(), window.app_state.ears.ear.side) == ("f 0?", "left")
    assert window.app_state.selected == window.app_state.current.id == 1
    QTest.keyClick(window.focusWidget(), Qt.Key_Escape)
    QTest.keyClick(window.focusWidget(), Qt.Key_F)
    assert window.app_state.ears.ear.side == "right"


@pytest.mark.parametrize("name", PAGES)
def test_each_page_fits_a_small_screen_and_has_no_key_twice(open_window, settle, name):
    window = open_window("Inspect", PROBES / "probe-1.jpg")
    QTest.keyClick(window, str(PAGES.index(name) + 1), Qt.ControlModifier)
    settle(window)
    assert window.pages[name].isVisible()
    assert window.minimumSizeHint().width() <= 1366
    assert window.minimumSizeHint().height() <= 700
    keys = [k.toString() for action in window.menus.table if action.run for k in action.shortcuts()]
    assert sorted(keys) == sorted(set(keys) - {""})
    QTest.keyClick(window, Qt.Key_F1)
    sheet = window.findChild(HelpSheet)
    assert sheet.width() <= 1366
    assert sheet.height() <= 700
    sheet.close()


def test_the_window_still_fits_a_small_screen_after_every_page_was_seen(open_window, settle):
    window = open_window("Inspect", PROBES / "probe-1.jpg")
    for name in (*PAGES, *reversed(PAGES)):
        window.open_page(name)
        settle(window)
        assert window.width() == 1366, name


def test_closing_stops_a_job_and_asks_first_if_it_is_long(open_window, monkeypatch):
    def endless(progress):
        while not threading.Event().wait(0.001):
            progress(Step("Training", 0, 0))

    window, answers = open_window("Inspect"), [True, False]
    monkeypatch.setattr(jobs, "_LONG_S", -1)
    monkeypatch.setattr(dialogs, "confirm", lambda *words: answers.pop())
    job = window.app_state.jobs.start(endless, title="Training")
    assert not window.close()
    assert job.thread.is_alive()
    assert window.close()
    assert not job.thread.is_alive()


def test_the_first_start_opens_the_sample_and_a_folder_stays_out_of_it(open_window, settle, greys):
    window = open_window("Inspect", workspace=first_workspace([]))
    window.opener.start([])
    settle(window)
    assert window.app_state.current.path.name == "probe-1.jpg"
    assert len(window.app_state.workspace.gallery.subjects()) == 24
    drop(window, greys)
    settle(window)
    assert window.app_state.workspace.folder == own_folder() == first_workspace([]).folder
    assert len(window.app_state.images.ids) == 60


def test_a_last_workspace_that_has_gone_is_reported_and_not_made_again(
    open_window, settle, tmp_path
):
    window = open_window("Inspect")
    window.opener.start([])
    window.close()
    shutil.rmtree(tmp_path / "workspace")
    workspace = first_workspace([])
    workspace.store.set_setting("sample filled", 1)
    window = open_window("Inspect", workspace=workspace)
    window.opener.start([])
    settle(window)
    assert workspace.folder == sample_folder()
    assert "not a workspace" in window.banner.problems[0]
    assert not (tmp_path / "workspace").exists()


def test_a_dropped_workspace_replaces_everything_shown(open_window, settle, tmp_path, greys):
    window = open_window("Inspect", PROBES / "probe-1.jpg")
    window.app_state.ears.flip()
    with Workspace(tmp_path / "other") as other:
        other.images.add([greys])
    drop(window, tmp_path / "other")
    settle(window)
    assert window.windowTitle() == "other – EarLab"
    assert (window.app_state.current.path.name, window.app_state.ears.ear) == ("00.png", None)


def test_removing_from_the_list_leaves_the_file(open_window, settle, choose, greys, monkeypatch):
    window = open_window("Inspect", greys)
    monkeypatch.setattr(dialogs, "confirm", lambda *words: True)
    choose(window, "Remove from the list…")
    settle(window)
    assert (len(window.app_state.workspace.images), window.app_state.current.path.name) == (
        59,
        "01.png",
    )
    assert (greys / "00.png").exists()


def test_the_scheme_can_be_chosen_and_the_about_box_has_versions(open_window, settle, choose):
    window = open_window("Inspect")
    choose(window, "Dark")
    assert colours() == DARK
    assert window.grab().toImage().pixelColor(2, 400).name() == DARK.window
    choose(window, "Light")
    assert colours() == LIGHT
    choose(window, "About EarLab")
    settle(window)
    box = window.findChild(AboutBox)
    words = " ".join(label.text() for label in box.findChildren(QLabel))
    box.close()
    for part in (earlab.__version__, np.__version__, window.app_state.workspace.locator().id):
        assert part in words


@pytest.mark.parametrize("name", ["<b>耳 & 100%[*]", "caf\udce9"])
def test_any_name_is_shown_and_its_file_read(open_window, settle, tmp_path, name):
    try:
        (folder := tmp_path / name).mkdir()
    except (OSError, UnicodeError):
        pytest.skip("this file system refuses the name")
    shutil.copy(PROBES / "probe-1.jpg", folder / f"{name}.jpg")
    window = open_window("Inspect", folder)
    assert window.app_state.ears.ear.side == "left"
    assert "<b>" not in window.app_state.images.index(0).data(Qt.ToolTipRole)
    (folder / "bad.jpg").touch()
    window.opener.open([folder / "bad.jpg"])
    settle(window)
    assert window.banner.problems[0].endswith("bad.jpg: the file is empty")
    assert not window.grab().isNull()


@pytest.mark.parametrize("name", PAGES)
def test_tab_reaches_every_control(open_window, name):
    window, reached = open_window(name, PROBES / "probe-1.jpg"), set()
    for _ in range(50):
        QTest.keyClick(window.focusWidget(), Qt.Key_Tab)
        reached.add(window.focusWidget())
    controls = [*window.findChildren(QAbstractButton), *window.findChildren(QComboBox)]
    usable = {each for each in controls if each.isVisible() and each.isEnabled()}
    assert usable - reached <= set(window.sidebar.filter.children())
    assert window.tabs in reached
    assert (window.sidebar.table in reached) == window.sidebar.isVisible()


@pytest.mark.parametrize("page", PAGES)
def test_a_locked_workspace_freezes_no_page(open_window, settle, qtbot, impatient, page):
    window = open_window(page, PROBES)
    with closing(sqlite3.connect(window.app_state.workspace.store.path)) as other:
        other.execute("BEGIN EXCLUSIVE")
        window.app_state.step(1)
        qtbot.waitUntil(lambda: window.app_state.current.id == 2)
        for name in PAGES:
            window.open_page(name)
    settle(window)
    for name in PAGES:
        window.open_page(name)
        settle(window)
    assert window.banner.problems == []
    assert window.pages["Annotate"].model.label.ellipse


def test_a_locked_last_workspace_is_waited_for_in_the_background(
    open_window, settle, impatient, tmp_path
):
    Workspace(tmp_path / "busy").close()
    settings().setValue("workspace", str(tmp_path / "busy"))
    with closing(sqlite3.connect(tmp_path / "busy" / "earlab.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        window = open_window("Inspect", workspace=first_workspace([]))
        window.opener.start([PROBES / "probe-2.jpg"])
        assert window.opener.in_sample
    settle(window)
    assert window.windowTitle() == "busy – EarLab" and window.banner.problems == []
    assert [image.path.name for image in window.app_state.workspace.images] == ["probe-2.jpg"]
