"""A data set that is ready to train on: images or crops, labels and masks, in splits."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import cv2
import PIL.Image
from PIL.ExifTags import Base as Tag

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, write_atomically
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import encode_image, image_size, load_image
from earlab.core.imaging.warp import resample
from earlab.core.names import name_key
from earlab.core.normalize import square_view
from earlab.core.outputs import OutputRefused, check_outputs
from earlab.core.parallel import threads
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.export_card import Dataset, SplitSize, format_card
from earlab.workspace.export_splits import SPLITS, deal, linked_groups
from earlab.workspace.formats.catalogue import FORMATS
from earlab.workspace.formats.common import parts
from earlab.workspace.formats.common.document import Format, Item, Writing
from earlab.workspace.formats.common.text import encode_text
from earlab.workspace.formats.exporting import (
    Labelled,
    current_labels,
    nothing_to_write,
    unsettled_notes,
    writing_of,
)
from earlab.workspace.formats.tools.coco import COCO
from earlab.workspace.formats.tools.png_masks import encode_mask
from earlab.workspace.formats.tools.tables import MANIFEST
from earlab.workspace.labels import Label, Labels

DATASET_FORMATS = ("coco", "yolo", "yolo-obb", "yolo-seg", "yolo-pose", "csv")
"""The names in `FORMATS` that a data set's labels can have."""

CROP_SIZE = 256
_CROP_LENGTH = 200  # The ear's length in a crop, in pixels.
_FILE_LIST = ".earlab-dataset.json"
_UNSAFE = re.compile(r"[^\w.-]+")
_LONGEST_STEM = 60


