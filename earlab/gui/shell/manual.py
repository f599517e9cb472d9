"""The manual, read from the files that ship with EarLab."""

import re
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QColor, QImage, QTextCursor, QTextDocument, QTextTable
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from earlab.core.files import shipped
from earlab.gui.widgets.basic import column, panel, row
from earlab.gui.widgets.theme import GAP, colours

CHAPTERS = (
    "examining.md",
    "galleries.md",
    "ratios.md",
    "casework.md",
    "media.md",
    "annotating.md",
    "formats.md",
    "evaluating.md",
    "commands.md",
    "python.md",
    "locator.md",
    "matcher.md",
    "papers.md",
    "figures.md",
    "limits.md",
)
_WIDEST_PICTURE = 670


def slug(heading: str) -> str:
    """Return what a link to a heading has after its ``#``."""
    return re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")


class ManualWindow(QDialog):
    """The chapters on the left, and the open one on the right."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("EarLab manual")
        self.resize(1000, 680)
        self.chapters, self.text = QListWidget(), _Text()
        self._files = [shipped("docs") / name for name in CHAPTERS]
        for file in self._files:
            self.chapters.addItem(file.read_text("utf-8").partition("\n")[0].lstrip("# "))
        self.finder = QLineEdit(placeholderText="Find in this chapter")
        side = panel(column(self.finder, self.chapters))
        side.setFixedWidth(230)
        self.setLayout(row(side, self.text, margin=GAP))
        self.chapters.currentRowChanged.connect(lambda at: self.text.show_file(self._files[at]))
        self.text.anchorClicked.connect(self._follow)
        self.finder.returnPressed.connect(self._find)

    def open_at(self, place: str) -> None:
        """Show a chapter, or a section such as ``examining.md#inspect``."""
        name, _, section = place.partition("#")
        self.show()
        self.raise_()
        self._go(shipped("docs") / name, section)

    def _follow(self, link: QUrl) -> None:
        """Follow a link within the manual. Nothing outside it is ever opened."""
        file = self.text.file.parent / link.path() if link.path() else self.text.file
        if link.isRelative() and file.suffix == ".md" and file.is_file():
            self._go(file, link.fragment())

    def _go(self, file: Path, section: str) -> None:
        for index, chapter in enumerate(self._files):
            if chapter.samefile(file):
                self.chapters.setCurrentRow(index)
        self.text.show_file(file, section)

    def _find(self) -> None:
        if not self.text.find(self.finder.text()):
            self.text.moveCursor(QTextCursor.MoveOperation.Start)
            self.text.find(self.finder.text())


class _Text(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.file = Path()
        self.setOpenLinks(False)
        self.document().setDocumentMargin(18)

    def show_file(self, file: Path, section: str = "") -> None:
        self.file = file
        self.setMarkdown(file.read_text("utf-8"))
        self._style()
        block = self.document().begin()
        while section and block.isValid():
            if block.blockFormat().headingLevel() and slug(block.text()) == section:
                self.moveCursor(QTextCursor.MoveOperation.End)  # So that it comes to the top.
                self.setTextCursor(QTextCursor(block))
                return
            block = block.next()

    def loadResource(self, kind: int, name: QUrl | str) -> Any:
        if kind != QTextDocument.ResourceType.ImageResource:
            return None
        picture, ratio = QImage(self.file.parent / QUrl(name).path()), self.devicePixelRatioF()
        if not picture.isNull():
            smooth = Qt.TransformationMode.SmoothTransformation
            picture = picture.scaledToWidth(round(_WIDEST_PICTURE * ratio), smooth)
            picture.setDevicePixelRatio(ratio)
        return picture

    def _style(self) -> None:
        """Give headings and tables some room, which Qt's reading of Markdown does not."""
        document = self.document()
        block = document.begin()
        while block.isValid():
            look = block.blockFormat()
            look.setNonBreakableLines(False)
            if look.headingLevel() > 1:
                look.setTopMargin(20)
            QTextCursor(block).setBlockFormat(look)
            block = block.next()
        for frame in document.rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table = frame.format()
                table.setCellPadding(5)
                table.setBorderCollapse(True)
                table.setBorder(1)
                table.setBorderBrush(QColor(colours().line))
                frame.setFormat(table)
