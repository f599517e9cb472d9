"""The one image loader: any supported file to upright 8-bit grey or RGB."""

import io
import os
import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
import PIL.Image
import PIL.PngImagePlugin
from PIL.ExifTags import Base as Tag
from PIL.Image import Transpose

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging.deep import Source, decode_deep_png, find_tiff_picture
from earlab.core.imaging.depth import to_8_bit
from earlab.core.imaging.kinds import CLIP_START, HEIF_START, JPEG_END, PHOTO_SUFFIXES, TIFF_START
from earlab.core.outputs import write_output

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2_000_000_000
SUFFIXES = PHOTO_SUFFIXES
# Pillow would hand other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "AVIF")
_PNG_START, _PNG_DEPTH_OFFSET = b"\x89PNG", 24
_TO_UPRIGHT = {
    2: Transpose.FLIP_LEFT_RIGHT,
    3: Transpose.ROTATE_180,
    4: Transpose.FLIP_TOP_BOTTOM,
    5: Transpose.TRANSPOSE,
    6: Transpose.ROTATE_270,
    7: Transpose.TRANSVERSE,
    8: Transpose.ROTATE_90,
}
# The EXIF orientations that reverse the upright picture's x, and its y.
_REVERSING = ((2, 3, 6, 7), (3, 4, 7, 8))
# Coded data, and more after each restart marker, which only a JPEG that is cut short would read.
_JUNK = b"U" * 64 + b"".join(bytes([0xFF, marker]) + b"U" * 8 for marker in range(0xD0, 0xD8))

if PIL.Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below today's phone cameras.
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Photo editors' history outgrows Pillow's limit for one chunk. That for all of them still holds.
PIL.PngImagePlugin.MAX_TEXT_CHUNK = PIL.PngImagePlugin.MAX_TEXT_MEMORY
# Tags that Pillow cannot read do the pixels no harm.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")


class ReducedImage(NamedTuple):
    """An upright picture, the 2x3 map from it to the whole one, and that one's width and height."""

    image: Image
    to_whole: Array
    size: tuple[int, int]


def load_image(path: PathLike, at_least: int | None = None) -> Image:
    """Read a photo, upright by its EXIF orientation. Transparent parts become white.

    Parameters
    ----------
    path : str or Path
        The kind of file is told by its content.
    at_least : int, optional
        A JPEG may be decoded at a half, a quarter or an eighth of its size, down to this many
        pixels a side, which is quicker.

    Returns
    -------
    ndarray
        uint8, ``[row, col]`` for grey or ``[row, col, 3]`` for RGB.
    """
    return load_reduced(path, at_least).image


def load_reduced(path: PathLike, at_least: int | None) -> ReducedImage:
    """Return what `load_image` does, with where it lies in the whole picture."""
    return _load(path, at_least, literal=False)


def load_as_first_logged(path: PathLike) -> Image:
    """Return the pixels that version 0.1.0 read, which its cases' hashes and ellipses refer to.

    They differ from `load_image`'s only for a deep file with hot pixels, and for a TIFF that starts
    with a thumbnail or has a sample that is no opacity.
    """
    return _load(path, None, literal=True).image


def image_size(path: PathLike) -> tuple[int, int]:
    """Return the upright ``(width, height)`` from the file's header."""
    with _opened(path) as file:
        if deep := _deep(file, literal=False):
            return _upright_size(deep.size, _valid(deep.orientation))
        picture = _picture(file)
        return _upright_size(picture.size, _orientation(picture))


def encode_image(image: Image, suffix: str = ".png") -> bytes:
    """Return the bytes of an image file of the kind that `suffix` names."""
    kind = PIL.Image.registered_extensions().get(suffix.lower())
    if kind not in ("PNG", "JPEG", "TIFF", "BMP", "WEBP"):
        raise EarLabError(f"cannot write {suffix!r} images: use .png, .jpg, .tif, .bmp or .webp")
    buffer = io.BytesIO()
    PIL.Image.fromarray(image).save(buffer, kind, **({"quality": 90} if kind == "JPEG" else {}))
    return buffer.getvalue()


def save_image(
    path: PathLike, image: Image, force: bool = False, inputs: Iterable[PathLike] = ()
) -> None:
    """Write an image in the format that the path's suffix names.

    An existing file is replaced only with `force`, and never if it is one of `inputs` or a
    workspace's own.
    """
    write_output(path, encode_image(image, Path(path).suffix), force, inputs)


def as_image(pixels: Array, hot_pixels: bool = True) -> Image:
    """Return any grey, RGB or RGBA array as uint8 grey or RGB. Transparent parts become white.

    `hot_pixels` is as for `to_8_bit`.
    """
    pixels = np.asarray(pixels)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    shaped = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] in (3, 4))
    if not (shaped and pixels.size and pixels.dtype.kind in "buif"):
        raise EarLabError(
            f"an image is a grey or RGB array of numbers, not {pixels.dtype} of shape "
            f"{pixels.shape}; read a file with load_image"
        )
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return to_8_bit(pixels, hot_pixels)
    colour, opacity = to_8_bit(pixels[..., :3], hot_pixels), to_8_bit(pixels[..., 3], False)
    return 255 - cv2.multiply(255 - colour, cv2.merge([opacity] * 3), scale=1 / 255)


