"""Made-up people, whose ears are vectors: a person's own, a camera's, and each photo's noise."""

from dataclasses import replace

import numpy as np
import pytest

from earlab.core.arrays import unit
from earlab.core.likelihood.calibration import fit_calibration
from earlab.core.likelihood.normalisation import Normaliser
from earlab.core.likelihood.observation import EarObservation
from earlab.core.likelihood.trials import CalibrationSample, make_trials
from earlab.core.match import Template

LENGTH = 128


class CosineMatcher:
    id = "cosines"

    def score_matrix(self, probes, references):
        first, second = (np.array([x.vector for x in side]) for side in (probes, references))
        return first @ second.T

    def mean_features(self, templates):
        return np.mean([template.vector for template in templates], axis=0)

    def centred(self, template, mean):
        return replace(template, vector=unit(template.vector - mean))


class Studio:
    """One camera. A smaller ear is a noisier one."""

    matcher = CosineMatcher()

    def __init__(self, seed=0, shared=1.0):
        self.rng = np.random.default_rng(seed)
        self.camera = shared * self.rng.normal(size=LENGTH)

    def person(self):
        return self.rng.normal(size=LENGTH)

    def ear(self, person, size_px=100, side="left"):
        noise = 16 / np.sqrt(size_px) * self.rng.normal(size=LENGTH)
        template = Template(unit(person + self.camera + noise))
        return EarObservation(template, side, size_px, size_px, 0.6, 1.0, np.zeros(6))

    def normaliser(self, people):
        templates = [self.ear(self.person()).template for _ in range(people)]
        return Normaliser(self.matcher, templates, np.arange(people), np.zeros((people, 6)))

    def samples(self, people, photos=6, source=""):
        made = []
        for number in range(people):
            person = self.person()
            for photo in range(photos):
                ear = self.ear(person, self.rng.uniform(25, 150))
                made.append(CalibrationSample(f"{source}{number}", source, str(photo), b"", [ear]))
        return made


@pytest.fixture(scope="session")
def studio():
    return Studio


@pytest.fixture(scope="session")
def trials():
    return make_trials(Studio().samples(60), Studio.matcher)


@pytest.fixture(scope="session")
def calibration(trials):
    return fit_calibration(trials, Studio.matcher.id, "Made-up people.")
