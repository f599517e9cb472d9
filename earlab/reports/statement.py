"""The report's opening statement: two pages at most, in words that a juror can read."""

from collections import defaultdict
from datetime import UTC, datetime
from textwrap import shorten
from typing import NamedTuple

from PySide6.QtGui import QImage

from earlab.core.likelihood.ratios import VERBAL_SCALE, rounded
from earlab.core.wording import counted
from earlab.reports.pdf import Html, Pages, columns, section, table, tag, text
from earlab.reports.source import ReportSource
from earlab.workspace.cases import standing
from earlab.workspace.cases.exhibits import ROLES
from earlab.workspace.cases.findings import Pair, Scoring
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.scoring import replaced_since
from earlab.workspace.cases.worksheet import CONCLUSIONS

MAX_PAGES = 2

_TWO_SCALES = (
    "An examiner's opinion comes from looking at the ears. It is given in words, on a scale from "
    "+3 (for the same person) through 0 to −3 (for different people). The computer's measurement "
    "is a separate test, and is given only as a number. Neither is worked out from the other. "
    "They rest on the same pictures, so they must not be added or multiplied together."
)
_LIMITS = (
    "Neither result identifies anybody, and neither is the chance that the suspect is the "
    "questioned person. That depends on all the other evidence too.",
    "Close relatives can have like ears, and the results do not allow for that.",
    "Blur, light, the angle of view and hair can hide a real difference, or suggest a false one.",
)


class _Room(NamedTuple):
    """How much is printed: the size of the type, a typed text's characters, and list items."""

    size: int
    characters: int
    items: int


_ROOMS = (
    _Room(18, 900, 8),
    _Room(17, 600, 6),
    _Room(16, 400, 6),
    _Room(15, 300, 4),
    _Room(14, 160, 2),
    _Room(12, 100, 1),
)


def statement(source: ReportSource) -> Pages:
    """Return the statement's pages. What does not fit is whole in the appendix."""
    for room in _ROOMS:
        pages = Pages(room.size)
        _add_statement(pages, source, room)
        if len(pages) <= MAX_PAGES:
            break
    return pages


def reported_scoring(record: CaseRecord, pair: Pair) -> Scoring | None:
    """Return the current score of the first examiner who has one."""
    scorings = (standing.current_scoring(record, pair, name) for name in record.examiners(pair))
    return next(filter(None, scorings), None)


def check_in_words(source: ReportSource, pair: Pair) -> str:
    """Return who checked a comparison, how independently, and what came of it."""
    outcome = standing.outcome(source.record, pair)
    if not outcome.verified:
        return "Not verified by a second examiner."
    verifiers = " and ".join(list(outcome.opinions)[1:])
    if outcome.blind:
        words = [f"Checked blind by {verifiers}, who had not been shown the first opinion."]
    else:
        words = [f"Checked by {verifiers}, but NOT shown to be blind: {'; '.join(outcome.doubts)}."]
    if not outcome.differ:
        return " ".join([*words, "The examiners' conclusions agree."])
    levels = (f"{name} chose {x.level.replace('-', '−')}" for name, x in outcome.opinions.items())
    words.append(f"The examiners' conclusions DIFFER: {', '.join(levels)}.")
    if not (talk := outcome.reconciliation):
        words.append("They have not been reconciled.")
    elif talk.level:
        words.append(f"{talk.operator} recorded that they then agreed on the opinion given here.")
    else:
        words.append(f"{talk.operator} recorded that they talked it over, and did not agree.")
    return " ".join(words)


def _add_statement(pages: Pages, source: ReportSource, room: _Room) -> None:
    record, template = source.record, source.template
    _add_letterhead(pages, source)
    request = _short(record.about.get("request") or "No request was recorded.", room)
    pages.add(section("The request"), tag("p", request))
    pages.add(section("The material"), _list(_material(record), room))
    propositions = [f"Same person. {template.same}", f"Different people. {template.different}"]
    pages.add(section("The two propositions"), tag("ul", *(tag("li", x) for x in propositions)))
    pages.add(section("The findings"), tag("p", _TWO_SCALES))
    pairs = source.examined_pairs()
    for pair in pairs[: room.items]:
        pages.add(_finding(source, pair, room))
    if rest := pairs[room.items :]:
        pages.add(_more_findings(source, rest, room))
    if not pairs:
        pages.add(tag("p", tag("b", "No comparison has been made.")))
    scorings = filter(None, (reported_scoring(record, pair) for pair in pairs))
    populations = [x.ratio.population for x in scorings if x.ratio.log10_lr is not None]
    if named := [each for each in dict.fromkeys(populations) if each]:
        words = "For the computer's measurement, “different people” means people like these:"
        pages.add(section("The population"), tag("p", words), _list(named, room))
    if known := cautions(source):
        pages.add(section("What else the reader should know"), _list(known, room))
    limits = [*_LIMITS, *filter(None, [template.limits])]
    pages.add(section("Limits"), tag("ul", *(tag("li", limit) for limit in limits)))
    pages.add(section("Declaration"), tag("p", template.declaration), _signatures(source, room))


