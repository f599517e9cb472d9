import csv
import io
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from earlab.core.errors import FileError
from earlab.core.geometry import Ellipse
from earlab.core.names import clean_name
from earlab.core.sample import Sample
from earlab.workspace.formats.manifest import (
    format_manifest,
    parse_manifest,
    read_manifest,
    write_manifest,
)

HEADER = "image,subject,side,cx,cy,semi_major,semi_minor,angle,view\n"
ROW = "a/b.jpg,007,left,1200.5,80.25,40,20,-10,profile\n"
CLEAN = HEADER + ROW
GERMAN = CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25")


def read(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("image,subject", "IMAGE,Subject").replace("semi_major", "Semi major"),
        CLEAN.replace("left", "L").replace("-10", "−10°"),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("1200.5", '"1,200.5"'),
        CLEAN.replace("\n", ",,\n"),
        "Ears, spring\n\n" + HEADER + ",,,\n\n" + HEADER + ROW + "\n",
        CLEAN + "Total,,,1200.5,80.25,40,20,-10,\n",
        CLEAN.replace("80.25", "\uff180.25").replace("left", "Left."),
        GERMAN,
        "sep=;\n" + GERMAN.replace("1200,5", "1.200,5"),
    ],
)
def test_spreadsheets_give_the_same_labels(tmp_path, text):
    ellipse = Ellipse(1200.5, 80.25, 40, 20, -10)
    assert read(tmp_path, text) == [
        Sample(tmp_path / "a" / "b.jpg", "007", "left", ellipse, {"view": "profile"})
    ]


@pytest.mark.parametrize(("cell", "value"), [("1.200", 1200), ("1,200", 1.2)])
def test_other_numbers_tell_what_a_mark_means(tmp_path, cell, value):
    assert read(tmp_path, GERMAN.replace("1200,5", cell))[0].ellipse.cx == value


def test_accents_are_the_same_however_they_are_stored(tmp_path):
    (tmp_path / "\xe9.png").touch()
    (sample,) = read(tmp_path, "image,subject\ne\u0301.png,Zoe\u0308")
    assert (sample.image.is_file(), sample.subject) == (True, "Zo\xeb")


def test_only_the_image_is_required(tmp_path):
    assert read(tmp_path, "image\nx.png\n") == [Sample(tmp_path / "x.png")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("file,subject\na.jpg,1\n", "column named 'image'"),
        ("image,Side,side\n", "two columns"),
        (CLEAN.replace("left", "up"), "line 2: side"),
        (CLEAN.replace("80.25", ""), "line 2: .* no cy"),
        (CLEAN.replace("80.25", "inf"), "line 2: cy"),
        (CLEAN.replace("80.25", "80,25"), "line 2: 10 cells"),
        (CLEAN.replace(",40,", ",0,"), "line 2: .* above zero"),
        (CLEAN.replace("profile", '"open') + ROW, "line 2: a quote"),
        (HEADER + 'a.jpg,,,"1,200",80,40,20,0', "write 1200 or 1.2000"),
        (CLEAN.replace("profile", "x" * 200_000), "line 2: field larger"),
        (CLEAN.replace("profile", "é").encode("cp1252"), "line 2 is not UTF-8"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, cause):
    with pytest.raises(FileError, match=cause):
        read(tmp_path, text)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "m.csv").open("wb") as file:
        file.truncate(300_000_000)
    with pytest.raises(FileError, match="over the limit"):
        read_manifest(tmp_path / "m.csv")


def test_images_are_named_from_the_manifests_folder(tmp_path):
    write_manifest(tmp_path / "out" / "m.csv", [Sample(tmp_path / "=a.jpg", "1")])
    assert "../=a.jpg,1" in (tmp_path / "out" / "m.csv").read_text()


@given(st.text("=+-@;,'\" \t\n\ra1é", min_size=1, max_size=8))
@example("=HYPERLINK(A1)")
@example("x;=1")
@example("'=1")
def test_text_is_never_a_formula_and_comes_back(text):
    root = Path("/").resolve()  # On Windows, it has a drive.
    sample = Sample(
        root / "a.jpg", clean_name(text) or None, attributes={"note": text, "x" + text: "1"}
    )
    written = format_manifest([sample], root)
    assert parse_manifest(written, root) == [sample]
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter):
            for cell in row if delimiter == "," else row[1:]:
                assert not cell.strip().startswith(tuple("=+-@")) or cell[1:].isdigit()
