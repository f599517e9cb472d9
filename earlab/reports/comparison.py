"""The appendix's pages on one comparison: figures, each examiner's worksheet, and the ratio."""

from collections import Counter, defaultdict

from PySide6.QtGui import QImage

from earlab.core.align import Pairing
from earlab.core.likelihood.plots import score_png, validation_png
from earlab.reports.appendix import steps_of
from earlab.reports.drawing import mark_letter
from earlab.reports.figures import draw_panels, draw_view
from earlab.reports.pdf import WIDTH, Html, Pages, columns, section, tag, text
from earlab.reports.source import ReportSource, when
from earlab.reports.statement import check_in_words
from earlab.workspace.cases import standing
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.findings import Figure, Pair, Scoring, WorksheetRow
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.views import ShownEar, View, sheet_panel
from earlab.workspace.cases.worksheet import FEATURES, IMAGING

_ACROSS = 6  # Ears in a row of the sheet.


def add_comparison(pages: Pages, source: ReportSource, pair: Pair) -> None:
    """Add everything that the examiners recorded of a pair."""
    record, examiners = source.record, source.record.examiners(pair)
    title = section(f"{record.title(pair[0])} compared with {record.title(pair[1])}")
    first, *rest = _sheets(pages, source, pair, examiners[0]) or [text()]
    pages.add(title, first, gap=26)
    for sheet in rest:
        pages.add(sheet)
    for order, examiner in enumerate(examiners):
        if order and any(_annotations(record, pair, examiner).values()):
            for sheet in _sheets(pages, source, pair, examiner):
                pages.add(sheet)
        for figure in _figures(record, pair, examiner, by_default=not order):
            pages.add(_figure(pages, source, figure))
        heading = tag(
            "p class=heading", f"{'Verification' if order else 'Examination'} by {examiner}"
        )
        notes = _add_worksheet(pages, heading, record, pair, examiner)
        pages.add(notes, *_opinions(source, pair, examiner), gap=6)
    check = [tag("p", tag("b", "Verification. "), check_in_words(source, pair))]
    if talk := standing.outcome(record, pair).reconciliation:
        result = source.template.level(talk.level) if talk.level else "No agreement"
        check.append(
            tag("p", f"Reconciled at {when(talk.time)}: ", tag("b", result), f". {talk.reasons}")
        )
    pages.add(*check, gap=6)
    _add_ratios(pages, source, pair)


def _annotations(
    record: CaseRecord, pair: Pair, examiner: str
) -> dict[str, tuple[Annotation, ...]]:
    return {x: record.annotations.get((x, examiner), ()) for x in record.inputs(pair, examiner)}


def _sheets(pages: Pages, source: ReportSource, pair: Pair, examiner: str) -> list[Html]:
    """Return all of the pair's ears, unenhanced, in rows with an examiner's annotations."""
    drawn = _annotations(source.record, pair, examiner)
    labels = [label for label in drawn if source.record.exhibit(label).ear]
    if len(labels) < 3 and not any(drawn.values()):
        return []  # The aligned figure shows as much.
    sheets = []
    for start in range(0, len(labels), _ACROSS):
        pictures = [source.shown(label, drawn[label]) for label in labels[start : start + _ACROSS]]
        if panel := sheet_panel(0, pictures, columns=_ACROSS):
            picture = draw_panels([panel], View("all together"), Pairing(), 400, 1.6)
            sheets.append(tag("p", pages.picture(picture, WIDTH, 280)))
    words = f"Every ear of {pair[0]} and {pair[1]}, upright and at one length."
    if any(drawn.values()):
        words += f" Marked by {examiner}: numbers are worksheet rows, and pink is masked."
    return [*sheets[:-1], text(*sheets[-1:], _caption(source, words))] if sheets else []


def _figures(record: CaseRecord, pair: Pair, examiner: str, by_default: bool) -> list[Figure]:
    """Return an examiner's current figures, and one for each pair of pictures that they marked."""
    own = (x for x in record.figures.values() if (x.pair, x.examiner) == (pair, examiner))
    figures = [x for x in own if not standing.superseded(record, pair, examiner, x)]
    inputs = record.inputs(pair, examiner)
    pairings = dict(record.comparison(pair, examiner).pairings)
    if by_default and not (figures or pairings) and all(map(record.pictures, pair)):
        pairings[_most_cited(record, pair, examiner)] = Pairing()
    shown = {(tuple(x.inputs), x.pairing) for x in figures if x.view.mode == "side by side"}
    for labels, pairing in pairings.items():
        if set(labels) <= inputs.keys() and (labels, pairing) not in shown:
            two = {label: inputs[label] for label in labels}
            drawn = {label: record.annotations.get((label, examiner), ()) for label in labels}
            figures.append(Figure(pair, examiner, "", View(), two, pairing, drawn, {}, 0))
    return figures


