"""Which part of a path names the subject, in a folder of people's photos.

Only plain evidence decides. A layout that can be read in two ways is refused, since a wrong guess
would put many people under one name.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from earlab.core.errors import FileError
from earlab.core.names import name_key
from earlab.core.sample import Sample
from earlab.workspace.labels.subjects import subject_from_name

TOP = "top"
"""The rule that takes the first folder below the one given. `subject_from_name` has the others."""

_GROUPING_WORDS = frozenset(
    """train training test testing val valid validation dev eval evaluation split fold set part
    batch gallery galleries probe probes query queries reference references enrol enroll enrolment
    enrollment left right side ear ears front frontal back profile quarter neutral smiling view
    session visit day cam camera indoor outdoor male female men women image images img photo photos
    picture pictures data dataset raw processed cropped crops original originals people persons
    subjects""".split()  # noqa: SIM905
)
_CAMERA_PREFIX = re.compile(r"(dsc[nf]?|pxl|pic|scan|frame|screenshot|whatsapp|capture|gopr)\d*")
_SUBJECT_WORD = re.compile(r"(subject|subj|person|id|[sp])[_. -]\d+", re.IGNORECASE)
_DATE = re.compile(r"(19|20)\d\d([-_. ]?[01]\d[-_. ]?[0-3]\d)")
_FAR_MORE = 3


class UnclearLayout(FileError):
    """A folder whose subjects only the user can point out. `doubt` says why, without the advice."""

    def __init__(self, folder: Path, doubt: str, advice: str = "") -> None:
        super().__init__(folder, f"{doubt}: {advice}" if advice else doubt)
        self.doubt = f"{folder.name} {doubt}."


def samples_in_folder(folder: Path, images: Sequence[Path], rule: str | None) -> list[Sample]:
    """Return a folder's images with their subjects, where those can be told.

    Parameters
    ----------
    folder : Path
        The folder that the user gave.
    images : sequence of Path
        The images under it.
    rule : str or None
        `TOP`, or a pattern of `subject_from_name`. With None, the layout decides.

    Returns
    -------
    list of Sample
        The folders above a subject's, such as ``train``, are kept as the attribute ``folder``.
    """
    folders = [image.relative_to(folder).parts[:-1] for image in images]
    level = 0 if rule == TOP else None if rule else _subject_level(folder, images, folders)
    if level is None:
        rule = rule or _rule_for_names(images)
    samples = []
    for image, parts in zip(images, folders, strict=True):
        if level is None:
            subject = subject_from_name(image, rule) if rule else None
            above = parts[:-1] if rule == "folder" else parts
        else:
            subject = parts[level] if len(parts) > level else None
            above = parts[:level]
        attributes = {"folder": "/".join(above)} if above else {}
        samples.append(Sample(image, subject, attributes=attributes))
    return samples


def _subject_level(
    root: Path, images: Sequence[Path], folders: Sequence[tuple[str, ...]]
) -> int | None:
    """Return how many folders lie above the subjects', or None if no folder names a subject."""
    names = [
        {parts[level] for parts in folders if len(parts) > level}
        for level in range(max(map(len, folders)))
    ]
    levels = [level for level, found in enumerate(names) if not all(map(_is_grouping, found))]
    if not levels:
        return None
    if len(levels) == 1:
        _refuse_if_names_are_people(root, images, folders, levels[0])
        return levels[0]
    upper, lower = levels[:2]
    if 2 * sum(map(_is_grouping, names[upper])) >= len(names[upper]) and len(levels) == 2:
        return lower
    with_own_images = {parts[upper] for parts in folders if upper < len(parts) <= lower}
    if 2 * len(with_own_images) >= len(names[upper]) or _named_in_files(images, folders, upper):
        return upper
    for level in levels[1:]:
        # An album's name may be in its files' names too, so only ids count here.
        if all(map(_has_digit, names[level])) and _named_in_files(images, folders, level):
            return level
    if len(names[upper]) >= _FAR_MORE * max(2, len(names[lower])):
        return upper
    example = next(parts for parts in folders if len(parts) > lower)
    raise UnclearLayout(
        root,
        f"has folders within folders, such as {'/'.join(example)}, and the subject could be "
        f"{example[upper]} or {example[lower]}",
        "say which with --subjects top or --subjects folder, or give a manifest",
    )


def _refuse_if_names_are_people(
    root: Path, images: Sequence[Path], folders: Sequence[tuple[str, ...]], level: int
) -> None:
    """Refuse a few folders that each seem to hold many people, as in ``north/001_1.bmp``."""
    named = [
        (parts[level], image)
        for image, parts in zip(images, folders, strict=True)
        if len(parts) > level
    ]
    pairs = {(folder, subject_from_name(image, "prefix") or "") for folder, image in named}
    ids, groups = {prefix for _, prefix in pairs}, {folder for folder, _ in pairs}
    are_many = len(ids) >= _FAR_MORE * max(2, len(groups)) and len(named) >= 2 * len(pairs)
    if are_many and all(map(_has_digit, ids)) and _rule_for_names(images):
        folder, image = named[0]
        raise UnclearLayout(
            root,
            f"has files such as {folder}/{image.name}, and the subject could be {folder} or "
            f"{subject_from_name(image, 'prefix')}",
            "say which with --subjects folder or --subjects prefix, or give a manifest",
        )


def _rule_for_names(images: Sequence[Path]) -> str | None:
    """Return the rule that finds the subjects in names such as ``001_1.bmp``, if one does."""
    if all(_SUBJECT_WORD.match(image.name) for image in images):
        return "number"
    prefixes, plain = set(), True
    for image in images:
        prefix = subject_from_name(image, "prefix") or ""
        rest = image.stem[len(prefix) :]
        key = name_key(prefix)
        if not (prefix and rest) or _is_grouping(prefix) or _CAMERA_PREFIX.fullmatch(key):
            return None
        if _DATE.match(image.name):
            return None
        is_plain = _GROUPING_WORDS.union("lr").issuperset(_words(rest))
        if not (is_plain or _has_digit(prefix)):
            return None  # In "anna_berg_1", the prefix is only a part of the name.
        plain = plain and is_plain and len(re.findall(r"\d+", rest)) < 2
        prefixes.add(key)
    repeated = len(prefixes) < len(images)
    return "prefix" if len(prefixes) > 1 and (repeated or plain) else None


def _named_in_files(images: Sequence[Path], folders: Sequence[tuple[str, ...]], level: int) -> bool:
    """Say whether most files' names begin with the name of their folder at this level."""
    named = 0
    for image, parts in zip(images, folders, strict=True):
        if len(parts) > level:
            begins = re.escape(name_key(parts[level])) + "[_. -]"
            named += bool(re.match(begins, name_key(image.name)))
    return 2 * named > len(images)


def _is_grouping(name: str) -> bool:
    """Say whether a folder's name is that of a split, side, view or occasion."""
    if name.lower() in ("l", "r") or _DATE.fullmatch(name):
        return True
    words = _words(name)
    return bool(words) and _GROUPING_WORDS.issuperset(words)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", name.lower())


def _has_digit(name: str) -> bool:
    return any(map(str.isdigit, name))