def export_dataset(
    labels: Labels,
    folder: PathLike,
    format: str = "coco",
    crops: bool = False,
    splits: Sequence[float] = (80, 10, 10),
    seed: int = 0,
    force: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Write a workspace's checked images with their labels and masks, in splits, with a card.

    No person, no clip and no copy of a photo is in two splits.

    Parameters
    ----------
    labels : Labels
        A workspace's `labels`.
    folder
        A new or empty folder.
    format : str
        One of `DATASET_FORMATS`. Each split also gets a manifest.
    crops : bool
        Whether to write an upright crop of each ear, `CROP_SIZE` pixels square, for the photos.
    splits : sequence of float
        The shares of the images for training, validation and testing.
    seed : int
        Another number gives another split.
    force : bool
        Whether to replace an earlier data set in the folder. Other files are never touched.
    progress : callable
        Hears of each step, and can cancel.

    Returns
    -------
    Dataset
        What was written.
    """
    if format not in DATASET_FORMATS:
        raise EarLabError(f"a data set is in one of {', '.join(DATASET_FORMATS)}, not {format!r}")
    folder, chosen = Path(folder).resolve(), FORMATS[format]
    earlier = _earlier_files(folder, force)
    check_outputs(earlier, force, (image.location for image in labels.images))
    images, left_out, notes = _usable(labels, chosen, crops, progress)
    notes += unsettled_notes(labels, images)
    split_of = deal(linked_groups(_ties(labels, images, progress)), splits, seed)
    check_outputs([folder / "images" / _FILE_LIST])  # It refuses a workspace's own folders.
    for path in earlier:
        path.unlink()

    writer = _Writer(folder, chosen, crops)
    jobs = [
        (each, split_of[each[0].id], stem)
        for each, stem in zip(images, _unique_stems(images), strict=True)
    ]
    items: dict[str, list[Item]] = {name: [] for name in SPLITS}
    try:
        with threads() as workers, closing(workers.submit_all(writer.add_image, jobs)) as tasks:
            for done, (_, task) in enumerate(tasks):
                progress(Step("Writing images", done, len(jobs)))
                split, found = task.result()
                if isinstance(found, str):
                    left_out.append(found)
                else:
                    items[split] += found
        items = {name: found for name, found in items.items() if found}
        if not items:
            raise EarLabError(f"none of the images can be read; the last is {left_out[-1]}")
        writing = writer.add_labels(items, labels.scheme.point_names)
        notes += _warnings(items, splits)
        sizes = {name: _size_of(found) for name, found in items.items()}
        report = Dataset(folder, sizes, left_out, notes)
        ears = [label for found in items.values() for item in found for label in item.ears]
        writer.put("README.md", format_card(report, format, crops, seed, ears, writing))
    finally:
        writer.finish()
    return report


class _Writer:
    """Writes a data set's files, and remembers them so that another export can replace them."""

    def __init__(self, folder: Path, format: Format, crops: bool) -> None:
        self._folder, self._format, self._crops = folder, format, crops
        self._written: list[str] = []

    def put(self, name: str, content: str | bytes) -> Path:
        """Write a file, which must be new."""
        path = self._folder / name
        if os.path.lexists(path):
            raise OutputRefused(path, "is not the data set's own file, and is never overwritten")
        write_atomically(path, content if isinstance(content, bytes) else encode_text(content))
        self._written.append(name)
        return path

    def finish(self) -> None:
        """Write the list of files."""
        write_atomically(self._folder / _FILE_LIST, json.dumps(sorted(self._written)).encode())

    def add_image(self, job: tuple[Labelled, str, str]) -> tuple[str, list[Item] | str]:
        """Write a photo or its crops, with masks. Return the split, and the items or a failure."""
        (image, labels), split, stem = job
        try:
            pictures = list(self._pictures(image.path, labels, stem))
        except FileError as error:
            return split, f"{error}; left out"
        items = []
        for name, content, size, found in pictures:
            path = self.put(f"images/{split}/{name}", content)
            ears = list(filter(self._format.holds, found))
            items.append(Item(path, name, path.stem, size, found, ears))
            if all(map(parts.has_region, ears)):
                regions = [parts.mask_of(label, size) for label in ears]
                self.put(f"masks/{split}/{path.stem}.png", encode_mask(regions, size))
            if covered := [label.covered for label in ears if label.covered]:
                self.put(f"covered/{split}/{path.stem}.png", encode_mask(covered, size))
        return split, items

    def add_labels(self, items: dict[str, list[Item]], scheme: Sequence[str]) -> Writing:
        """Write each split's labels."""
        every = [item for found in items.values() for item in found]
        writing = writing_of(every, self._folder, scheme)._replace(clip=True)
        format = self._format
        for split, found in items.items():
            self.put(f"{split}.csv", MANIFEST.write(found, writing))
            if format is COCO:
                self.put(f"annotations/instances_{split}.json", format.write(found, writing))
            elif format.file_of:
                for item in found:
                    name = f"{format.inner_folder}/{split}/{format.file_of(item)}"
                    self.put(name, format.write([item], writing))
        for name, text in (format.side_files(every, writing) if format.side_files else {}).items():
            self.put(name, "".join(f"{split}: images/{split}\n" for split in items) + text)
        return writing

    def _pictures(
        self, path: Path, labels: tuple[Label, ...], stem: str
    ) -> Iterator[tuple[str, bytes, tuple[int, int], tuple[Label, ...]]]:
        """Yield the name, content, size and labels of a photo, or of each of its crops."""
        if not self._crops:
            suffix, content = _plain_copy(path)
            yield stem + suffix, content, image_size(path), labels
            return
        pixels = load_image(path)
        ears = [(label, label.ellipse) for label in labels if label.ellipse]
        for number, (label, ellipse) in enumerate(ears, 1):
            to_image = square_view(ellipse, CROP_SIZE, _CROP_LENGTH)
            crop = encode_image(resample(pixels, to_image, CROP_SIZE, CROP_SIZE))
            yield f"{stem}-{number}.png", crop, (CROP_SIZE, CROP_SIZE), (_in_crop(label, to_image),)


def _in_crop(label: Label, to_image: Array) -> Label:
    """Return an ear's label in its crop. Upright boxes and other classes' shapes do not turn."""
    bare = replace(label, hint=None, box=None, shapes=())
    moved = bare.transformed(cv2.invertAffineTransform(to_image))
    values = moved.ellipse.values() if moved.ellipse else ()
    return replace(moved, ellipse=Ellipse(*(round(value, 6) + 0 for value in values)))


def _plain_copy(path: Path) -> tuple[str, bytes]:
    """Return a photo's suffix and bytes: an upright JPEG's own, or else those of a plain PNG."""
    with suppress(OSError, ValueError, SyntaxError), PIL.Image.open(path, "r", ["JPEG"]) as jpeg:
        if jpeg.getexif().get(Tag.Orientation, 1) == 1 and jpeg.mode in ("L", "RGB"):
            return ".jpg", path.read_bytes()
    return ".png", encode_image(load_image(path))


def _earlier_files(folder: Path, force: bool) -> list[Path]:
    """Return the files of an earlier data set, refusing a folder that is used for anything else."""
    if not folder.exists():
        return []
    if not folder.is_dir():
        raise OutputRefused(folder, "is a file: give a folder's name")
    if not (folder / _FILE_LIST).is_file():
        if any(not path.name.startswith(".") for path in folder.iterdir()):
            raise OutputRefused(folder, "is not empty: give a data set a folder of its own")
        return []
    if not force:
        cause = "already holds a data set: choose another, or replace it with --force (force=True)"
        raise OutputRefused(folder, cause)
    try:
        listed = set(json.loads((folder / _FILE_LIST).read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise OutputRefused(folder, "its list of files is damaged: choose another") from error
    files = [Path(parent, name) for parent, _, names in os.walk(folder) for name in names]
    return [path for path in files if path.relative_to(folder).as_posix() in listed]


def _usable(
    labels: Labels, format: Format, crops: bool, progress: Progress
) -> tuple[list[Labelled], list[str], list[str]]:
    """Return the images whose every ear the format holds, those at fault, and notes on the rest."""
    everything, left_out = current_labels(labels, False, progress)
    statuses = labels.statuses()
    usable, unfinished = [], 0
    for image, found in everything:
        ears = list(filter(parts.is_marked, found))
        if not ears and (crops or not any(label.no_ear for label in found)):
            continue
        # An ear that went unlabelled would be learned as background.
        is_waiting = statuses.get(image.id) == "suggested" and any(x.ellipse for x in ears)
        is_whole = all(map(format.holds, ears)) and not is_waiting
        if any(label.ellipse for label in ears) if crops else is_whole:
            usable.append((image, found))
        else:
            unfinished += 1
    if not usable:
        cause = "no image has all its ears checked: accept their suggestions first"
        raise EarLabError(cause if unfinished else nothing_to_write(format, everything, left_out))
    notes = [f"images left out as one of their ears is not checked: {unfinished:,}"]
    return usable, left_out, notes if unfinished else []


def _ties(
    labels: Labels, images: Sequence[Labelled], progress: Progress
) -> dict[int, list[Hashable]]:
    """Return what each image may share with others: people, a clip, and being one photo."""
    ties: dict[int, list[Hashable]] = defaultdict(list)
    for image, found in images:
        ties[image.id] += [("subject", name_key(x.subject)) for x in found if x.subject]
        ties[image.id] += [("clip", x.attributes["clip"]) for x in found if "clip" in x.attributes]
    for number, group in enumerate(labels.near_duplicates(list(ties), progress)):
        for image_id in group:
            ties[image_id].append(("photo", number))
    return ties


def _unique_stems(images: Sequence[Labelled]) -> list[str]:
    """Return a plain name for each image. One that others share gets the image's id."""
    own = [_UNSAFE.sub("_", image.path.stem).strip(".")[:_LONGEST_STEM] for image, _ in images]
    uses = Counter(map(str.casefold, own))
    stems = [
        stem if stem and uses[stem.casefold()] == 1 else f"{stem}_{image.id}"
        for stem, (image, _) in zip(own, images, strict=True)
    ]
    if len(set(map(str.casefold, stems))) == len(stems):
        return stems
    return [f"{stem}_{image.id}" for stem, (image, _) in zip(own, images, strict=True)]


def _size_of(items: Sequence[Item]) -> SplitSize:
    people = {name_key(x.subject) for item in items for x in item.labels if x.subject}
    return SplitSize(len(items), sum(len(item.ears) for item in items), len(people))


def _warnings(items: dict[str, list[Item]], shares: Sequence[float]) -> list[str]:
    notes = []
    every = [item for found in items.values() for item in found]
    nameless = sum(any(not label.subject for label in item.ears) for item in every)
    if nameless and len(items) > 1:
        notes.append(
            f"images with an ear that has no subject, whose person may be in two splits: "
            f"{nameless:,} (fill in the subjects, and export again)"
        )
    for name, share in zip(SPLITS, shares, strict=False):
        if share and name not in items:
            notes.append(f"there is no {name} split, since there are too few separate people")
    return notes
