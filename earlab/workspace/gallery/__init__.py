"""The enrolled people: adding them, searching among them, and keeping the list right."""

from earlab.workspace.gallery.duplicates import Duplicate
from earlab.workspace.gallery.enrolment import Enrolment
from earlab.workspace.gallery.gallery import Gallery, SearchResult
from earlab.workspace.gallery.records import EnrolledPhoto, GalleryEntry
from earlab.workspace.gallery.search import Candidate, Probe, Ranking

__all__ = [
    "Candidate",
    "Duplicate",
    "EnrolledPhoto",
    "Enrolment",
    "Gallery",
    "GalleryEntry",
    "Probe",
    "Ranking",
    "SearchResult",
]
