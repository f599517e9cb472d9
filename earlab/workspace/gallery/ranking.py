"""A search's result: the gallery's subjects in order, and whether the first stands out."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Array
from earlab.core.geometry import Side
from earlab.core.match import Template
from earlab.workspace.gallery.probes import Probe
from earlab.workspace.gallery.records import GalleryEntry


@dataclass(frozen=True, slots=True)
class Candidate:
    """A subject, shown by one of their most alike ears.

    Attributes
    ----------
    entry : GalleryEntry
        The ear that is shown.
    score : float
        For the subject, from all their ears. A higher score is more alike.
    opposite : bool
        This ear and the probe are from different sides of the head.
    workspace : Path
        The folder of the workspace that holds this ear.
    probe : int
        Which of the ranking's probes is most like the subject.
    ear_scores : mapping
        The score of each of the subject's ears in that workspace, by the entry's id.
    """

    entry: GalleryEntry
    score: float
    opposite: bool
    workspace: Path = field(compare=False)
    probe: int = 0
    ear_scores: Mapping[int, float] = field(default_factory=dict, repr=False, compare=False)

    @property
    def subject(self) -> str:
        return self.entry.subject

    @property
    def image(self) -> Path:
        return self.entry.image


@dataclass(frozen=True, slots=True)
class Ranking:
    """Candidates, best first, with all that decided their order.

    Attributes
    ----------
    candidates : list of Candidate
    stands_out : bool or None
        Whether the first candidate's score is over the `threshold`. None with a method that
        learns from the gallery, as the papers' do.
    size, people : int
        How many ears, and how many subjects, were searched.
    method : str
        As it was asked for, such as ``default`` or ``lbp-nn``.
    model_id : str
        The id of the matcher that gave the scores.
    probes : tuple of Probe
        What was searched with.
    among : str
        The filter in words; empty if there was none.
    threshold : float
        The score that the best stranger passes in a share `FALSE_ALARM_RATE` of searches. It is
        infinite where there are too few subjects to tell.
    strangers : array
        The scores of all subjects but the first or, in a large gallery, of a sample of them.
    templates : tuple of Template
        The probes' templates.
    """

    candidates: list[Candidate]
    stands_out: bool | None
    size: int
    people: int = 0
    method: str = "default"
    model_id: str = ""
    probes: tuple[Probe, ...] = field(default=(), repr=False, compare=False)
    among: str = ""
    threshold: float = math.inf
    strangers: Array = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    templates: tuple[Template, ...] = field(default=(), repr=False, compare=False)


class Leader(NamedTuple):
    """A leading subject: their column, their score, and the probe that is most like them."""

    subject: int
    score: float
    probe: int


def leaders(scores: Array, top: int) -> list[Leader]:
    """Return the `top` subjects of ``[probe, subject]``, by their mean over the probes."""
    means = scores.mean(axis=0)
    order = np.argsort(-means, kind="stable")[:top].tolist()
    return [Leader(at, float(means[at]), int(scores[:, at].argmax())) for at in order]


def is_opposite(probe: Probe, side: Side | None) -> bool:
    """Say whether a probe and an enrolled ear are known to be from different sides."""
    return bool(probe.ear and probe.ear.side and side and probe.ear.side != side)
