"""A lab's own part of every report: its name, logo, declaration and wording."""

import base64
import json
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Self

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging.load import encode_image, load_image
from earlab.core.imaging.warp import fit_within
from earlab.core.outputs import write_outputs
from earlab.workspace.cases.worksheet import CONCLUSIONS, conclusion_level
from earlab.workspace.formats.common.text import read_text

MAX_FILE_BYTES = 100_000
_LOGO_PX = 600
_MOST_CHARACTERS = {"declaration": 1200, "limits": 1200}  # The statement has only two pages.
_MOST_IN_A_LINE = 250


@dataclass(frozen=True, slots=True)
class ReportTemplate:
    """The words that a lab chooses once.

    Attributes
    ----------
    lab, address, title : str
        The head of the first page.
    same, different : str
        The two propositions.
    limits : str
        What the lab adds to the limits that every statement gives.
    declaration : str
        What the examiner signs.
    scale : mapping
        The words for any of the levels in `CONCLUSIONS`.
    logo : bytes or None
        A PNG file.
    """

    lab: str = ""
    address: str = ""
    title: str = "Ear comparison report"
    same: str = "The questioned person is the suspect."
    different: str = "The questioned person is somebody else, who is not a close relative."
    limits: str = ""
    declaration: str = (
        "The opinions given under my name are my own, and lie within my expertise. I have stated "
        "what they rest on, and anything known to me that might weaken them. I understand that my "
        "duty is to the court, and not to whoever asked for this work."
    )
    scale: Mapping[str, str] = field(default_factory=dict)
    logo: bytes | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.scale, Mapping):
            raise EarLabError("a template's scale is a table of levels and their words")
        scale = {conclusion_level(level): words for level, words in self.scale.items()}
        object.__setattr__(self, "scale", scale)
        for name, text in (self.texts() | scale).items():
            most = _MOST_CHARACTERS.get(name, _MOST_IN_A_LINE)
            if not isinstance(text, str) or len(text) > most:
                raise EarLabError(f"a template's {name} is a text of at most {most:,} characters")

    def texts(self) -> dict[str, str]:
        """Return all but the scale and the logo, by name."""
        return {each.name: getattr(self, each.name) for each in fields(self)[:-2]}

    def wording(self, level: str) -> str:
        """Return the words for a level of the examiner's scale."""
        return self.scale.get(level) or CONCLUSIONS[level]

    def level(self, level: str) -> str:
        """Return those words with the level's number, which no wording can change."""
        words = self.wording(level)
        return words if level == "unsuitable" else f"{words} ({level.replace('-', '−')})"

    def with_logo(self, path: PathLike) -> Self:
        """Return this template with the picture in a file as its logo."""
        return replace(self, logo=encode_image(fit_within(load_image(path), _LOGO_PX)))

    def to_json(self) -> str:
        """Return the form that a workspace stores."""
        logo = self.logo and base64.b64encode(self.logo).decode()
        return json.dumps(asdict(self) | {"logo": logo})

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Undo `to_json`."""
        values = json.loads(text)
        return cls(**values | {"logo": values["logo"] and base64.b64decode(values["logo"])})

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write it as TOML, with any logo beside it, for editing or for another workspace."""
        path, texts, outputs = Path(path), self.texts(), {}
        if self.logo:
            texts["logo"] = f"{path.stem}-logo.png"
            outputs[path.with_name(texts["logo"])] = self.logo
        lines = [f"{name} = {_quoted(text)}" for name, text in texts.items()]
        lines += ["", "[scale]"]
        lines += [f"{_quoted(level)} = {_quoted(self.wording(level))}" for level in CONCLUSIONS]
        write_outputs({path: "\n".join([*lines, ""]).encode(), **outputs}, force)


def read_template(path: PathLike) -> ReportTemplate:
    """Read a template's TOML file. Its `logo` names a picture, from the file's own folder."""
    path = Path(path)
    try:
        values: dict[str, Any] = tomllib.loads(read_text(path, MAX_FILE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = "Put each text in straight quotes, and write a path with /"
        raise FileError(path, f"not valid TOML: {error}. {advice}") from error
    names = [each.name for each in fields(ReportTemplate)]
    if unknown := sorted(values.keys() - names):
        raise FileError(path, f"a template has no {unknown[0]!r}: use {', '.join(names)}")
    logo = str(values.pop("logo", ""))
    try:
        template = ReportTemplate(**values)
    except EarLabError as error:
        raise FileError(path, str(error)) from error
    return template.with_logo(path.parent / logo.replace("\\", "/")) if logo else template


def _quoted(text: str) -> str:
    """Return a TOML string, whose escapes are JSON's."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
