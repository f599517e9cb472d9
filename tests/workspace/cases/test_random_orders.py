"""Random orders of steps, judged against a model of the rules that shares no code with them."""

import html
import re
import tempfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from PySide6.QtGui import QImage

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear
from earlab.core.imaging.load import save_image
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.reports import comparison, pdf
from earlab.workspace import Workspace
from earlab.workspace.cases import Annotation, scoring

EAR = Ear(16, 16, 10, 6, 0, "left")
ACTIONS = (
    *("conclude", "score", "report") * 3,
    *("move", "mask", "add", "withdraw", "occlude", "unsuitable", "reconcile", "draft", "remote"),
)
STEPS = st.tuples(
    st.sampled_from(ACTIONS),
    st.sampled_from("ABC"),
    st.sampled_from(["S1", "S2"]),
    st.integers(0, 1),
)


@pytest.fixture
def paragraphs(qapp, monkeypatch):
    """What the last report printed. Scores are numbered, and nothing is drawn or laid out."""
    printed, numbers = [], count(11)

    def weigh(*_):
        number = next(numbers) % 89 + 11
        return LikelihoodRatio(1.0, np.log10(number), population=f"ratio-{number}", matcher_id="m")

    def add(pages, *parts, gap=0):
        printed.append(html.unescape(re.sub("<[^>]+>", " ", "".join(parts))))

    monkeypatch.setattr(scoring, "weigh", weigh)
    monkeypatch.setattr(scoring, "replay", lambda *_: 1.0)
    monkeypatch.setattr(pdf.Pages, "add", add)
    monkeypatch.setattr(
        pdf.Pages, "add_table", lambda x, lead, *rest: add(x, lead, pdf.table(*rest))
    )
    for name in ("draw_view", "draw_panels"):
        monkeypatch.setattr(comparison, name, lambda *_: QImage(2, 2, QImage.Format_RGB32))
    return printed


