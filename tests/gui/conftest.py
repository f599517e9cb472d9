import gc
import logging
import sys
import threading

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from earlab.gui.shell.window import MainWindow
from earlab.workspace import Workspace
from earlab.workspace.store import WAIT_S, Store, wait_at_most


@pytest.fixture(autouse=True)
def no_leaks(qapp, caplog):
    """Fail a test that leaves a window, a job or a timer behind, or hides a fault in a banner."""
    gc.disable()  # As in the application: a worker thread must never collect a widget.
    yield
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
    gc.collect(1)
    widgets = QApplication.topLevelWidgets()
    assert [widget for widget in widgets if widget.isVisible()] == []
    assert [thread for thread in threading.enumerate() if thread.name == "earlab job"] == []
    assert [t for widget in widgets for t in widget.findChildren(QTimer) if t.isActive()] == []
    records = caplog.get_records("call")
    assert [record.exc_info for record in records if record.levelno >= logging.ERROR] == []


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """Fail a test in which the window's own thread uses the store, which may be locked or slow."""
    connection, callers = Store._connection, set()

    def watched(store):
        frame = sys._getframe(1)
        while frame and threading.current_thread() is threading.main_thread():
            module = frame.f_globals.get("__name__", "")
            if module.startswith("earlab.gui."):
                callers.add(f"{module}.{frame.f_code.co_name}")
            if not module.startswith(("earlab.workspace", "contextlib", "functools")):
                break
            frame = frame.f_back
        return connection(store)

    monkeypatch.setattr(Store, "_connection", watched)
    yield
    # These two open a workspace with a short wait: before there is a window, or in the user's home.
    assert callers <= {f"earlab.gui.state.opening.{x}" for x in ("first_workspace", "leave_sample")}


@pytest.fixture
def settle(qtbot):
    """`settle(window_or_app_state)` waits until no job is left."""

    def wait(holder):
        jobs = getattr(holder, "app_state", holder).jobs
        for _ in range(2):  # A job's end may start another by way of a timer.
            QApplication.processEvents()
            qtbot.waitUntil(lambda: not jobs.active, timeout=180_000)

    return wait


@pytest.fixture
def open_window(qtbot, tmp_path, settle, no_leaks):
    """`open_window(page, *images_or_folders, workspace=None)` shows the real window, settled."""
    windows = []

    def show(page, *paths, workspace=None):
        workspace = workspace or Workspace(tmp_path / "workspace")
        workspace.images.add(paths)
        windows.append(window := MainWindow(workspace, page))
        window.setWindowState(Qt.WindowNoState)
        window.resize(1366, 740)
        with qtbot.waitActive(window):
            window.show()
            window.activateWindow()
        settle(window)
        return window

    yield show
    for window in windows:
        window.close()
        window.deleteLater()


@pytest.fixture
def impatient():
    """As in the application, the window's thread does not wait long for a locked workspace."""
    wait_at_most(0.01)
    yield
    wait_at_most(WAIT_S)


@pytest.fixture
def drag():
    """`drag(canvas, start, *through, end)` drags with real events, between image points."""

    def move(canvas, *points, button=Qt.LeftButton, modifier=Qt.NoModifier, release=True):
        spots = [QPoint(*map(round, spot)) for spot in canvas.to_screen(np.array(points, float))]
        QTest.mousePress(canvas, button, modifier, spots[0])
        for spot in spots[1:]:
            QTest.mouseMove(canvas, spot)
        if release:
            QTest.mouseRelease(canvas, button, modifier, spots[-1])

    return move


@pytest.fixture
def choose():
    """`choose(window, title)` picks an entry of the menu bar."""

    def pick(window, title):
        menus = [each.menu() for each in window.menuBar().actions()]
        [entry] = [each for menu in menus for each in menu.actions() if each.text() == title]
        entry.trigger()

    return pick
