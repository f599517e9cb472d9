"""The recipe of the shipped calibration.

It rests on four public sets that the matcher never learnt from. EarVN and CFP are web photographs
from separate occasions, which keep its ratios modest where real cases are hard. AMI and IIT Delhi
are close-ups from a fixed rig, whose strangers share one pose and light.
"""

from pathlib import Path

from earlab.core.likelihood.calibration import Calibration, fit_calibration
from earlab.core.likelihood.trials import CalibrationSample, make_trials
from earlab.core.match import load_matcher
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.cases.weighing import prepare_samples
from earlab.workspace.formats.manifest import read_manifest

SOURCES = {"AMI": "ami", "CFP": "cfp", "EarVN": "earvn", "IIT Delhi": "iitd/raw"}
"""Each set's folder, which has a ``manifest.csv``."""

POPULATION = (
    "People of the public sets EarVN and CFP (web photographs), and AMI and IIT Delhi (close-ups)."
)

CAUTIOUS_BOUNDS = (-1.0, 2.0)
"""In log10. With no population, the strangers of an unseen camera may all score high."""


def retrain_calibration(data: Path, progress: Progress = silent) -> Calibration:
    """Fit the calibration of the shipped matcher, from the folder that holds the sets."""
    matcher = load_matcher()
    trials = make_trials(describe_sources(data, progress), matcher, progress)
    return fit_calibration(trials, matcher.id, POPULATION, CAUTIOUS_BOUNDS)


def describe_sources(data: Path, progress: Progress = silent) -> list[CalibrationSample]:
    """Describe the sets' ears as the locator finds them, without using their labelled ellipses."""
    samples = [
        Sample(row.image, f"{name} {row.subject}", attributes={"source": name})
        for name, folder in SOURCES.items()
        for row in read_manifest(data / folder / "manifest.csv")
    ]
    return prepare_samples(samples, progress=progress)
