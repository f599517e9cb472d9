"""What other pages ask of the Cases page, and of the Compare page on the way there."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from earlab.core.sample import Sample
from earlab.gui.state.requests import Request

if TYPE_CHECKING:
    from earlab.core.align import Pairing
    from earlab.workspace.gallery import GalleryEntry, Ranking


@dataclass(frozen=True)
class CandidateRequest(Request):
    """Take a quick look at a probe and one candidate of its `ranking`."""

    page = "Compare"
    questioned: Sample
    entry: "GalleryEntry"
    ranking: "Ranking"


@dataclass(frozen=True)
class ReviewRequest(Request):
    """Review a ranking blind, in a new case. `samples` gives the file of each of its probes.

    A probe from a clip has the clip as its image, and the attributes ``frame`` and, where they are
    not the defaults, ``field``, ``stream``, ``pixel_aspect`` and ``track``. If the probe is an
    average, ``averaged`` lists its frames.
    """

    page = "Cases"
    ranking: "Ranking"
    samples: Sequence[Sample]


@dataclass(frozen=True)
class KeepComparisonRequest(Request):
    """Open a case from a quick look."""

    page = "Cases"
    questioned: Sequence[Sample]
    references: "Sequence[Sample | GalleryEntry]"
    pairing: "Pairing"
    ranking: "Ranking | None" = None


@dataclass(frozen=True)
class NewCaseRequest(Request):
    """Open a new case, with these files as its questioned exhibits."""

    page = "Cases"
    paths: Sequence[Path] = ()
