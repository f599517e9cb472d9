"""Subjects from the names of folders and files."""

import re
from pathlib import Path

from earlab.core.errors import EarLabError
from earlab.core.names import clean_name

PATTERNS = {
    "folder": r"([^/]+)/[^/]*$",
    "prefix": r"/([^/_. -]+)[^/]*$",
    "number": r"/[^/\d]*(\d+)[^/]*\.[^/.]*$",
}
"""The image's folder; its name up to the first separator; the first number in its name."""


def subject_from_name(image: Path, pattern: str) -> str | None:
    """Return the subject in an image's path.

    `pattern` is a name in `PATTERNS`, or a regular expression. That is searched for in the file's
    name, and its first group, or else all of it, is the subject.
    """
    try:
        if pattern in PATTERNS:
            found = re.search(PATTERNS[pattern], f"/{image.parent.name}/{image.name}")
        else:
            found = re.search(pattern, image.name)
    except re.error as error:
        raise EarLabError(f"{pattern!r} is not a regular expression: {error.msg}") from error
    subject = found[1 if found.re.groups else 0] if found else None
    return clean_name(subject or "") or None
