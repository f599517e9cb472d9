"""Make the manual's pictures from the sample data: ``python -m docs.images.screenshots [FOLDER]``.

``QT_SCALE_FACTOR=2`` shows a high-DPI screen, and ``--dark`` the dark scheme.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from benchmarks.window_user import User
from earlab.core.files import shipped
from earlab.core.sample import Sample
from earlab.gui.pages.inspect.story import StoryStep
from earlab.gui.state.requests import CompareRequest
from earlab.gui.widgets.theme import apply_theme, settings
from earlab.workspace.cases.worksheet import FEATURES, IMAGING


def scenes(user: User) -> Iterator[str]:
    """Set up each page in turn, and yield its picture's name."""
    user.window.welcome.dismiss()
    user.inspect.player.go_to(StoryStep.STAGES, 4)
    yield "inspect.png"
    user.page("Search")
    yield "search.webp"
    user.page("Annotate")
    yield "annotate.webp"
    train = user.page("Train")
    train.tabs.setCurrentWidget(train.evaluating)
    user.settle()
    train.evaluating.method.setCurrentText("HOG + NN")
    train.evaluating.beside.setCurrentText("Default")
    train.evaluating.start()
    yield "evaluate.webp"

    workspace, samples = user.app_state.workspace, shipped("sample_data")
    case = workspace.cases.sample("Examiner 1")
    track = next(each for each in case.tracks("Q1") if each.side == "left")
    case.average("Q1", track, 34, 44, "P1")
    examination = case.examine("P1", "S1")
    for row in IMAGING + FEATURES[:6]:
        examination.describe(row.name, row.typical[0])
    examination.lock()
    for row in FEATURES[:4]:
        examination.compare(row.name, "similar", row.typical[0])
    page = user.page("Cases")
    user.settle()
    table = page.case_list.table
    first = table.visualItemRect(table.topLevelItem(0)).center()
    QTimer.singleShot(0, _accept_dialog)  # It asks who is working.
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=first)
    user.settle()
    page.session.choose_sides("P1", "S1")
    yield "cases.webp"

    workspace.gallery.enroll(samples / "case" / "strangers.csv")
    workspace.populations.freeze(None, "Rendered people, pictured in one studio.")
    pair = samples / "probes" / "probe-1.jpg", samples / "gallery" / "R03" / "R03-left.jpg"
    user.app_state.send(CompareRequest(*map(Sample, pair)))
    yield "compare.webp"


def _accept_dialog() -> None:
    if isinstance(dialog := QApplication.activeModalWidget(), QDialog):
        dialog.accept()


def main() -> None:
    """Start EarLab as a new user would, and photograph its pages."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as home:
        os.environ.update(EARLAB_HOME=home, QT_QPA_PLATFORM="offscreen")
        settings().setValue("examiner", "Examiner 1")
        user = User(0, [])
        apply_theme("dark" if options.dark else "light")
        try:
            user.settle()
            for name in scenes(user):
                user.settle()
                user.settle()  # Thumbnails are asked for once their rows have been drawn.
                if problems := user.window.banner.problems:
                    raise SystemExit("\n".join(problems))
                user.window.statusBar().clearMessage()
                quality = 88 if name.endswith(".webp") else 0  # For PNG, 0 is the smallest file.
                user.window.grab().save(str(options.folder / name), quality=quality)
        finally:
            user.app_state.close()


if __name__ == "__main__":
    main()
