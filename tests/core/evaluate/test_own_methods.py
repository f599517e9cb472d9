import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import bootstrap
from sklearn.metrics import average_precision_score, roc_curve

import earlab
from earlab import Box, Ear, EarLabError, FeatureTable, Sample, ScoreMatrix, Setup, evaluate
from earlab.cli import main
from earlab.core.evaluate.challenge import TooFewToTest, challenge_locator, hold_out
from earlab.core.evaluate.charts import charts
from earlab.core.evaluate.detection import (
    JudgedImage,
    TrueEar,
    average_precision,
    precision_figures,
)
from earlab.core.files import shipped
from earlab.core.imaging.load import save_image
from earlab.core.locate.training import CascadeSettings
from earlab.workspace.formats.manifest import write_manifest
from earlab.workspace.method_files import read_features, read_scores

LEFT = [
    s for s in earlab.read_manifest(shipped("sample_data") / "manifest.csv") if s.side == "left"
]
ROWS = [
    Sample(Path(f"/set/{person}/{n}.png"), f"P{person}", attributes={"view": "ab"[n % 2]})
    for person in range(40)
    for n in range(3)
]


def vectors(noise, seed=0):
    people = np.random.default_rng(0).normal(size=(40, 8)).repeat(3, axis=0)
    values = people + noise * np.random.default_rng(seed + 1).normal(size=people.shape)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def test_a_function_goes_through_the_same_test_as_the_descriptor_it_copies():
    def own_lpq(region):
        return np.sqrt(earlab.describe(region, "lpq"))

    strips = [replace(sample, ellipse=None) for sample in LEFT[:8]]
    result = earlab.evaluate_methods(strips, ["lpq-nn", own_lpq], Setup(ears="whole"))
    ours, theirs = (each.record.searches.scores for each in result.evaluations.values())
    assert theirs == pytest.approx(ours, abs=1e-5)
    assert [(x.value, x.interval) for x in result.differences["own_lpq"]] == [(0, (0, 0))] * 2


