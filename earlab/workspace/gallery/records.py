"""Enrolled ears as values, and reading them from the store."""

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import PIL.Image

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, Side
from earlab.core.imaging.load import encode_image, load_image
from earlab.core.imaging.warp import fit_within
from earlab.core.normalize import normalize
from earlab.core.sample import Sample
from earlab.workspace.images import digest_file
from earlab.workspace.store import Values

if TYPE_CHECKING:
    from earlab.workspace import Workspace

PICTURE_MARGIN = 1.5  # Part of the stored format.
_PICTURE_HEIGHT = 300
SQL_IN = "IN (SELECT value FROM json_each(?))"
"""SQL for a list of any length, which is given as `in_params`."""


@dataclass(frozen=True, slots=True)
class GalleryEntry:
    """An enrolled ear. `ear` is None where the whole image is the ear."""

    id: int
    subject: str
    image: Path
    ear: Ear | None
    sha256: str

    @property
    def side(self) -> Side | None:
        """The ear's side, where it is known."""
        return self.ear.side if self.ear else None

    @property
    def sample(self) -> Sample:
        """The same ear as a manifest's row."""
        return Sample(self.image, self.subject, self.side, self.ear)


class Picture(NamedTuple):
    """A small upright copy of an ear, and where the ear is in it: enough to show or describe it."""

    pixels: Image
    ear: Ear | None

    def region(self, height: int = 200, margin: float = 1.0) -> Image:
        """Return what `normalize` would give for the photo; a whole image is returned as it is."""
        return normalize(self.pixels, self.ear, height, margin) if self.ear else self.pixels


PhotoState = Literal["unchanged", "changed", "missing"]


class EnrolledPhoto(NamedTuple):
    """The pixels that an ear was enrolled from, and where the ear is in them.

    Attributes
    ----------
    pixels : Image
        The photo or, if its `state` is not ``unchanged``, the gallery's stored picture of the ear.
    ear : Ear or None
        In these pixels. None where the whole image is the ear.
    state : "unchanged", "changed" or "missing"
        What has become of the photo's file since it was enrolled.
    """

    pixels: Image
    ear: Ear | None
    state: PhotoState

    @property
    def notice(self) -> str:
        """What to tell the user beside the pixels; empty for an unchanged photo."""
        return photo_notice(self.state)


def photo_notice(state: PhotoState) -> str:
    """Return the words that mark a stored picture which stands in for its photo."""
    return {
        "unchanged": "",
        "changed": "The gallery's stored picture: the photo has changed since it was enrolled",
        "missing": "The gallery's stored picture: the photo is missing",
    }[state]


def photo_state(workspace: "Workspace", entry: GalleryEntry) -> PhotoState:
    """Say whether an ear's file still holds the photo that was enrolled."""
    if (image_id := workspace.images.find(entry.image)) is not None:
        sha256 = workspace.images.current_sha256([image_id]).get(image_id)
    else:
        try:
            sha256 = digest_file(entry.image).sha256
        except FileError:
            sha256 = None
    if sha256 is None:
        return "missing"
    return "unchanged" if sha256 == entry.sha256 else "changed"


def read_photo(workspace: "Workspace", entry: GalleryEntry) -> EnrolledPhoto:
    """Return an ear's photo if that is still the one enrolled, and otherwise its stored picture."""
    if (state := photo_state(workspace, entry)) == "unchanged":
        return EnrolledPhoto(load_image(entry.image), entry.ear, state)
    return EnrolledPhoto(*read_picture(workspace, entry), state)


def encode_picture(image: Image, ear: Ear | None) -> bytes:
    """Return the stored form of an ear's picture. A small whole image loses nothing."""
    if ear:
        return encode_image(
            normalize(image, ear, _PICTURE_HEIGHT, PICTURE_MARGIN, blank=True), ".jpg"
        )
    if max(image.shape) <= _PICTURE_HEIGHT:
        return encode_image(image, ".png")
    return encode_image(fit_within(image, _PICTURE_HEIGHT), ".jpg")


def decode_picture(data: bytes, ear: Ear | None) -> Picture:
    """Undo `encode_picture`, given the same ear."""
    try:
        pixels = np.asarray(PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG")))
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise EarLabError("an enrolled ear's picture is damaged") from error
    y, x = pixels.shape[0] / 2, pixels.shape[1] / 2
    return Picture(pixels, ear and Ear(x, y, y / PICTURE_MARGIN, x / PICTURE_MARGIN, 0, ear.side))


def read_picture(workspace: "Workspace", entry: GalleryEntry) -> Picture:
    """Return an enrolled ear's picture."""
    query = "SELECT picture FROM gallery_pictures WHERE ear_id = ?"
    if (data := workspace.store.value(query, [entry.id])) is None:
        raise EarLabError(f"this ear of {entry.subject} is no longer in the gallery")
    return decode_picture(data, entry.ear)


def read_entries(workspace: "Workspace", condition: str, values: Values = ()) -> list[GalleryEntry]:
    """Return the entries that meet an SQL condition on the table `gallery`, oldest first."""
    rows = workspace.store.rows(
        "SELECT gallery.id, subject, coalesce(path, source), gallery.sha256,"
        " cx, cy, semi_major, semi_minor, angle, side, confidence, fit, covered"
        " FROM gallery LEFT JOIN images ON images.id = image_id"
        f" WHERE {condition} ORDER BY gallery.id",
        values,
    )
    locate = workspace.images.location
    return [
        GalleryEntry(
            number, subject, Path(locate(path)), None if ear[0] is None else Ear(*ear), sha256
        )
        for number, subject, path, sha256, *ear in rows
    ]


def entries_by_id(workspace: "Workspace", ids: Iterable[int]) -> dict[int, GalleryEntry]:
    """Return those of these ears that are still enrolled."""
    found = read_entries(workspace, f"gallery.id {SQL_IN}", in_params(ids))
    return {entry.id: entry for entry in found}


def in_params(values: Iterable[int | str]) -> list[str]:
    """Return the parameters for `SQL_IN`."""
    return [json.dumps(list(values))]
