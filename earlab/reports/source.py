"""What every part of a report is made from, so that all of them speak of one moment."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from earlab.core.arrays import Image
from earlab.core.enhance import Enhancement
from earlab.workspace.cases.annotations import Annotation
from earlab.workspace.cases.findings import Enhancing, Pair
from earlab.workspace.cases.record import CaseRecord
from earlab.workspace.cases.template import ReportTemplate
from earlab.workspace.cases.verify import Verification
from earlab.workspace.cases.views import ShownEar, notices_of

if TYPE_CHECKING:
    from collections.abc import Callable

    from earlab.workspace.cases.case import Case


def when(time: str) -> str:
    """Return a logged time for reading."""
    return time.replace("T", " ").replace("+00:00", " UTC")


@dataclass
class ReportSource:
    """A case with its record and its check, the lab's template, and the figures so far."""

    case: "Case"
    record: CaseRecord
    template: ReportTemplate
    verdict: Verification
    figures: int = field(default=0, init=False)

    @cached_property
    def pixels(self) -> "Callable[[str, Enhancement], Image]":
        """Read a picture and enhance it, keeping the last few."""
        return lru_cache(8)(lambda label, enhancement: enhancement.apply(self.case.image(label)))

    def examined_pairs(self) -> list[Pair]:
        """Return the pairs that somebody has worked on."""
        return [pair for pair in self.record.pairs() if self.record.examiners(pair)]

    def shown(
        self,
        label: str,
        annotations: tuple[Annotation, ...] = (),
        enhancing: Enhancing | None = None,
    ) -> ShownEar:
        """Return a picture as an examiner has drawn on it and enhanced it."""
        exhibit = self.record.exhibit(label)
        enhancement = enhancing.enhancement if enhancing else Enhancement()
        image = self.pixels(label, enhancement)
        return ShownEar(label, image, exhibit.ear, annotations, notices_of(exhibit, enhancement))

    def next_figure(self) -> str:
        """Return the next figure's name."""
        self.figures += 1
        return f"Figure {self.figures}"