def _most_cited(record: CaseRecord, pair: Pair, examiner: str) -> tuple[str, str]:
    """Return the picture of each side that an examiner's rows cite most, or else its first."""
    rows = record.comparison(pair, examiner).rows.values()
    cited = Counter(label for row in rows for label in row.exhibits)
    first, second = (max(record.pictures(side), key=lambda x: cited[x.label]) for side in pair)
    return first.label, second.label


def _figure(pages: Pages, source: ReportSource, figure: Figure) -> Html:
    view, pairing, sides = figure.view, figure.pairing, (list[ShownEar](), list[ShownEar]())
    for label in figure.inputs:
        shown = source.shown(label, figure.annotations[label], figure.enhancements.get(label))
        sides[source.record.role_of(label) == "reference"].append(shown)
    facts = [f"{' and '.join(figure.inputs)}, {view.mode}"]
    if view.mode == "overlay":
        facts.append(f"{view.share:.0%} reference")
    if view.mode in ("side by side", "wipe", "overlay") and all(
        x.ear for x in figure.inputs.values()
    ):
        by_marks = pairing.by_marks and len(pairing.marks) > 1
        facts.append(f"aligned by {'the paired marks' if by_marks else 'their ellipses'}")
        if pairing.mirror:
            facts.append("the reference is MIRRORED")
    if len({picture.ear.side for picture in figure.inputs.values() if picture.ear}) > 1:
        facts.append("it shows opposite ears, and a person's two ears differ")
    if view.true_pixels:
        facts.append("true pixels")
    facts += [f"{x} enhanced ({steps_of(y.enhancement)})" for x, y in figure.enhancements.items()]
    words = tag("span class=muted", f"{'; '.join(facts)}. By {figure.examiner}.")
    caption = _caption(source, figure.caption, "\n" if figure.caption else "", words)
    picture = draw_view(view, sides, pairing)
    if picture.width() > 1.1 * picture.height():
        return text(tag("p", pages.picture(picture, WIDTH, 420)), caption)
    return columns((46, 54), pages.picture(picture, 430, 420), caption)


def _caption(source: ReportSource, *words: object) -> Html:
    return tag("p class=small", tag("b", source.next_figure(), ". "), *words)


def _marks_by_row(record: CaseRecord, pair: Pair, examiner: str) -> dict[str, list[str]]:
    """Return the words for each annotation and paired mark, by the row that it is tied to."""
    marks, drawn = defaultdict(list), _annotations(record, pair, examiner)
    for label, annotations in drawn.items():
        for each in annotations:
            kind = "Mask" if each.kind == "cover" else each.kind.capitalize()
            marks[each.feature].append(
                f"{kind} on {label}" + (f": {each.note}" if each.note else "")
            )
    for labels, pairing in record.comparison(pair, examiner).pairings.items():
        for index, mark in enumerate(pairing.marks if set(labels) <= drawn.keys() else ()):
            words = f"Mark {mark_letter(index)} on {' and '.join(labels)}"
            marks[mark.feature].append(words + (f": {mark.note}" if mark.note else ""))
    return marks


def _add_worksheet(
    pages: Pages, heading: Html, record: CaseRecord, pair: Pair, examiner: str
) -> Html:
    """Add the rows that were filled in, and return the notes that go under them."""
    analysis, reference = (record.analysis(side, examiner) for side in pair)
    work, marks = record.comparison(pair, examiner), _marks_by_row(record, pair, examiner)
    rows, unanswered = [], []
    for number, feature in [*(("", x) for x in IMAGING), *enumerate(FEATURES, 1)]:
        name = feature.name
        row = work.rows.get(name, WorksheetRow(reference=reference.notes.get(name, "")))
        described = analysis.notes.get(name, "")
        if not (described or any(row) or marks[name]):
            unanswered.append(name)
            continue
        outcome = row.outcome or ("unanswered" if number else "")
        seen_in = [f"Seen in {', '.join(row.exhibits)}"] if row.exhibits else []
        cited = tag("span class=muted", "; ".join([*seen_in, *marks[name]]))
        rows.append(
            (
                f"{number} {name}".strip(),
                f"{described} †" if name in analysis.late else described,
                row.reference,
                f"{outcome} ‡" if name in work.late else outcome,
                text(row.note, " " if row.note else "", cited),
            )
        )
    notes = [f"The description of {pair[0]} was locked at {when(analysis.locked or '')}."]
    if analysis.late or work.late:
        notes.append("† Changed after locking. ‡ Changed after concluding. The log has both.")
    if marks[""]:
        notes.append(f"{'; '.join(marks[''])}.")
    if unanswered and rows:
        notes.append(f"Left blank: {', '.join(unanswered)}.")
    head = ("Row", f"Questioned, {pair[0]}", f"Reference, {pair[1]}", "Outcome", "Notes")
    if rows:
        pages.add_table(heading, (21, 17, 17, 12, 33), head, rows, "small")
    else:
        pages.add(heading, tag("p", "The worksheet is blank."))
    return tag("p class='small muted'", " ".join(notes))


