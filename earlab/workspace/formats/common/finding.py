"""Finding the image that a label file names, where paths have changed or suffixes are left out."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path, PurePath
from unicodedata import normalize

from earlab.core.errors import FileError
from earlab.core.imaging.find import find_images
from earlab.core.imaging.load import SUFFIXES
from earlab.core.progress import Progress, Step
from earlab.workspace.formats.common.text import image_path

MASK_FOLDERS = frozenset(
    {"masks", "mask", "segmentationclass", "segmentations", "segmentation", "gt", "ground_truth"}
)
LABEL_FOLDERS = MASK_FOLDERS | {"labels", "annotations", "annotation"}
IMAGE_FOLDERS = frozenset({"images", "jpegimages", "imgs", "img"})
"""What data sets call the folders that stand side by side, in lower case."""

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
    own : collection of Path
        The label files. A mask is a picture, but never its own image.
    file_per_image : bool
        Whether each label file is about one image.
    """

    def __init__(
        self,
        labels: Path,
        images: Path | None,
        listed: Callable[[], Iterable[Path]],
        own: Collection[Path],
        file_per_image: bool,
        progress: Progress,
    ) -> None:
        self._labels, self._images, self._listed, self._progress = labels, images, listed, progress
        self._own, self._file_per_image = own, file_per_image
        self._in_folder = cache(self._index_folder)
        self._folders = cache(self._find_folders)

    def where_named(self, name: str, file: Path) -> Path | None:
        """Return the image at the place that a label file names."""
        split = "" if self._file_per_image else file.stem.rpartition("_")[2]
        for folder in self._folders(file.parent, split):
            path = image_path(folder, name)
            # Path's own test raises on odd names.
            if os.path.isfile(path) and path not in self._own:  # noqa: PTH113
                return path
            if len(alike := self._in_folder(path.parent).get(_key(path.name), [])) == 1:
                return alike[0]
        return None

    def elsewhere(self, name: str, file: Path) -> Path | None:
        """Return the one image whose path ends with the name, or that the name ends with."""
        *folders, last = re.split(r"[\\/]", _key(name))[-_DEEPEST:]
        named = [folder for folder in folders if folder not in ("", ".", "..")]
        named = named or _folded(file.parent.relative_to(self._labels), LABEL_FOLDERS)
        wanted = [folder for folder in named if folder not in IMAGE_FOLDERS]
        return _one_ending(self._under_root, wanted, last) or _one_ending(self._known, wanted, last)

    def only_image(self) -> Path | None:
        """Return the image in the images' folder, if it has just one."""
        images = {path for paths in self._in_folder(self._root).values() for path in paths}
        return images.pop() if len(images) == 1 else None

    @property
    def _root(self) -> Path:
        return self._images or self._labels

    def _find_folders(self, folder: Path, split: str) -> list[Path]:
        """Return where the usual layouts keep the images of the label files in a folder.

        `split` is the ``train`` of a file named like ``instances_train.json``.
        """
        if self._images:
            inner = folder.relative_to(self._labels).parts
            bases = [Path(self._images, *(x for x in inner if _key(x) not in LABEL_FOLDERS))]
        else:
            bases = [*_image_folders_in(folder)]
            parts = [_key(part) in LABEL_FOLDERS for part in folder.parts]
            if any(parts):
                place = len(parts) - 1 - parts[::-1].index(True)
                parent, inner = Path(*folder.parts[:place]), folder.parts[place + 1 :]
                bases += [Path(each, *inner) for each in (*_image_folders_in(parent), parent)]
        places = [place for base in bases for place in (base / split, base) if place.is_dir()]
        return list(dict.fromkeys(places if self._images else [folder, *places]))

    def _index_folder(self, folder: Path) -> Index:
        try:
            paths = (path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES)
            return _index(path for path in paths if path not in self._own)
        except (OSError, ValueError):
            return {}

    @cached_property
    def _under_root(self) -> Endings:
        root, places = self._root, [self._root]
        if not self._images and _key(root.name) in LABEL_FOLDERS:
            root, places = root.parent, [root, *_image_folders_in(root.parent)]
        paths: list[Path] = []
        with suppress(FileError):  # A folder that cannot be listed ends the search.
            for path in find_images(places):
                self._progress(Step("Looking for images", len(paths), 0))
                paths.append(path)
        return _endings((path for path in paths if path not in self._own), root)

    @cached_property
    def _known(self) -> Endings:
        return _endings(
            [] if self._images else (x for x in self._listed() if x not in self._own), None
        )


def _endings(paths: Iterable[Path], root: Path | None) -> Endings:
    endings = defaultdict(list)
    for name, files in _index(paths).items():
        for path in files:
            parts = (
                "",
                *_folded(path.parent.relative_to(root) if root else path.parent, IMAGE_FOLDERS),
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


def _image_folders_in(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if _key(child.name) in IMAGE_FOLDERS)
    except OSError:
        return []


def _key(name: str) -> str:
    return normalize("NFC", name).casefold()


def _folded(folder: PurePath, but: Collection[str]) -> list[str]:
    return [part for part in map(_key, folder.parts) if part not in but]


def _index(paths: Iterable[Path]) -> Index:
    index = defaultdict(list)
    for path in paths:
        for key in {_key(path.name), _key(path.stem)}:
            index[key].append(path)
    return index
