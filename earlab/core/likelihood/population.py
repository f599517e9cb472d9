"""A reference population: a frozen, hashed and described set of other people's ears.

Its file is a ZIP archive that any tool can open: ``population.json``, and a JPEG for each ear.
"""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import PIL.Image

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import encode_image
from earlab.core.imaging.warp import shrink
from earlab.core.names import name_key

FORMAT = 1
LEAST_PEOPLE = 30
LEAST_STRANGERS = 25
"""How many must be left once the parties to a comparison are taken out."""

MOST_EARS = 500
"""More would slow each comparison, and tell no more of how strangers score."""

MAX_BYTES = 100_000_000
_INDEX = "population.json"
_TALLEST_PX = 256
_MARGIN = 1.6
_MAX_PICTURE_PX = 2048


class PopulationEar(NamedTuple):
    """One ear of a population, kept as a picture, so that any matcher can describe it.

    Attributes
    ----------
    subject : str
    sha256 : str
        That of the photo's file.
    picture : bytes
        A JPEG of the ear and its surroundings.
    ear : Ear
        The ear in `picture`.
    height_px : float
        The ear's height in the photo.
    """

    subject: str
    sha256: str
    picture: bytes
    ear: Ear
    height_px: float

    @classmethod
    def cut(cls, subject: str, sha256: str, image: Image, ear: Ear) -> Self:
        """Return an ear cut out of its photo. A large one is shrunk, and none is enlarged."""
        reach = _MARGIN * max(ear.semi_major, ear.semi_minor)
        left, top = (max(0, math.floor(centre - reach)) for centre in (ear.cx, ear.cy))
        right, bottom = (max(0, math.ceil(centre + reach)) for centre in (ear.cx, ear.cy))
        crop = image[top:bottom, left:right]
        if not crop.size:
            raise EarLabError("the ellipse lies outside the image")
        scale = min(1.0, _TALLEST_PX * _MARGIN / (2 * reach))
        width, height = (max(1, round(size * scale)) for size in crop.shape[1::-1])
        across, down = width / crop.shape[1], height / crop.shape[0]
        to_picture = np.array([[across, 0, -left * across], [0, down, -top * down]])
        picture = encode_image(shrink(crop, width, height), ".jpg")
        return cls(subject, sha256, picture, ear.transformed(to_picture), 2 * ear.semi_major)

    def image(self) -> Image:
        """Return the picture's pixels."""
        try:
            picture = PIL.Image.open(io.BytesIO(self.picture), formats=["JPEG"])
            if max(picture.size) > _MAX_PICTURE_PX or picture.mode not in ("L", "RGB"):
                raise OSError("not a picture that EarLab made")
            return np.asarray(picture)
        except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
            raise EarLabError("a picture in the population is damaged") from error


@dataclass(frozen=True)
class Population:
    """Other people's ears, photographed as the references were. Make one with `freeze`.

    Attributes
    ----------
    description : str
        Who the people are and how they were photographed. It is shown with every ratio.
    ears : tuple of PopulationEar
    data : bytes
        The content of its file.
    """

    description: str
    ears: tuple[PopulationEar, ...]
    data: bytes

    @cached_property
    def id(self) -> str:
        """The SHA-256 of its file."""
        return hashlib.sha256(self.data).hexdigest()

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        """Its people's names, in the order of their first ears."""
        return tuple(dict.fromkeys(ear.subject for ear in self.ears))

    def places_of(self, parties: Iterable[str]) -> set[int]:
        """Return the places in `subjects` of people who are given by name or a photo's SHA-256."""
        keys = {name_key(party) for party in parties}
        found = {
            ear.subject for ear in self.ears if ear.sha256 in keys or name_key(ear.subject) in keys
        }
        return {place for place, subject in enumerate(self.subjects) if subject in found}

    def summary(self) -> str:
        """Return its size and the start of its hash, as a phrase."""
        return f"{len(self.ears)} ears of {len(self.subjects)} people, hash {self.id[:16]}"

    def __repr__(self) -> str:
        return f"<Population: {self.summary()}>"

    @classmethod
    def freeze(cls, description: str, ears: Iterable[PopulationEar]) -> Self:
        """Return a population. The same description and ears always give the same hash."""
        ears = tuple(ears)
        rows = [
            {"subject": x.subject, "sha256": x.sha256, "ear": asdict(x.ear), "height": x.height_px}
            for x in ears
        ]
        index = json.dumps({"format": FORMAT, "description": description, "ears": rows}, indent=1)
        members = {_INDEX: index.encode()}
        members |= {_picture_name(number): ear.picture for number, ear in enumerate(ears)}
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in members.items():
                member = zipfile.ZipInfo(name)
                member.create_system = 0  # Otherwise the hash would depend on the system.
                archive.writestr(member, content)
        return cls(description, ears, buffer.getvalue())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Return the population whose file holds `data`."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise EarLabError(f"over the limit of {MAX_BYTES:,} bytes for a population")
                index = json.loads(archive.read(_INDEX))
                if index["format"] > FORMAT:
                    raise EarLabError("a population from a newer EarLab: upgrade")
                if len(index["ears"]) > MOST_EARS:
                    raise EarLabError(f"over the limit of {MOST_EARS} ears for a population")
                ears = tuple(
                    PopulationEar(
                        str(row["subject"]),
                        str(row["sha256"]),
                        archive.read(_picture_name(number)),
                        Ear(**row["ear"]),
                        float(row["height"]),
                    )
                    for number, row in enumerate(index["ears"])
                )
                return cls(str(index["description"]), ears, data)
        except _DAMAGE as error:
            raise EarLabError("not a reference population, or a damaged one") from error


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
)


def _picture_name(number: int) -> str:
    return f"{number:03}.jpg"