def _add_letterhead(pages: Pages, source: ReportSource) -> None:
    template = source.template
    if template.lab or template.address or template.logo:
        lab = text(tag("b", template.lab), "\n", tag("span class='muted small'", template.address))
        logo = pages.picture(QImage.fromData(template.logo), 260, 84) if template.logo else ""
        pages.add(columns((70, 30), lab, tag("p align=right", logo)))
    made = f"Case: {source.case.name}. Report of {datetime.now(UTC):%Y-%m-%d}."
    if source.record.is_blind_copy:
        made += " This is a verifier's copy, and not the case itself."
    pages.add(tag("p class=title", template.title), tag("p", made))


def _material(record: CaseRecord) -> list[str]:
    lines = []
    for role, kind in zip(ROLES, ("Questioned person", "Suspect"), strict=True):
        for side in record.sides(role):
            pictures = record.pictures(side)
            labels = ", ".join(exhibit.label for exhibit in pictures)
            line = f"{kind} {record.title(side)}: {counted(len(pictures), 'picture')} ({labels})"
            if side not in record.people:
                line = f"{role.capitalize()} picture {side}: {pictures[0].name}"
            elif clips := sorted({exhibit.parent for exhibit in pictures if exhibit.parent}):
                line += f", from video {' and '.join(clips)}"
            lines.append(f"{line}.")
    return lines or ["No picture has been examined yet."]


def _finding(source: ReportSource, pair: Pair, room: _Room) -> Html:
    record = source.record
    rows = [
        ("Examiner's opinion", _opinion(source, pair)),
        ("Second examiner", _short(check_in_words(source, pair), room._replace(characters=450))),
        ("Computer's measurement", _measurement(record, pair)),
    ]
    title = f"{record.title(pair[0])} compared with {record.title(pair[1])}"
    return text(tag("p class=heading", title), table((24, 76), (), rows))


def _more_findings(source: ReportSource, pairs: list[Pair], room: _Room) -> Html:
    """Return only the opinions on further pairs, so that the statement still answers for each."""
    by_level = defaultdict(list)
    for pair in pairs:
        by_level[standing.outcome(source.record, pair).level].append(" and ".join(pair))
    rows = [
        (
            tag("b", source.template.level(level)) if level else "No single current opinion",
            _short("; ".join(by_level[level]), room._replace(characters=4 * room.characters)),
        )
        for level in (*CONCLUSIONS, None)
        if by_level[level]
    ]
    title = "Opinions on the other comparisons, whose checks and measurements are in the appendix"
    return text(tag("p class=heading", title), table((45, 55), (), rows))


def _opinion(source: ReportSource, pair: Pair) -> Html:
    record, outcome = source.record, standing.outcome(source.record, pair)
    if outcome.level:
        names = " and ".join(outcome.opinions) if outcome.differ else next(iter(outcome.opinions))
        return text(tag("b", source.template.level(outcome.level)), f"\nGiven by {names}.")
    if outcome.opinions:
        lines = (
            text(tag("b", source.template.level(x.level)), f", by {name}.\n")
            for name, x in outcome.opinions.items()
        )
        return text(*lines, "There is no agreed opinion.")
    for name in record.examiners(pair):
        for earlier in record.comparison(pair, name).conclusions[-1:]:
            why = standing.superseded(record, pair, name, earlier)
            return text(tag("b", "No current opinion."), f" An earlier one is superseded: {why}.")
    return tag("b", "No opinion has been recorded.")


