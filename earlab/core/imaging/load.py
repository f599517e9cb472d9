"""The one image loader: any supported file to upright 8-bit grey or RGB."""

import io
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import cv2
import numpy as np
import pi_heif
import PIL.Image
import PIL.ImageOps
from PIL.ExifTags import Base as Tag

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, write_atomically
from earlab.core.imaging.kinds import PHOTO_SUFFIXES

if TYPE_CHECKING:
    import tifffile

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 2_000_000_000
SUFFIXES = PHOTO_SUFFIXES
# Pillow would hand other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "JPEG2000", "HEIF", "AVIF")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_MODES = {0: "inverted", 1: "L", 2: "RGB", 5: "CMYK"}  # By photometric interpretation.
_PNG_START, _PNG_DEPTH_OFFSET = b"\x89PNG", 24

pi_heif.register_heif_opener()
if PIL.Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below today's phone cameras.
    PIL.Image.MAX_IMAGE_PIXELS = max(PIL.Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _Deep(NamedTuple):
    size: tuple[int, int]
    orientation: int
    decode: Callable[[], PIL.Image.Image]


def load_image(path: PathLike, at_least: int | None = None) -> Image:
    """Read an image with its EXIF orientation applied, as uint8 grey or RGB.

    Transparent parts become white. With `at_least`, a JPEG may be decoded at a fraction of its
    size, down to that many pixels a side, which is quicker for thumbnails.
    """
    with _opened(path) as file:
        deep = _deep(file)
        with deep.decode() if deep else _picture(file) as picture:
            if deep:
                picture.getexif()[Tag.Orientation] = deep.orientation
            elif at_least:
                picture.draft(None, (at_least, at_least))
            PIL.ImageOps.exif_transpose(picture, in_place=True)
            if picture.mode.startswith(("I", "F")):
                return to_8_bit(np.asarray(picture))
            if picture.has_transparency_data:
                return as_image(np.asarray(picture.convert("RGBA")))
            mode = "L" if picture.mode in ("1", "L") else "RGB"
            return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def image_size(path: PathLike) -> tuple[int, int]:
    """Return the upright ``(width, height)`` from the file's header."""
    with _opened(path) as file:
        if deep := _deep(file):
            size, orientation = deep.size, deep.orientation
        else:
            picture = _picture(file)  # Pillow reports a TIFF's size already turned.
            size, orientation = (
                picture.size,
                1 if picture.format == "TIFF" else _orientation(picture),
            )
        return size[::-1] if 5 <= orientation <= 8 else size


def encode_image(image: Image, suffix: str = ".png") -> bytes:
    """Return the bytes of an image file of the kind that `suffix` names."""
    kind = PIL.Image.registered_extensions().get(suffix.lower())
    if kind not in ("PNG", "JPEG", "TIFF", "BMP", "WEBP"):
        raise EarLabError(f"cannot write {suffix!r} images: use .png, .jpg, .tif, .bmp or .webp")
    buffer = io.BytesIO()
    PIL.Image.fromarray(image).save(buffer, kind, **({"quality": 90} if kind == "JPEG" else {}))
    return buffer.getvalue()


def save_image(path: PathLike, image: Image) -> None:
    """Write an image in the format that the path's suffix names."""
    write_atomically(path, encode_image(image, Path(path).suffix))


def as_image(pixels: Array) -> Image:
    """Return any grey, RGB or RGBA array as uint8 grey or RGB."""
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
        return to_8_bit(pixels)
    colour, opacity = to_8_bit(pixels[..., :3]), to_8_bit(pixels[..., 3])
    return 255 - cv2.multiply(255 - colour, cv2.merge([opacity] * 3), scale=1 / 255)


def to_grey(pixels: Array) -> Image:
    """Return any image as uint8 grey."""
    image = as_image(pixels)
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def to_8_bit(pixels: Array) -> Image:
    """Scale deep pixels by the bits that their content uses, without clipping.

    A 12-bit camera fills a sixteenth of a 16-bit file's range, so white is the smallest
    ``2**bits - 1`` that holds every pixel. For floats up to 1, white is 1.
    """
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(0.0, values.min())
    peak = float(values.max())
    if pixels.dtype.kind in "bf" and peak < 8:
        white = max(1.0, peak)
    else:
        white = 2.0 ** max(8, math.ceil(math.log2(peak + 1))) - 1
    values *= 255 / white
    scaled: Image = np.rint(values, out=values).astype(np.uint8)
    return scaled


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
    picture = PIL.Image.open(file, formats=_FORMATS)
    _check_size(*picture.size)
    return picture


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise EarLabError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")


def _deep(file: BinaryIO) -> _Deep | None:
    """Recognise a PNG or TIFF whose colour Pillow would refuse, or cut to 8 bits."""
    start = file.read(_PNG_DEPTH_OFFSET + 1)
    file.seek(0)
    if start.startswith(_PNG_START) and start[_PNG_DEPTH_OFFSET:] == b"\x10":
        picture = _picture(file)
        return _Deep(picture.size, _orientation(picture), lambda: _decode_png(file))
    if start.startswith(_TIFF_STARTS):
        import tifffile

        page = tifffile.TiffFile(file).pages.first
        if page.bitspersample > 8:
            _check_size(page.imagewidth, page.imagelength)
            orientation = page.tags.valueof(Tag.Orientation, 1)
            return _Deep(
                (page.imagewidth, page.imagelength), orientation, lambda: _decode_tiff(page)
            )
    return None


def _orientation(picture: PIL.Image.Image) -> int:
    return int(picture.getexif().get(Tag.Orientation, 1))


def _decode_png(file: BinaryIO) -> PIL.Image.Image:
    import imagecodecs

    file.seek(0)
    return _as_picture(imagecodecs.png_decode(file.read()), "RGB")


def _decode_tiff(page: "tifffile.TiffPage") -> PIL.Image.Image:
    mode = _TIFF_MODES.get(page.photometric)
    if mode is None or page.imagedepth > 1 or page.samplesperpixel > 5:
        raise EarLabError("a TIFF of over 8 bits must be grey, RGB or CMYK")
    pixels = page.asarray()
    return _as_picture(np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else pixels, mode)


def _as_picture(pixels: Array, mode: str) -> PIL.Image.Image:
    if mode == "CMYK":
        inks = to_8_bit(pixels[..., :4]).tobytes()
        return PIL.Image.frombytes(mode, pixels.shape[1::-1], inks)
    if pixels.ndim == 3 and pixels.shape[2] == 2:
        pixels = pixels[..., [0, 0, 0, 1]]
    image = as_image(pixels)
    return PIL.Image.fromarray(255 - image if mode == "inverted" else image)
