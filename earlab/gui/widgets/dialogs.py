"""Questions that wait for an answer. Call them as ``dialogs.name(...)``, so tests can answer."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QInputDialog, QLabel, QMessageBox, QWidget

from earlab.core.imaging.load import SUFFIXES
from earlab.gui.widgets.theme import settings


def file_kind(name: str, suffixes: Iterable[str]) -> str:
    """Return a file dialog's filter, such as ``Models (*.npz)``, followed by all files."""
    return f"{name} ({' '.join(f'*{suffix}' for suffix in sorted(suffixes))});;All files (*)"


IMAGES = file_kind("Images", SUFFIXES)


def confirm(parent: QWidget, question: str, verb: str, detail: str = "") -> bool:
    """Ask before something that cannot be undone. Cancel is the default."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, verb, "", parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(f"{question}\n\n{detail}".strip())
    yes = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is yes


def ask_text(parent: QWidget, title: str, question: str, text: str = "") -> str | None:
    """Ask for one line of text; None if it is blank or cancelled."""
    box = QInputDialog(parent)
    box.setWindowTitle(title)
    box.setLabelText(question)
    box.setTextValue(text)
    for label in box.findChildren(QLabel):
        label.setTextFormat(Qt.TextFormat.PlainText)
    accepted = box.exec()
    box.deleteLater()
    return (box.textValue().strip() or None) if accepted else None


def open_file(parent: QWidget, title: str, kind: str = "") -> Path | None:
    """Ask for one file."""
    return _remember(QFileDialog.getOpenFileName(parent, title, _last_folder(), kind)[0])


def open_files(parent: QWidget, title: str, kind: str = IMAGES) -> list[Path]:
    """Ask for any number of files."""
    names, _ = QFileDialog.getOpenFileNames(parent, title, _last_folder(), kind)
    _remember(names[0] if names else "")
    return [Path(name) for name in names]


def open_folder(parent: QWidget, title: str) -> Path | None:
    """Ask for a folder."""
    return _remember(QFileDialog.getExistingDirectory(parent, title, _last_folder()))


def save_file(parent: QWidget, title: str, name: str, kind: str = "") -> Path | None:
    """Ask where to write a file, suggesting `name`."""
    suggested = str(Path(_last_folder(), name))
    return _remember(QFileDialog.getSaveFileName(parent, title, suggested, kind)[0])


def _last_folder() -> str:
    return str(settings().value("folder", str(Path.home())))


def _remember(name: str) -> Path | None:
    if not name:
        return None
    settings().setValue("folder", str(Path(name).parent))
    return Path(name)
