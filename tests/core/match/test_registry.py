"""Every kind of matcher, through the one protocol."""

import json

import cv2
import numpy as np
import pytest

import earlab
from earlab.core.files import shipped
from earlab.core.match import (
    METHODS,
    EmbeddingInput,
    Template,
    find_matcher,
    load_embedding,
    load_matcher,
)
from earlab.workspace.formats.manifest import read_manifest


@pytest.fixture(scope="module")
def ears():
    samples = read_manifest(shipped("sample_data") / "manifest.csv")[:9]
    return [(earlab.load_image(sample.image), sample.ear, sample.subject) for sample in samples]


def thumbnail(region):
    small = cv2.resize(region, (12, 20), interpolation=cv2.INTER_AREA).astype(float)
    return small - small.mean()


def write_embedding(path, shape=(1, 3, 20, 12), stated=None, **options):
    """Write a network that returns its input, plus weights that are all zero."""
    onnx = pytest.importorskip("onnx")
    helper = onnx.helper
    graph = helper.make_graph(
        [
            helper.make_node("Add", ["photo", "zeros"], ["sum"]),
            helper.make_node("Flatten", ["sum"], ["vector"]),
        ],
        "embedding",
        [helper.make_tensor_value_info("photo", onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("vector", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(np.zeros(1, np.float32), "zeros")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    if stated is not None:
        helper.set_model_props(model, {"earlab": stated})
    onnx.save(model, str(path), **options)
    return path


@pytest.mark.parametrize("method", ["default", "hog-lda", "ulbp-nn", "lbp-svm", thumbnail, "onnx"])
def test_every_matcher_finds_an_enrolled_ear(method, ears, tmp_path):
    if method == "onnx":
        method = write_embedding(tmp_path / "own.onnx", stated='{"mean": 0.5}')
    matcher = find_matcher(method)
    templates = [matcher.template(image, ear) for image, ear, _ in ears]
    subjects = ["b", "a", "c"] * 3
    matcher.check(subjects)
    ranker, alike = matcher.enrol(templates, subjects), matcher.score_matrix(templates, templates)
    assert alike.argmax(axis=1).tolist() == list(range(9))
    assert ranker.scores(templates).values.argmax(axis=1).tolist() == [1, 0, 2] * 3
    assert ranker.scores(templates, alike).values == pytest.approx(ranker.scores(templates).values)


def test_methods_are_found_by_name():
    assert len({find_matcher(name).id for name in METHODS}) == len(METHODS)
    own = find_matcher(thumbnail)
    assert find_matcher(" Default", own) is find_matcher(own) is own
    with pytest.raises(earlab.EarLabError, match=r"no method 'bsif'.*bsif-svm.*onnx"):
        find_matcher("bsif")


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda region: None, "finite"),
        (lambda region: "ear", "numbers"),
        (lambda region: region, "resize"),
    ],
)
def test_a_function_that_gives_no_usable_vector_is_told_why(function, message):
    matcher, images = find_matcher(function), [np.ones((9, n), np.uint8) for n in (5, 6)]
    with pytest.raises(earlab.EarLabError, match=message):
        matcher.score_matrix(*([matcher.template(image, None)] for image in images))


@pytest.mark.parametrize("method", ["hog-nn", "ulbp-lda", "lbp-svm", "bsif-lda"])
def test_the_papers_windows_show_where_two_ears_differ(method):
    matcher = find_matcher(method)
    first = np.random.default_rng(0).integers(0, 256, (200, 120), np.uint8)
    second = first.copy()
    second[150:] = np.arange(120) * 2
    shown = matcher.explain(matcher.template(first, None), matcher.template(second, None))
    heights = shown.probe_points[..., 1]
    assert shown.distances[0].max() < shown.distances[-1].min() / 3
    assert shown.agreement[0].min() > shown.agreement[-1].max()
    assert heights.min() == pytest.approx(-heights.max(), abs=0.1)


def test_an_embedding_gets_the_input_that_it_states(tmp_path):
    stated = {"size": [2, 3], "mean": [0.1, 0.2, 0.3], "std": 0.5}
    path = write_embedding(tmp_path / "own.onnx", ("n", 3, "h", "w"), json.dumps(stated))
    image = np.random.default_rng(0).integers(0, 256, (3, 2, 3), np.uint8)
    expected = ((image / 255 - stated["mean"]) / 0.5).transpose(2, 0, 1).ravel()
    assert load_matcher(path).features(image, None)[0] == pytest.approx(expected, abs=1e-6)
    assert load_embedding(path, EmbeddingInput(**stated)).id == load_matcher(path).id
    assert load_embedding(path, EmbeddingInput((2, 3))).id != load_matcher(path).id


def test_an_embedding_saves_as_a_model_file(tmp_path, ears):
    matcher = load_matcher(write_embedding(tmp_path / "own.onnx", (1, 1, 20, 12)))
    matcher.save(tmp_path / "own.npz")
    again = load_matcher(tmp_path / "own.npz")
    stored = Template.from_bytes(matcher.template(*ears[0][:2]).to_bytes())
    assert again.id == matcher.id
    assert again.scores(again.template(*ears[0][:2]), [stored]) == pytest.approx([1])


@pytest.mark.parametrize(
    ("shape", "stated", "message"),
    [
        ((1, 20, 12, 3), None, "1 or 3 channels"),
        ((1, 3, "h", "w"), None, "size must be stated"),
        ((1, 3, 20, 12), '{"means": 0.5}', "means"),
        ((1, 3, 20, 12), '{"std": 0}', "above 0"),
        ((1, 3, 20, 12), '{"size": [5, 5]}', "failed on its input"),
        ((1, 3, 20, 12), "mean=1", "stated input"),
        ((1, 3, 200, 120), None, "72,000 values"),
    ],
)
def test_an_unusable_embedding_is_refused_with_the_cause(tmp_path, shape, stated, message):
    with pytest.raises(earlab.EarLabError, match=f"own.onnx.*{message}"):
        load_matcher(write_embedding(tmp_path / "own.onnx", shape, stated))


def test_a_graph_that_names_external_data_is_refused(tmp_path, monkeypatch):
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    path = write_embedding(tmp_path / "own.onnx", **options)
    monkeypatch.chdir(tmp_path)
    assert (tmp_path / "weights.bin").exists()
    with pytest.raises(earlab.EarLabError, match="weights in other files"):
        load_matcher(path)