def _opinions(source: ReportSource, pair: Pair, examiner: str) -> list[Html]:
    record, parts = source.record, []
    for opinion in reversed(record.comparison(pair, examiner).conclusions):
        seen = "AFTER seeing a score" if opinion.after_score else "before seeing any score"
        if opinion.after_findings:
            seen += ", and AFTER seeing another examiner's findings"
        recorded = f"Recorded at {when(opinion.time)}, {seen}."
        if why := standing.superseded(record, pair, examiner, opinion):
            words = (
                f"Superseded, as {why}: an opinion of {opinion.level}. {recorded} {opinion.reasons}"
            )
            parts.append(tag("p class='small muted'", words))
            continue
        parts.append(
            tag(
                "p",
                "Opinion: ",
                tag("b", source.template.level(opinion.level)),
                ". ",
                opinion.reasons,
            )
        )
        parts.append(tag("p class='small muted'", recorded))
        if gaps := standing.gaps(record, pair, examiner, opinion.reasons):
            parts.append(tag("p", tag("b", "Note: "), " ".join(gaps)))
    for figure in record.figures.values():
        if (figure.pair, figure.examiner) == (pair, examiner) and (
            why := standing.superseded(record, pair, examiner, figure)
        ):
            words = f"The figure in log entry {figure.entry} is superseded, as {why}."
            parts.append(tag("p class='small muted'", words))
    if not record.comparison(pair, examiner).conclusions:
        parts.insert(0, tag("p", "No conclusion has been recorded."))
    return parts


def _add_ratios(pages: Pages, source: ReportSource, pair: Pair) -> None:
    """Print each current ratio, and only name those that are superseded."""
    record, printed, others = source.record, dict[object, int](), []
    for examiner in record.examiners(pair):
        for scoring in record.comparison(pair, examiner).scorings:
            finding = tuple(scoring.ratio.sentences())
            if why := standing.superseded(record, pair, examiner, scoring):
                others.append(f"The score in log entry {scoring.entry} is superseded, as {why}.")
            elif finding in printed:
                others.append(f"{examiner} had the same result, in log entry {scoring.entry}.")
            else:
                printed[finding] = scoring.entry
                _add_ratio(pages, source, scoring, examiner)
    if others:
        pages.add(tag("p class='small muted'", " ".join(others)), gap=4)


def _add_ratio(pages: Pages, source: ReportSource, scoring: Scoring, examiner: str) -> None:
    ratio, models = scoring.ratio, scoring.models
    title = f"The computer's measurement, for {examiner} (log entry {scoring.entry})"
    finding, *rest = ratio.sentences()
    scale = "" if ratio.log10_lr is None else " These words are from the ratio's own scale."
    score = "none" if ratio.score is None else f"{ratio.score:.2f}, which by itself is not evidence"
    facts = [f"Score {score}.", f"It used no enhancement. Matcher {models.matcher}"]
    facts[-1] += f", population {ratio.population_id[:16]}." if ratio.population_id else "."
    if masked := [label for label, picture in scoring.inputs.items() if picture.cover]:
        facts.append(f"Masked parts of {', '.join(masked)} were left out.")
    facts += [f"{ear}." for ear in ratio.ears if ear.problem or ear.doubtful]
    parts = [
        tag("p class=heading", title),
        tag("p", tag("b", finding), scale, " ", " ".join(rest)),
        tag("p class='small muted'", " ".join([*facts, *ratio.validation_lines()])),
    ]
    plots = {
        "This score, among those of the population and of true pairs.": score_png(ratio),
        "This case on the validation plot.": validation_png(ratio),
    }
    cells = [
        text(pages.picture(QImage.fromData(png), 400), _caption(source, words))
        for words, png in plots.items()
        if png
    ]
    pages.add(*parts, columns((50, 50), *[*cells, ""][:2]) if cells else text())
