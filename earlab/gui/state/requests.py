"""What one page may ask of another. `AppState.send` brings the other page to the front."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from earlab.core.arrays import Image
from earlab.core.geometry import Ear
from earlab.core.sample import Sample


@dataclass(frozen=True)
class Request:
    """A request for the page that is named by `page`, whose `take_request` carries it out."""

    page: ClassVar[str]


@dataclass(frozen=True)
class BatchRequest(Request):
    """Merge batches of labels that the user opened."""

    page = "Annotate"
    paths: list[Path]


@dataclass(frozen=True)
class CaseFileRequest(Request):
    """Import exported cases that the user opened."""

    page = "Cases"
    paths: list[Path]


@dataclass(frozen=True)
class CompareRequest(Request):
    """Take a quick look at two ears. A reference with a subject came from a search."""

    page = "Compare"
    questioned: Sample
    reference: Sample


@dataclass(frozen=True)
class PinRequest(Request):
    """Show an ear's maps beside those of the current one. With no `ear`, the image is all ear."""

    page = "Inspect"
    image: Image
    ear: Ear | None
    caption: str
