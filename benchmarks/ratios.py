"""Rebuild the shipped calibration for the shipped matcher, and validate it on AMI.

Nothing is fitted to AMI. EarVN gives separate occasions, and London changes of view. IIT Delhi is
there as a guard: its strangers share one pose and light, and score as high as EarVN's true pairs.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.sets import data_folder, read_set, show
from earlab.core.arrays import Array
from earlab.core.likelihood.calibration import Calibration, shipped_calibration_path
from earlab.core.likelihood.fitting import CalibrationSample, fit_calibration, score_pairs
from earlab.core.likelihood.ratios import cllr
from earlab.core.match import load_matcher
from earlab.core.sample import Sample
from earlab.training.splits import is_held_out
from earlab.workspace.cases.weighing import prepare_samples

_POPULATION = (
    "the 164 people of EarVN1.0, in web photographs from separate occasions; the 125 of the IIT "
    "Delhi set, in close-ups; and 18 of the London set, in a studio. It may not suit this case."
)
_STRANGERS = 24  # For each ear.
_LEAST_PAIRS = 30  # Of one person, for a Cllr to be printed.
# This view shows AMI's other ear. The rest are within about 30 degrees of each other.
_OPPOSITE_VIEW = "back"
_EVEN = 0


def shots_of(name: str, samples: Sequence[Sample]) -> list[CalibrationSample]:
    """Describe a set's ears as the locator finds them, without using its labels."""
    source = {"source": name}
    return prepare_samples(
        [Sample(x.image, f"{name} {x.subject}", attributes=source) for x in samples]
    )


def ratios_of(calibration: Calibration, shots: Sequence[CalibrationSample]) -> dict[str, Array]:
    """Return rows of (same person, half, ratio or NaN), by condition.

    "good" holds every pair of undegraded ears, whether or not it got a ratio.
    """
    matcher, rng, rows = load_matcher(), np.random.default_rng(0), defaultdict(list)
    people = np.array([int(shot.subject.split()[-1]) for shot in shots])
    for index, shot in enumerate(shots):
        own, half = np.flatnonzero(people == people[index]), people[index] % 2
        others = np.flatnonzero((people != people[index]) & (people % 2 == half))
        for other in (*own[own != index], *rng.choice(others, _STRANGERS, replace=False)):
            for degraded, seen in enumerate(shot.versions):
                weight = calibration.weigh(matcher, seen, shots[other].versions[0])
                row = other in own, half, np.nan if weight.log10_lr is None else weight.log10_lr
                if not degraded:
                    rows["good"].append(row)
                if weight.cell:
                    rows[str(weight.cell.condition)].append(row)
    return {name: np.array(found, float) for name, found in sorted(rows.items())}


def cost(rows: Array, half: int | None = None) -> float:
    """Return the Cllr of the pairs that got a ratio, or NaN if they are too few."""
    rows = rows[np.isfinite(rows[:, 2]) & ((rows[:, 1] == half) | (half is None))]
    same, different = (rows[rows[:, 0] == kind, 2] for kind in (1, 0))
    return cllr(same, different) if min(len(same), len(different)) >= _LEAST_PAIRS else np.nan


def show_validation(name: str, rows: dict[str, Array], found: float) -> None:
    """Print an unseen set's figures. `found` is the share of its images with an ear found."""
    good = rows["good"]
    given = [found**2 * np.isfinite(good[good[:, 0] == kind, 2]).mean() for kind in (1, 0)]
    show(f"{name}: good pairs given a ratio", "75%", "{:.1%} same, {:.1%} different".format(*given))
    for condition, part in rows.items():
        figures = f"{cost(part):.3f} (even half {cost(part, _EVEN):.3f})"
        target = 0.25 if part is good else "under 1"
        show(f"{name}: Cllr, {condition}", target, "too few" if np.isnan(cost(part)) else figures)
    strangers = np.concatenate([x[x[:, 0] == 0, 2] for x in rows.values() if x is not good])
    misled = f"{1000 * (strangers > 2).mean():.2f} of {len(strangers):,} pairs"
    show(f"{name}: different people with a ratio above 100, per 1,000", 1, misled)


def main(data: Path) -> None:
    """Write the calibration, and print its own validation and that on AMI."""
    sets = {name: read_set(data, name) for name in ("earvn", "iitd/raw", "london")}
    sets["london"] = [
        x for x in sets["london"] if is_held_out(x) and x.attributes["view"] != "front"
    ]
    shots, matcher = [shot for each in sets.items() for shot in shots_of(*each)], load_matcher()
    calibration = fit_calibration(score_pairs(shots, matcher), matcher, _POPULATION)
    calibration.save(shipped_calibration_path())
    print(f"Matcher {matcher.id}; {_POPULATION}", *calibration.table(), sep="\n")

    rows = [row for row in read_set(data, "ami") if row.attributes["view"] != _OPPOSITE_VIEW]
    ami = shots_of("ami", rows)
    show_validation("AMI", ratios_of(calibration, ami), len(ami) / len(rows))


if __name__ == "__main__":
    main(data_folder())
