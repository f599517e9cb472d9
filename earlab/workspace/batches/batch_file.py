"""A batch as a file: a ZIP archive of ``batch.json`` and, on its way out, the images."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import SIDES
from earlab.core.names import clean_name
from earlab.workspace.labels.batch_info import BatchInfo
from earlab.workspace.labels.label import Annotation, decode, encode
from earlab.workspace.labels.scheme import Scheme

SUFFIX = ".earbatch"
MAX_INDEX_BYTES = 2**29
MAX_LABELS = 500
"""In one image."""

_FORMAT, _INDEX = 1, "batch.json"
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)  # Windows keeps these.


class BatchImage(NamedTuple):
    """An image, known by its content, with the labels that it went out and came back with.

    `number` is its id where it was packed, which only tells identical files apart.
    """

    number: int
    name: str
    sha256: str
    size: int
    base: Annotation
    labels: Annotation = ()


class Batch(NamedTuple):
    """All of a batch's file but the images' pixels."""

    info: BatchInfo
    scheme: Scheme
    images: list[BatchImage]


def safe_name(name: str) -> str:
    """Return a name that every system allows for a file, and that leads to no other folder."""
    name = _NOT_IN_A_NAME.sub("_", name).strip(". ")[-200:] or "_"
    return f"_{name}" if _DEVICE.match(name) else name


def member_of(image: BatchImage) -> str:
    """Return an image's name in the archive."""
    return f"images/{image.number}/{PurePosixPath(image.name).name}"


def write_index(archive: zipfile.ZipFile, batch: Batch) -> None:
    """Add ``batch.json``."""
    images = [(*image[:4], encode(image.base), encode(image.labels)) for image in batch.images]
    index = {"format": _FORMAT, **batch.info._asdict(), "scheme": batch.scheme.to_json()}
    archive.writestr(_INDEX, json.dumps(index | {"images": images}), zipfile.ZIP_DEFLATED, 1)


@contextmanager
def opened(path: Path) -> Iterator[zipfile.ZipFile]:
    """Open a batch's file for reading. Damage that is met in the block is named as such."""
    try:
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise FileError(path, error.strerror or "cannot be read") from error
    except zipfile.BadZipFile as error:
        raise FileError(path, "not a batch, or one that was cut short: copy it again") from error
    with archive:
        try:
            yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError) as error:
            raise FileError(path, "the batch is damaged: copy it again") from error


def read_batch(path: Path) -> Batch:
    """Read and check a batch's index."""
    with opened(path) as archive:
        if _INDEX not in archive.namelist():
            raise FileError(path, "an archive, but not a batch")
        if archive.getinfo(_INDEX).file_size > MAX_INDEX_BYTES:
            raise FileError(path, f"its labels are over the limit of {MAX_INDEX_BYTES >> 20} MB")
        text = archive.read(_INDEX)
    try:
        index = json.loads(text)
        if index["format"] > _FORMAT:
            raise FileError(path, "made by a newer EarLab: upgrade")
        return Batch(
            _info(index), Scheme.from_json(index["scheme"]), [*map(_image, index["images"])]
        )
    except FileError:
        raise
    except (EarLabError, ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise FileError(path, f"the batch is damaged ({str(error)[:100]})") from error


def _info(index: dict[str, Any]) -> BatchInfo:
    info = BatchInfo(*(index[name] for name in BatchInfo._fields))
    _check_text(info.id, info.annotator, info.packed, info.returned)
    if not (info.id.isalnum() and clean_name(info.annotator)):
        raise ValueError("it has no id or no annotator")
    return info._replace(annotator=clean_name(info.annotator), blind=bool(info.blind))


def _image(values: list[Any]) -> BatchImage:
    number, name, sha256, size, base, labels = values
    _check_text(sha256)
    name = "/".join(map(safe_name, name.split("/")[-8:]))
    return BatchImage(int(number), name, sha256, int(size), _labels(base), _labels(labels))


def _labels(text: str) -> Annotation:
    labels = decode(text)
    if len(labels) > MAX_LABELS:
        raise ValueError(f"an image has over {MAX_LABELS} labels")
    for label in labels:
        _check_text(*label.attributes.values(), label.subject or "")
        _check_text(label.author or "", label.time or "", label.origin)
        if label.side not in (*SIDES, None):
            raise ValueError("a side is neither left nor right")
        for number in (
            label.confidence or 0,
            label.fit or 0,
            *(label.hint or ()),
            *(label.box or ()),
        ):
            if not abs(number) < 1e7:
                raise ValueError("a number is out of range")
    return labels


def _check_text(*values: object) -> None:
    if not all(isinstance(value, str) for value in values):
        raise TypeError("text was expected")
