"""The words for a label, and for a difference between annotators."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from earlab.core.locate import is_doubtful
from earlab.gui.widgets.theme import Tone
from earlab.workspace.labels import Label
from earlab.workspace.labels.agreement import EarAgreement, Version
from earlab.workspace.labels.parts import ELLIPSE, parts_of


def has_doubtful_fit(label: Label) -> bool:
    """Say whether the locator doubted this ellipse, and nobody has corrected it."""
    ear = None if label.fit is None else label.ear
    return ear is not None and is_doubtful(replace(ear, fit=label.fit))


def side_words(label: Label) -> str:
    """Return an ear's side, marked if it is only a guess."""
    if not label.side:
        return "no side"
    return f"{label.side}? (a guess)" if label.side_guessed else label.side


def origin_words(label: Label) -> tuple[str, Tone]:
    """Return where a label came from."""
    if label.is_suggestion:
        if label.fit is not None:
            doubt = ": check it" if has_doubtful_fit(label) else ""
            return f"Suggested, fit {label.fit:.2f}{doubt}", "error" if doubt else "warning"
        sure = f", confidence {min(label.confidence, 0.99):.2f}" if label.confidence else ""
        return f"Suggested{sure}", "warning"
    if not label.is_truth:
        return "", "muted"
    when = label.time or ""
    with suppress(ValueError, OverflowError, OSError):  # An imported time may be any text.
        when = f"{datetime.fromisoformat(when).astimezone():%d %b %H:%M}".lstrip("0")
    how = "Marked" if label.no_ear and label.origin == "drawn" else label.origin.capitalize()
    return f"{how} by {label.author}, {when}", "good"


def difference_words(ear: EarAgreement) -> list[str]:
    """Return how annotators differ on an ear, the most telling first."""
    lines = []
    marked = [version.annotator for version in ear.versions if version.label]
    if len(marked) < len(ear.versions):
        lines.append(f"Only {' and '.join(marked)}" if marked else "Deleted")
    lines += [f"{str(part).capitalize()} differs" for part in ear.differences() if part != ELLIPSE]
    if pairs := [pair for pair in ear.pairs if pair.dice is not None]:
        worst = min(pairs, key=lambda pair: pair.dice or 0)
        lines.append(f"Dice {worst.dice:.2f}, {worst.angle:.0f}°")
        lines.append(f"Centres {worst.centre:.1%} of the ear apart")
    return lines or ["Edited by both" if ear.open else "Alike"]


def version_words(ear: EarAgreement, version: Version) -> str:
    """Return an annotator's name, with what they say where the others say otherwise."""
    if version.label is None:
        return f"{version.annotator}: no ear here"
    parts = parts_of(version.label)
    said = [parts[part] for part in ear.differences() if isinstance(parts.get(part), str)]
    return f"{version.annotator}: {', '.join(said)}" if said else version.annotator
