from dataclasses import replace

import numpy as np
import pytest

import earlab
from earlab.core.errors import FileError
from earlab.core.geometry import dice
from earlab.core.locate.training import CascadeSettings, train_locator
from earlab.core.progress import Cancelled

QUICK = CascadeSettings(stages=90, features=48, ferns=32, proposals=False)


@pytest.fixture(scope="module")
def trained(samples):
    steps = []
    unsided = [replace(sample, side=None) for sample in samples[:-12]]
    return train_locator(unsided, QUICK, steps.append), steps


def test_cpr_alone_finds_new_peoples_ears_on_either_side(samples, trained):
    ears = [trained[0].locate(earlab.load_image(sample.image))[0] for sample in samples[-12:]]
    pairs = list(zip(ears, samples[-12:], strict=True))
    assert np.median([dice(ear, sample.ear) for ear, sample in pairs]) > 0.85
    assert sum(ear.side == sample.side for ear, sample in pairs) >= 11


def test_the_error_falls_stage_by_stage(trained):
    errors = [step.error for step in trained[1] if step.error is not None]
    assert len(errors) == QUICK.stages
    assert errors[-1] < errors[0] / 2


def test_a_saved_model_gives_the_same_ears(tmp_path, photo, trained):
    for model in (trained[0], earlab.load_locator()):
        model.save(tmp_path / "model", force=True)
        assert earlab.load_locator(tmp_path / "model").id == model.id
        assert earlab.locate(photo[0], tmp_path / "model") == model.locate(photo[0])


def test_training_is_seeded_and_can_keep_the_networks(samples, photo):
    settings = replace(QUICK, stages=10, proposals=True)
    first, second = (train_locator(samples[:6], settings) for _ in range(2))
    assert first.id == second.id
    assert dice(first.locate(photo[0])[0], photo[1]) > 0.8
    assert first.locate(np.zeros((99, 99), np.uint8)) == []


def test_training_can_be_cancelled(samples):
    def cancel(step):
        raise Cancelled

    with pytest.raises(Cancelled):
        train_locator(samples, QUICK, cancel)


def test_too_few_labels_are_refused(samples):
    with pytest.raises(earlab.EarLabError, match="there are 2"):
        train_locator(samples[:2])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99}, "newer EarLab"),
        ({"kind": "matcher"}, "not a locator"),
        ({"updates": np.zeros((3, 32, 5))}, "shape"),
        ({"starts": np.full((5, 9), np.nan)}, "not finite"),
        ({"pairs": np.array([print], object)}, "not an EarLab locator"),
        ({"proposer": np.ones(9, "u1"), "verifier": np.ones(9, "u1")}, "network is damaged"),
    ],
)
def test_a_bad_model_is_refused_with_the_cause(tmp_path, trained, change, cause):
    path = tmp_path / "model.npz"
    trained[0].save(path)
    with np.load(path) as file:
        arrays = dict(file)
    np.savez(path, **arrays | change)
    with pytest.raises(FileError, match=cause):
        earlab.load_locator(path)


@pytest.mark.parametrize("kept", [0, 3, 5000])
def test_a_truncated_model_is_refused(tmp_path, trained, kept):
    path = tmp_path / "model.npz"
    trained[0].save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(FileError, match="damaged"):
        earlab.load_locator(path)