def test_features_and_their_score_matrix_give_one_result_and_read_no_image():
    values = vectors(0.7)
    upper = np.where(np.triu(np.ones((120, 120)), 1), values @ values.T, np.nan)
    by_features, by_scores = (
        evaluate(ROWS, Setup(method))
        for method in (FeatureTable(ROWS, values), ScoreMatrix(ROWS, upper))
    )
    probes = np.delete(np.arange(120), np.s_[::3])
    expected = 100 * np.mean((values[probes] @ values[::3].T).argmax(axis=1) == probes // 3)
    assert 20 < expected < 95
    assert by_features.figure("rank_1").value == pytest.approx(expected)
    assert by_scores.figure("rank_1") == by_features.figure("rank_1")


def test_all_pairs_scores_each_pair_once_and_never_an_image_against_itself():
    values = vectors(0.7)
    result = evaluate(ROWS, Setup(FeatureTable(ROWS, values), "all-pairs"))
    pairs = list(combinations(range(120), 2))
    fmr, tmr, _ = roc_curve(
        [a // 3 == b // 3 for a, b in pairs],
        [values[a] @ values[b] for a, b in pairs],
        drop_intermediate=False,
    )
    at = np.abs(fmr - 1 + tmr).argmin()
    assert result.figure("eer").value == pytest.approx(50 * (fmr[at] + 1 - tmr[at]), abs=0.05)
    assert result.figure("eer").note == "120 genuine and 7,020 impostor scores"
    nearest = (values @ values.T - 9 * np.eye(120)).argmax(axis=1)
    expected = 100 * np.mean(nearest // 3 == np.arange(120) // 3)
    assert result.figure("rank_1").value == pytest.approx(expected)


def test_all_pairs_counts_failures_and_refuses_a_classifier_that_needs_a_gallery():
    values = vectors(0.01)
    values[:3] = np.nan
    result = evaluate(ROWS, Setup(FeatureTable(ROWS, values), "all-pairs"))
    assert result.figure("rank_1").value == pytest.approx(97.5)
    with pytest.raises(EarLabError, match="learns from a gallery"):
        evaluate(ROWS, Setup("hog-lda", "all-pairs"))


def test_a_paired_interval_is_the_bootstrap_of_each_persons_gain():
    worse = vectors(0.8)
    better = np.where(np.arange(120)[:, None] < 30, vectors(0.1), worse)
    methods = [FeatureTable(ROWS, worse, "worse"), FeatureTable(ROWS, better, "better")]
    result = earlab.evaluate_methods(ROWS, methods)
    before, after = (each.figure("rank_1") for each in result.evaluations.values())
    gain, eer = result.differences["better"]
    assert gain.value == pytest.approx(after.value - before.value)
    old, new = (100 * (x.record.searches.ranks() == 1) for x in result.evaluations.values())
    gains = (new - old).reshape(40, 2).mean(axis=1)
    expected = bootstrap([gains], np.mean, method="percentile", rng=0).confidence_interval
    assert gain.interval == pytest.approx(expected, abs=2)
    assert eer.value < 0
    assert list(charts(*result.evaluations.values())[0].curves) == ["worse", "better"]


def test_a_breakdown_splits_the_probes_by_a_column():
    values = vectors(0.01)
    values[2::3] = np.nan
    result = evaluate(ROWS, Setup(FeatureTable(ROWS, values), by=("View",)))
    assert [result.figure(f"rank_1[View={view}]").value for view in "ab"] == [0, 100]


def test_a_poor_open_set_curve_stays_on_its_plot():
    result = evaluate(ROWS, Setup(FeatureTable(ROWS, vectors(5))))
    [chart] = [each for each in charts(result) if each.name == "Open set"]
    highest = max(y.max() for _, y in chart.curves.values())
    assert ndtr(highest) > 0.89 and highest < chart.up.limits[1]


def test_look_alike_names_are_one_subject():
    rows = [replace(s, subject=s.subject.lower()) if n % 3 else s for n, s in enumerate(ROWS)]
    assert evaluate(rows, Setup(FeatureTable(rows, vectors(0.01)))).figure("rank_1").value == 100


def test_files_of_features_and_scores_are_matched_to_images_by_name(tmp_path):
    values, names = vectors(0.7), [f"{row.image.parent.name}\\{row.image.name}" for row in ROWS]
    order = np.random.default_rng(0).permutation(120)
    features = ["Features", "Image;" + ";".join(f"f{n}" for n in range(8))]
    features += [
        ";".join([names[n], *(f"{x:.7f}".replace(".", ",") for x in values[n])]) for n in order
    ]
    pairs = ["score,probe,reference"]
    pairs += [f"{values[a] @ values[b]},{names[a]},{names[b]}" for a, b in combinations(order, 2)]
    wide = [",".join(["image", *names])]
    wide += [",".join([names[n], *map(str, values @ values[n])]) for n in order]
    expected = evaluate(ROWS, Setup(FeatureTable(ROWS, values))).figure("rank_1")
    for read, lines in ((read_features, features), (read_scores, pairs), (read_scores, wide)):
        (tmp_path / "given.csv").write_text("\n".join(lines))
        assert (
            evaluate(ROWS, Setup(read(tmp_path / "given.csv", ROWS))).figure("rank_1") == expected
        )


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_features, "image,a\n0.png,1", "could mean 40 samples"),
        (read_features, "image,a\nz.png,1", "line 2.*not among"),
        (read_features, "image,a\n1/0.png,1\n1/0.png,2", "on line 2 too"),
        (read_scores, "probe,reference,score\n", "no score at all"),
        (read_scores, "probe,reference\n", "no column named 'score'"),
        (
            read_scores,
            "probe,reference,score\n1/0.png,1/1.png,1\n2/0.png,2/1.png,1",
            "no score for",
        ),
    ],
)
def test_a_file_that_cannot_be_matched_says_why(tmp_path, read, text, cause):
    (tmp_path / "given.csv").write_text(text)
    with pytest.raises(EarLabError, match=cause):
        evaluate(ROWS, Setup(read(tmp_path / "given.csv", ROWS)))


def test_an_array_of_the_wrong_shape_or_of_objects_is_refused(tmp_path):
    for array, cause in ((np.ones((3, 3)), "120 samples"), (np.array([{}]), "not a .npy file")):
        np.save(tmp_path / "given.npy", array)
        for read in (read_features, read_scores):
            with pytest.raises(EarLabError, match=cause):
                read(tmp_path / "given.npy", ROWS)


