"""Adapting the default matcher to a lab's own cameras and people, without PyTorch.

The network stays as it is. What changes is how much each direction of its features counts:
those along which one person's images differ, in this lab's conditions, count less.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image
from earlab.core.labelled import Sample
from earlab.core.locate import locate
from earlab.core.locate.locator import with_side
from earlab.core.match.default import Matcher, load_matcher
from earlab.core.match.region import vignette, visibility
from earlab.core.progress import Progress, Step, silent

FEWEST_PEOPLE = 12
MOST_PEOPLE, MOST_IMAGES_EACH = 600, 12


@dataclass(frozen=True, slots=True)
class Adaptation:
    """An adapted matcher, and rank-1 from 0 to 1 on the `people` whom it did not learn from."""

    matcher: Matcher
    before: float
    after: float
    people: int


class _Seen(NamedTuple):
    subject: str
    cells: Array | None  # None where no ear was found.


def adapt_matcher(
    samples: Sequence[Sample], whole: bool = False, progress: Progress = silent
) -> Adaptation:
    """Learn from two thirds of the people with several images, and test on the other third.

    In the test, each person's first ear is enrolled and their other images are probes.
    """
    counts = Counter(sample.subject for sample in samples if sample.subject)
    people = sorted(subject for subject, count in counts.items() if count > 1)
    if len(people) < FEWEST_PEOPLE:
        raise EarLabError(
            f"adapting needs at least {FEWEST_PEOPLE} people with two or more images each; "
            f"there are {len(people)}"
        )
    people = np.random.default_rng(0).permutation(people).tolist()[:MOST_PEOPLE]
    room = dict.fromkeys(people, MOST_IMAGES_EACH)
    total = sum(min(counts[subject], MOST_IMAGES_EACH) for subject in people)
    matcher, seen = load_matcher(), list[_Seen]()
    for sample in samples:
        if sample.subject and room.get(sample.subject):
            room[sample.subject] -= 1
            seen.append(_Seen(sample.subject, _cells(matcher, sample, whole)))
            progress(Step("Describing ears", len(seen), total))
    tested = set(people[::3])
    visible = visibility(None, None) if whole else vignette()
    adapted = _adapt(matcher, [ear for ear in seen if ear.subject not in tested], visible)
    test = [ear for ear in seen if ear.subject in tested]
    before, after = (_rank_1(each, test, visible, progress) for each in (matcher, adapted))
    return Adaptation(adapted, before, after, len(tested))


def within_whitening(features: Array, people: Sequence[object], caution: float) -> Array:
    """Return the matrix that evens out how ``[image, ..., feature]`` varies within a person.

    `caution` adds that many times the mean variance in all directions; more of it changes less.
    """
    _, person, counts = np.unique(np.array(people), return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), *features.shape[1:]))
    np.add.at(sums, person, features)
    own = (sums.T / counts).T[person]
    deviations = (features - own).reshape(-1, features.shape[-1])
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    gains = (variances / (variances.mean() + 1e-12) + caution) ** -0.5
    matrix: Array = (axes * gains / gains.mean()) @ axes.T
    return matrix


def _cells(matcher: Matcher, sample: Sample, whole: bool) -> Array | None:
    image = load_image(sample.image)
    if whole:
        return matcher.cells(image, None, visibility(None, None))
    if (ear := sample.ear or next(iter(locate(image)), None)) is None:
        return None
    ear = with_side(image, ear)
    return matcher.cells(image, ear, visibility(ear, None))


def _adapt(matcher: Matcher, seen: Sequence[_Seen], visible: Array) -> Matcher:
    found = [(subject, cells) for subject, cells in seen if cells is not None]
    subjects = [subject for subject, _ in found]
    if len(set(subjects)) == len(subjects):
        raise EarLabError("no person has two images in which an ear was found")
    grids = np.array([cells for _, cells in found])
    vectors = np.array([matcher.unnormalised(cells, visible).vector for cells in grids])
    caution = 0.5 + 200 / len(found)
    arrays = matcher.arrays()
    arrays["mixing"] = matcher.mixing @ within_whitening(grids @ matcher.mixing, subjects, 0.1)
    arrays["projection"] = matcher.projection @ within_whitening(vectors, subjects, caution)
    return Matcher.from_arrays(arrays)


def _rank_1(matcher: Matcher, seen: Sequence[_Seen], visible: Array, progress: Progress) -> float:
    gallery, probes = {}, []
    for done, (subject, cells) in enumerate(seen):
        template = None if cells is None else matcher.from_cells(cells, visible)
        if template and subject not in gallery:
            gallery[subject] = template
        else:
            probes.append((subject, template))
        progress(Step("Testing", done + 1, len(seen)))
    names, references = list(gallery), list(gallery.values())
    hits = [
        probe is not None and names[matcher.scores(probe, references).argmax()] == subject
        for subject, probe in probes
    ]
    return float(np.mean(hits))
