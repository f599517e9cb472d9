"""What the shortlist loses among a million ears: half of EarVN's, and `benchmarks.distractors`."""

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
_LENGTHS = sorted({1000, SHORTLIST, 2 * SHORTLIST, 4 * SHORTLIST})


def describe(row: Sample) -> Template | None:
    """Return the template of a photo's ear, as a search would make it."""
    probes = read_probes(row.image, load_locator())[0].probes
    try:
        return load_matcher().template(*probes[0]) if probes else None
    except EarLabError:
        return None


def main(data: Path) -> None:
    """Print the share of probes that would be ranked first, but for the shortlist.

    Only the nearest strangers are tried against a probe, so the figure is an upper bound.
    """
    matcher, rows = load_matcher(), read_set(data, "earvn")
    described = list(zip(rows, each(describe, rows), strict=True))
    probes = [(row, found) for row, found in described if int(row.image.stem) % 2]
    enrolled = [(row, found) for row, found in described if found and not int(row.image.stem) % 2]
    references = [template for _, template in enrolled]
    labels = np.array([int(row.subject or 0) for row, _ in enrolled])
    subjects, labels = np.unique(labels, return_inverse=True)

    # EarVN's ears have the ids below 0.
    strangers = Distractors(data, SIZE - len(references))
    parts = [VectorIndex.of(-1 - np.arange(len(labels)), np.array([x.vector for x in references]))]
    for numbers in np.array_split(np.arange(SIZE - len(references)), 100):
        parts.append(VectorIndex.of(numbers, strangers.vectors(numbers)))
    columns = zip(*((x.ids, x.scales, x.codes) for x in parts), strict=True)
    index = VectorIndex(*map(np.concatenate, columns))

    def lost_below(probe: tuple[Sample, Template | None]) -> int:
        """Return the longest shortlist that would lose this probe; 0 if none of `_LENGTHS` does."""
        row, template = probe
        if not template:
            return 0
        own = int(np.searchsorted(subjects, int(row.subject or 0)))
        nearest = index.nearest(template.vector, _CHALLENGERS)
        places = np.flatnonzero(np.isin(nearest, -1 - np.flatnonzero(labels == own)))
        if (place := int(places[0]) if len(places) else _CHALLENGERS) < _LENGTHS[0]:
            return 0
        scores = matcher.fuse(matcher.scores(template, references)[None], labels).values[0]
        if scores.argmax() != own:
            return 0
        # Nearest first, so that a stranger who wins is met early.
        for numbers in np.array_split(nearest[nearest >= 0], _CHALLENGERS // 200):
            if matcher.scores(template, strangers.templates(numbers)).max() > scores[own]:
                return 0
        return place

    places, even = each(lost_below, probes), is_even([row for row, _ in probes])
    show("Real ears that the distractors are spliced from", "", len(strangers.real))
    for length in _LENGTHS:
        what = f"EarVN probes lost to a shortlist of {length:,} in {SIZE:,} ears"
        show_share(what, "1%" if length == SHORTLIST else "", [x >= length for x in places], even)


if __name__ == "__main__":
    main(data_folder())
