"""Setting simple HTML as a PDF, with Qt's text engine for its handling of every script.

Every length is in pixels of the page, at `_DPI`, and the typeface comes with EarLab's libraries.
So the pages are the same on every system, whatever its screen and its fonts.
"""

import html
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QEventLoop, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QFontDatabase,
    QGuiApplication,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
    QTextTable,
)

from earlab.core.progress import Progress, Step

WIDTH, HEIGHT = 980, 1470  # Of the text.
_DPI, _FOOTER, _GAP = 144, 44, 16
_LEAST_ROWS, _MOST_ROWS = 3, 80  # Of a table, on one page.
_KEPT_WHOLE = 0.45  # The share of a page up to which a group moves on, sooner than be split.
_OVERRIDES = re.compile("[\u202a-\u202e\u2066-\u2069]")  # They would turn round all that follows.
_END_OF_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufefc](?=[):;\n]|$)")
_FAMILY = "DejaVu Sans"
_STYLE = """
p, li { margin-top: 4px; margin-bottom: 4px; }
.title { font-size: 34px; font-weight: 700; }
.part { font-size: 27px; font-weight: 700; }
.section { font-size: 20px; font-weight: 700; color: #0b4f7c; }
.heading { font-weight: 700; }
table { border-collapse: collapse; }
td, th { padding: 3px 6px; vertical-align: top; }
.grid { border-bottom: 1px solid #c8cdd3; }
th { background-color: #eef1f4; font-weight: 700; text-align: left; }
.muted { color: #545c65; }
.small { font-size: 15px; }
.tiny { font-size: 13px; }
"""


class Html(str):
    """Markup of our own. Any other string is escaped wherever it goes."""


def text(*parts: object) -> Html:
    """Join parts, keeping users' text as text, with its line breaks."""
    return Html("".join(part if isinstance(part, Html) else _escaped(str(part)) for part in parts))


def _escaped(words: str) -> str:
    # Without the mark, numbers that follow Arabic or Hebrew would be set in reverse order.
    words = _END_OF_RIGHT_TO_LEFT.sub("\\g<0>\N{LEFT-TO-RIGHT MARK}", _OVERRIDES.sub("", words))
    return html.escape(words).replace("\n", "<br>")


def tag(name: str, *parts: object) -> Html:
    """Wrap parts in an element, such as ``tag("p class=muted", ...)``."""
    return Html(f"<{name}>{text(*parts)}</{name.split()[0]}>")


def table(
    widths: Sequence[int], head: Sequence[str], rows: Iterable[Sequence[object]], style: str = ""
) -> Html:
    """Return a ruled table whose head repeats on each page. `widths` are in percent."""

    def line(cell: str, values: Sequence[object]) -> Html:
        pairs = zip(widths, values, strict=True)
        return tag("tr", *(tag(f"{cell} class='grid {style}' width={w}%", v) for w, v in pairs))

    top = tag("thead", line("th", head)) if head else ""
    return tag("table width=100%", top, *(line("td", row) for row in rows))


def columns(widths: Sequence[int], *cells: object) -> Html:
    """Return cells side by side, with no rules. `widths` are in percent."""
    parts = (tag(f"td width={width}%", cell) for width, cell in zip(widths, cells, strict=True))
    return tag("table width=100%", tag("tr", *parts))


def section(*title: object) -> Html:
    """Return a section's title."""
    return tag("p class=section", *title)


@contextmanager
def fonts() -> Iterator[None]:
    """Give Qt's fonts the application that they need, with no display and no widgets."""
    app = None
    if QGuiApplication.instance():
        QEventLoop()  # Gives a worker thread the dispatcher that the layout's timers ask for.
    else:
        if sys.platform == "win32":  # Off screen, Qt looks only here for other scripts' fonts.
            os.environ.setdefault("QT_QPA_FONTDIR", str(Path(os.environ["SYSTEMROOT"], "Fonts")))
        app = QGuiApplication(["earlab", "-platform", "offscreen"])
    try:
        _add_fonts()
        yield
    finally:
        if app:
            app.shutdown()


def font(pixels: int) -> QFont:
    """Return the report's typeface. Call it inside `fonts`."""
    made = QFont(_FAMILY)
    made.setPixelSize(pixels)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    made.setFeature(QFont.Tag.fromString("liga"), 0)  # A joined "ff" would spoil a copied hash.
    return made


class _Piece(NamedTuple):
    """The part of a document that lies on a page: its line `start` goes at the page's `top`."""

    document: QTextDocument
    start: float
    top: float


