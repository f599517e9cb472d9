"""The open case's pictures, read and enhanced in the background."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from earlab.core.arrays import Image
from earlab.core.enhance import Enhancement
from earlab.core.geometry import Ear
from earlab.core.imaging.warp import fit_within
from earlab.core.normalize import normalize
from earlab.core.progress import Progress
from earlab.gui.pages.cases.session import CaseSession
from earlab.workspace.cases.views import ShownEar, notices_of

_THUMBNAIL_PX, _THUMBNAIL_ASPECT = 96, 0.68
_LARGE_PIXELS = 2_000_000


class _Wish(NamedTuple):
    """How a picture is wanted: enhanced or not, and whole or only round the `ear` that is given."""

    enhancement: Enhancement
    ear: Ear | None = None
    previewed: bool = False


class _Held(NamedTuple):
    wish: _Wish
    original: Image
    enhanced: Image


class CasePictures(QObject):
    """Holds the pictures of the two chosen sides, and a thumbnail of every one that may be seen.

    Of a large picture that is not one of the two on view, it holds only the part round the ear.
    """

    changed = Signal()

    def __init__(self, session: CaseSession) -> None:
        super().__init__()
        self._session, self._jobs = session, session.app_state.jobs
        self._origin = ""
        self._held: dict[str, _Held] = {}
        self._previews: dict[str, Enhancement] = {}
        self._thumbnails: dict[tuple[str, Ear | None], Image] = {}
        self._failed: set[str] = set()
        self._reading = False

    def shown(self, label: str | None) -> ShownEar | None:
        """Return a picture as the examiner has enhanced it and drawn on it, once it is read."""
        if label is None or not (held := self._held.get(label)):
            return None
        wish, exhibit = self._wish(label), self._session.record.exhibit(label)
        if held.wish.ear and not wish.ear:
            return None
        applied, image = Enhancement(), held.original
        if wish.enhancement:
            applied, image = held.wish.enhancement, held.enhanced
        drawn = self._session.record.annotations.get((label, self._session.examiner), ())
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
        held = self._held.get(label)
        if held and not held.wish.ear and self._wish(label).enhancement == enhancement:
            self._held[label] = _Held(_Wish(enhancement), held.original, image)

    def end_preview(self, label: str, enhancement: Enhancement) -> None:
        """Return to what is logged, unless a later preview has begun."""
        if self._previews.get(label) == enhancement:
            del self._previews[label]

    def load(self) -> None:
        """Let go of what is no longer on view, and read what is missing."""
        session, record = self._session, self._session.record
        if self._origin != record.origin:
            self._origin, self._held, self._previews = record.origin, {}, {}
            self._thumbnails, self._failed = {}, set()
        sides = session.sides if session.locked else session.sides[:1]
        needed = [x.label for side in sides if side for x in record.pictures(side)]
        needed.sort(key=lambda label: label not in session.pictures)
        self._held = {label: held for label, held in self._held.items() if label in needed}
        lacking = [x for x in needed if x not in self._held or self._held[x].wish != self._wish(x)]
        visible = (x for x in record.exhibits if record.may_see(x, session.examiner))
        lacking += [x for x in visible if self.thumbnail(x) is None and record.pictures(x)]
        if label := next((x for x in lacking if x not in self._failed), None):
            self._read(label, self._wish(label) if label in needed else _Wish(Enhancement()))

    def _wish(self, label: str) -> _Wish:
        exhibit = self._session.record.exhibit(label)
        large = exhibit.width * exhibit.height > _LARGE_PIXELS
        return _Wish(
            self._previews.get(label, self.stored(label)),
            exhibit.ear if large and label not in self._session.pictures else None,
            previewed=large and label in self._previews,
        )

    def _read(self, label: str, wish: _Wish) -> None:
        """Read one picture. Later wishes wait for it, so a slider that is dragged still shows."""
        case, origin, held = self._session.case, self._origin, self._held.get(label)
        if self._reading or not case:
            return
        ear = self._session.record.exhibit(label).ear

        def work(_: Progress) -> tuple[_Held, Image]:
            image = held.original if held and not held.wish.ear else case.image(label)
            return _as_wished(image, ear, wish), _thumbnail(image, ear)

        def done(made: tuple[_Held, Image]) -> None:
            if origin == self._origin:
                self._held[label], self._thumbnails[label, ear] = made

        def failed(error: Exception) -> None:
            self._failed.add(label)
            self._session.app_state.messages.error(error)

        def ended() -> None:
            self._reading = False
            if case.workspace is self._session.app_state.workspace or self._origin != origin:
                self.load()
            self.changed.emit()

        self._reading = True
        self._jobs.start(work, done, failed=failed, ended=ended)


def _as_wished(image: Image, ear: Ear | None, wish: _Wish) -> _Held:
    enhancement = wish.enhancement
    if wish.ear:
        enhanced = _only_round(wish.ear, enhancement.apply(image))
        return _Held(wish, _only_round(wish.ear, image), enhanced)
    if not (wish.previewed and ear):
        return _Held(wish, image, enhancement.apply(image))
    part, preview = enhancement.apply(image[_round(ear)]), image.copy()
    preview[_round(ear)] = part[..., None] if part.ndim < image.ndim else part
    return _Held(wish, image, preview)


def _round(ear: Ear) -> tuple[slice, slice]:
    """Return the rows and columns that an aligned view of an ear can reach."""
    centre, reach = np.array([ear.cx, ear.cy]), 2.3 * ear.semi_major
    (left, top), (right, bottom) = np.array([centre - reach, centre + reach]).clip(0).astype(int)
    return slice(top, bottom), slice(left, right)


def _only_round(ear: Ear, image: Image) -> Image:
    kept = np.zeros(image.shape, np.uint8)  # Zeros that are never written take no memory.
    kept[_round(ear)] = image[_round(ear)]
    return kept


def _thumbnail(image: Image, ear: Ear | None) -> Image:
    if not ear:
        return fit_within(image, _THUMBNAIL_PX)
    alike = replace(ear, semi_minor=_THUMBNAIL_ASPECT * ear.semi_major)
    return normalize(image, alike, _THUMBNAIL_PX, 1.25, blank=True)
