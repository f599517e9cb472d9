from dataclasses import replace

import pytest

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.core.imaging.warp import shrink
from earlab.workspace.cases import Annotation, View, guide, scoring, standing

DATA = shipped("sample_data")
PAIR = ("P1", "S1")


def over_the_top(ear):
    """Return a mask of an ear's upper third."""
    return Annotation(
        "cover", tuple(ear.to_image([[-1.2, -1.2], [1.2, -1.2], [1.2, -0.3], [-1.2, -0.3]]))
    )


def test_the_order_is_kept_and_late_changes_are_marked(case):
    examination = case.examine("Q2", "R1")
    for early in (
        lambda: examination.compare("Lobe", "similar"),
        lambda: examination.describe_reference("Quality", "good"),
        lambda: case.annotate("R1", [Annotation("point", ((1, 1),))]),
        lambda: case.search("Q2"),
    ):
        with pytest.raises(EarLabError, match="lock the description"):
            early()
    examination.lock()
    with pytest.raises(EarLabError, match="conclusion before"):
        examination.score()
    examination.describe("Occlusion", "Partial")
    examination.conclude(0)
    examination.score()
    examination.compare("Lobe", "not visible")
    examination.conclude(1)
    assert (examination.analysis.late, examination.comparison.late) == ({"Occlusion"}, {"Lobe"})
    assert [each.after_score for each in examination.comparison.conclusions] == [False, True]


def test_one_opinion_and_one_score_cover_all_of_a_suspects_pictures(people, opine):
    examination = opine(people, "S1", 2)
    examination.score()
    work = examination.comparison
    assert list(work.conclusions[0].inputs) == list(work.scorings[0].inputs) == ["Q1", "R1", "R2"]
    with pytest.raises(EarLabError, match="R3 is not a picture of P1 or S1"):
        examination.compare("Tragus", "similar", exhibits=["Q1", "R3"])


CHANGES = {
    "the ellipse on Q1 was changed": lambda case: case.mark_ear(
        "Q1", replace(case.ear("Q1"), cx=200)
    ),
    "the ellipse on R2 was changed": lambda case: case.mark_ear(
        "R2", replace(case.ear("R2"), side="right")
    ),
    "the mask on Q1 was changed": lambda case: case.add_annotation(
        "Q1", over_the_top(case.ear("Q1"))
    ),
    "R2 was withdrawn": lambda case: case.withdraw("R2", "Misfiled."),
    "R2 was given to another person": lambda case: case.assign("R2", "S2"),
    "R3 was added": lambda case: case.assign("R3", "S1"),
}


@pytest.mark.parametrize("why", CHANGES)
def test_a_changed_input_supersedes_the_opinion_and_the_ratio(people, opine, why):
    examination = opine(people, "S1", 2)
    examination.score()
    CHANGES[why](people)
    record, work = people.record, examination.comparison
    for result in (*work.conclusions, *work.scorings):
        assert standing.superseded(record, PAIR, "First", result) == why
    assert (verdict := people.verify()) and len(verdict.superseded) == 2 and verdict.replayed == 5
    assert why in guide.next_step(record, "First").advice


def test_the_report_shows_no_old_ratio_or_figure_beside_a_moved_ellipse(worked, printed):
    worked.add_figure("The rims run on.", View("wipe"))
    finding = worked.comparison.scorings[0].ratio.sentence()
    before = " ".join(printed(worked.case))
    assert finding in before and "The rims run on." in before.split("Times are UTC")[0]
    worked.case.mark_ear("Q2", replace(worked.case.ear("Q2"), cx=200))
    pages = printed(worked.case)
    body = " ".join(pages).split("Times are UTC")[0]
    assert finding not in " ".join(pages) and "The rims run on." not in body
    assert "No current opinion. An earlier one is superseded: the ellipse on Q2" in pages[0]
    assert "No current result" in pages[0] and "Moderate support" not in pages[0]


@pytest.mark.parametrize(
    "step",
    [
        lambda examination: examination.describe("Occlusion", "HEAVY"),
        lambda examination: examination.describe("Suitability", "unsuitable"),
        lambda examination: examination.describe_reference("Occlusion", "heavy"),
        lambda examination: examination.conclude("unsuitable"),
        # As EarLab 0.1.0 would have logged it.
        lambda examination: examination.case.log(
            "describe", questioned="Q2", feature="Occlusion", text="more than half covered"
        ),
    ],
)
def test_occlusion_and_unsuitability_take_a_ratio_back_and_withhold_the_next(worked, step):
    assert worked.comparison.scorings[0].ratio.log10_lr is not None
    step(worked)
    assert standing.current_scoring(worked.case.record, worked.pair, "First") is None
    assert (ratio := worked.score()).log10_lr is None and ratio.withheld
    assert standing.current_scoring(worked.case.record, worked.pair, "First").ratio.withheld


