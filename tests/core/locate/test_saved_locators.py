from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import earlab
from earlab.core.errors import FileError
from earlab.core.files import shipped
from earlab.training.prepare import DATA

WITH_NETWORKS = DATA / "locator-0.1.0.npz"
CPR_ALONE = Path(__file__).parents[2] / "workspace/format-1/models/locator-6456396b8ec6291c.npz"


@pytest.mark.parametrize(
    ("path", "model_id", "ellipse", "side"),
    [  # As EarLab 0.1.0 gives them.
        (WITH_NETWORKS, "52ad3cb887d9a6f2", (455.585, 418.521, 80.864, 39.816, 17.282), "left"),
        (CPR_ALONE, "6456396b8ec6291c", (404.331, 404.632, 253.008, 116.768, -9.13), "right"),
    ],
)
def test_a_locator_of_the_first_release_is_unchanged(tmp_path, path, model_id, ellipse, side):
    locator = earlab.load_locator(path)
    image = earlab.load_image(shipped("sample_data") / "gallery/R01/R01-left-turned.jpg")
    (ear,) = locator.locate(image)
    assert locator.id == model_id
    assert ear.values() == pytest.approx(ellipse, abs=1.5)  # Processors round 8-bit networks apart.
    assert ear.side == side
    assert ear == earlab.load_locator().assess(image, replace(ear, fit=None, covered=None))
    locator.save(tmp_path / "again.npz")
    assert earlab.load_locator(tmp_path / "again.npz").id == model_id


def test_a_locators_file_holds_its_settings(tmp_path, photo):
    usual = earlab.load_locator()
    weights = (*usual.detector.settings.confidence_weights[:-1], -60.0)
    settings = replace(usual.detector.settings, confidence_weights=weights)
    replace(usual, detector=replace(usual.detector, settings=settings)).save(tmp_path / "shy.npz")
    shy = earlab.load_locator(tmp_path / "shy.npz")
    assert shy.id != usual.id
    assert shy.detector.settings == settings
    assert shy.locate(photo[0]) == []


@pytest.mark.parametrize(
    "settings", ['{"first_sizes": [90000]}', '{"weak": NaN}', '{"colour": 1}', "[", "[]"]
)
def test_damaged_settings_are_refused(tmp_path, settings):
    with np.load(WITH_NETWORKS) as file:
        np.savez(tmp_path / "bad.npz", **file, detector_settings=settings)
    with pytest.raises(FileError, match="damaged"):
        earlab.load_locator(tmp_path / "bad.npz")
