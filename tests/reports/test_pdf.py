import shutil
import subprocess

import pytest
from PySide6.QtGui import QImage

from earlab.core.progress import silent
from earlab.reports.pdf import HEIGHT, WIDTH, Pages, columns, fonts, section, table, tag

pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")


def tall_picture(pages):
    image = QImage(100, 100, QImage.Format.Format_Grayscale8)
    image.fill(128)
    return pages.picture(image, WIDTH, HEIGHT // 2)


BODIES = {
    "picture": lambda pages: tag("p", "Body", tall_picture(pages)),
    "sheet": lambda pages: columns((90, 10), tag("p", tall_picture(pages), "Body"), ""),
    "words": lambda pages: tag("p", "Body " * 1200),
    "table": lambda pages: table((100,), (), [["Body"]] * 40),
}


def pages_of(body, lines_before):
    with fonts():
        pages = Pages()
        pages.add(*[tag("p", "Before")] * lines_before)
        pages.add(section("Title"), BODIES[body](pages))
        document = pages.to_pdf("", "", silent)
    return subprocess.check_output(["pdftotext", "-", "-"], input=document).decode().split("\f")


@pytest.mark.parametrize("body", BODIES)
@pytest.mark.parametrize("lines_before", [25, 35, 45, 60])
def test_a_title_is_on_the_page_where_its_matter_begins(qapp, body, lines_before):
    [with_title] = [page for page in pages_of(body, lines_before) if "Title" in page]
    assert "Body" in with_title


@pytest.mark.parametrize("body", ["words", "table"])
def test_long_matter_that_can_be_split_begins_where_there_is_room(qapp, body):
    assert "Body" in pages_of(body, 40)[0]
