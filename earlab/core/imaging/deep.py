"""The PNGs and TIFFs that Pillow would refuse, cut to 8 bits, or take a thumbnail from."""

from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import numpy as np
from PIL.ExifTags import Base as Tag

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError

if TYPE_CHECKING:
    from tifffile import TiffPage

_MODES = {0: "inverted", 1: "L", 2: "RGB", 5: "CMYK"}  # By photometric interpretation.
_YCBCR, _JPEG = 6, 7  # A photometric interpretation, and the compression that turns it into RGB.
_UNSPECIFIED, _PREMULTIPLIED, _ALPHA = 0, 1, 2  # Kinds of extra sample.
_MOST_SAMPLES, _PAGES_LOOKED_AT = 8, 16
_THUMBNAIL_PX = 320


class Source(NamedTuple):
    """A picture that is not yet decoded.

    Attributes
    ----------
    size, orientation
        Its stored width and height, and its EXIF orientation.
    mode : str
        ``L``, ``inverted``, ``RGB`` or ``CMYK``. In the first three, a further channel is opacity.
    """

    size: tuple[int, int]
    orientation: object
    mode: str | None
    decode: Callable[[], Array]


def decode_deep_png(file: BinaryIO) -> Array:
    """Decode a PNG of 16 bits."""
    import imagecodecs

    file.seek(0)
    return imagecodecs.png_decode(file.read())


def find_tiff_picture(file: BinaryIO, literal: bool) -> Source | None:
    """Return a TIFF's picture, or None if that is an ordinary first page, which Pillow reads.

    With `literal`, the first page is the picture, and any further sample is opacity.
    """
    import tifffile

    pages = tifffile.TiffFile(file).pages
    page = first = pages.first
    if not literal:
        others = [*islice(pages, 1, _PAGES_LOOKED_AT), *islice(first.pages or (), _PAGES_LOOKED_AT)]
        whole = [each.aspage() for each in others if _is_thumbnail_of(first, each.aspage())]
        page = max(whole, key=lambda each: each.imagewidth, default=first)
    odd_samples = _UNSPECIFIED in page.extrasamples and _mode(page) and not literal
    if page is first and page.bitspersample <= 8 and not odd_samples:
        return None
    orientation = page.tags.valueof(Tag.Orientation, first.tags.valueof(Tag.Orientation, 1))
    size = page.imagewidth, page.imagelength
    return Source(size, orientation, _mode(page), lambda: _decode(page, literal))


def _mode(page: "TiffPage") -> str | None:
    if (page.photometric, page.compression) == (_YCBCR, _JPEG):
        return "RGB"
    return _MODES.get(page.photometric) if page.bitspersample >= 8 else None


def _is_thumbnail_of(first: "TiffPage", page: "TiffPage") -> bool:
    """Return whether the first page is marked as reduced, or is a very small copy of another."""
    if not _mode(page) or page.imagewidth <= first.imagewidth:
        return False
    scale = page.imagewidth / first.imagewidth
    same_shape = abs(page.imagelength / scale - first.imagelength) <= 1.5
    small = max(first.imagewidth, first.imagelength) <= _THUMBNAIL_PX
    return first.is_reduced or (small and scale >= 2 and same_shape)


def _decode(page: "TiffPage", literal: bool) -> Array:
    mode = _mode(page)
    if mode is None or page.imagedepth > 1 or page.samplesperpixel > _MOST_SAMPLES:
        raise EarLabError("a TIFF of over 8 bits must be grey, RGB or CMYK")
    pixels = page.asarray()
    if page.axes[0] == "S":
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.ndim == 3 and mode != "CMYK" and not literal:
        colours = 3 if mode == "RGB" else 1
        # Any other sample is a saved selection, a depth map or padding.
        alphas = [n for n, kind in enumerate(page.extrasamples) if kind in (_PREMULTIPLIED, _ALPHA)]
        pixels = pixels[..., [*range(colours), *(colours + n for n in alphas[:1])]]
    return pixels