def to_grey(pixels: Array) -> Image:
    """Return any image as uint8 grey."""
    image = as_image(pixels)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _load(path: PathLike, at_least: int | None, literal: bool) -> ReducedImage:
    with _opened(path) as file:
        if deep := _deep(file, literal):
            picture = _as_picture(deep.decode(), deep.mode, literal)
            size, orientation = deep.size, _valid(deep.orientation)
        else:
            picture, size = _decode(file, at_least)
            orientation = _orientation(picture)
        scale = round(max(size) / max(picture.size))
        if orientation in _TO_UPRIGHT:
            picture = picture.transpose(_TO_UPRIGHT[orientation])
        size = _upright_size(size, orientation)
        to_whole = scale * np.eye(2, 3)
        for axis, reversing in enumerate(_REVERSING):
            if orientation in reversing:  # The last stored block, which may be part full, is first.
                to_whole[axis, 2] = size[axis] - scale * picture.size[axis]
        return ReducedImage(_pixels(picture, literal), to_whole, size)


def _decode(file: BinaryIO, at_least: int | None) -> tuple[PIL.Image.Image, tuple[int, int]]:
    """Return the decoded picture, and its stored size."""
    picture = _picture(file)
    size = picture.size
    try:
        return _loaded(picture, at_least), size
    except OSError:
        if picture.format not in ("JPEG", "MPO"):
            raise
        # Some cameras leave the end marker out. If no pixel is missing, what follows the data
        # makes no difference.
        file.seek(0)
        data = file.read()
        ended, padded = (
            _loaded(_picture(io.BytesIO(data + junk + JPEG_END)), at_least) for junk in (b"", _JUNK)
        )
        if ended.tobytes() != padded.tobytes():
            raise
        return ended, size


def _loaded(picture: PIL.Image.Image, at_least: int | None) -> PIL.Image.Image:
    if at_least and picture.format in ("JPEG", "MPO"):
        picture.draft(None, (at_least, at_least))
    picture.load()
    return picture


def _as_picture(pixels: Array, mode: str | None, literal: bool) -> PIL.Image.Image:
    if mode == "CMYK":
        inks = to_8_bit(pixels[..., :4], hot_pixels=False).tobytes()
        return PIL.Image.frombytes(mode, pixels.shape[1::-1], inks)
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    image = as_image(pixels, hot_pixels=not literal)
    return PIL.Image.fromarray(255 - image if mode == "inverted" else image)


def _pixels(picture: PIL.Image.Image, literal: bool) -> Image:
    if picture.mode.startswith(("I", "F")):
        return to_8_bit(np.asarray(picture), hot_pixels=not literal)
    if picture.has_transparency_data:
        return as_image(np.asarray(picture.convert("RGBA")))
    mode = "L" if picture.mode in ("1", "L") else "RGB"
    return np.asarray(picture if picture.mode == mode else picture.convert(mode))


@contextmanager
def _opened(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file, and turn whatever a decoder raises into a `FileError`."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            raise EarLabError("not a file")
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size == 0:
                raise EarLabError("the file is empty")
            if size > MAX_FILE_BYTES:
                raise EarLabError(f"{size:,} bytes is over the limit of {MAX_FILE_BYTES:,}")
            yield file
    except PIL.UnidentifiedImageError as error:
        cause = "not a JPEG, PNG, TIFF, BMP, WebP, HEIC or other known image, or a damaged one"
        raise FileError(path, cause) from error
    except PIL.Image.DecompressionBombError as error:
        raise FileError(path, f"over the limit of {MAX_PIXELS:,} pixels") from error
    except EarLabError as error:
        raise FileError(path, str(error)) from error
    except Exception as error:  # Decoders raise all kinds of error on damaged data.
        cause = getattr(error, "strerror", None) or f"the image is damaged or cut short ({error})"
        raise FileError(path, cause) from error


def _picture(file: BinaryIO) -> PIL.Image.Image:
    file.seek(0)
    formats: tuple[str, ...] = _FORMATS
    start = file.read(16)
    if HEIF_START.match(start):
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ("HEIF", "AVIF")
    try:
        picture = PIL.Image.open(file, formats=formats)
    except PIL.UnidentifiedImageError as error:
        if CLIP_START.match(start) and formats is _FORMATS:
            raise EarLabError("a clip, and not a photo: search it, or add it to a case") from error
        raise
    _check_size(*picture.size)
    return picture


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise EarLabError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def _deep(file: BinaryIO, literal: bool) -> Source | None:
    start = file.read(_PNG_DEPTH_OFFSET + 1)
    file.seek(0)
    if start.startswith(_PNG_START) and start[_PNG_DEPTH_OFFSET:] == b"\x10":
        picture = _picture(file)
        return Source(picture.size, _orientation(picture), "RGB", lambda: decode_deep_png(file))
    if TIFF_START.match(start) and (source := find_tiff_picture(file, literal)):
        _check_size(*source.size)
        return source
    return None


def _orientation(picture: PIL.Image.Image) -> int:
    if picture.format == "TIFF":  # Pillow turns these by itself.
        return 1
    try:
        return _valid(picture.getexif().get(Tag.Orientation))
    except (SyntaxError, ValueError, struct.error):  # The tags are garbled, but not the pixels.
        return 1


def _valid(orientation: object) -> int:
    return next((known for known in _TO_UPRIGHT if known == orientation), 1)


def _upright_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    return size[::-1] if orientation >= 5 else size
