"""The appendix's parts on the whole case: details, method, exhibits, searches and glossary."""

from datetime import UTC, datetime
from typing import Any

from PySide6.QtCore import QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPainter

from earlab.core.align import Pairing
from earlab.core.enhance import Enhancement
from earlab.core.geometry import Ear
from earlab.core.imaging.video import clock, replay_still
from earlab.core.likelihood.ratios import VERBAL_SCALE
from earlab.core.locate import is_doubtful
from earlab.core.progress import Progress, Step
from earlab.reports.drawing import DIAGRAM_SIZE, paint_diagram
from earlab.reports.figures import draw_panels, draw_whole
from earlab.reports.pdf import Html, Pages, columns, font, section, table, tag, text
from earlab.reports.source import ReportSource, when
from earlab.reports.statement import cautions
from earlab.workspace.cases import log
from earlab.workspace.cases.exhibits import ROLES, Exhibit
from earlab.workspace.cases.views import ShownEar, View, sheet_panel, whole_panel
from earlab.workspace.cases.worksheet import CONCLUSIONS, FEATURES

_METHOD = (
    "Each file was copied in unchanged, and its SHA-256 is checked whenever it is opened. An "
    "examiner described the questioned ear and locked that description before EarLab would show a "
    "reference, then compared the ears part by part, and recorded an opinion before it would show "
    "a score. Any departure from that order is stated. Worksheet rows are not independent, so they "
    "are neither counted nor multiplied.",
    "Pictures were aligned by shift, rotation and one scale, and never warped. They are enlarged "
    "by linear interpolation unless a figure says true pixels. Plain grey marks what lies outside "
    "a picture. No measurement is offered as evidence.",
    "The computer gives all the pictures of the two people one score, leaving out masked parts, "
    "and sets it against the scores of a reference population. A calibration that was tested on "
    "other people turns the result into a likelihood ratio. The score never uses an enhancement. "
    "This report claims no compliance with any standard.",
)
_GLOSSARY = {
    "Blind check": "A second examination by somebody whom EarLab had not shown the first "
    "examiner's findings or any score. The log cannot show what was said or read elsewhere.",
    "Likelihood ratio": "How many times more probable a score is for one person than for two "
    "people from the population. It is not the probability that they are the same.",
    "Cllr": "How far tested ratios were from the truth: 0 is perfect, and 1 is no better than "
    "always answering 1. Cllr-min is the best that recalibrating could do.",
    "Validation plot": "The share of tested comparisons, of one person and of different people, "
    "that reached each ratio. The upright line is this case.",
    "Superseded": "Made from pictures, ellipses, masks, ratings or models that have since "
    "changed, or replaced by a later result. It is no finding of this report.",
    "SHA-256": "A fingerprint of a file, which changes if any part of the file does.",
}
_CHOSEN = {
    "ellipse": "given by the operator",
    "track": "in the chosen track",
    "chosen": "chosen by the operator among several",
    "dominant": "the plainly largest of several",
    "only": "the only one found",
}


def add_opening(pages: Pages, source: ReportSource, progress: Progress) -> None:
    """Begin the appendix, up to the comparisons."""
    pages.new_page()
    pages.size = 16
    pages.add_table(tag("p class=part", "Technical appendix"), (22, 78), (), _details(source))
    pages.add(section("Method"), *(tag("p", paragraph) for paragraph in _METHOD))
    pages.add(*_scales(source))
    rows = []
    for done, exhibit in enumerate(x for role in ROLES for x in source.record.with_role(role)):
        progress(Step("Drawing exhibits", done, len(source.record.exhibits)))
        rows.append(
            (tag("b", exhibit.label), _thumbnail(pages, source, exhibit), _about(source, exhibit))
        )
    pages.add_table(section("Exhibits"), (5, 22, 73), (), rows, "small")
    _add_processing(pages, source)
    if source.record.searches:
        pages.add(section("Searches"), _searches(source))


def add_closing(pages: Pages, source: ReportSource) -> None:
    """End the appendix, after the comparisons."""
    record = source.record
    compared = {(key[0], key[2]) for key in record.comparisons}
    for (side, examiner), analysis in record.analyses.items():
        if (side, examiner) not in compared and record.role_of(side) == "questioned":
            title = section(f"Description of {record.title(side)}, by {examiner}")
            pages.add(title, table((25, 75), (), analysis.notes.items(), "small"))
    parts = "; ".join(f"{n} {x.name}: {x.meaning.lower()}" for n, x in enumerate(FEATURES, 1))
    terms = (tag("p class=small", tag("b", term, ". "), x) for term, x in _GLOSSARY.items())
    words = text(tag("p class=small", tag("b", "Parts of the ear. "), parts, "."), *terms)
    pages.add(section("Glossary"), columns((80, 20), words, pages.picture(_diagram(), 180)))