class Pages:
    """A document being put together, in type of `size` pixels. Make and use it inside `fonts`."""

    def __init__(self, size: int = 16) -> None:
        self.size = size
        self._pages: list[list[_Piece]] = [[]]
        self._used = 0.0
        self._images: list[QImage] = []

    def __len__(self) -> int:
        return len(self._pages)

    def new_page(self) -> None:
        """Go on at the top of a page."""
        if self._pages[-1]:
            self._pages.append([])
        self._used = 0

    def add(self, *parts: Html, gap: int = _GAP) -> None:
        """Append a group after a `gap`. Unless it is long, it stays together on one page.

        Its first part, which is often a title, is never left alone at the foot of a page.
        """
        document = self._document(text(*parts))
        top, height = self._used + gap if self._used else 0, document.size().height()
        if top + height > HEIGHT and (height < _KEPT_WHOLE * HEIGHT or top > 0.8 * HEIGHT):
            self.new_page()
            top = 0
        if top + height <= HEIGHT:
            self._pages[-1].append(_Piece(document, 0, top))
            self._used = top + height
            return
        # Qt breaks the pages itself, below a blank that stands for what this page already holds.
        blank = tag(f"p style='margin: 0; line-height: {round(top) + 1}px'", "\N{NO-BREAK SPACE}")
        document = self._document(text(blank, *parts))
        document.setPageSize(QSizeF(WIDTH, HEIGHT))
        first_part = self._document(text(blank, parts[0]))
        if top and parts[1:] and _blocks_on_first_page(document) <= first_part.blockCount():
            self.new_page()
            self.add(*parts)
            return
        for number in range(document.pageCount()):
            if number:
                self.new_page()
            self._pages[-1].append(_Piece(document, number * HEIGHT, 0))
        end = document.documentLayout().blockBoundingRect(document.lastBlock()).bottom()
        self._used = min(max(end - (document.pageCount() - 1) * HEIGHT, 1), HEIGHT)

    def add_table(
        self,
        lead: Html,
        widths: Sequence[int],
        head: Sequence[str],
        rows: Sequence[Sequence[object]],
        style: str = "",
    ) -> None:
        """Append a `table` under its `lead`, such as a title. A page ends only between rows."""
        start = 0
        while start < len(rows):
            some = rows[start : start + _MOST_ROWS]
            document = self._document(text(lead, table(widths, head, some, style)))
            room = HEIGHT - (self._used + _GAP if self._used else 0)
            count = sum(bottom <= room for bottom in _row_bottoms(document)[bool(head) :])
            if self._used and count < min(_LEAST_ROWS, len(some)):
                self.new_page()
                continue
            count = max(count, 1)  # A row that is taller than a page has to be split.
            self.add(lead, table(widths, head, some[:count], style))
            start, lead = start + count, text()

    def picture(self, image: QImage, width: int, height: int = HEIGHT // 3) -> Html:
        """Return the markup that shows an image, as large as fits within a size."""
        self._images.append(image)
        size = QSizeF(image.size()).scaled(width, height, Qt.AspectRatioMode.KeepAspectRatio)
        across, down = (max(1, round(side)) for side in (size.width(), size.height()))
        return Html(f"<img src='figure:{len(self._images)}' width={across} height={down}>")

    def to_pdf(self, title: str, footer: str, progress: Progress) -> bytes:
        """Return A4 pages, each with the footer and its number."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setTitle(title)
        writer.setCreator("EarLab")
        writer.setResolution(_DPI)
        writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
        writer.setPageMargins(QMarginsF(18.5, 17, 17, 10), QPageLayout.Unit.Millimeter)
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            for number, pieces in enumerate(self._pages):
                progress(Step("Writing pages", number, len(self)))
                if number:
                    writer.newPage()
                for piece in pieces:
                    _paint_piece(painter, piece)
                _paint_footer(painter, footer, f"Page {number + 1} of {len(self)}")
        return bytes(buffer.data().data())

    def _document(self, markup: Html) -> QTextDocument:
        # Given a paint device, Qt would scale lengths by that device's DPI over the screen's.
        document = QTextDocument()
        document.setDefaultFont(font(self.size))
        document.setUseDesignMetrics(True)
        document.setDefaultStyleSheet(_STYLE)
        document.setDocumentMargin(0)
        document.setIndentWidth(24)
        for number, image in enumerate(self._images, 1):
            kind = QTextDocument.ResourceType.ImageResource
            document.addResource(kind, QUrl(f"figure:{number}"), image)
        document.setHtml(markup)
        document.setTextWidth(WIDTH)
        return document


def _blocks_on_first_page(document: QTextDocument) -> int:
    """Count the paragraphs, with text or a picture, whose first lines lie on the first page."""
    layout, count = document.documentLayout(), 0
    for number in range(document.blockCount()):
        block = document.findBlockByNumber(number)
        top = layout.blockBoundingRect(block).top()
        if block.text() and top + block.layout().lineAt(0).y() < HEIGHT:
            count += 1
    return count


def _row_bottoms(document: QTextDocument) -> list[float]:
    """Return where each row of a document's last table ends."""
    grid, layout = document.rootFrame().childFrames()[-1], document.documentLayout()
    assert isinstance(grid, QTextTable)
    starts = (grid.cellAt(row, 0).firstCursorPosition().block() for row in range(1, grid.rows()))
    return [*(layout.blockBoundingRect(block).top() for block in starts), document.size().height()]


def _add_fonts() -> None:
    import matplotlib

    if _FAMILY not in QFontDatabase.applicationFontFamilies(0):
        for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
            path = Path(matplotlib.get_data_path(), "fonts", "ttf", name)
            QFontDatabase.addApplicationFont(str(path))


def _paint_piece(painter: QPainter, piece: _Piece) -> None:
    context = QAbstractTextDocumentLayout.PaintContext()
    context.palette.setColor(QPalette.ColorRole.Text, QColor("black"))
    context.clip = QRectF(0, piece.start, WIDTH, HEIGHT - piece.top)
    painter.save()
    painter.translate(0, piece.top - piece.start)
    painter.setClipRect(context.clip)
    piece.document.documentLayout().draw(painter, context)
    painter.restore()


def _paint_footer(painter: QPainter, left: str, right: str) -> None:
    align = Qt.AlignmentFlag
    painter.setFont(font(13))
    painter.setPen(QColor("#545c65"))
    box = QRectF(0, HEIGHT, WIDTH, _FOOTER)
    painter.drawText(box, align.AlignLeft | align.AlignBottom, left)
    painter.drawText(box, align.AlignRight | align.AlignBottom, right)
