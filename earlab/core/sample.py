"""The one record that manifests, label formats, trainers and evaluations exchange."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from earlab.core.geometry import Ear, Ellipse, Side


@dataclass(frozen=True, slots=True)
class Sample:
    """One manifest row: an image, and what is known of one ear in it."""

    image: Path
    subject: str | None = None
    side: Side | None = None
    ellipse: Ellipse | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)

    @property
    def ear(self) -> Ear | None:
        """The labelled ear, if the row has an ellipse."""
        return Ear(*self.ellipse.values(), self.side) if self.ellipse else None
