"""Choosing and cutting out the ears that a reference population is frozen from."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.imaging.load import load_image
from earlab.core.likelihood.population import MOST_EARS, PopulationEar
from earlab.core.locate import Locator
from earlab.core.locate.selection import select_ear
from earlab.core.names import Spellings, clean_name, name_key
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.workspace.datasets import read_samples
from earlab.workspace.executors import in_order
from earlab.workspace.images import digest_file
from earlab.workspace.workspace import Workspace, is_workspace

if TYPE_CHECKING:
    from earlab.workspace.gallery import GalleryEntry

Skipped = Callable[[Sample, EarLabError], object]
"""Hears of each image that could not be used, and why."""

Row = tuple[Sample, Callable[[], PopulationEar]]

_EARS_EACH = 10


def gather_ears(
    workspace: Workspace,
    source: PathLike | Iterable[Sample] | None,
    progress: Progress,
    skipped: Skipped | None,
) -> list[PopulationEar]:
    """Return a source's ears. A workspace gives those of its gallery."""
    rows: list[Row]
    if source is None:
        if not (entries := workspace.gallery.entries()):
            raise EarLabError("the gallery is empty: enrol some people, or give a folder")
        rows = [(entry.sample, partial(_cut_enrolled, workspace, entry)) for entry in entries]
    elif isinstance(source, str | os.PathLike):
        if not is_workspace(source):
            return gather_ears(workspace, read_samples(source), progress, skipped)
        with Workspace(source, read_only=True) as other:
            return gather_ears(other, None, progress, skipped)
    else:
        rows = [(sample, partial(_cut_sample, workspace.locator(), sample)) for sample in source]

    rows, ears = _in_turns(rows), dict[tuple[str, str | None], PopulationEar]()
    with closing(in_order(lambda row: row[1](), rows)) as results:
        for (sample, _), ear in results:
            if isinstance(ear, PopulationEar):
                ears.setdefault((ear.sha256, ear.ear.side), ear)
            elif skipped:
                skipped(sample, ear)
            progress(Step("Cutting out ears", len(ears), min(len(rows), MOST_EARS)))
            if len(ears) == MOST_EARS:
                break
    spellings = Spellings()
    named = (ear._replace(subject=spellings.resolve(ear.subject)) for ear in ears.values())
    return sorted(named, key=lambda ear: (ear.subject, ear.sha256))


def _in_turns(rows: Sequence[Row]) -> list[Row]:
    """Order rows so that everybody has one before anybody has a second, in a fixed shuffle."""
    people = defaultdict(list)
    for row in sorted(rows, key=lambda row: _shuffled(row[0].image.name)):
        people[name_key(_subject_of(row[0]))].append(row)
    turns = zip_longest(*(people[name][:_EARS_EACH] for name in sorted(people, key=_shuffled)))
    return [row for turn in turns for row in turn if row]


def _shuffled(name: str) -> bytes:
    return hashlib.sha256(name.encode(errors="replace")).digest()


def _subject_of(sample: Sample) -> str:
    return clean_name(sample.subject or sample.image.stem)


def _cut_sample(locator: Locator, sample: Sample) -> PopulationEar:
    image = load_image(sample.image)
    selection = select_ear(sample, image, locator)
    if not selection.ear:
        raise EarLabError(selection.problem)
    sha256 = digest_file(sample.image).sha256
    return PopulationEar.cut(_subject_of(sample), sha256, image, selection.ear)


def _cut_enrolled(workspace: Workspace, entry: "GalleryEntry") -> PopulationEar:
    photo = workspace.gallery.photo(entry)
    if not (entry.ear and photo.ear):
        raise EarLabError("it was enrolled as a whole image, with no ellipse")
    ear = PopulationEar.cut(entry.subject, entry.sha256, photo.pixels, photo.ear)
    return ear._replace(height_px=2 * entry.ear.semi_major)
