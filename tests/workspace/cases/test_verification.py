"""A second examiner's check: when it counts as blind, and what follows a difference."""

import pytest

from earlab.core.errors import EarLabError
from earlab.workspace import Workspace
from earlab.workspace.cases import standing

PAIR = ("P1", "S1")


@pytest.fixture
def second(people, opine):
    """The case in a second examiner's hands, after the first has concluded on S1."""
    opine(people, "S1", 2, "First's reasons.").score()
    return people.workspace.cases.open(people.name, "Second")


def test_a_second_examiner_starts_blank_and_is_blind(second, opine, printed):
    examination = second.examine(*PAIR)
    assert not (examination.analysis.notes or examination.comparison.rows)
    opine(second, "S1", 2)
    assert "Checked blind by Second" in printed(second)[0]


def test_halfway_through_they_get_no_report(second, tmp_path):
    second.examine("P1").lock()
    with pytest.raises(EarLabError, match="Second has not concluded"):
        second.report(tmp_path / "r.pdf")
    assert not (tmp_path / "r.pdf").exists() and not second.record.last_reveal


def test_reading_the_report_first_is_logged_and_the_check_is_not_called_blind(
    second, opine, printed
):
    assert "First's reasons." in " ".join(printed(second))
    assert second.record.entries[-1][2::2][:2] == ("Second", "reveal")
    opine(second, "S1", 2)
    first_page = printed(second)[0]
    assert (
        "NOT shown to be blind: Second had seen" in first_page and "Checked blind" not in first_page
    )


def test_agreeing_after_seeing_the_other_opinion_is_not_blind(people, second, opine):
    opine(second, "S1", 1)
    people.reveal()
    assert standing.outcome(people.record, PAIR).blind
    opine(people, "S1", 1)
    assert not standing.outcome(people.record, PAIR).blind


def test_the_same_examiner_under_another_spelling_verifies_nothing(people, second, opine):
    opine(people.workspace.cases.open(people.name, " FIRST"), "S1", 2)
    assert not standing.outcome(people.record, PAIR).verified


def test_a_difference_is_reported_until_it_is_reconciled_and_again_if_it_reopens(
    people, second, opine, printed
):
    opine(second, "S1", 1)
    assert (
        "There is no agreed opinion" in (page := printed(people)[0])
        and "not been reconciled" in page
    )
    with pytest.raises(EarLabError, match="only an examiner"):
        people.workspace.cases.open(people.name, "Third").examine(*PAIR).reconcile(1, "Why.")
    people.examine(*PAIR).reconcile(1, "The picture is small.")
    page = printed(people)[0]
    assert "Weak support for the same person (+1) Given by First and Second" in page
    assert "DIFFER: First chose +2, Second chose +1" in page and "Checked blind" in page
    opine(second, "S1", -1)
    assert standing.outcome(people.record, PAIR).level is None


def test_a_read_only_workspace_shows_no_findings_that_it_cannot_log(qapp, people, second, tmp_path):
    with Workspace(people.workspace.folder, read_only=True) as reading:
        with pytest.raises(EarLabError, match="the log must show that Second saw"):
            reading.cases.open(people.name, "Second").report(tmp_path / "r.pdf")
        reading.cases.open(people.name, "First").report(tmp_path / "r.pdf")
