import configparser
import plistlib
import shlex
import sys
from pathlib import Path

import pytest
from PySide6.QtCore import QFileInfo, QPoint, Qt, QUrl
from PySide6.QtTest import QTest

from earlab.core.files import shipped
from earlab.core.outputs import OutputRefused
from earlab.gui.shell import shortcut
from earlab.gui.shell.manual import slug
from earlab.gui.shell.window import PAGE_SECTIONS
from earlab.gui.widgets import dialogs

PHOTO = shipped("sample_data") / "probes" / "probe-1.jpg"


def test_a_new_user_is_shown_where_to_begin_once(open_window, settle, choose, monkeypatch):
    window = open_window("Train")
    window.welcome.greet()
    assert window.welcome.isVisible() and window.minimumSizeHint().height() <= 700
    monkeypatch.setattr(dialogs, "open_files", lambda *_: [PHOTO])
    QTest.mouseClick(window.welcome.buttons["Examine a photo…"], Qt.LeftButton)
    settle(window)
    assert window.pages["Inspect"].isVisible() and window.app_state.ears.ear.side == "left"
    window.welcome.greet()
    assert not window.welcome.isVisible()
    choose(window, "Where to begin")
    QTest.mouseClick(window.welcome.buttons["Label ears"], Qt.LeftButton)
    assert window.pages["Annotate"].isVisible()


@pytest.mark.parametrize(("page", "place"), PAGE_SECTIONS.items())
def test_help_opens_the_manual_at_the_current_page(open_window, page, place):
    window = open_window(page)
    QTest.keyClick(window, Qt.Key_F1, Qt.ShiftModifier)
    text, (name, _, section) = window.manual.text, place.partition("#")
    assert window.manual.isVisible() and text.file.name == name
    in_sight = text.cursorRect().top() < text.viewport().height()
    assert in_sight and (not section or slug(text.textCursor().block().text()) == section)


def test_the_manual_follows_its_own_links_and_no_others(open_window):
    window = open_window("Inspect")
    window.show_manual()
    manual = window.manual
    QTest.mouseClick(manual.chapters.viewport(), Qt.LeftButton, pos=QPoint(20, 10))
    for link in ("limits.md", "https://example.org/a.md", "missing.md"):
        manual.text.anchorClicked.emit(QUrl(link))
        assert manual.chapters.currentItem().text() == "Limits of use"
    QTest.keyClicks(manual.finder, "windows")
    QTest.keyClick(manual.finder, Qt.Key_Return)
    assert manual.text.textCursor().selectedText() == "Windows"


def test_a_desktop_entry_survives_an_awkward_path(tmp_path):
    program = Path("my 100% lab", "earlab-window")
    path = shortcut.write_desktop_entry(tmp_path, program, force=False)
    entries = configparser.ConfigParser(interpolation=None)
    entries.read(path, "utf-8")
    entry = {key: value.replace("\\\\", "\\") for key, value in entries["Desktop Entry"].items()}
    assert shlex.split(entry["exec"]) == [str(program).replace("%", "%%"), "%F"]
    assert entry["terminal"] == "false" and Path(entry["icon"]).is_file()
    with pytest.raises(OutputRefused):
        shortcut.write_desktop_entry(tmp_path, program, force=False)


def test_an_application_bundle_names_its_script(tmp_path):
    contents = shortcut.write_app_bundle(tmp_path, Path("it's here"), force=False) / "Contents"
    name = plistlib.loads((contents / "Info.plist").read_bytes())["CFBundleExecutable"]
    assert shlex.split((contents / "MacOS" / name).read_text("utf-8"))[1:] == ["exec", "it's here"]


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows has such links")
def test_a_start_menu_link_points_at_the_program(tmp_path):
    link = shortcut.write_windows_link(tmp_path, Path(sys.executable), force=False)
    assert Path(QFileInfo(link).symLinkTarget()).samefile(sys.executable)
