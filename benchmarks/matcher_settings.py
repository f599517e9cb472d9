"""How the shipped matcher's settings were chosen: each is varied, on odd-numbered people alone.

Every image is searched for among the other half of its set's odd-numbered people's images.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.matcher import describe, is_even_file
from benchmarks.sets import data_folder, read_set, show
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.patch.patches import PatchSearch
from earlab.core.match.registry import default_matcher

CHANGES: dict[str, list[Any]] = {
    "aligned_search": [PatchSearch(2), PatchSearch(1, 0.012), PatchSearch(1, weight_prior=0.5)],
    "detail_gains": [(1, 1, 1, 1), (0, 1, 1, 1.8)],
    "alignment_passes": [0, 1, 3],
    "nearest": [8, 96],
    "temperature": [0.75, 3],
    "skips_outside": [False],
    "cover_range": [(0.3, 0.7)],
    "zooms": [()],
    "contrast_window": [0, 15],
}


def variants(matcher: PatchMatcher) -> Iterator[tuple[str, PatchMatcher]]:
    """Yield the matcher as it is, without its cover mask, and with each setting changed."""
    encoder = matcher.encoder
    yield "as shipped", matcher
    yield "no cover mask", replace(matcher, encoder=replace(encoder, assessor=None))
    for name, values in CHANGES.items():
        for value in values:
            settings = replace(matcher.settings, **{name: value})
            yield f"{name} {value}", replace(matcher, encoder=replace(encoder, settings=settings))
    for part in (slice(0, 64), slice(64, 96), slice(96, 128)):
        for factor in (0.6, 1.5):
            gains = matcher.gains.copy()
            gains[part] *= factor
            yield f"gains {part.start} to {part.stop} times {factor}", replace(matcher, gains=gains)


def main(data: Path) -> None:
    """Print rank-1 on EarVN and CFP, and the standard deviation of EarVN's strangers' scores."""
    sets = [
        [row for row in read_set(data, name) if int(row.subject or 0) % 2]
        for name in ("earvn", "cfp")
    ]
    for what, matcher in variants(default_matcher()):
        described, rates = [describe(matcher, rows) for rows in sets], []
        for each in described:
            folds = each.enrolling(is_even_file) + each.enrolling(lambda row: not is_even_file(row))
            rates.append(f"{100 * np.mean(each.hits(folds)[0]):.1f}")
        people = [template for template in described[0].templates[::20] if template]
        strangers = matcher.score_matrix(people, people)[np.triu_indices(len(people), 1)]
        show(what, "", f"{'; '.join(rates)}; {strangers.std():.2f}")


if __name__ == "__main__":
    main(data_folder())
