"""Exhibits on disk: copied in unchanged, read-only, and named by their hash."""

import hashlib
import os
import re
import stat
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import PIL

from earlab.core.arrays import Image
from earlab.core.errors import FileError
from earlab.core.files import partial_file
from earlab.core.imaging.load import load_as_first_logged, load_image
from earlab.core.progress import Progress, Step

IMAGE_DECODER = f"Pillow {PIL.__version__}"
ENHANCING_LIBRARY = f"OpenCV {cv2.__version__}"
_CHUNK = 1 << 22


def pixel_hash(image: Image) -> str:
    """Return the SHA-256 of a picture's shape, as ``576x1024x3``, followed by its bytes."""
    digest = hashlib.sha256("x".join(map(str, image.shape)).encode())
    digest.update(np.ascontiguousarray(image).data)
    return digest.hexdigest()


def copy_in(source: Path, folder: Path, progress: Progress) -> tuple[Path, str]:
    """Copy a file to a temporary name in `folder`, and return that with the source's SHA-256."""
    copy, digest = partial_file(folder), hashlib.sha256()
    try:
        if source.exists() and not source.is_file():
            raise FileError(source, "not a file")
        with source.open("rb") as original:
            total = -(-os.fstat(original.fileno()).st_size // _CHUNK)
            folder.mkdir(parents=True, exist_ok=True)
            with copy.open("xb") as file:
                for done, chunk in enumerate(iter(lambda: original.read(_CHUNK), b"")):
                    progress(Step("Copying the exhibit", done, total))
                    digest.update(chunk)
                    file.write(chunk)
                file.flush()
                os.fsync(file.fileno())
    except BaseException as error:
        copy.unlink(missing_ok=True)
        if isinstance(error, OSError):
            raise FileError(source, f"cannot be copied into the case: {error.strerror}") from error
        raise
    return copy, digest.hexdigest()


def lasting_name(sha256: str, name: str) -> str:
    """Return the name under which a case keeps a file: its hash, with a plain suffix."""
    suffix = re.search(r"\.[a-z0-9]{1,8}$", name.lower())
    return sha256 + (suffix[0] if suffix else "")


def keep(copy: Path, kept: Path) -> None:
    """Give a copy its lasting name. A file already there is left, so any damage to it shows."""
    if not kept.exists():
        kept.parent.mkdir(parents=True, exist_ok=True)
        copy.replace(kept)
        with suppress(OSError):  # Some network shares have no permissions to set.
            kept.chmod(kept.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))


def discard(path: Path) -> None:
    """Delete a copy that never became an exhibit. Windows deletes no read-only file."""
    with suppress(OSError):
        path.chmod(stat.S_IRUSR | stat.S_IWUSR)
        path.unlink()


def read_picture(path: Path, pixels: str | None) -> Image:
    """Decode an exhibit. A few kinds of file are read as EarLab 0.1.0 did, if the log says so."""
    image = load_image(path)
    if pixel_hash(image) != pixels and pixel_hash(earlier := load_as_first_logged(path)) == pixels:
        return earlier
    return image
