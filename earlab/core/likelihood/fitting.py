"""Making a calibration from labelled images, and validating it on people left out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image
from earlab.core.imaging.warp import resample
from earlab.core.likelihood import ratios
from earlab.core.likelihood.calibration import (
    SIZES_PX,
    TIPPETT_AT,
    VIEWS,
    Calibration,
    Condition,
    ConditionCalibration,
    EarObservation,
    condition_of,
    observe_ear,
)
from earlab.core.locate import Locator
from earlab.core.locate.locator import with_side
from earlab.core.match import WorkspaceMatcher
from earlab.core.normalize import square_view
from earlab.core.progress import Progress, Step, silent
from earlab.core.quality import compress
from earlab.core.sample import Sample

LEAST_PEOPLE, LEAST_PAIRS = 20, 60
FOLDS = 4
_PARTNERS = 24  # Of each kind, for each questioned ear.


class CalibrationSample(NamedTuple):
    """One image's ear as it is, then as a poorer camera would have recorded it."""

    subject: str
    source: str
    occasion: str
    digest: bytes
    versions: list[EarObservation]


class ScoredPairs(NamedTuple):
    """Scored pairs, with the numbers of the person on each side and of their source."""

    scores: Array
    first: Array
    second: Array
    source: Array


def prepare_sample(
    sample: Sample, matcher: WorkspaceMatcher, locator: Locator
) -> CalibrationSample:
    """Describe a sample's ear, locating it if need be."""
    if sample.subject is None:
        raise EarLabError("it has no subject")
    image = load_image(sample.image)
    if not (ear := sample.ear or next(iter(locator.locate(image)), None)):
        raise EarLabError("no ear was found")
    ear = with_side(image, replace(ear, side=sample.side or ear.side))
    versions = [observe_ear(matcher, image, ear)]
    digest = hashlib.sha256(image[::3].tobytes() + str(ear.side).encode()).digest()
    rng = np.random.default_rng(list(digest))
    if lower := [size for size in SIZES_PX if 2 * size <= versions[0].pixels]:
        height = rng.choice(lower) * rng.uniform(1.05, 1.95)
        versions.append(observe_ear(matcher, *_degrade(image, ear, height, locator)))
    occasion = sample.attributes.get("occasion") or digest.hex()
    return CalibrationSample(
        sample.subject, sample.attributes.get("source", ""), occasion, digest, versions
    )


def score_pairs(
    shots: Sequence[CalibrationSample], matcher: WorkspaceMatcher, progress: Progress = silent
) -> dict[Condition, ScoredPairs]:
    """Score each ear against its own person's other occasions, and against strangers.

    Pairs stay within a source, or its camera and not the ear would tell people apart.
    """
    _, people = np.unique([shot.subject for shot in shots], return_inverse=True)
    _, sources = np.unique([shot.source for shot in shots], return_inverse=True)
    _, kinds = np.unique([f"{x.versions[0].side} {x.source}" for x in shots], return_inverse=True)
    occasions = np.array([shot.occasion for shot in shots])

    def score(index: int) -> list[tuple[Condition, float, int]]:
        rng, found = np.random.default_rng(index), []
        same, alike = people == people[index], kinds == kinds[index]
        own = np.flatnonzero(alike & same & (occasions != occasions[index]))
        # Strangers come from the same fold, so that every pair can be left out of a fit.
        others = np.flatnonzero(alike & ~same & (people % FOLDS == people[index] % FOLDS))
        for version, seen in enumerate(shots[index].versions):
            # A pair of undegraded ears is scored in one direction only.
            pools = (pool if version else pool[pool > index] for pool in (own, others))
            partners = np.concatenate([rng.permutation(pool)[:_PARTNERS] for pool in pools])
            pairs = [(condition_of(seen, shots[other].versions[0]), other) for other in partners]
            kept = [(cell, other) for cell, other in pairs if isinstance(cell, Condition)]
            templates = [shots[other].versions[0].template for _, other in kept]
            scores = matcher.scores(seen.template, templates).tolist()
            found += [
                (cell, s, int(people[other])) for (cell, other), s in zip(kept, scores, strict=True)
            ]
        return found

    rows = defaultdict(list)
    for index, found in enumerate(map(score, range(len(shots)))):
        progress(Step("Scoring pairs", index, len(shots)))
        for condition, value, other in found:
            rows[condition].append((value, people[index], other, sources[index]))
    return {
        cell: ScoredPairs(*map(np.array, zip(*found, strict=True))) for cell, found in rows.items()
    }


