"""The open case's pictures, read and enhanced in the background."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.enhance import Enhancement
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import fit_within
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, Step
from earlab.gui.pages.cases.session import CaseSession
from earlab.workspace.cases.views import ShownEar, notices_of

_THUMBNAIL_PX, _THUMBNAIL_ASPECT = 96, 0.68
_WHOLE_PREVIEW_PIXELS = 2_000_000  # A larger picture is previewed only round its ear.


class CasePictures(QObject):
    """Holds the pictures of the two chosen sides, and a thumbnail of every one that may be seen."""

    changed = Signal()

    def __init__(self, session: CaseSession) -> None:
        super().__init__()
        self._session, self._jobs = session, session.app_state.jobs
        self._origin = ""
        self._originals: dict[str, Image] = {}
        self._enhanced: dict[str, tuple[Enhancement, Image]] = {}
        self._previews: dict[str, Enhancement] = {}
        self._thumbnails: dict[tuple[str, Ear | None], Image] = {}
        self._failed: set[str] = set()
        self._loading: object = None

    def shown(self, label: str | None) -> ShownEar | None:
        """Return a picture as the examiner has enhanced it and drawn on it, once it is read."""
        if label is None or label not in self._originals:
            return None
        record = self._session.record
        applied, image = Enhancement(), self._originals[label]
        if self._wanted(label) and label in self._enhanced:
            applied, image = self._enhanced[label]
        exhibit = record.exhibit(label)
        drawn = record.annotations.get((label, self._session.examiner), ())
        return ShownEar(label, image, exhibit.ear, drawn, notices_of(exhibit, applied))

    def thumbnail(self, label: str) -> Image | None:
        """Return a small picture of an exhibit's ear, once it is made."""
        return self._thumbnails.get((label, self._session.record.exhibit(label).ear))

    def stored(self, label: str) -> Enhancement:
        """Return the examiner's logged enhancement of a picture."""
        made = self._session.record.enhancements.get((label, self._session.examiner))
        return made.enhancement if made else Enhancement()

    def preview(self, label: str, enhancement: Enhancement) -> None:
        """Show an enhancement that is not logged yet."""
        self._previews[label] = enhancement
        self.load()
        self.changed.emit()

    def keep(self, label: str, enhancement: Enhancement, image: Image) -> None:
        """Take the pixels that were logged, in place of their preview."""
        if self._wanted(label) == enhancement:
            self._enhanced[label] = enhancement, image

    def end_preview(self, label: str, enhancement: Enhancement) -> None:
        """Return to what is logged, unless a later preview has begun."""
        if self._previews.get(label) == enhancement:
            del self._previews[label]

    def load(self) -> None:
        """Let go of what is no longer on view, and read what is missing."""
        session, record = self._session, self._session.record
        if self._origin != record.origin:
            self._origin, self._originals, self._previews = record.origin, {}, {}
            self._thumbnails, self._failed = {}, set()
        sides = session.sides if session.locked else session.sides[:1]
        needed = [x.label for side in sides if side for x in record.pictures(side)]
        needed.sort(key=lambda label: label not in session.pictures)
        self._originals = {x: image for x, image in self._originals.items() if x in needed}
        self._enhanced = {x: made for x, made in self._enhanced.items() if x in self._originals}
        visible = (x for x in record.exhibits if record.may_see(x, session.examiner))
        small = [x for x in visible if record.pictures(x) and self.thumbnail(x) is None]
        for label in dict.fromkeys(needed + small):
            if label not in self._failed and self._lacks(label, needed, small):
                self._read(label, label in needed)
                return

    def _wanted(self, label: str) -> Enhancement:
        return self._previews.get(label, self.stored(label))

    def _lacks(self, label: str, needed: Sequence[str], small: Sequence[str]) -> bool:
        if label in small or label not in self._originals:
            return True
        applied = self._enhanced[label][0] if label in self._enhanced else Enhancement()
        return label in needed and bool(self._wanted(label)) and applied != self._wanted(label)

    def _read(self, label: str, whole: bool) -> None:
        """Read one picture. Later wishes wait for it, so a slider that is dragged still shows."""
        case, origin = self._session.case, self._origin
        if self._loading or not case:
            return
        known, ear = self._originals.get(label), self._session.record.exhibit(label).ear
        wanted, previewing = (
            self._wanted(label) if whole else Enhancement(),
            label in self._previews,
        )

        def work(progress: Progress) -> tuple[Image, Image, Image]:
            progress(Step("Reading the exhibits", 0, 0))
            image = case.image(label) if known is None else known
            small = fit_within(image, _THUMBNAIL_PX)
            if ear:
                upright = replace(ear, semi_minor=_THUMBNAIL_ASPECT * ear.semi_major)
                small = normalize(image, upright, _THUMBNAIL_PX, 1.25, blank=True)
            return image, _enhance(image, wanted, ear if previewing else None), small

        def done(images: tuple[Image, Image, Image]) -> None:
            if origin == self._origin:
                self._originals[label], enhanced, self._thumbnails[label, ear] = images
                if not previewing or label in self._previews:
                    self._enhanced[label] = wanted, enhanced

        def failed(error: Exception) -> None:
            self._failed.add(label)
            self._session.app_state.messages.error(error)

        def ended() -> None:
            self._loading = None
            self.load()
            self.changed.emit()

        self._loading = self._jobs.start(work, done, failed=failed, ended=ended)


def _enhance(image: Image, enhancement: Enhancement, around: Ear | None) -> Image:
    """Enhance a picture or, if it is large and an ear is given, the part round that ear."""
    if not around or image.shape[0] * image.shape[1] <= _WHOLE_PREVIEW_PIXELS:
        return enhancement.apply(image)
    centre, reach = np.array([around.cx, around.cy]), 2.2 * around.semi_major
    (left, top), (right, bottom) = np.array([centre - reach, centre + reach]).clip(0).astype(int)
    part, preview = enhancement.apply(image[top:bottom, left:right]), image.copy()
    preview[top:bottom, left:right] = part[..., None] if part.ndim < image.ndim else part
    return preview
