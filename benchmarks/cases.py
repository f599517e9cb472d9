"""Work the sample case, and a case ten times its size: ``python -m benchmarks.cases``."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtGui import QGuiApplication

from earlab import Workspace
from earlab.core.files import shipped
from earlab.workspace.cases import Case, View
from earlab.workspace.cases.worksheet import FEATURES, IMAGING


@contextmanager
def timed(what: str) -> Iterator[None]:
    """Print the processor time that a block takes."""
    start = time.process_time()
    yield
    print(f"  {what}: {time.process_time() - start:.2f} s")


def examine(case: Case) -> None:
    """Fill in every row for every suspect, and favour the first suspect alone."""
    questioned = case.examine("P1")
    for row in IMAGING + FEATURES:
        questioned.describe(row.name, row.typical[0])
    questioned.lock()
    for pair in case.record.pairs():
        examination, alike = case.examine(*pair), pair[1] == "S1"
        for row in FEATURES:
            examination.compare(row.name, "similar" if alike else "different", row.typical[0])
        examination.add_figure("The rims.", View("wipe"))
        examination.conclude(2 if alike else -2, "Every row was compared.")


def work(folder: Path, more_suspects: int) -> None:
    """Take the sample case, with more suspects from the gallery, from its clip to its report."""
    with Workspace(folder / "first") as workspace, Workspace(folder / "second") as elsewhere:
        with timed("making the sample case"):
            case = workspace.cases.sample("First")
        others = [f"R{number:02}" for number in range(1, 25) if number not in (7, 10)]
        for subject in others[:more_suspects]:
            for photo in sorted((shipped("sample_data") / "gallery" / subject).iterdir())[:3]:
                case.add(photo, "reference", person=subject)
        track = next(each for each in case.tracks("Q1") if each.side == "left")
        case.take_frame("Q1", track.best.index, ear=track.best.ear, track=track.number, person="P1")
        case.average("Q1", track, 34, 44, "P1")
        with timed("one examiner's findings"):
            examine(case)
        with timed("the ratios"):
            ratios = [case.examine(*pair).score() for pair in case.record.pairs()]
        for suspect, ratio in zip(() if more_suspects else ("S1", "S2"), ratios, strict=False):
            print(f"  {suspect}: {ratio.sentence()}")
        examine(workspace.cases.open(case.name, "Second"))
        with timed("verify"):
            print(f"  {case.verify().summary()}")
        with timed("report"):
            case.report(report := folder / "report.pdf")
        pages = len(re.findall(rb"/Type /Page\b", report.read_bytes()))
        print(f"  {pages} pages with the log, {report.stat().st_size / 1e6:.1f} MB")
        with timed("export"):
            case.export(folder / "case.earcase")
        with timed("import"):
            elsewhere.cases.import_case(folder / "case.earcase")


if __name__ == "__main__":
    application = QGuiApplication(["earlab", "-platform", "offscreen"])
    for extra in (0, 18):
        print(f"{2 + extra} suspects")
        with tempfile.TemporaryDirectory() as scratch:
            work(Path(scratch), extra)