def fit_calibration(
    pairs: dict[Condition, ScoredPairs], matcher: WorkspaceMatcher, population: str
) -> Calibration:
    """Fit and validate every condition that has enough people."""
    conditions = (Condition(size, view) for size in SIZES_PX for view in VIEWS)
    cells = tuple(filter(None, (_fit_cell(c, pairs[c]) for c in conditions if c in pairs)))
    if not cells:
        raise EarLabError(
            f"no condition has {LEAST_PAIRS} pairs of one person, on different occasions, from "
            f"{LEAST_PEOPLE} or more people, that score above the pairs of different people"
        )
    return Calibration(matcher.id, population, cells)


def _fit_cell(condition: Condition, pairs: ScoredPairs) -> ConditionCalibration | None:
    genuine = pairs.first == pairs.second
    people = len(np.unique(pairs.first[genuine]))
    if people < LEAST_PEOPLE or min(genuine.sum(), (~genuine).sum()) < LEAST_PAIRS:
        return None

    share = _shares(pairs.source, genuine)

    def fit(chosen: Array) -> ratios.LogisticCalibration:
        if genuine[chosen].all() or not genuine[chosen].any():
            raise EarLabError("one kind of pair is missing")
        same, other = chosen & genuine, chosen & ~genuine
        return ratios.fit_logistic(
            pairs.scores[same], pairs.scores[other], (share[same], share[other])
        )

    held_out = np.empty(len(genuine))
    try:
        line = fit(np.ones_like(genuine))
        for left_out in np.arange(FOLDS)[:, None] == pairs.first % FOLDS:
            held_out[left_out] = fit(~left_out).log10_lr(pairs.scores[left_out])
    except EarLabError:
        return None
    # The hardest source sets the bounds, so that an easy one cannot widen them.
    sources = [pairs.source == source for source in np.unique(pairs.source)]
    parts = [(held_out[among & genuine], held_out[among & ~genuine]) for among in sources]
    if not (parts := [part for part in parts if min(map(len, part)) >= LEAST_PAIRS]):
        return None
    lows, highs = zip(*(ratios.empirical_bounds(*part) for part in parts), strict=True)
    bounds = max(lows), min(highs)
    worst = max(ratios.cllr(same.clip(*bounds), other.clip(*bounds)) for same, other in parts)
    # Sources count as in the fit, or one's true pairs would be judged against another's strangers.
    same, different = (
        held_out[kind]
        .clip(*bounds)
        .repeat(np.rint(4 * share[kind] / share[kind].min()).astype(int))
        for kind in (genuine, ~genuine)
    )
    curves = [tuple(ratios.tippett(x, TIPPETT_AT).round(4).tolist()) for x in (same, different)]
    return ConditionCalibration(
        *(condition, line, bounds, people, int(genuine.sum()), int((~genuine).sum())),
        cllr=round(ratios.cllr(same, different), 4),
        worst_cllr=round(worst, 4),
        cllr_min=round(ratios.cllr_min(same, different), 4),
        misleading_genuine=round(float((same < 0).mean()), 4),
        misleading_impostor=round(float((different > 0).mean()), 4),
        tippett_genuine=curves[0],
        tippett_impostor=curves[1],
    )


def _shares(sources: Array, genuine: Array) -> Array:
    """Weigh pairs so that sources count equally. One with few of either kind is not raised."""
    counts = np.zeros((sources.max() + 1, 2))
    np.add.at(counts, (sources, genuine.astype(int)), 1)
    counts[counts.min(axis=1) < LEAST_PAIRS] = counts.max(axis=0)
    shares: Array = 1 / counts[sources, genuine.astype(int)]
    return shares


def _degrade(image: Image, ear: Ear, height: float, locator: Locator) -> tuple[Image, Ear]:
    """Shrink and compress the ear's surroundings, and fit its ellipse again."""
    size = round(2 * height)
    to_image = square_view(replace(ear, angle=0), size, height)
    small = compress(resample(image, to_image, size, size), 60)
    return small, locator.refit(small, ear.transformed(cv2.invertAffineTransform(to_image))).ear
