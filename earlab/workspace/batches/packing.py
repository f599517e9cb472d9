"""Sharing images among annotators as batches, and a batch's own workspace."""

import hashlib
import json
import secrets
import zipfile
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, open_atomically
from earlab.core.names import clean_name, name_key
from earlab.core.outputs import check_outputs, open_output
from earlab.core.progress import Progress, Step, silent
from earlab.core.wording import counted
from earlab.workspace.batches import batch_file
from earlab.workspace.batches.batch_file import SUFFIX, Batch, BatchImage, safe_name
from earlab.workspace.images import Digest
from earlab.workspace.labels.batch_info import BATCH_SETTING, BatchInfo
from earlab.workspace.labels.edits import without_suggestions
from earlab.workspace.labels.history import hold
from earlab.workspace.labels.label import now
from earlab.workspace.labels.labels import Labels
from earlab.workspace.labels.rounds import MAIN, PACKED
from earlab.workspace.workspace import Workspace, is_workspace

_IMAGES_SETTING = "batch images"


class Packed(NamedTuple):
    """What `pack_batch` wrote.

    Attributes
    ----------
    files : dict
        Each annotator's file.
    images, shared : int
        How many images went out, and how many of them to two annotators.
    left_out : list of str
        A line for each image that could not go.
    """

    files: dict[str, Path]
    images: int
    shared: int
    left_out: list[str]

    def summary(self) -> str:
        """Return the outcome in a line."""
        overlap = f", {self.shared:,} of them for two" if self.shared else ""
        people = counted(len(self.files), "annotator")
        return f"Packed {counted(self.images, 'image')} for {people}{overlap}."


def batch_files(folder: PathLike, annotators: Sequence[str]) -> dict[str, Path]:
    """Return the file that `pack_batch` writes for each annotator."""
    names = [clean_name(name) for name in annotators]
    if not names or not all(names):
        raise EarLabError("name the annotators who are to label the batch")
    if len({name_key(name) for name in names}) < len(names):
        raise EarLabError("two of the annotators have the same name")
    return {name: Path(folder, safe_name(name) + SUFFIX) for name in names}


