"""What a workspace asks of its annotators: a scheme of named points, and fields of its own."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.names import clean_name, name_key
from earlab.workspace.store import Store


class Landmark(NamedTuple):
    """A point of a scheme.

    Attributes
    ----------
    name : str
        What labels and exported files call it.
    description : str
        How to find it.
    place : (x, y), optional
        Where the diagram shows it, in the frame of an upright left ear: the ellipse is the unit
        circle, the top is (0, -1), and the face is towards negative x.
    """

    name: str
    description: str = ""
    place: tuple[float, float] | None = None


ANATOMICAL = (
    Landmark("superaurale", "The highest point of the helix", (0.05, -1.0)),
    Landmark("postaurale", "The rearmost point of the helix", (1.0, -0.3)),
    Landmark("subaurale", "The lowest point of the lobe", (-0.15, 1.0)),
    Landmark("otobasion inferius", "Where the lobe joins the cheek", (-0.62, 0.78)),
    Landmark("intertragic notch", "The bottom of the notch below the tragus", (-0.42, 0.42)),
    Landmark("antitragus", "The tip of the bump opposite the tragus", (-0.05, 0.28)),
    Landmark("tragus", "The tip of the flap before the canal", (-0.5, 0.12)),
    Landmark("tragion", "The notch just above the tragus", (-0.75, -0.1)),
    Landmark("crus of helix", "Where the helix's root ends in the concha", (-0.1, -0.12)),
    Landmark("otobasion superius", "Where the helix joins the temple", (-0.85, -0.5)),
    Landmark("antihelix fork", "Where the antihelix divides into its two crura", (0.2, -0.42)),
)
"""The usual anatomical points, in the order that they are asked for."""

_RESERVED = {
    "image",
    "subject",
    "side",
    "note",
    "occlusion",
    "origin",
    "annotator",
    "has",
    "no",
    "angle",
}
KEYS = "123456789"
"""The keys that a field's choices can have."""


@dataclass(frozen=True)
class Field:
    """A field of the workspace's own. Its values are kept in each label's `attributes`.

    Parameters
    ----------
    name : str
        The attribute's name.
    choices : sequence of str
        The values to choose from. With none, it takes any text.
    keys : mapping
        The choice that each digit key sets.
    """

    name: str
    choices: Sequence[str] = ()
    keys: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", clean_name(self.name))
        object.__setattr__(self, "choices", tuple(self.choices))
        if name_key(self.name) in _RESERVED:
            raise EarLabError(f"{self.name!r} is taken: give the field another name")
        _check_names([self.name], "field")
        _check_names(self.choices, f"choice of {self.name}")
        for key, choice in self.keys.items():
            if len(key) != 1 or key not in KEYS:
                raise EarLabError(f"a choice's key is a digit from 1 to 9, not {key!r}")
            if choice not in self.choices:
                raise EarLabError(f"the key {key} sets {choice!r}, which {self.name} does not have")


@dataclass(frozen=True)
class Scheme:
    """A workspace's named points and own fields.

    Parameters
    ----------
    points : sequence of Landmark or str
        The points, in the order that they are asked for.
    fields : sequence of Field
    """

    points: Sequence[Landmark] = ANATOMICAL
    fields: Sequence[Field] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", tuple(map(_landmark, self.points)))
        object.__setattr__(self, "fields", tuple(self.fields))
        _check_names(self.point_names, "point")
        _check_names([each.name for each in self.fields], "field")
        keys = [key for each in self.fields for key in each.keys]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise EarLabError(f"the key {twice[0]} is given to two fields")

    @property
    def point_names(self) -> list[str]:
        """The points' names, in order."""
        return [point.name for point in self.points]

    def to_json(self) -> str:
        """Return the scheme as it is stored."""
        return json.dumps({"points": self.points, "fields": list(map(asdict, self.fields))})

    @classmethod
    def from_json(cls, text: str) -> "Scheme":
        """Return the scheme that `to_json` wrote."""
        stored = json.loads(text)
        points = [Landmark(*values) for values in stored["points"]]
        return cls(points, [Field(**values) for values in stored["fields"]])


def stored_scheme(store: Store) -> Scheme | None:
    """Return a workspace's scheme, or None if it has defined none."""
    text = store.setting("label scheme")
    return Scheme.from_json(text) if text else None


def store_scheme(store: Store, scheme: Scheme) -> None:
    """Make `scheme` the workspace's. Labels keep the points and values that it does not name."""
    store.set_setting("label scheme", scheme.to_json())


def _landmark(point: Landmark | str) -> Landmark:
    if isinstance(point, str):
        shipped = {each.name: each for each in ANATOMICAL}
        return shipped.get(point, Landmark(point))
    if point.place is None:
        return point
    x, y = point.place
    return point._replace(place=(float(x), float(y)))


def _check_names(names: Iterable[str], what: str) -> None:
    seen = set()
    for name in names:
        if not (key := name_key(name)):
            raise EarLabError(f"each {what} needs a name")
        if key in seen:
            raise EarLabError(f"the {what} {name!r} is there twice")
        seen.add(key)
