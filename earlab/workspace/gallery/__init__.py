"""The enrolled people: adding them, searching among them, and keeping the list right."""

from earlab.workspace.gallery.deletion import Deletion
from earlab.workspace.gallery.duplicates import Duplicate
from earlab.workspace.gallery.enrolment import Enrolment
from earlab.workspace.gallery.filters import EarFilter
from earlab.workspace.gallery.gallery import EarMatch, Gallery
from earlab.workspace.gallery.group import GalleryGroup
from earlab.workspace.gallery.missed import MissedImage
from earlab.workspace.gallery.probes import FileProbes, Probe
from earlab.workspace.gallery.ranking import Candidate, Ranking
from earlab.workspace.gallery.records import EnrolledPhoto, GalleryEntry
from earlab.workspace.gallery.searchable import Searchable, SearchResult

__all__ = [
    "Candidate",
    "Deletion",
    "Duplicate",
    "EarFilter",
    "EarMatch",
    "EnrolledPhoto",
    "Enrolment",
    "FileProbes",
    "Gallery",
    "GalleryEntry",
    "GalleryGroup",
    "MissedImage",
    "Probe",
    "Ranking",
    "SearchResult",
    "Searchable",
]