def _measurement(record: CaseRecord, pair: Pair) -> Html:
    """Return the ratio as a number alone, since its verbal scale shares words with the other."""
    if not (scoring := reported_scoring(record, pair)):
        for name in record.examiners(pair):
            for earlier in record.comparison(pair, name).scorings[-1:]:
                why = standing.superseded(record, pair, name, earlier)
                return text(f"No current result. An earlier one is superseded: {why}.")
        return text("Not made.")
    ratio = scoring.ratio
    bars = (standing.bar_to_ratio(record, pair, name) for name in record.examiners(pair))
    if ratio.log10_lr is None:
        return text(f"No number is given: {ratio.withheld}. So its weight is unknown.")
    if bar := next(filter(None, bars), None):
        return text(f"No number is given here, as the examiners differ on the pictures: {bar}.")
    times = 10 ** abs(ratio.log10_lr)
    if times <= VERBAL_SCALE[0][0]:
        return text("The likeness that it measured is about as probable under either proposition.")
    favoured, other = "the same person", "different people"
    if ratio.log10_lr < 0:
        favoured, other = other, favoured
    return text(
        "The likeness that it measured is ",
        tag("b", f"about {rounded(times)} times more probable if these are {favoured}"),
        f" than if they are {other}.",
        " Testing of the method supports no higher number." if ratio.clipped else "",
        " This rests on opposite ears, which say less." if ratio.opposite else "",
        " It was lowered, as a picture is limited or partly hidden." if ratio.discounted else "",
        " No population was named, so it is a cautious figure." if ratio.fallback else "",
    )


def cautions(source: ReportSource) -> list[str]:
    """Return what a reader should know before weighing the findings."""
    record, lines = source.record, []
    for pair in source.examined_pairs():
        for name, opinion in standing.outcome(record, pair).opinions.items():
            gaps = standing.gaps(record, pair, name, opinion.reasons)
            if opinion.after_score:
                gaps.insert(0, "The opinion was recorded after a score had been seen.")
            if gaps:
                lines.append(f"{name}, on {pair[0]} and {pair[1]}: {' '.join(gaps)}")
    scorings = filter(None, (reported_scoring(record, pair) for pair in source.examined_pairs()))
    if replaced := sorted({x for each in scorings for x in replaced_since(source.case, each)}):
        lines.append(
            f"The lab has changed its {' and '.join(replaced)} since the computer's measurement, "
            "which was not repeated."
        )
    if record.searches:
        most = max(search["gallery_size"] for search in record.searches.values())
        lines.append(
            f"A gallery of {counted(most, 'person', 'people')} was searched. The most alike of "
            "many strangers can look close, so a suspect who was found that way is a lead."
        )
    lines += [f"Disclosed by {name}: {words}" for name, words in record.disclosures]
    if waiting := [pair for pair in record.pairs() if not record.examiners(pair)]:
        lines.append(f"Not compared: {', '.join(' with '.join(pair) for pair in waiting)}.")
    paired = {x.label for pair in record.pairs() for side in pair for x in record.pictures(side)}
    pictures = (x for role in ROLES for side in record.sides(role) for x in record.pictures(side))
    if paired and (unused := [x.label for x in pictures if x.label not in paired]):
        lines.append(f"In no comparison: {', '.join(unused)}.")
    if gone := [x.label for x in record.exhibits.values() if x.withdrawn is not None]:
        lines.append(f"Withdrawn, for reasons that the appendix gives: {', '.join(gone)}.")
    if copies := [x.label for x in record.exhibits.values() if x.stand_in]:
        lines.append(f"A small stored copy stands in for the original photo: {', '.join(copies)}.")
    return lines


def _signatures(source: ReportSource, room: _Room) -> Html:
    outcomes = (standing.outcome(source.record, pair) for pair in source.examined_pairs())
    names = dict.fromkeys(name for outcome in outcomes for name in outcome.opinions)
    blanks = [tag("span class='muted small'", "\n\n", words) for words in ("Signature", "Date")]
    rows = [(text("\n", _short(name, room)), *blanks) for name in list(names)[:6] or [""]]
    return table((36, 44, 20), (), rows)


def _list(lines: list[str], room: _Room) -> Html:
    shown = [_short(line, room) for line in lines[: room.items]]
    if rest := lines[room.items :]:
        shown.append(f"The appendix gives {len(rest)} more.")
    return tag("ul", *(tag("li", line) for line in shown))


def _short(words: str, room: _Room) -> str:
    if len(words) <= room.characters and words.count("\n") < room.items:
        return words
    return shorten(words, room.characters, placeholder="… (in full in the appendix)")
