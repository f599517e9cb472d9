"""Model files: named arrays in an ``.npz``, with a kind and a format version, and no code."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike

VERSION = 2
MAX_BYTES = 200_000_000

Model = TypeVar("Model")


def model_bytes(kind: str, arrays: Mapping[str, Array]) -> bytes:
    """Return the content of a model's file."""
    buffer = io.BytesIO()
    named: dict[str, Any] = {"kind": kind, "version": VERSION, **arrays}
    np.savez_compressed(buffer, allow_pickle=False, **named)
    return buffer.getvalue()


def read_model(path: PathLike, kind: str, build: Callable[[Mapping[str, Array]], Model]) -> Model:
    """Check a model file, and return what `build` makes of its arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise EarLabError(f"over the limit of {MAX_BYTES:,} bytes for a model")
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        if (found := str(arrays.pop("kind"))) != kind:
            raise EarLabError(f"holds a {found[:20]} model, not a {kind}")
        if int(arrays.pop("version")) > VERSION:
            raise EarLabError("was made by a newer EarLab; upgrade to use it")
        return build(arrays)
    except EarLabError as error:
        raise FileError(path, str(error)) from error
    except Exception as error:  # zipfile, zlib and NumPy each have their own errors.
        cause = getattr(error, "strerror", None) or f"not an EarLab {kind}, or a damaged one"
        raise FileError(path, cause) from error


def checked(arrays: Mapping[str, Array], name: str, *shape: int | None) -> Array:
    """Return a finite float32 array of this shape, as kernels check no bounds. None is any size."""
    array = np.array(arrays[name], np.float32, order="C")
    sizes = zip(array.shape, shape, strict=True)
    if not all(size == (wanted or max(size, 1)) for size, wanted in sizes):
        raise EarLabError(f"is damaged: {name} has the shape {array.shape}")
    if not np.isfinite(array).all():
        raise EarLabError(f"is damaged: {name} holds values that are not finite")
    return array


def settings_array(settings: Mapping[str, Any]) -> Array:
    """Return named numbers as the array that a model file stores under ``settings``."""
    return np.frombuffer(json.dumps(settings, sort_keys=True).encode(), np.uint8)


def read_settings(arrays: Mapping[str, Array]) -> dict[str, Any]:
    """Return what `settings_array` stored."""
    return dict(json.loads(arrays["settings"].tobytes(), object_hook=_with_tuples))


def _with_tuples(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(x) if isinstance(x, list) else x for name, x in stored.items()}


def fingerprint(arrays: Mapping[str, Array]) -> str:
    """Return a short hash of a model's contents."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()[:16]
