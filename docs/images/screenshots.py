"""Make the manual's pictures from the sample data: ``python -m docs.images.screenshots [FOLDER]``.

``QT_SCALE_FACTOR=2`` shows a high-DPI screen, and ``--dark`` the dark scheme.
"""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.window_user import User
from earlab.gui.widgets.theme import apply_theme, settings


def scenes(user: User) -> Iterator[str]:
    """Set up each page in turn, and yield its picture's name."""
    user.inspect.player.finish()
    user.inspect.player.timeline.setValue(6)
    yield "inspect.png"
    search = user.page("Search")
    yield "search.webp"
    search.results.cards.cards[0].click()
    yield "compare.webp"
    user.page("Annotate")
    yield "annotate.webp"
    train = user.page("Train")
    train.tabs.setCurrentWidget(train.evaluating)
    user.settle()
    train.evaluating.start()
    yield "evaluate.webp"


def main() -> None:
    """Start EarLab as a new user would, and photograph its pages."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent)
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as home:
        os.environ.update(EARLAB_HOME=home, QT_QPA_PLATFORM="offscreen")
        settings().setValue("examiner", "sample")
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
