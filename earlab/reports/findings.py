"""The report's pages on one examiner's comparison: figures, worksheet, opinion and ratio."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from earlab.core.arrays import Image, Points
from earlab.core.imaging.load import encode_image
from earlab.core.imaging.warp import fit_within
from earlab.core.likelihood import ratios
from earlab.core.likelihood.plots import tippett_png
from earlab.reports.drawing import DIAGRAM_SIZE, paint_diagram, paint_marks
from earlab.reports.pdf import WIDTH, Html, Pages, table, tag, text
from earlab.workspace.cases.record import Analysis, CaseRecord, Comparison, Scoring, WorksheetRow
from earlab.workspace.cases.worksheet import CONCLUSIONS, FEATURES, IMAGING

if TYPE_CHECKING:
    from earlab.workspace.cases.case import Case

_HALF = WIDTH // 2 - 12
_NEW_PAGE = "h3 style='page-break-before: always'"


def when(time: str) -> str:
    """Return a logged time for reading."""
    return time.replace("T", " ").replace("+00:00", " UTC")


def add_comparison(
    pages: Pages,
    case: "Case",
    record: CaseRecord,
    pair: tuple[str, str],
    examiner: str,
    comparison: Comparison,
) -> None:
    """Add everything that one examiner recorded of a pair."""
    analysis = record.analyses.get((pair[0], examiner), Analysis())
    _add_figures(pages, case, record, pair, comparison)
    _add_worksheet(pages, analysis, comparison)
    pages.add(tag(_NEW_PAGE, "Conclusion"), *_conclusion(pair, comparison))
    for scoring in comparison.scorings:
        _add_ratio(pages, scoring)


def _add_figures(
    pages: Pages, case: "Case", record: CaseRecord, pair: tuple[str, str], comparison: Comparison
) -> None:
    exhibits, images = [*map(record.exhibit, pair)], [*map(case.image, pair)]
    wholes = []
    for exhibit, image in zip(exhibits, images, strict=True):
        width = min(_HALF, max(1, round(230 * image.shape[1] / image.shape[0])))
        picture = pages.picture(_picture(fit_within(image, 1000)), width)
        wholes.append(text(picture, _caption(f"{exhibit.label}, whole: {exhibit.name}")))
    pages.add(_side_by_side(wholes))
    first, second = (exhibit.ear for exhibit in exhibits)
    if not (first and second):
        pages.add(tag("p", "An ear is not marked, so there is no aligned figure."))
        return
    alignment, figures = comparison.alignment(first, second), []
    marks = np.array([mark[:2] for mark in comparison.marks]).reshape(-1, 2, 2)
    for which, (exhibit, ear) in enumerate(zip(exhibits, (first, second), strict=True)):
        view = _picture(
            alignment.view(which, images[which]), alignment.to_view(which, marks[:, which])
        )
        height = 2 * ear.semi_major / exhibit.enlarged
        caption = f"{exhibit.label}: {ear.side or 'unknown'} ear, {height:.0f} px tall as recorded"
        mirrored = tag("b", " MIRRORED") if which and comparison.mirror else ""
        figures.append(text(pages.picture(view, _HALF), _caption(caption), mirrored))
    by = "the paired marks" if comparison.by_marks and len(marks) > 1 else "their ellipses"
    pages.add(_side_by_side(figures), tag("p class=muted", f"The ears are aligned by {by}."))
    if first.side != second.side:
        pages.add(tag("p", tag("b", "These are opposite ears, and a person's two ears differ.")))
    if comparison.marks:
        notes = ((n, mark.note or "No note") for n, mark in enumerate(comparison.marks, 1))
        pages.add(table((8, 92), ("Mark", "Note"), notes))


def _add_worksheet(pages: Pages, analysis: Analysis, comparison: Comparison) -> None:
    def described(name: str) -> str:
        return analysis.notes.get(name, "") + " †" * (name in analysis.late)

    diagram = QImage(QSize(*DIAGRAM_SIZE) * 4, QImage.Format.Format_RGB32)
    diagram.fill(QColor("white"))
    with QPainter(diagram) as painter:
        ink = QColor("#1c2024")
        paint_diagram(painter, QRectF(diagram.rect()), ink, QColor("white"), ink)
    locked = f"The description of the questioned ear was locked at {when(analysis.locked or '')}."
    imaging = (
        tag("p", tag("b", f"{row.name}: "), described(row.name) or "not recorded")
        for row in IMAGING
    )
    cells = tag("td width=75%", tag("p", locked), *imaging), tag("td", pages.picture(diagram, 140))
    pages.add(tag(_NEW_PAGE, "Worksheet"), tag("table width=100%", tag("tr", *cells)))
    rows = []
    for number, feature in enumerate(FEATURES, 1):
        row = comparison.rows.get(feature.name, WorksheetRow())
        outcome = text(row.outcome) if row.outcome else tag("span class=muted", "unanswered")
        outcome = text(outcome, " ‡" * (feature.name in comparison.late))
        rows.append(
            (number, feature.name, described(feature.name), row.reference, outcome, row.note)
        )
    head = ("", "Feature", "Questioned", "Reference", "Outcome", "Note")
    pages.add(table((5, 20, 18, 18, 15, 24), head, rows))
    if analysis.late or comparison.late:
        key = "† Changed after the description was locked. ‡ Changed after concluding."
        pages.add(tag("p class=muted", key, " The log keeps the earlier words."))


def _conclusion(pair: tuple[str, str], comparison: Comparison) -> list[Html]:
    propositions = (
        f"The propositions are that {pair[0]} and {pair[1]} show the same person, and that they "
        "show different people."
    )
    parts = [tag("p", propositions)]
    for number, opinion in enumerate(comparison.conclusions):
        seen = "AFTER seeing" if opinion.after_score else "before asking for"
        kind = "Revised opinion" if number else "Opinion"
        how = f"{kind}, recorded at {when(opinion.time)}, {seen} the score: "
        parts += [tag("p", how, tag("b", CONCLUSIONS[opinion.level])), tag("p", opinion.reasons)]
    if not comparison.conclusions:
        return [*parts, tag("p", "No conclusion has been recorded.")]
    chosen = comparison.conclusions[-1].level
    scale = (
        [tag("b", cell) for cell in (level, words, "chosen")]
        if level == chosen
        else (level, words, "")
        for level, words in CONCLUSIONS.items()
    )
    return [*parts, table((14, 66, 20), ("Level", "The whole scale", ""), scale)]


def _add_ratio(pages: Pages, scoring: Scoring) -> None:
    weight = scoring.weight
    pages.add(tag("h3", f"Automatic comparison (log entry {scoring.entry})"))
    finding, *rest = weight.sentences()
    pages.add(tag("p", tag("b", finding)), *(tag("p", sentence) for sentence in rest))
    score = (
        f"Matcher {scoring.matcher} scored {weight.score:.2f}. A score by itself is not evidence."
    )
    pages.add(tag("p", score))
    if not (cell := weight.cell):
        return
    low, high = (ratios.rounded(10**bound) for bound in cell.bounds)
    figures = (
        f"Validation: {cell.genuine_pairs:,} pairs of one person, "
        f"{cell.impostor_pairs:,} of different people.",
        f"Cllr {cell.cllr:.3f} (worst single source of images {cell.worst_cllr:.3f}); "
        f"Cllr-min {cell.cllr_min:.3f}.",
        f"Misleading ratios: {cell.misleading_genuine:.1%} of one person's pairs, "
        f"{cell.misleading_impostor:.1%} of different people's.",
        "Each source of images counts equally." * (cell.worst_cllr > cell.cllr),
        f"Bounds: {low} to {high}. Pairs share people, which makes these optimistic.",
        "The scores did not overlap, so the fit was penalised." * cell.line.penalised,
    )
    plot = pages.picture(QImage.fromData(tippett_png([cell])), _HALF + 20)
    cells = tag("td width=55%", plot), tag("td", *(tag("p", line) for line in figures if line))
    bands = ", ".join(f"{words} up to {most:,}" for most, words in ratios.VERBAL_SCALE[1:-1])
    scale = f"Verbal scale of support: none up to {ratios.VERBAL_SCALE[0][0]}, {bands}, "
    scale += f"and {ratios.VERBAL_SCALE[-1][1]} above that."
    pages.add(tag("table width=100%", tag("tr", *cells)), tag("p class=muted", scale))


def _picture(image: Image, marks: Points | None = None) -> QImage:
    picture = QImage.fromData(encode_image(image, ".bmp")).convertToFormat(
        QImage.Format.Format_RGB32
    )
    if marks is not None:
        with QPainter(picture) as painter:
            paint_marks(painter, marks, picture.width() / 400)
    return picture


def _caption(words: str) -> Html:
    return tag("span class=muted", "\n", words)


def _side_by_side(cells: list[Html]) -> Html:
    return tag("table width=100%", tag("tr", *(tag("td width=50%", cell) for cell in cells)))
