"""Setting simple HTML as a PDF, with Qt's text engine for its handling of every script."""

import html
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from PySide6.QtCore import QBuffer, QEventLoop, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

from earlab.core.progress import Progress, Step

WIDTH = 640  # Of the text, in the units of an <img> tag.
_FOOTER = 34
_STYLE = """
h1 { font-size: 20pt; font-weight: 600; margin-bottom: 2px; }
h2 { font-weight: 600; color: #0b4f7c; margin-top: 18px; margin-bottom: 4px; }
h3 { font-weight: 600; margin-top: 12px; margin-bottom: 3px; }
p, li { margin-top: 3px; margin-bottom: 3px; }
table { border-collapse: collapse; margin-top: 3px; margin-bottom: 5px; }
td, th { padding: 2px 5px; vertical-align: top; }
.grid { border-bottom: 1px solid #d0d4d9; }
th { background-color: #eef1f4; font-weight: 600; text-align: left; }
.muted { color: #5c646d; }
.small { font-size: 7pt; }
code { font-size: 7.5pt; }
"""


class Html(str):
    """Markup of our own. Any other string is escaped wherever it goes."""


def text(*parts: object) -> Html:
    """Join parts, keeping users' text as text, with its line breaks."""
    return Html(
        "".join(
            part if isinstance(part, Html) else html.escape(str(part)).replace("\n", "<br>")
            for part in parts
        )
    )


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


@contextmanager
def fonts() -> Iterator[None]:
    """Give Qt's fonts the application that they need, with no display and no widgets."""
    if QGuiApplication.instance():
        QEventLoop()  # Gives a worker thread the dispatcher that the layout's timers ask for.
        yield
        return
    # Elsewhere the native platform needs no display, and the offscreen one finds no fonts.
    app = QGuiApplication(["earlab", *(["-platform", "offscreen"] * (sys.platform == "linux"))])
    try:
        yield
    finally:
        app.shutdown()


class Pages:
    """A document being put together. Make and use it inside `fonts`."""

    def __init__(self) -> None:
        self._parts: list[Html] = []
        self._images: list[QImage] = []

    def add(self, *parts: Html) -> None:
        """Append markup."""
        self._parts += parts

    def picture(self, image: QImage, width: int) -> Html:
        """Return the markup that shows an image."""
        self._images.append(image)
        height = round(width * image.height() / image.width())
        return Html(f"<img src='figure:{len(self._images)}' width={width} height={height}>")

    def to_pdf(self, title: str, footer: str, progress: Progress) -> bytes:
        """Return A4 pages, each with the footer and its number."""
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        writer = QPdfWriter(buffer)
        writer.setTitle(title)
        writer.setCreator("EarLab")
        writer.setResolution(96)
        writer.setPageSize(QPageSize(QPageSize.PageSizeId.A4))
        writer.setPageMargins(QMarginsF(20, 18, 20, 12), QPageLayout.Unit.Millimeter)
        page = QSizeF(writer.width(), writer.height() - _FOOTER)
        document = self._document(writer, page)
        context = QAbstractTextDocumentLayout.PaintContext()
        context.palette.setColor(QPalette.ColorRole.Text, QColor("black"))
        with QPainter(writer) as painter:
            painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
            for number in range(count := document.pageCount()):
                progress(Step("Writing pages", number, count))
                if number:
                    writer.newPage()
                context.clip = QRectF(0, number * page.height(), page.width(), page.height())
                painter.save()
                painter.translate(0, -context.clip.top())
                painter.setClipRect(context.clip)
                document.documentLayout().draw(painter, context)
                painter.restore()
                _paint_footer(painter, page, footer, f"Page {number + 1} of {count}")
        return bytes(buffer.data().data())

    def _document(self, writer: QPdfWriter, page: QSizeF) -> QTextDocument:
        document = QTextDocument()
        document.documentLayout().setPaintDevice(writer)
        document.setDefaultFont(_font(9))
        document.setUseDesignMetrics(True)
        document.setDefaultStyleSheet(_STYLE)
        document.setDocumentMargin(0)
        for number, image in enumerate(self._images, 1):
            kind = QTextDocument.ResourceType.ImageResource
            document.addResource(kind, QUrl(f"figure:{number}"), image)
        document.setHtml("".join(self._parts))
        document.setPageSize(page)
        return document


def _font(points: float) -> QFont:
    font = QFont()
    font.setPointSizeF(points)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    font.setFeature(QFont.Tag.fromString("liga"), 0)  # A joined "ff" would spoil a copied hash.
    return font


def _paint_footer(painter: QPainter, page: QSizeF, left: str, right: str) -> None:
    align = Qt.AlignmentFlag
    painter.setFont(_font(7))
    painter.setPen(QColor("#5c646d"))
    box = QRectF(0, page.height(), page.width(), _FOOTER)
    painter.drawText(box, align.AlignLeft | align.AlignBottom, left)
    painter.drawText(box, align.AlignRight | align.AlignBottom, right)
