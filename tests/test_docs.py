"""The manual's ```sh blocks run as written, a page at a time, beside the sample data."""

import doctest
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import earlab
from earlab.cli import main
from earlab.cli.app import COMMANDS
from earlab.core.files import shipped
from earlab.gui.shell.manual import slug

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def modules_with_examples():
    package = Path(earlab.__file__).parent
    paths = (path for path in sorted(package.rglob("*.py")) if ">>> " in path.read_text("utf-8"))
    names = (".".join(path.relative_to(package.parent).with_suffix("").parts) for path in paths)
    return [name.removesuffix(".__init__") for name in names]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    shutil.copytree(shipped("sample_data"), tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page",
    [page for page in sorted(DOCS.glob("*.md")) if blocks(page, "(?:sh|python)")],
    ids=lambda page: page.name,
)
def test_the_examples_run(checkout, page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        if words := shlex.split(line, comments=True):
            assert words[0] == "earlab", f"only earlab's commands can be run here: {line}"
            assert words[1:2] not in ([], ["open"]), f"this would wait on a window: {line}"
            assert main(words[1:]) == 0, line
    names = {}
    for script in blocks(page, "python"):
        exec(script, names)


def test_every_command_is_in_the_manual():
    text = (DOCS / "commands.md").read_text("utf-8")
    names = [row[0] for rows in COMMANDS.values() for row in rows]
    assert [name for name in names if not re.search(rf"`(earlab )?{name}\b", text)] == []


def test_every_public_name_is_in_the_reference():
    text = (DOCS / "python.md").read_text("utf-8")
    assert [name for name in earlab.__all__ if not re.search(rf"`(earlab\.)?{name}\b", text)] == []
    assert all(getattr(earlab, name).__doc__ for name in earlab.__all__)


def test_every_link_leads_to_a_page_and_a_heading():
    broken = []
    for page in [*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
            name, _, section = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists():
                broken.append((page.name, link))
            elif section:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
                if section not in map(slug, headings):
                    broken.append((page.name, link))
    assert broken == []


@pytest.mark.parametrize("name", modules_with_examples())
def test_the_docstrings_examples_run(name, tmp_path, monkeypatch):
    if name.startswith("earlab.training"):
        pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    failed, tried = doctest.testmod(import_module(name))
    assert tried and not failed
