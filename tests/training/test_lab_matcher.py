from dataclasses import replace

import cv2
import numpy as np
import pytest

import earlab
from earlab.core.files import shipped
from earlab.core.imaging.load import save_image
from earlab.core.match import load_matcher
from earlab.core.sample import Sample
from earlab.training.matcher import lab
from earlab.training.matcher.adapt import within_whitening
from earlab.training.matcher.design import REGION
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture(scope="module")
def samples():
    return read_manifest(shipped("sample_data") / "manifest.csv")


def test_whitening_damps_what_varies_within_a_person():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(50, 2)).repeat(8, axis=0) + rng.normal(0, [1, 0.1], (400, 2))
    matrix = within_whitening(features, np.arange(400) // 8, shrinkage=0)
    assert matrix[1, 1] / matrix[0, 0] == pytest.approx(10, rel=0.15)


def test_adapting_learns_what_a_labs_camera_adds_to_every_ear(tmp_path, samples):
    rng, rows = np.random.default_rng(0), []
    stains = [cv2.resize(rng.normal(0, 25, (18, 12)), (112, 168)) for _ in range(2)]
    for sample in samples:
        stain = stains[0] + rng.normal() * stains[1]
        region = (REGION.cut(earlab.load_image(sample.image), sample.ear) + stain).clip(0, 255)
        save_image(path := tmp_path / f"{sample.image.stem}.png", region.astype(np.uint8))
        rows.append(Sample(path, sample.subject))
    result = lab.train_matcher(rows, whole=True, effort=0)
    assert result.after > result.before + 0.1


def test_an_adapted_matcher_is_tested_on_other_people_and_saves(tmp_path, samples, monkeypatch):
    monkeypatch.setattr(lab, "find_spec", lambda name: None)
    people = sorted({sample.subject for sample in samples})[:12]
    result = lab.train_matcher([sample for sample in samples if sample.subject in people])
    assert (result.people, result.learnt) == (4, False)
    assert ".[train]" in result.note
    assert result.after > 0.5
    result.matcher.save(tmp_path / "ours.npz")
    assert load_matcher(tmp_path / "ours.npz").id == result.matcher.id != load_matcher().id
    assert load_matcher(tmp_path / "ours.npz").encoder.nuisance.ridges.any()
    with pytest.raises(earlab.EarLabError, match="at least 12 people"):
        lab.train_matcher(samples[:6])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_labs_network_is_trained_onward_from_the_shipped_one(samples):
    pytest.importorskip("onnx")
    pytest.importorskip("torch")
    people, steps = sorted({sample.subject for sample in samples})[:12], []
    rows = [sample for sample in samples if sample.subject in people]
    result = lab.train_matcher(rows, progress=steps.append, effort=1)
    pixels = load_matcher().encoder.view(earlab.load_image(rows[0].image), rows[0].ear).pixels
    old, new = (
        x.encoder.networks[-1](pixels[None, None]) for x in (load_matcher(), result.matcher)
    )
    assert result.learnt
    assert len(result.matcher.encoder.networks) == 3
    assert any(step.error for step in steps)
    assert 0.7 < np.corrcoef(old.ravel(), new.ravel())[0, 1] < 0.9999
    assert result.after > 0.5


def test_no_tested_person_is_learnt_from_under_another_spelling(samples):
    rows = [replace(x, subject=x.subject.lower()) if n % 2 else x for n, x in enumerate(samples)]
    training, tested = lab._split(rows)
    assert len(training) + len(tested) == len(rows)
    assert not {x.image.parent for x in training} & {x.image.parent for x in tested}


def test_people_with_one_image_of_each_side_can_be_tested(samples):
    rows = list({(sample.subject, sample.side): sample for sample in samples}.values())[:24]
    assert lab.train_matcher(rows, effort=0).people == 4