def test_the_command_writes_every_method_in_tables_and_vector_plots(tmp_path, capsys):
    write_manifest(tmp_path / "m.csv", ROWS)
    np.save(tmp_path / "a_&_b.npy", vectors(0.7))
    np.save(tmp_path / "distances.npy", -vectors(0.7) @ vectors(0.7).T)
    words = ["evaluate", tmp_path / "m.csv", "--features", tmp_path / "a_&_b.npy", "--json"]
    words += ["--scores", tmp_path / "distances.npy", "--by", "view", "--out", tmp_path / "out"]
    assert main(list(map(str, words))) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert second["differences"]["rank_1"]["value"] == pytest.approx(
        second["figures"]["rank_1"]["value"] - first["figures"]["rank_1"]["value"]
    )
    assert "negate them" in " ".join(second["notes"])
    assert r" & a\_\&\_b & distances \\" in (tmp_path / "out/figures.tex").read_text("utf-8")
    assert "distances,Difference from a_&_b,eer" in (tmp_path / "out/figures.csv").read_text(
        "utf-8"
    )
    assert (tmp_path / "out/cmc.pdf").read_bytes().startswith(b"%PDF")
    assert "a_&amp;_b" in (tmp_path / "out/det.svg").read_text("utf-8")
    assert [main([*map(str, words), *force]) for force in ([], ["--force"])] == [1, 0]


def test_average_precision_is_the_interpolated_form_of_scikit_learns():
    falling = np.array([1, 1, 1, 0, 1, 0, 0, 1], bool)  # Precision only falls from hit to hit.
    expected = average_precision_score(falling, -np.arange(8))
    assert average_precision(falling, np.ones(8), 5) == pytest.approx(expected)
    assert average_precision(falling, np.ones(8), 10) == pytest.approx(expected / 2)
    assert average_precision(np.array([0, 1, 1]), np.ones(3), 2) == pytest.approx(2 / 3)


def test_a_second_find_of_one_ear_and_a_find_in_an_empty_image_are_false():
    ear, first, second = Ear(50, 50, 20, 10, 0), Sample(Path("a")), Sample(Path("b"))
    images = [
        JudgedImage(first, [(first, TrueEar(box=Box(40, 30, 60, 70)))], [ear, ear]),
        JudgedImage(second, [], [replace(ear, confidence=0.6)]),
    ]
    figures = {each.key: each.value for each in precision_figures(images)}
    assert figures == pytest.approx({"precision": 100 / 3, "ap": 100, "false_alarms": 100})


def test_detection_is_judged_by_boxes_masks_and_images_with_no_ear(tmp_path):
    boxed = [Sample(s.image, hint=s.ellipse.box()) for s in LEFT[:2]]
    boxed += [Sample(LEFT[2].image, hint=Box(0, 0, 50, 90))]
    boxed += [Sample(LEFT[3].image, attributes={"no_ear": "yes"})]
    result = evaluate(boxed)
    values = [result.figure(key).value for key in ("found", "precision", "false_alarms")]
    assert values == pytest.approx([200 / 3, 50, 100])
    for sample in LEFT[:2]:
        mask = np.zeros(earlab.load_image(sample.image).shape[:2], np.uint8)
        cv2.fillPoly(mask, [sample.ellipse.outline().astype(np.int32)], 1)
        mask[0, 0] = 1
        save_image(tmp_path / f"{sample.image.stem}.png", mask)
    by_mask = evaluate([Sample(s.image) for s in LEFT[:3]], Setup(masks=tmp_path))
    by_ellipse = evaluate(LEFT[:2], Setup(protocol="detection"))
    assert by_mask.figure("found").note == "2 labelled ears"
    assert by_mask.figure("dice").value == pytest.approx(by_ellipse.figure("dice").value, abs=0.02)


def test_a_locator_is_not_scored_against_its_own_output():
    accepted = [replace(s, attributes={"label_origin": "accepted"}) for s in LEFT]
    result = evaluate(accepted[:3] + LEFT[3:4], Setup(protocol="detection"))
    assert len(result.detections) == 1 and "leaves out 3 images" in result.notes[0]
    with pytest.raises(EarLabError, match="locator's own"):
        evaluate(accepted[:3], Setup(protocol="detection"))
    with pytest.raises(TooFewToTest, match="drawn or corrected"):
        hold_out(accepted)
    assert set(map(id, hold_out(accepted[:30] + LEFT[30:])[1])) <= set(map(id, LEFT))


def test_a_worse_locator_is_not_adopted_and_unnamed_images_are_not_called_people(tmp_path):
    unnamed, quick = [replace(s, subject=None) for s in LEFT[:20]], CascadeSettings(1, 8, 2)
    assert "4 images held out" in challenge_locator(unnamed, quick).verdict()
    with earlab.Workspace(tmp_path) as workspace:
        alone = replace(quick, proposals=False)
        assert not workspace.models.train_locator(LEFT[:20], alone).better
        assert workspace.models.adopted("locator") is None