@pytest.mark.parametrize("words", ["more than half covered", "heavily covered", "not heavy"])
def test_occlusion_is_a_closed_choice(case, words):
    with pytest.raises(EarLabError, match="choose from none, partial, heavy"):
        case.examine("Q2").describe("Occlusion", words)


def test_a_persons_occlusion_holds_for_each_of_their_pictures(people):
    people.examine("P1").describe("Occlusion", "heavy")
    single = people.examine("Q1", "R1")
    single.lock()
    single.conclude(1)
    assert "P1 heavily occluded" in single.score().withheld


def test_a_mask_changes_the_score_and_both_scores_replay(worked):
    before = worked.comparison.scorings[0].ratio.score
    worked.case.add_annotation("Q2", over_the_top(worked.case.ear("Q2")))
    assert worked.score().score != before
    worked.case.annotate("Q2", [])
    assert (verdict := worked.case.verify()) and verdict.replayed == 4


def test_the_ratio_changes_smoothly_as_a_frame_shrinks_past_48_px(case, tmp_path):
    image, ear, ratios = load_image(case.path("Q2")), case.ear("Q2"), []
    for height in (50, 46):
        scale = height / (2 * ear.semi_major)
        save_image(
            path := tmp_path / f"{height}.png",
            shrink(image, round(1024 * scale), round(576 * scale)),
        )
        smaller = replace(
            ear, **{x: scale * getattr(ear, x) for x in ("cx", "cy", "semi_major", "semi_minor")}
        )
        examination = case.examine(case.add(path, "questioned", ear=smaller).label, "R1")
        examination.lock()
        examination.conclude(1)
        ratios.append(examination.score().log10_lr)
    assert ratios[1] - ratios[0] < 0.3


def test_another_processors_rounding_passes_and_the_log_names_the_processor(worked, monkeypatch):
    replay = scoring.replay
    monkeypatch.setattr(scoring, "replay", lambda *given: replay(*given) + 0.08)
    assert (verdict := worked.case.verify()) and verdict.notes == []
    assert scoring.computer() in worked.case.record.entries[-1].details
    assert "ONNX Runtime 1." in scoring.computer()


def test_the_report_says_what_is_missing_from_an_opinion(people, printed):
    examination = people.examine("P1", "S1")
    examination.lock()
    examination.conclude(3)
    statement = " ".join(printed(people)[:2])
    for gap in ("was not described", "No worksheet row was compared", "No reasons are given"):
        assert gap in statement


def test_a_row_that_was_locked_as_not_visible_cannot_quietly_be_similar(people):
    examination = people.examine("P1", "S1")
    examination.describe("Lobe", "Not visible")
    examination.lock()
    examination.describe("Lobe", "free")
    examination.compare("Lobe", "similar")
    assert examination.gaps("Why.") == ["Lobe is marked similar, but was described as not visible."]


def test_a_draft_is_kept_but_never_printed(worked, printed):
    worked.draft("Perhaps it is the brother")
    assert (
        worked.comparison.draft and worked.comparison.conclusions[-1].reasons == "The lobes agree."
    )
    assert "brother" not in " ".join(printed(worked.case))


def test_the_next_step_leads_through_a_case_and_puts_opinions_before_scores(people, opine):
    def task(case=people):
        return guide.next_step(case.record, case.operator)[::2]

    assert task() == ("describe", ("P1",))
    first = opine(people, "S1", 2)
    assert task() == ("conclude", ("P1", "S2"))
    second = opine(people, "S2", -2)
    assert task() == ("score", PAIR)
    first.score()
    second.score()
    assert task() == ("verify", ())
    verifier = people.workspace.cases.open(people.name, "Second")
    opine(verifier, "S1", 3)
    opine(verifier, "S2", -2)
    assert task() == task(verifier) == ("reveal", PAIR)
    people.reveal()
    assert task() == ("reconcile", PAIR)
    first.reconcile(2, "The picture is small.")
    assert task() == ("report", ())