def _details(source: ReportSource) -> list[tuple[str, str]]:
    record = source.record
    now = datetime.now(UTC).isoformat(timespec="seconds")
    software = dict.fromkeys([*(entry.software for entry in record.entries), log.SOFTWARE])
    return [
        ("Request", record.about.get("request") or "None recorded"),
        ("Context received", record.about.get("context") or "None recorded"),
        ("Operators", ", ".join(record.operators)),
        ("Work done", f"{when(record.entries[0].time)} to {when(record.entries[-1].time)}"),
        ("Report made", f"{when(now)}, by {source.case.operator}"),
        ("Software", ", ".join(software)),
        ("Gallery searches", str(len(record.searches) or "None recorded")),
        *(("Note", words) for words in cautions(source)),
    ]


def _scales(source: ReportSource) -> list[Html]:
    """Return the two scales as paragraphs, since rows side by side would seem to correspond."""
    levels = "; ".join(source.template.level(level) for level in CONCLUSIONS)
    bands = ", ".join(f"{words} support up to {most:,}" for most, words in VERBAL_SCALE[:-1])
    return [
        section("Two separate scales"),
        tag("p", tag("b", "The examiner's scale"), f" is one of judgement: {levels}."),
        tag(
            "p",
            tag("b", "The ratio's own scale"),
            f" only puts a number into words: {bands}, and {VERBAL_SCALE[-1][1]} support above "
            "that. Below 1, the same holds for different people. The two scales share some words, "
            "but no step of one stands for a step of the other.",
        ),
    ]


def _thumbnail(pages: Pages, source: ReportSource, exhibit: Exhibit) -> Html:
    """Return the whole picture with its ear ringed; for an average, the frame that it lies on."""
    if exhibit.is_clip or exhibit.withdrawn is not None:
        return text()
    shown = _anchor(source, exhibit) or source.shown(exhibit.label)
    return pages.picture(draw_whole(shown.image, shown.ear, 600, 330), 200, 112)


def _anchor(source: ReportSource, exhibit: Exhibit) -> ShownEar | None:
    """Return the single frame on which an average's others were laid."""
    if not (exhibit.source and (ellipse := exhibit.source.get("anchor"))):
        return None
    image = replay_still(source.case.path(exhibit.source["exhibit"]), exhibit.source)
    return ShownEar(f"Frame {exhibit.source['index']}", image, Ear(*ellipse))


def _about(source: ReportSource, exhibit: Exhibit) -> Html:
    whose = f", of {source.record.title(exhibit.person)}" if exhibit.person else ""
    lines: list[object] = [tag("b", exhibit.name), f": {exhibit.role}{whose}.\n"]
    if exhibit.withdrawn is not None:
        lines += [tag("b", "WITHDRAWN: "), exhibit.withdrawn, "\n"]
    if exhibit.stand_in:
        lines += [tag("b", "NOT THE ORIGINAL. "), exhibit.stand_in, ".\n"]
    custody = zip(("Source", "Seal", "Captured", "Note"), exhibit.custody, strict=True)
    if known := "; ".join(f"{title}: {words}" for title, words in custody if words):
        lines.append(f"{known}\n")
    facts = [f"{exhibit.width}×{exhibit.height}", f"{exhibit.bytes:,} bytes"]
    facts += _clip_facts(exhibit) if exhibit.is_clip else _source_facts(exhibit.source or {})
    if exhibit.source:
        facts.append(f"decoded by {exhibit.decoder}")
    if ear := exhibit.ear:
        height = 2 * ear.semi_major / exhibit.enlarged
        chosen = _CHOSEN.get(exhibit.ear_basis, "found by the locator")
        facts.append(f"{ear.side} ear, {height:.0f} px tall as recorded, {chosen}")
        if is_doubtful(ear):
            facts.append("its ellipse is DOUBTFUL")
    elif not exhibit.is_clip:
        facts.append("no ear is marked")
    hashed = tag("span class=tiny", f"SHA-256 {exhibit.sha256}")
    return text(*lines, tag("span class=muted", "; ".join(facts), ".\n"), hashed)


def _clip_facts(exhibit: Exhibit) -> list[str]:
    video, facts = exhibit.video or {}, [f"{exhibit.frames:,} frames"]
    if codec := video.get("codec"):
        facts.append(codec)
    if len(video.get("streams", ())) > 1:
        facts.append(f"{len(video['streams'])} video tracks")
    if video.get("interlaced"):
        facts.append("interlaced")
    if video.get("mirrored"):
        facts.append("stored MIRRORED, and shown as the file directs")
    if first := video.get("first_index"):
        facts.append(f"the frames before {first} are DAMAGED, and cannot be decoded")
    return facts


