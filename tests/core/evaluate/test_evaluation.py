from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from earlab.core.errors import EarLabError
from earlab.core.evaluate.charts import charts
from earlab.core.evaluate.detection import DetectionOutcome, JudgedImage, TrueEar, detection_figures
from earlab.core.evaluate.evaluation import Setup, evaluate
from earlab.core.files import shipped
from earlab.core.geometry import Ear
from earlab.core.imaging.load import load_image, save_image
from earlab.core.match import load_matcher
from earlab.core.sample import Sample
from earlab.workspace.formats.manifest import read_manifest

LEFT = [s for s in read_manifest(shipped("sample_data") / "manifest.csv") if s.side == "left"][:20]


def test_detection_errors_are_in_ear_lengths_and_degrees():
    truth, sample = Ear(100, 100, 50, 30, 178, "left"), Sample(Path("a.png"))
    near = replace(truth, cx=103, cy=104, angle=-176)
    ears = [near, near, replace(near, side="right"), replace(truth, cx=400), None]
    figures = {
        f.key: f.value
        for f in detection_figures([DetectionOutcome(sample, TrueEar(truth), e) for e in ears])
    }
    assert figures.pop("dice") == pytest.approx(0.92, abs=0.02)
    assert figures == pytest.approx(
        {"found": 60, "centre_error": 5, "angle_error": 6, "side": 200 / 3}
    )


def test_one_row_is_judged_by_the_best_ear_alone():
    best, second = Ear(10, 10, 5, 3, 0, "left"), Ear(90, 10, 5, 3, 0, "right")
    row = Sample(Path("a")), TrueEar(second)
    for rows, expected in ((1, best), (2, second)):
        assert JudgedImage(row[0], [row] * rows, [best, second]).detections()[0].ear == expected


def test_scores_are_the_matchers_own():
    result, matcher = evaluate(LEFT, Setup(ears="labelled")), load_matcher()
    record = result.record
    pair = LEFT[record.probes[0]], LEFT[record.matches[0, 3]]
    probe, other = (matcher.template(load_image(each.image), each.ear) for each in pair)
    assert pair[1].subject == record.subjects[3]
    assert record.searches.scores[0, 3] == pytest.approx(
        matcher.scores(probe, [other])[0], abs=1e-4
    )
    assert result.figure("rank_1").value == pytest.approx(100 - 10 * len(result.mistakes))
    assert len(record.open_set.genuine) == len(record.open_set.impostor) == 10
    assert [chart.name for chart in charts(result)] == ["CMC", "DET", "Open set", "Tippett"]


def test_no_ear_and_no_file_count_as_errors(tmp_path):
    save_image(tmp_path / "z.png", np.full((64, 64), 128, np.uint8))
    broken = [
        Sample(tmp_path / name, LEFT[0].subject, "left", LEFT[0].ellipse, {"role": "probe"})
        for name in ("z.png", "zz.png")
    ]
    samples = [
        replace(s, attributes={"role": role}) for s in LEFT[:6:2] for role in ("in", "probe")
    ]
    result = evaluate(samples + broken, Setup("hog-nn", "role=in"))
    assert result.figure("rank_1").value == pytest.approx(60)
    assert "R01-left.jpg is both enrolled and a probe" in " ".join(result.notes)
    assert result.figure("found").value == pytest.approx(75)
    assert [problem.path for problem in result.problems] == [str(tmp_path / "zz.png")]
    assert [m.what for m in result.mistakes] == ["no ear located"] * 2 + [
        "no ear to search with"
    ] * 2


def test_the_long_axis_is_another_normalising():
    plain, turned = (
        evaluate(LEFT[:6], Setup("bsif-svm", ears="labelled", long_axis=long_axis)).record.searches
        for long_axis in (False, True)
    )
    assert np.isfinite(turned.scores).all()
    assert not np.allclose(plain.scores, turned.scores)


@pytest.mark.parametrize(
    ("samples", "setup", "cause"),
    [
        ([], Setup(), "nothing to measure"),
        (LEFT[::2], Setup(ears="whole"), "nothing to measure"),
        (LEFT, Setup("hog-lda"), "too small for LDA"),
        (LEFT, Setup(ears="cpr"), "sets nobody aside"),
        (LEFT, Setup(protocol="ami"), "needs over 30 subjects"),
        ([Sample(Path("gone.png"), str(n // 2)) for n in range(4)], Setup(), "no image could"),
        ([Sample(Path(f"{n}.png"), str(n // 2)) for n in range(10_000)], Setup(), "over the limit"),
    ],
)
def test_a_test_that_cannot_run_says_why(samples, setup, cause):
    with pytest.raises(EarLabError, match=cause):
        evaluate(samples, setup)
