"""What an examiner records: the worksheet's rows, their outcomes, and the conclusion's scale."""

from collections.abc import Iterable
from typing import NamedTuple

from earlab.core.errors import EarLabError
from earlab.core.likelihood.evidence import OCCLUSIONS, SUITABILITIES
from earlab.core.names import same_name


class Feature(NamedTuple):
    """One row. `typical` values are offered, and any text is allowed unless it is `CLOSED`."""

    name: str
    meaning: str
    typical: tuple[str, ...]


def _table(text: str) -> tuple[Feature, ...]:
    rows = (line.split(" | ") for line in text.strip().splitlines())
    return tuple(
        Feature(name, meaning, tuple(values.split(", "))) for name, meaning, values in rows
    )


IMAGING = _table("""
Quality | Sharpness, light and compression | good, fair, poor
Pose | Where the camera stands | profile, from the front, from behind, from above, from below
Occlusion | How much is hidden; heavy, or over half, withholds the ratio | none, partial, heavy
Suitability | For comparing; unsuitable withholds the ratio | suitable, limited, unsuitable
""")

FEATURES = _table("""
Overall shape | The outline | oval, round, triangular, rectangular
Size and position | Relative to the head | small, large, high, low, upright, tilted
Protrusion | How far it stands off the head | flat, moderate, prominent
Helix root | Where the rim rises from the bowl | short, long, faint, prominent
Upper helix | The top of the rim | rolled, wide, flat, arched, angular
Rear helix | The rim on its way down | rolled, flat, notched
Darwin's tubercle | A bump on the upper rear rim | absent, thickening, nodule, point
Antihelix stem | The inner ridge | flat, prominent, straight, curved
Superior crus | The ridge's upper branch | absent, faint, marked, doubled
Inferior crus | The ridge's forward branch | sharp, broad, level, sloping
Triangular fossa | The hollow between the branches | shallow, deep, narrow, wide
Scapha | The groove inside the rim | narrow, wide, covered
Concha | The bowl, above and below the helix root | narrow, broad, shallow, deep
Tragus | The flap in front of the canal | flat, single knob, double knob
Antitragus | The bump opposite the tragus | faint, rounded, pointed
Intertragic notch | The gap between tragus and antitragus | U, V, horseshoe
Lobe | Shape and attachment | round, square, triangular, creased, free, partly attached, attached
Piercings | Number and place | none, hole, jewellery, stretched
Marks | Kind and place | none, mole, scar, pit, tag, hair, tattoo, injury
""")

CLOSED: dict[str, tuple[str, ...]] = {"Occlusion": OCCLUSIONS, "Suitability": SUITABILITIES}
"""The rows that decide whether a ratio is given, and so take only their listed values."""

NOT_VISIBLE = "not visible"
OUTCOMES = ("similar", "different", NOT_VISIBLE)

CONCLUSIONS = {
    "+3": "Strong support for the same person",
    "+2": "Moderate support for the same person",
    "+1": "Weak support for the same person",
    "0": "Support for neither proposition",
    "-1": "Weak support for different people",
    "-2": "Moderate support for different people",
    "-3": "Strong support for different people",
    "unsuitable": "The images are unsuitable for comparison",
}


def one_of(value: str, choices: Iterable[str], kind: str) -> str:
    """Return the choice that `value` spells, in any letter case, or say what the choices are."""
    choices = list(choices)
    for choice in choices:
        if same_name(choice, value):
            return choice
    raise EarLabError(f"{value!r} is not {kind}: choose from {', '.join(choices)}")


def conclusion_level(level: str | int) -> str:
    """Return the key of `CONCLUSIONS` for a number from -3 to +3, or for "unsuitable"."""
    if isinstance(level, int):
        level = f"{level:+}" if level else "0"
    return one_of(level.replace("−", "-"), CONCLUSIONS, "a conclusion")


def row_number(feature: str) -> int:
    """Return a feature's number on the worksheet and its diagram, or 0 if it has none."""
    return next((number for number, row in enumerate(FEATURES, 1) if row.name == feature), 0)