def _source_facts(source: dict[str, Any]) -> list[str]:
    if not source:
        return []
    frame = f"frame {source['index']} (from 0) of {source['exhibit']}"
    facts = [f"registered on {frame}" if "frames" in source else frame]
    facts.append(clock(None) if source["time_s"] is None else f"at {clock(source['time_s'])}")
    if source.get("stream"):
        facts.append(f"video track {source['stream'] + 1}")
    if source.get("track"):
        facts.append(f"ear track {source['track']}")
    if left_out := source.get("left_out"):
        facts.append(f"left out as damaged or unlike: frames {', '.join(map(str, left_out))}")
    aspect, stated = source["pixel_aspect"], source["stated_aspect"]
    if stated not in (None, aspect):
        facts.append(f"pixel aspect {aspect:.4g}, the file's {stated:.4g} OVERRIDDEN")
    elif aspect != 1:
        facts.append(
            f"pixel aspect {aspect:.4g}" + ("" if stated else ", which the file does not state")
        )
    if source.get("mirrored"):
        facts.append("stored MIRRORED, and shown as the file directs")
    if source.get("damaged"):
        facts.append("DAMAGED: parts may be the decoder's guess")
    return facts


def _add_processing(pages: Pages, source: ReportSource) -> None:
    """Print each average and each enhancement beside what it was made from."""
    record, cells = source.record, []
    for exhibit in record.exhibits.values():
        if exhibit.withdrawn is None and (anchor := _anchor(source, exhibit)):
            words = f"{exhibit.label} beside one of its frames. A score uses the average itself."
            cells.append(
                _before_and_after(pages, source, anchor, source.shown(exhibit.label), words)
            )
    for (label, examiner), made in record.enhancements.items():
        if record.exhibit(label).withdrawn is None:
            words = (
                f"{label} as it is, and as {examiner} enhanced it: {steps_of(made.enhancement)}."
            )
            pictures = source.shown(label), source.shown(label, enhancing=made)
            cells.append(
                _before_and_after(pages, source, *pictures, f"{words} No score used this.")
            )
    for start in range(0, len(cells), 2):
        title = text() if start else section("Averaging and enhancement")
        pages.add(title, columns((50, 50), *[*cells[start : start + 2], ""][:2]))


def steps_of(enhancement: Enhancement) -> str:
    """Return an enhancement's steps, in their order."""
    return "; ".join(enhancement.describe())


def _before_and_after(
    pages: Pages, source: ReportSource, before: ShownEar, after: ShownEar, words: str
) -> Html:
    panel = sheet_panel(0, [before, after], columns=2)
    panels = [panel] if panel else [whole_panel(0, before), whole_panel(0, after)]
    picture = draw_panels(panels, View("all together"), Pairing(), 400, 1.5)
    caption = tag("p class=small", tag("b", source.next_figure(), ". "), words)
    return text(pages.picture(picture, 470, 300), caption)


def _searches(source: ReportSource) -> Html:
    rows = []
    for entry, search in source.record.searches.items():
        outcome = "Not reviewed blind."
        if choice := search.get("choice"):
            outcome = f"Blind review chose {choice['subject']} ({choice['exhibit']}), "
            outcome += f"who was at rank {choice['rank']}."
        elif "choice" in search:
            outcome = f"Blind review chose none of the {len(search['candidates'])} candidates."
        elif picked := search.get("picked"):
            outcome = f"{picked} was picked with names and scores in view."
        # EarLab 0.1.0 logged the default matcher, whatever had been used.
        method = search.get("method") or "not reliably recorded"
        if masked := [label for label, probe in search.get("probes", {}).items() if probe["mask"]]:
            method += f", with parts of {', '.join(masked)} masked"
        people = ", ".join(filter(None, [f"{search['gallery_size']:,}", search.get("among")]))
        probes = ", ".join(search.get("probes", [search["exhibit"]]))
        rows.append((entry, probes, method, people, search["operator"], outcome))
    head = ("Entry", "With", "Method", "People", "By", "Outcome")
    return table((7, 10, 18, 11, 16, 38), head, rows, "small")


def _diagram() -> QImage:
    diagram = QImage(QSize(*DIAGRAM_SIZE) * 4, QImage.Format.Format_RGB32)
    diagram.fill(QColor("white"))
    with QPainter(diagram) as painter:
        painter.setFont(font(10))
        ink = QColor("#1c2024")
        paint_diagram(painter, QRectF(diagram.rect()), ink, QColor("white"), ink)
    return diagram