class Lab:
    """Takes steps, and notes for itself what each result rested on and who has read what."""

    def __init__(self, folder, paragraphs):
        self.folder, self.paragraphs = folder, paragraphs
        self.workspace = Workspace(folder / "workspace")
        self.workspace.cases.create("1", "Clerk")
        self.pictures = {"P1": {}, "S1": {}, "S2": {}}  # Each picture's shift.
        self.masks, self.heavy, self.informed = set(), set(), set()
        self.opinions, self.ratios, self.tokens = {}, {}, count()
        for side in self.pictures:
            self.add("Clerk", side, 0)

    def case(self, who):
        return self.workspace.cases.open("1", who)

    def inputs(self, who, suspect):
        shifts = self.pictures["P1"] | self.pictures[suspect]
        return {label: (shift, (label, who) in self.masks) for label, shift in shifts.items()}

    def locked(self, who, suspect):
        (examination := self.case(who).examine("P1", suspect)).lock()
        return examination

    def add(self, who, side, _):
        number = next(self.tokens)
        save_image(path := self.folder / f"{number}.png", np.full((32, 32), number, np.uint8))
        role = "questioned" if side == "P1" else "reference"
        person = side if self.pictures[side] else f"Person {side}"
        self.pictures[side][self.case(who).add(path, role, ear=EAR, person=person).label] = 0

    def withdraw(self, who, suspect, _):
        if len(self.pictures[suspect]) > 1:
            self.case(who).withdraw(self.pictures[suspect].popitem()[0], "Misfiled.")

    def move(self, who, suspect, questioned):
        shifts = self.pictures["P1" if questioned else suspect]
        label = next(iter(shifts))
        shifts[label] ^= 1
        self.case(who).mark_ear(label, replace(EAR, cx=EAR.cx + shifts[label]))

    def mask(self, who, _, on):
        self.case(who).annotate("Q1", [Annotation("cover", ((9, 9), (20, 9), (9, 20)))] * on)
        self.masks = self.masks - {("Q1", who)} | ({("Q1", who)} if on else set())

    def occlude(self, who, _, heavy):
        self.case(who).examine("P1").describe("Occlusion", "heavy" if heavy else "")
        self.heavy = self.heavy - {who} | ({who} if heavy else set())

    def draft(self, who, suspect, _):
        self.locked(who, suspect).draft("half-formed")

    def conclude(self, who, suspect, level, examination=None):
        token = f"opinion-{who}-{next(self.tokens)}."
        (examination or self.locked(who, suspect)).conclude(level, token)
        self.opinions[who, suspect] = token, self.inputs(who, suspect), who in self.informed, level

    def unsuitable(self, who, suspect, _):
        self.conclude(who, suspect, "unsuitable")

    def score(self, who, suspect, _):
        ratio = self.case(who).examine("P1", suspect).score()
        self.ratios[who, suspect] = ratio.population, self.inputs(who, suspect)

    def reconcile(self, who, suspect, level):
        try:
            self.case(who).examine("P1", suspect).reconcile(level, "Talked.")
        except EarLabError as error:  # Learning that the opinions agree is learning the other's.
            if "no differing" not in str(error) or len(self.current(suspect)) < 2:
                raise
        self.informed.add(who)

    def remote(self, who, suspect, moved_meanwhile):
        name, file = f"Remote{next(self.tokens)}", self.folder / "copy.earcase"
        self.case(who).export(file, blind=True, force=True)
        with Workspace(self.folder / name) as elsewhere:
            copy = elsewhere.cases.import_case(file, name).case
            (examination := copy.examine("P1", suspect)).lock()
            self.conclude(name, suspect, 1, examination)
            copy.export(file, force=True)
        if moved_meanwhile:
            self.move(who, suspect, 1)
        self.workspace.cases.import_case(file, who)

    def current(self, suspect):
        given = ((who, x) for (who, side), x in self.opinions.items() if side == suspect)
        return {who: x for who, x in given if x[1] == self.inputs(who, suspect)}

    def report(self, who, *_):
        self.paragraphs.clear()
        self.case(who).report(self.folder / "report.pdf")
        whole = re.sub(r"\s+", " ", " ".join(self.paragraphs))
        if set(re.findall(r"opinion-(\w+)-", whole)) - {who}:
            self.informed.add(who)
        assert "half-formed" not in whole
        tokens = {x[0] for suspect in ("S1", "S2") for x in self.current(suspect).values()}
        assert set(re.findall(r"Opinion: [^.]+\. (opinion-\S+)", whole)) == tokens
        for suspect in ("S1", "S2"):
            self.judge(
                suspect,
                [x for x in self.paragraphs if f"with {suspect}" in x and "Second examiner" in x],
            )
        valid = self.valid_ratios("S1") | self.valid_ratios("S2")
        assert set(re.findall(r"about (\d+) times", whole)) <= valid

    def valid_ratios(self, suspect):
        return {
            name.removeprefix("ratio-")
            for (who, side), (name, inputs) in self.ratios.items()
            if side == suspect and inputs == self.inputs(who, suspect) and who not in self.heavy
            if self.opinions[who, suspect][3] != "unsuitable"
        }

    def judge(self, suspect, findings):
        """Hold the statement's finding on one suspect to the model."""
        current = self.current(suspect)
        for finding in findings:
            assert set(re.findall(r"about (\d+) times", finding)) <= self.valid_ratios(suspect)
            assert bool(re.search(r"Given by|no agreed opinion", finding)) == bool(current)
            if "Checked blind" in finding:
                assert len(current) > 1 and not any(
                    informed for *_, informed, _ in current.values()
                )


@settings(
    max_examples=30,
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(steps=st.lists(STEPS, min_size=8, max_size=22))
@example(steps=[("report", "B", "S1", 0), ("conclude", "B", "S1", 1)])
@example(
    steps=[("conclude", "B", "S1", 0), ("reconcile", "A", "S1", 0), ("conclude", "A", "S1", 0)]
)
@example(steps=[("remote", "A", "S1", 1), ("conclude", "A", "S1", 1), ("occlude", "A", "S1", 1)])
def test_no_report_shows_a_superseded_result_as_current_or_a_false_blind_check(paragraphs, steps):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        lab = Lab(Path(folder), paragraphs)
        with lab.workspace:
            for action, *details in [("conclude", "A", "S1", 1), ("score", "A", "S1", 0), *steps]:
                try:
                    getattr(lab, action)(*details)
                except EarLabError:
                    assert action in ("score", "report", "reconcile")
            lab.report("Clerk")
