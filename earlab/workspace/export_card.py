"""What an exported data set holds, as a report and as the card that goes with it."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import NamedTuple

from earlab import __version__
from earlab.workspace.formats.catalogue import FORMATS
from earlab.workspace.formats.common.document import Writing
from earlab.workspace.labels import Label

_ORIGINS = {
    "drawn": "drawn or corrected in EarLab",
    "accepted": "suggested by a model and accepted unchanged",
    "imported": "imported",
}


class SplitSize(NamedTuple):
    """How much one split holds. `people` counts the named ones."""

    images: int
    ears: int
    people: int


class Dataset(NamedTuple):
    """What `export_dataset` wrote.

    Attributes
    ----------
    splits : dict
        The size of each of ``train``, ``val`` and ``test`` that has any images.
    left_out : list of str
        A line for each image that cannot be read, or has changed since it was labelled.
    """

    path: Path
    splits: dict[str, SplitSize]
    left_out: list[str]
    notes: list[str]

    def summary(self) -> str:
        """Return the outcome in a line."""
        sizes = ", ".join(f"{name} {size.images:,}" for name, size in self.splits.items())
        return f"Wrote {self.path}; images: {sizes}."

    def details(self) -> list[str]:
        """Return everything that the user should know, a line each."""
        return [*self.notes, *self.left_out]


def format_card(
    dataset: Dataset, format: str, crops: bool, seed: int, ears: Sequence[Label], writing: Writing
) -> str:
    """Return a data set's card, as Markdown. It names no person and no path outside the set."""
    origins = Counter[str](label.origin for label in ears)
    made = ", ".join(f"{origins[key]:,} {words}" for key, words in _ORIGINS.items() if origins[key])
    outlined = sum(bool(label.outline or label.mask) for label in ears)
    plain = sum(bool(label.ellipse and not (label.outline or label.mask)) for label in ears)
    pictures = "an upright square crop of each ear" if crops else "the photos, upright"
    files = {
        "images/SPLIT/": pictures,
        "masks/SPLIT/": "a PNG for each image whose ears have a shape, white on the ears",
        "covered/SPLIT/": any(x.covered for x in ears) and "white on the ears' hidden parts",
        "annotations/instances_SPLIT.json": format == "coco" and "the labels, as COCO",
        "labels/SPLIT/, data.yaml": format.startswith("yolo")
        and f"the labels, as {FORMATS[format].title}, cut off at the images' edges",
        "SPLIT.csv": "an EarLab manifest, with each ear's ellipse, side, subject and provenance",
    }
    facts = [
        f"The split has the seed {seed}. No named person, no clip, and no photo or resized, "
        "recompressed or mirrored copy of it is in two splits.",
        f"The classes are {_listed(writing.classes)}. A side is the subject's own, and `ear` has "
        "none. Mirroring a photo turns a left ear into a right one, so swap the classes, or train "
        "on one class, if you mirror.",
        writing.point_names and f"The named points are {_listed(writing.point_names)}.",
        made and f"Of the ears, there are {made}.",
        f"Masks that follow an outline: {outlined:,}. Masks that are only an ellipse: {plain:,}.",
        *(f"{note[0].upper()}{note[1:]}." for note in dataset.notes),
    ]
    lines = [
        "# Ears",
        "",
        f"Exported by EarLab {__version__} on {date.today().isoformat()}.",
        "",
        "| split | images | ears | named people |",
        "|---|---|---|---|",
        *(f"| {name} | {a:,} | {b:,} | {c:,} |" for name, (a, b, c) in dataset.splits.items()),
        "",
        "| files | what they hold |",
        "|---|---|",
        *(f"| `{name}` | {what} |" for name, what in files.items() if what),
        "",
        *(f"- {fact}" for fact in facts if fact),
        "",
        "Ears identify people, the labels name subjects and annotators, and a JPEG keeps its own "
        "metadata. Before you share this set, add its source, licence and terms of consent.",
    ]
    return "\n".join(lines) + "\n"


def _listed(names: Sequence[str]) -> str:
    return ", ".join("`" + " ".join(name.replace("`", "'").split()) + "`" for name in names)
