"""Finding the image that a label file names, where paths have changed or suffixes are left out."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePath

from earlab.core.errors import FileError
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import SUFFIXES
from earlab.core.progress import Progress, Step
from earlab.workspace.formats.common.text import image_path

_DEEPEST = 32

Index = dict[str, list[Path]]
Endings = dict[tuple[str, ...], list[Path]]
"""Images by each ending of their path. A whole path is also listed after an empty part."""


class ImageFinder:
    """Looks where the name points, then elsewhere under a folder, then in the workspace.

    Parameters
    ----------
    labels : Path
        The folder that holds the label files.
    images : Path, optional
        The images' folder, if they are not beside the labels.
    listed : callable
        Gives the images that the workspace already has.
    """

    def __init__(
        self,
        labels: Path,
        images: Path | None,
        listed: Callable[[], Iterable[Path]],
        progress: Progress,
    ) -> None:
        self._labels, self._images, self._listed, self._progress = labels, images, listed, progress
        self._in_folder = cache(_index_folder)

    def where_named(self, name: str, file: Path) -> Path | None:
        """Return the image at the place that a label file names."""
        for folder in self._folders(file.parent):
            path = image_path(folder, name)
            if os.path.isfile(path) and path != file:  # noqa: PTH113  Path's raises on odd names.
                return path
            if len(alike := self._in_folder(path.parent).get(path.name.casefold(), [])) == 1:
                return alike[0]
        return None

    def elsewhere(self, name: str, file: Path) -> Path | None:
        """Return the one image whose path ends with the name, or that the name ends with."""
        *folders, last = re.split(r"[\\/]", name.casefold())[-_DEEPEST:]
        named = [folder for folder in folders if folder not in ("", ".", "..")]
        named = named or _folded(file.parent.relative_to(self._labels), "labels")
        wanted = [folder for folder in named if folder != "images"]
        return _one_ending(self._under_root, wanted, last) or _one_ending(self._known, wanted, last)

    def only_image(self) -> Path | None:
        """Return the image in the images' folder, if it has just one."""
        images = {path for paths in self._in_folder(self._root).values() for path in paths}
        return images.pop() if len(images) == 1 else None

    @property
    def _root(self) -> Path:
        return self._images or self._labels

    def _folders(self, folder: Path) -> list[Path]:
        if self._images:
            inner = folder.relative_to(self._labels).parts
            return [Path(self._images, *(part for part in inner if part != "labels"))]
        parts = list(folder.parts)
        if "labels" not in parts:
            return [folder]
        parts[-1 - parts[::-1].index("labels")] = "images"
        return [folder, Path(*parts)]

    @cached_property
    def _under_root(self) -> Endings:
        paths: list[Path] = []
        with suppress(FileError):  # A folder that cannot be listed ends the search.
            for path in find_images([self._root]):
                self._progress(Step("Looking for images", len(paths), 0))
                paths.append(path)
        return _endings(paths, self._root)

    @cached_property
    def _known(self) -> Endings:
        return _endings([] if self._images else self._listed(), None)


def _endings(paths: Iterable[Path], root: Path | None) -> Endings:
    endings = defaultdict(list)
    for name, files in _index(paths).items():
        for path in files:
            parts = (
                "",
                *_folded(path.parent.relative_to(root) if root else path.parent, "images"),
                name,
            )
            for start in range(len(parts)):
                endings[parts[start:]].append(path)
    return endings


def _one_ending(endings: Endings, folders: list[str], name: str) -> Path | None:
    keys = [
        (*folders, name),
        *(("", *folders[start:], name) for start in range(1, len(folders) + 1)),
    ]
    found = next(filter(None, map(endings.get, keys)), [])
    return found[0] if len(found) == 1 else None


def _folded(folder: PurePath, but: str) -> list[str]:
    return [part for part in map(str.casefold, folder.parts) if part != but]


def _index_folder(folder: Path) -> Index:
    try:
        return _index(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
    except (OSError, ValueError):
        return {}


def _index(paths: Iterable[Path]) -> Index:
    index = defaultdict(list)
    for path in paths:
        for key in {path.name.casefold(), path.stem.casefold()}:
            index[key].append(path)
    return index
