from unicodedata import normalize

import pytest

from earlab.core.errors import FileError
from earlab.workspace.datasets import read_people


def subjects(folder, paths, rule=None):
    for path in paths.split():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()
    found = {x.image.relative_to(folder).as_posix(): x.subject for x in read_people(folder, rule)}
    return " ".join(found[path] or "-" for path in paths.split())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("R01/a.jpg R02/a.jpg loose.jpg", "R01 R02 -"),
        ("train/R01/a.jpg test/R01/b.jpg val/R02/a.jpg", "R01 R01 R02"),
        ("train/Anna/a.jpg extra/Anna/b.jpg", "Anna Anna"),
        ("Left_Ears/Anna/a.jpg R/Anna/a.jpg", "Anna Anna"),
        ("Anna/left/a.jpg Anna/right/a.jpg Bo/left/a.jpg", "Anna Anna Bo"),
        ("Images/train2017/session_1/007/a.jpg Images/val/session_2/7/a.jpg", "007 7"),
        ("Anna/2021-03-04/a.jpg Anna/2022-01-01/a.jpg", "Anna Anna"),
        ("north/R01/R01-left.jpg south/R01/R01_2.jpg south/R02/R02.jpg", "R01 R01 R02"),
        ("Anna/a.jpg Anna/old/b.jpg Bo/a.jpg", "Anna Anna Bo"),
        ("Val/a.jpg Dev/a.jpg Bo/a.jpg", "Val Dev Bo"),
        ("001_1.bmp 001_2.bmp 002_1.bmp", "001 001 002"),
        ("000_back_ear.jpg 000_zoom_ear.jpg 001_up_ear.jpg", "000 000 001"),
        ("R01-left.jpg R02-left.jpg", "R01 R02"),
        ("anna_1.jpg Anna_2.jpg bo_1.jpg", "Anna Anna bo"),
        ("subject_12_left.jpg subject_13_left.jpg", "12 13"),
        ("train/001_1.bmp test/001_2.bmp test/002_1.bmp", "001 001 002"),
    ],
)
def test_folders_as_people_have_them(tmp_path, paths, expected):
    assert subjects(tmp_path, paths) == expected


@pytest.mark.parametrize(
    "paths",
    [
        "IMG_0001.jpg IMG_0002.jpg DSC_0003.jpg",
        "2021-03-04_1.jpg 2022-03-04_1.jpg 2022-03-04_2.jpg",
        "anna_berg_1.jpg anna_lund_1.jpg bo_ek_1.jpg",
        "0001.jpg 0002.jpg",
        "train/a.jpg test/b.jpg",
    ],
)
def test_names_that_say_nothing_sure_are_refused(tmp_path, paths):
    with pytest.raises(FileError, match="do not plainly say who"):
        subjects(tmp_path, paths)


def test_two_levels_that_could_be_people_are_refused_until_a_rule_says_which(tmp_path):
    paths = "Oslo/Anna/a.jpg Oslo/Bo/a.jpg Bergen/Anna/a.jpg"
    with pytest.raises(FileError, match="could be Bergen or Anna"):
        subjects(tmp_path, paths)
    assert subjects(tmp_path, paths, "folder") == "Anna Bo Anna"
    assert subjects(tmp_path, paths, "top") == "Oslo Oslo Bergen"
    assert read_people(tmp_path, "folder")[0].attributes == {"folder": "Bergen"}


def test_a_name_typed_in_two_ways_is_one_subject(tmp_path):
    names = ["José Ek", normalize("NFD", "José\u00a0Ek"), "JOSÉ  EK"]
    rows = "".join(f"{number}.jpg,{name}\n" for number, name in enumerate(names))
    (tmp_path / "people.csv").write_text(f"image,subject\n{rows}", "utf-8")
    assert {x.subject for x in read_people(tmp_path / "people.csv")} == {"José Ek"}


def test_a_few_folders_of_many_peoples_flat_names_are_not_taken_for_people(tmp_path):
    paths = " ".join(f"{site}/00{n}_{k}.bmp" for site in ("a", "b") for n in range(6) for k in "12")
    with pytest.raises(FileError, match="could be a or 000"):
        subjects(tmp_path, paths)
    assert subjects(tmp_path, paths, "prefix").startswith("000 000 001")
