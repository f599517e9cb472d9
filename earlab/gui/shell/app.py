"""Starting the application."""

import gc
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.gui.shell.system import check_system

if TYPE_CHECKING:
    from earlab.gui.shell.window import MainWindow

_COLLECT_EVERY_MS, _PRELOAD_AFTER_MS = 50, 1000
_LOCKED_S = 0.05  # The window's thread waits no longer for a lock. Jobs do the waiting.


def run(paths: Sequence[Path] = ()) -> int:
    """Open the window on images, folders or a workspace, and return the exit status."""
    check_system()
    from PySide6.QtWidgets import QApplication

    _window = launch(paths)
    return QApplication.exec()


def launch(paths: Sequence[Path]) -> "MainWindow":
    """Make the application, and show its window."""
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QApplication

    from earlab.gui.shell.window import PAGES, MainWindow
    from earlab.gui.state.opening import first_workspace
    from earlab.gui.widgets.icons import app_icon
    from earlab.gui.widgets.theme import settings
    from earlab.workspace import is_workspace
    from earlab.workspace.store import wait_at_most

    # The window's thread waits this long for the interpreter after each call into Qt.
    sys.setswitchinterval(0.0002)
    # A widget that is collected in a job's thread crashes Qt, so only this thread collects.
    gc.disable()
    app = QApplication(["earlab"])
    app.setApplicationName("EarLab")
    app.setWindowIcon(app_icon())
    collector = QTimer(app, interval=_COLLECT_EVERY_MS)
    collector.timeout.connect(partial(_collect, set()))
    collector.start()

    page = str(settings().value("page"))
    if page not in (PAGES[:3] if paths else PAGES):  # The others do not show the list's image.
        is_folder = any(path.is_dir() and not is_workspace(path) for path in paths)
        page = "Annotate" if is_folder else "Inspect"
    wait_at_most(_LOCKED_S)
    window = MainWindow(first_workspace(paths), page)
    if not paths:
        window.welcome.greet()
    sys.excepthook = lambda kind, error, trace: window.app_state.messages.error(error)
    signal.signal(signal.SIGINT, lambda *_: app.exit(130))
    app.aboutToQuit.connect(window.app_state.close)
    window.show()
    window.opener.start(paths)
    QTimer.singleShot(_PRELOAD_AFTER_MS, window.preload_pages)
    return window


def _collect(modules: set[str]) -> None:
    """Collect garbage about as often as Python would, in pauses that are too short to notice."""
    young, middle, old = gc.get_count()
    if len(sys.modules) > len(modules):
        modules.update(list(sys.modules))
        gc.freeze()  # What imports make is most of all objects, and lives for ever.
    elif young > 700:
        gc.collect(0 if middle < 10 else 1 if old < 10 else 2)
