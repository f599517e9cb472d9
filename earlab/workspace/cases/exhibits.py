"""The people of a case, and the files that show them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from earlab.core.geometry import Ear

Role = Literal["questioned", "reference"]
ROLES: tuple[Role, Role] = ("questioned", "reference")


class CasePerson(NamedTuple):
    """Somebody in the questioned material (P1, P2...), or a suspect (S1, S2...).

    `subject` is a suspect's name in the gallery, which keeps them out of the population.
    """

    label: str
    role: Role
    name: str = ""
    subject: str | None = None

    @property
    def title(self) -> str:
        """The label with the name, such as ``S1 (Anna Berg)``."""
        return f"{self.label} ({self.name})" if self.name else self.label


class Custody(NamedTuple):
    """What is known of where an exhibit came from. `captured` is a time, as it was reported."""

    source: str = ""
    seal: str = ""
    captured: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Exhibit:
    """A file as it was received, or a picture that was derived from a clip.

    Attributes
    ----------
    pixels : str or None
        A hash of the decoded picture; None for a clip.
    source : dict or None
        How a derived picture was made: its clip (``exhibit``), frame or ``frames``, field, pixel
        aspect, and how many times its rows were ``enlarged``.
    video : dict or None
        What was found out about a clip as it was received.
    person : str or None
        Whom it shows. A picture that is given to nobody is compared by itself.
    stand_in : str
        If this is not the photo that was asked for, what it is instead.
    ear : Ear or None
        `ear_basis` says what chose it. With none, `ears_found` may hold some to choose from.
    withdrawn : str or None
        Why it no longer counts.
    """

    label: str
    role: Role
    name: str
    sha256: str
    bytes: int
    file: str
    width: int
    height: int
    decoder: str
    pixels: str | None = None
    frames: int | None = None
    source: dict[str, Any] | None = None
    video: dict[str, Any] | None = None
    person: str | None = None
    stand_in: str = ""
    custody: Custody = Custody()  # noqa: RUF009
    ear: Ear | None = None
    ear_basis: str = ""
    ears_found: tuple[Ear, ...] = ()
    withdrawn: str | None = None

    @property
    def is_clip(self) -> bool:
        """Whether this is a video."""
        return self.pixels is None

    @property
    def note(self) -> str:
        """What was noted about it."""
        return self.custody.note

    @property
    def parent(self) -> str | None:
        """The clip that it was derived from."""
        return self.source["exhibit"] if self.source else None

    @property
    def enlarged(self) -> float:
        """How many times taller the picture is than it was recorded."""
        return float(self.source["enlarged"]) if self.source else 1.0
