import shutil
from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.gui.pages.annotate.questions import QuestionDialog
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture
def truths(tmp_path):
    """Three rendered profiles, `0.jpg` to `2.jpg`, with exact ellipses; then a blank `3.png`."""
    rows = [x for x in read_manifest(shipped("sample_data") / "manifest.csv") if x.side == "left"]
    folder = tmp_path / "photos"
    save_image(folder / "3.png", load_image(rows[0].image) * 0 + 128)
    copies = [replace(rows[2 * count], image=folder / f"{count}.jpg") for count in range(3)]
    for count, copy in enumerate(copies):
        shutil.copy(rows[2 * count].image, copy.image)
    return copies


@pytest.fixture
def window(open_window, truths):
    return open_window("Annotate", truths[0].image.parent)


@pytest.fixture
def page(window):
    return window.pages["Annotate"]


@pytest.fixture
def labels(window):
    return window.app_state.workspace.labels


@pytest.fixture
def question(window):
    """`question()` is the dialog that is open."""
    return lambda: next(box for box in window.findChildren(QuestionDialog) if box.isVisible())


@pytest.fixture
def answer(window, question, settle):
    """`answer(verb)` clicks a button of the open dialog; by default its main one."""

    def click(verb=None):
        box = question()
        QTest.mouseClick({**box.buttons, "Cancel": box.cancel, None: box.go}[verb], Qt.LeftButton)
        settle(window)
        window.activateWindow()
        QApplication.processEvents()

    return click


@pytest.fixture
def press(window, settle):
    """`press("Return", "Ctrl+Z")` sends keys to whatever has the focus, and settles after each."""

    def send(*keys):
        for key in keys:
            combination = QKeySequence(key)[0]
            target = QApplication.focusWidget() or window
            QTest.keyClick(target, combination.key(), combination.keyboardModifiers())
            settle(window)

    return send
