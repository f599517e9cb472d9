"""Telling a photo from a clip by its content, since a file's name may say anything."""

import re
from pathlib import Path
from typing import BinaryIO

from PIL.JpegImagePlugin import JpegImageFile

from earlab.core.files import PathLike

PHOTO_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".mpo", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
"""What a folder is searched for."""

CLIP_SUFFIXES = frozenset(
    {".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".h264", ".h265", ".hevc"}
    | {".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts"}
    | {".mxf", ".ts", ".vob", ".webm", ".wmv"}
)

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
HEIF_START = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|mif1|msf1)", re.DOTALL)
TIFF_START = re.compile(rb"II[*+]\0|MM\0[*+]")
_OTHER_PHOTO_START = re.compile(
    rb"\x89PNG|GIF8|BM|P[1-6f]\s|RIFF....WEBP|....ftypavi[fs]|\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    re.DOTALL,
)
# MP4 and QuickTime, AVI, Matroska, ASF, FLV, and MPEG's streams.
CLIP_START = re.compile(
    rb"....(ftyp|moov|mdat)|RIFF....AVI |\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|FLV\x01|\0\0\0?\x01",
    re.DOTALL,
)

_LONGEST_JPEG_FRAME, _LONGEST_PADDING = 8_000_000, 512  # Bytes.


def is_clip(path: PathLike) -> bool:
    """Return whether to open a file with `Clip`, and not with `load_image`.

    Nothing is decoded. A file of no known kind counts as a clip unless it is named as a photo,
    and one that cannot be read counts as a photo, so that opening it gives the fitting error.
    """
    path = Path(path)
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            start = file.read(16)
            if start.startswith(JPEG_START):
                return _is_motion_jpeg(file)
    except (OSError, SyntaxError, ValueError):  # Pillow's parsers raise SyntaxError.
        return False
    if any(kind.match(start) for kind in (HEIF_START, TIFF_START, _OTHER_PHOTO_START)):
        return False
    return bool(CLIP_START.match(start)) or path.suffix.lower() not in PHOTO_SUFFIXES


def _is_motion_jpeg(file: BinaryIO) -> bool:
    """Return whether a JPEG of the same size follows the first, as no preview or depth map is."""
    file.seek(0)
    first = JpegImageFile(file)
    if "mp" in first.info:  # A stereo pair, or a photo with its gain map.
        return False
    scan = file.tell()
    data = file.read(_LONGEST_JPEG_FRAME)
    end = data.find(JPEG_END)
    following = data.find(JPEG_START, end, end + _LONGEST_PADDING)
    if end < 0 or following < 0:
        return False
    file.seek(scan + following)
    return JpegImageFile(file).size == first.size
