"""The one record that manifests, label formats, trainers and evaluations exchange."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from earlab.core.geometry import Box, Ear, Ellipse, Side


@dataclass(frozen=True, slots=True)
class Sample:
    """One manifest row: an image, and what is known of one ear in it.

    Parameters
    ----------
    image : Path
        The image's file.
    subject : str, optional
        Whose ear it is.
    side : "left" or "right", optional
        The subject's own side.
    ellipse : Ellipse, optional
        The ear, in pixels of the upright image. Without it, the ear is located.
    attributes : mapping
        The manifest's other columns.
    hint : Box, optional
        Where to look for an ear that has no ellipse.
    """

    image: Path
    subject: str | None = None
    side: Side | None = None
    ellipse: Ellipse | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)
    hint: Box | None = None

    @property
    def ear(self) -> Ear | None:
        """The labelled ear, if the row has an ellipse."""
        return Ear(*self.ellipse.values(), self.side) if self.ellipse else None
