"""Binarised statistical image features (Kannala and Rahtu, 2012)."""

import hashlib
import io
import zipfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.describe.bank import explain_signs, sign_codes, sign_palette, unit_filters
from earlab.core.describe.base import CodeExplanation, Descriptor
from earlab.core.describe.codes import CodeMap, check_setting
from earlab.core.describe.ica import learn_filters, natural_photos
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, shipped
from earlab.core.imaging.load import to_grey
from earlab.core.outputs import write_output

FORMAT_VERSION = 1
MAX_FILE_BYTES = 1_000_000
_MATLAB_VARIABLE = "ICAtextureFilters"


@dataclass(frozen=True, slots=True, eq=False)
class Bsif(Descriptor):
    """One bit a filter, set where the correlation is above zero. The region wraps round.

    Use `Bsif.standard` for EarLab's own filters, or `Bsif.load` for a file's.

    Parameters
    ----------
    filters : array, [bit, row, col]
        Square, of odd size, lowest bit first.
    """

    filters: Array = field()  # With no default, though `Descriptor` has one.

    def __post_init__(self) -> None:
        filters = np.asarray(self.filters, float)
        if filters.ndim != 3 or filters.shape[1] != filters.shape[2]:
            raise EarLabError(f"BSIF's filters are a stack of squares, not shaped {filters.shape}")
        check_shape(filters.shape[1], len(filters))
        if not (np.isfinite(filters).all() and filters.any(axis=(1, 2)).all()):
            raise EarLabError("BSIF's filters must be finite, and none all zero")
        object.__setattr__(self, "filters", unit_filters(filters))

    @staticmethod
    @cache
    def standard(size: int = 15, bits: int = 12) -> "Bsif":
        """Return filters learnt from natural photos.

        Sizes 3 to 17 with 5 to 12 bits ship with EarLab. Others are learnt now, in a few seconds.
        """
        check_shape(size, bits)
        with np.load(shipped("resources") / "models" / "bsif.npz") as bank:
            if (name := f"{size}x{bits}") in bank:
                return Bsif(bank[name])
        return Bsif(learn_filters(natural_photos(), size, bits))

    @staticmethod
    def parse(settings: str) -> "Bsif":
        """Read ``SIZE,BITS``, or the name of a file of filters."""
        if Path(settings).suffix.lower() in (".npz", ".mat"):
            return Bsif.load(settings)
        size, bits = settings.split(",")
        return Bsif.standard(int(size), int(bits))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read filters that `save` wrote, or one of the BSIF authors' ``.mat`` files."""
        try:
            if Path(path).stat().st_size > MAX_FILE_BYTES:
                raise EarLabError(f"over the limit of {MAX_FILE_BYTES:,} bytes for BSIF filters")
            matlab = Path(path).suffix.lower() == ".mat"
            return cls(_read_matlab(path) if matlab else _read_numpy(path))
        except EarLabError as error:
            raise FileError(path, str(error)) from error
        except Exception as error:  # Both readers raise all kinds of error on other files.
            cause = getattr(error, "strerror", None) or "not a .npz or .mat file of BSIF filters"
            raise FileError(path, cause) from error

    def save(self, path: PathLike, force: bool = False) -> None:
        """Write the filters as a ``.npz`` file. An existing one is replaced only with `force`."""
        if Path(path).suffix.lower() != ".npz":
            raise FileError(path, "BSIF filters are saved under a name that ends in .npz")
        buffer = io.BytesIO()
        np.savez(buffer, version=FORMAT_VERSION, filters=self.filters)
        write_output(path, buffer.getvalue(), force)

    @property
    def size(self) -> int:
        """A filter's side, in pixels."""
        return int(self.filters.shape[1])

    @property
    def bit_count(self) -> int:
        """The number of filters."""
        return len(self.filters)

    @property
    def key(self) -> str:
        """Text that is the same only for descriptors that give the same codes."""
        digest = hashlib.sha256(self.filters.data).hexdigest()[:12]
        return f"bsif:{self.size},{self.bit_count},{digest}"

    @property
    def bins(self) -> int:
        """How many codes there can be."""
        return 1 << self.bit_count

    def code_map(self, region: Array) -> CodeMap:
        """Return the codes of a grey or RGB region, at its own size."""
        return sign_codes(to_grey(region), self.filters, cv2.BORDER_WRAP)

    def palette(self) -> Image:
        return sign_palette(self.filters)

    def explain(self, grey: Image, row: int, col: int) -> CodeExplanation:
        return explain_signs(grey, row, col, self.filters, cv2.BORDER_WRAP)


def check_shape(size: int, bits: int) -> None:
    """Refuse a size and bit length for which there can be no filters."""
    check_setting("BSIF's size", size, 3, 41)
    if size % 2 == 0:
        raise EarLabError(f"BSIF's size must be odd, not {size}")
    check_setting(f"BSIF's bits at size {size}", bits, 1, min(16, size * size - 1))


def _read_numpy(path: PathLike) -> Array:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise EarLabError(f"unpacks to over the limit of {MAX_FILE_BYTES:,} bytes")
    with np.load(path) as arrays:
        if arrays["version"] > FORMAT_VERSION:
            raise EarLabError("written by a newer EarLab")
        filters: Array = arrays["filters"]
    return filters


def _read_matlab(path: PathLike) -> Array:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, _ in whosmat(path)}
    if _MATLAB_VARIABLE not in shapes:
        raise EarLabError(f"has no variable {_MATLAB_VARIABLE}")
    if np.prod(shapes[_MATLAB_VARIABLE], dtype=float) > MAX_FILE_BYTES:
        raise EarLabError(f"its {_MATLAB_VARIABLE} is too large to be filters")
    stack = loadmat(path, variable_names=[_MATLAB_VARIABLE])[_MATLAB_VARIABLE]
    return np.atleast_3d(stack).transpose(2, 0, 1)[::-1]  # Their last filter is the lowest bit.