def share_out(count: int, annotators: int, overlap: float) -> list[list[int]]:
    """Return which of `count` images each annotator gets.

    The shared ones are spread evenly over the list, and over the pairs of annotators.

    Examples
    --------
    >>> share_out(6, 2, overlap=1 / 3)
    [[0, 1, 2, 3], [0, 3, 4, 5]]
    """
    if not 0 <= overlap <= 1:
        raise EarLabError(f"the overlap is a share from 0 to 1, not {overlap}")
    doubled = round(overlap * count) if annotators > 1 else 0
    turns = {number * count // doubled: number for number in range(doubled)}
    shares: list[list[int]] = [[] for _ in range(annotators)]
    for index in range(count):
        owner = index * annotators // count
        shares[owner].append(index)
        if index in turns:
            shares[(owner + 1 + turns[index] % (annotators - 1)) % annotators].append(index)
    return shares


def pack_batch(
    labels: Labels,
    folder: PathLike,
    annotators: Sequence[str],
    image_ids: Iterable[int] | None = None,
    overlap: float = 0.1,
    blind: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Packed:
    """Share images among annotators, and write one file for each, with its images inside.

    Parameters
    ----------
    labels : Labels
        The workspace's labels.
    folder : path
        Where the files go. Each is named after its annotator.
    annotators : sequence of str
        Their names.
    image_ids : iterable of int, optional
        By default, the images that nobody has checked.
    overlap : float
        The share of the images, from 0 to 1, that two annotators get.
    blind : bool
        Whether the annotators see neither the present labels nor any suggestions.
    force : bool
        Whether existing files may be replaced.
    """
    files = batch_files(folder, annotators)
    share_out(0, len(files), overlap)
    check_outputs(files.values(), force)
    ids = labels.unchecked() if image_ids is None else list(dict.fromkeys(image_ids))
    if not ids:
        raise EarLabError("there are no images to pack: every one is checked, or none was chosen")
    images, paths, left_out = _gather(labels, ids, blind, progress)
    if not images:
        raise EarLabError(f"none of the images can be packed; the first is {left_out[0]}")
    batch_id = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}{secrets.token_hex(4)}"
    shares = share_out(len(images), len(files), overlap)
    for (annotator, file), share in zip(files.items(), shares, strict=True):
        info = BatchInfo(batch_id, annotator, blind, now())
        batch = Batch(info, labels.scheme, [images[index] for index in share])
        with open_output(file, force) as output, zipfile.ZipFile(output, "w") as archive:
            batch_file.write_index(archive, batch)
            for done, image in enumerate(batch.images):
                progress(Step(f"Packing for {annotator}", done, len(share)))
                archive.writestr(batch_file.member_of(image), paths[image.number].read_bytes())
    return Packed(files, len(images), sum(map(len, shares)) - len(images), left_out)


def open_batch(file: PathLike, folder: PathLike, progress: Progress = silent) -> Workspace:
    """Unpack a batch into a new workspace of its own, and return that workspace.

    If `folder` already holds this batch, it is opened as it is, with the work done so far.
    """
    file, folder = Path(file), Path(folder)
    batch = batch_file.read_batch(file)
    if batch.info.returned:
        raise FileError(file, "holds an annotator's finished work: merge it, rather than open it")
    if is_workspace(folder):
        with Workspace(folder, create=False) as existing:
            if existing.labels.batch == batch.info:
                return existing
            if len(existing.images):
                raise FileError(folder, "is another workspace: give the batch a folder of its own")
    paths = _extract(file, batch.images, folder / "photos", progress)
    with Workspace(folder) as workspace, workspace.store.transaction() as db:
        listed = {}
        for image_id, image in zip(workspace.images.add(paths), batch.images, strict=True):
            workspace.images.accept_change(image_id, Digest(image.sha256, image.size))
            hold(db, (image_id, MAIN), image.base)
            hold(db, (image_id, PACKED), image.base)
            listed[image_id] = image[:4]
        workspace.labels.scheme = batch.scheme
        workspace.store.set_setting(_IMAGES_SETTING, json.dumps(listed))
        workspace.store.set_setting(BATCH_SETTING, json.dumps(batch.info))
    return Workspace(folder, create=False)


def return_batch(labels: Labels, file: PathLike, force: bool = False) -> int:
    """Write a batch's labels, without its images, to be merged. Return how many images changed."""
    batch = work_done(labels)
    with open_output(file, force) as output, zipfile.ZipFile(output, "w") as archive:
        batch_file.write_index(archive, batch)
    return sum(image.labels != image.base for image in batch.images)


def work_done(labels: Labels) -> Batch:
    """Return a batch as it stands in its own workspace. A changed photo's labels stay behind."""
    if labels.batch is None:
        raise EarLabError(f"{labels.store.path.parent} was not made from a batch")
    listed = json.loads(labels.store.setting(_IMAGES_SETTING))
    stored, packed, changed = labels.all(MAIN), labels.all(PACKED), labels.changed_photos()
    hashes = dict(map(tuple, labels.store.rows("SELECT id, sha256 FROM images")))
    images = []
    for key, (number, name, sha256, size) in listed.items():
        if hashes.get(image_id := int(key)) == sha256 and image_id not in changed:
            work = without_suggestions(stored.get(image_id, ()))
            images.append(BatchImage(number, name, sha256, size, packed.get(image_id, ()), work))
    returned = datetime.now(UTC).isoformat(timespec="microseconds")
    return Batch(labels.batch._replace(returned=returned), labels.scheme, images)


def _gather(
    labels: Labels, image_ids: list[int], blind: bool, progress: Progress
) -> tuple[list[BatchImage], dict[int, Path], list[str]]:
    """Return the images that can go, their files, and a line for each of the others."""
    paths = {image_id: labels.images.path(image_id) for image_id in image_ids}
    names = _names(paths)
    stored, changed = labels.all(MAIN), labels.changed_photos()
    images, left_out = [], []
    for start in range(0, len(image_ids), 200):
        progress(Step("Reading images", start, len(image_ids)))
        hashes = labels.images.current_sha256(image_ids[start : start + 200])
        with labels.store.transaction():
            for image_id, sha256 in sorted(hashes.items()):
                if sha256 is None:
                    left_out.append(f"{paths[image_id]}: cannot be read; left out")
                elif image_id in changed:
                    left_out.append(f"{paths[image_id]}: changed after it was labelled; left out")
                else:
                    digest = Digest(sha256, paths[image_id].stat().st_size)
                    labels.images.accept_change(image_id, digest)
                    base = () if blind else without_suggestions(stored.get(image_id, ()))
                    images.append(BatchImage(image_id, names[image_id], sha256, digest.bytes, base))
    return images, paths, left_out


def _names(paths: dict[int, Path]) -> dict[int, str]:
    """Return each image's path from the folder that they all share."""
    levels = zip(*(path.parts[:-1] for path in paths.values()), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return {key: "/".join(map(safe_name, path.parts[shared:])) for key, path in paths.items()}


def _extract(file: Path, images: list[BatchImage], folder: Path, progress: Progress) -> list[Path]:
    """Write a batch's images under their own names. No other file is ever replaced."""
    paths, taken = [], set()
    with batch_file.opened(file) as archive:
        for done, image in enumerate(images):
            progress(Step("Unpacking images", done, len(images)))
            path = folder / image.name
            if name_key(image.name) in taken:  # Some systems ignore the case of letters.
                path = path.with_stem(f"{path.stem} ({done})")
            taken.add(name_key(image.name))
            member = archive.getinfo(batch_file.member_of(image))
            if member.file_size > 100 * member.compress_size + 2**26:
                raise FileError(file, f"{image.name} would unpack to an absurd size")
            data = archive.read(member)
            if hashlib.sha256(data).hexdigest() != image.sha256:
                raise FileError(file, f"{image.name} is not the image that was packed")
            if not (path.is_file() and path.read_bytes() == data):
                check_outputs([path])
                with open_atomically(path) as output:
                    output.write(data)
            paths.append(path)
    return paths
