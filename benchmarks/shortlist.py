"""What the shortlist loses among a million ears: some of EarVN's, and `benchmarks.distractors`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.distractors import Distractors
from benchmarks.sets import data_folder, each, is_even, read_set, show, show_share
from earlab.core.errors import EarLabError
from earlab.core.locate import load_locator
from earlab.core.match import Template, load_matcher
from earlab.core.match.index import VectorIndex
from earlab.core.sample import Sample
from earlab.workspace.gallery.probes import read_probes
from earlab.workspace.gallery.shard import SHORTLIST

SIZE = 1_000_000
_CHALLENGERS = 40_000  # The nearest strangers, who may beat a probe's own subject in full.


def describe(row: Sample) -> Template | None:
    """Return the template of a photo's ear, as a search would make it."""
    probes = read_probes(row.image, load_locator())[0].probes
    try:
        return load_matcher().template(*probes[0]) if probes else None
    except EarLabError:
        return None


class MillionEars:
    """Some of EarVN's ears, which have the ids below 0, among strangers."""

    def __init__(self, enrolled: Sequence[tuple[Sample, Template]], strangers: Distractors) -> None:
        self._matcher, self._strangers = load_matcher(), strangers
        self._references = [template for _, template in enrolled]
        names = [str(row.subject) for row, _ in enrolled]
        self._subjects, self._labels = np.unique(names, return_inverse=True)
        vectors = np.array([template.vector for template in self._references])
        parts = [VectorIndex.of(-1 - np.arange(len(enrolled)), vectors)]
        for numbers in np.array_split(np.arange(SIZE - len(enrolled)), 100):
            parts.append(VectorIndex.of(numbers, strangers.vectors(numbers)))
        columns = zip(*((part.ids, part.scales, part.codes) for part in parts), strict=True)
        self._index = VectorIndex(*map(np.concatenate, columns))

    def place_if_first(self, probe: tuple[Sample, Template | None]) -> int:
        """Return where a probe's subject comes by their vectors; -1 if they lose in full.

        Only the nearest strangers are tried against them, so some who would lose count as lost.
        """
        (row, template), matcher = probe, self._matcher
        if not template:
            return -1
        alike = matcher.scores(template, self._references)
        scores = matcher.fuse(alike[None], self._labels).values[0]
        if self._subjects[first := scores.argmax()] != row.subject:
            return -1
        nearest = self._index.nearest(template.vector, _CHALLENGERS)
        places = np.flatnonzero(np.isin(nearest, -1 - np.flatnonzero(self._labels == first)))
        place = int(places[0]) if len(places) else _CHALLENGERS
        rivals = nearest[:SHORTLIST] if place < SHORTLIST // 4 else nearest
        # Nearest first, so that a stranger who wins is met early.
        for numbers in np.array_split(rivals[rivals >= 0], len(rivals) // 250):
            if matcher.scores(template, self._strangers.templates(numbers)).max() > scores[first]:
                return -1
        return place


def main(data: Path) -> None:
    """Print the share of probes that would be ranked first, but for the shortlist."""
    rows, strangers = read_set(data, "earvn"), Distractors(data, SIZE)
    described = list(zip(rows, each(describe, rows), strict=True))
    probes = [(row, found) for row, found in described if int(row.image.stem) % 2]
    even = is_even([row for row, _ in probes])
    show("Real ears that the distractors are spliced from", "", len(strangers.real))
    for name, files in {"ten ears each": range(0, 20, 2), "one ear each": [0]}.items():
        enrolled = [
            (row, found) for row, found in described if found and int(row.image.stem) in files
        ]
        places = each(MillionEars(enrolled, strangers).place_if_first, probes)
        show_share(
            f"EarVN, {name}, rank-1 in {SIZE:,}", "", [0 <= x < SHORTLIST for x in places], even
        )
        for length, target in ((SHORTLIST, "1%"), (SHORTLIST // 4, "")):
            what = f"EarVN, {name}, lost to a shortlist of {length:,}"
            show_share(what, target, [place >= length for place in places], even)


if __name__ == "__main__":
    main(data_folder())
