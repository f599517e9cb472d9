"""Adapting the default matcher to a lab's own cameras and people, without PyTorch.

The networks stay as they are. What changes is the usual patterns that are taken out of features.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.locate import locate
from earlab.core.locate.locator import with_side
from earlab.core.match.patch.matcher import PatchMatcher, load_matcher
from earlab.core.match.patch.nuisance import NuisanceSubspace, within_class_components
from earlab.core.match.patch.region import cell_weights, vignette, visibility
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample

FEWEST_PEOPLE = 12
MOST_PEOPLE, MOST_IMAGES_EACH = 600, 12
CHANGES = 12  # The patterns that are learnt, at most.


@dataclass(frozen=True, slots=True)
class Adaptation:
    """An adapted matcher, and rank-1 from 0 to 1 on the `people` whom it did not learn from."""

    matcher: PatchMatcher
    before: float
    after: float
    people: int


class _Seen(NamedTuple):
    subject: str
    ear: Ear | None
    features: list[Array]  # Empty where no ear was found.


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
            seen.append(_Seen(sample.subject, *_see(matcher, sample, whole)))
            progress(Step("Describing ears", len(seen), total))
    tested = set(people[::3])
    visible = visibility(None, None) if whole else vignette()
    adapted = _adapt(matcher, [ear for ear in seen if ear.subject not in tested], visible)
    test = [ear for ear in seen if ear.subject in tested]
    before, after = (_rank_1(each, test, visible, progress) for each in (matcher, adapted))
    return Adaptation(adapted, before, after, len(tested))


def within_whitening(features: Array, people: Sequence[object], caution: float) -> Array:
    """Return the matrix that evens out how ``[image, feature]`` varies within a person.

    `caution` adds that many times the mean variance in all directions; more of it changes less.
    """
    _, person, counts = np.unique(np.array(people), return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), features.shape[1]))
    np.add.at(sums, person, features)
    deviations = features - (sums / counts[:, None])[person]
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    gains = (variances / (variances.mean() + 1e-12) + caution) ** -0.5
    matrix: Array = (axes * gains / gains.mean()) @ axes.T
    return matrix


def _see(matcher: PatchMatcher, sample: Sample, whole: bool) -> tuple[Ear | None, list[Array]]:
    image = load_image(sample.image)
    if whole:
        return None, matcher.features(image, None, visibility(None, None))
    if (ear := sample.ear or next(iter(locate(image)), None)) is None:
        return None, []
    ear = with_side(image, ear)
    return ear, matcher.features(image, ear, visibility(ear, None))


def _adapt(matcher: PatchMatcher, seen: Sequence[_Seen], visible: Array) -> PatchMatcher:
    """Add to the usual patterns what these images share, and how one person's differ."""
    found = [each for each in seen if each.features]
    names, people = np.unique([each.subject for each in found], return_inverse=True)
    if not (repeats := len(found) - len(names)):
        raise EarLabError("no person has two images in which an ear was found")
    grids = np.array([matcher.cells(each.features, each.ear, visible) for each in found])
    groups, weights = [grids[people == n] for n in range(len(names))], cell_weights(visible)
    changes = within_class_components(groups, weights, min(CHANGES, repeats))
    usual = NuisanceSubspace(
        np.concatenate([matcher.usual.patterns, grids.mean(axis=0)[None], changes])
    )
    vectors = [matcher.unnormalised(x, visible).vector for x in usual.remove_all(grids, weights)]
    whitening = within_whitening(np.array(vectors), people.tolist(), 0.5 + 200 / len(found))
    cohort = usual.remove_all(matcher.cohort, cell_weights(vignette())).round().clip(-127, 127)
    adapted = replace(
        matcher, usual=usual, projection=matcher.projection @ whitening, cohort=cohort
    )
    return PatchMatcher.from_arrays(adapted.arrays())


def _rank_1(
    matcher: PatchMatcher, seen: Sequence[_Seen], visible: Array, progress: Progress
) -> float:
    gallery, probes = {}, []
    for done, (subject, ear, features) in enumerate(seen):
        template = None
        if features:
            template = matcher.from_cells(matcher.cells(features, ear, visible), visible)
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
