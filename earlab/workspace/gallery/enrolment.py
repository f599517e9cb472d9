"""Enrolment: storing ears in small batches, so that a run that is stopped can be run again."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, dice
from earlab.core.names import Spellings
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.core.wording import counted
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.duplicates import Duplicate
from earlab.workspace.gallery.extract import (
    EnrolmentRecord,
    EnrolmentSettings,
    EnrolmentTask,
    NoEar,
    extract,
)
from earlab.workspace.gallery.filters import store_attributes
from earlab.workspace.gallery.missed import MissedImage
from earlab.workspace.gallery.records import GalleryEntry, read_entries
from earlab.workspace.gallery.subjects import stored_names
from earlab.workspace.gallery.templates import mark_changed, store_templates
from earlab.workspace.images import Digest, digest_file

if TYPE_CHECKING:
    from earlab.workspace import Workspace

_COMMIT_EVERY_S = 0.5
_SAME_EAR_DICE = 0.5


@dataclass
class Enrolment:
    """What became of each sample, and what somebody should look at.

    Attributes
    ----------
    enrolled, already : int
        How many ears were added, and how many were in the gallery before.
    no_ear : list of Sample
        The images in which no ear was found.
    unclear : list of MissedImage
        The images in which the user has to choose the subject's ear.
    failed : list of FileError
    warnings : list of str
    doubles : list of Duplicate
        The new ears that seem to be enrolled under another name too.
    """

    enrolled: int = 0
    already: int = 0
    no_ear: list[Sample] = field(default_factory=list)
    unclear: list[MissedImage] = field(default_factory=list)
    failed: list[FileError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubles: list[Duplicate] = field(default_factory=list)

    def summary(self) -> str:
        """Return the counts as one sentence."""
        others = {
            "already in the gallery": self.already,
            "with no ear found": len(self.no_ear),
            "where the ear must be chosen": len(self.unclear),
            "failed": len(self.failed),
        }
        parts = [f"{count:,} {what}" for what, count in others.items() if count]
        return "; ".join([f"Enrolled {counted(self.enrolled, 'ear')}", *parts]) + "."

    def details(self) -> list[str]:
        """Return a line for each failure, missed ear and warning."""
        missed = [MissedImage(sample, None) for sample in self.no_ear]
        problems = [*self.failed, *missed, *self.unclear, *self.warnings, *self.doubles]
        return [str(problem) for problem in problems]


class Enroller:
    """One run of enrolment."""

    def __init__(self, workspace: "Workspace", whole: bool) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._report = Enrolment()
        self._spellings = Spellings(stored_names(workspace.store))
        self._settings = EnrolmentSettings(
            whole,
            workspace.models.path("locator"),
            workspace.models.path("matcher"),
            workspace.locator().id,
            workspace.matcher().id,
        )
        # What waits for the next transaction.
        self._finished: list[tuple[Sample, EnrolmentRecord | NoEar]] = []
        self._described: list[tuple[int, Sample]] = []

    def run(self, samples: Sequence[Sample], cluster: str | None, progress: Progress) -> Enrolment:
        """Enrol those of the samples that are not enrolled yet."""
        done, stored_at = 0, time.monotonic()

        def advance() -> None:
            nonlocal done
            done += 1
            progress(Step("Enrolling", done, len(samples)))

        def tasks() -> Iterator[EnrolmentTask]:
            for sample in samples:
                if task := self._task(sample):
                    yield task
                else:
                    advance()

        try:
            with closing(in_order(partial(extract, self._settings), tasks(), cluster)) as results:
                for (sample, _), result in results:
                    if isinstance(result, EarLabError):
                        cause = result.cause if isinstance(result, FileError) else str(result)
                        self._report.failed.append(FileError(sample.image, cause))
                    else:
                        self._finished.append((sample, result))
                    if time.monotonic() - stored_at > _COMMIT_EVERY_S:
                        self._commit()
                        stored_at = time.monotonic()
                    advance()
        finally:  # What is finished is kept, even on Cancel.
            self._commit()
        return self._report

    def _task(self, sample: Sample) -> EnrolmentTask | None:
        """Return the work that a sample needs, if any. The photo is not decoded for this."""
        subject = self._spellings.resolve(sample.subject or "")
        if not subject or subject.encode(errors="ignore").decode() != subject:
            cause = "its subject is not Unicode" if subject else "it has no subject"
            self._report.failed.append(FileError(sample.image, cause))
            return None
        # A worker on another machine has another working folder.
        sample = replace(sample, image=sample.image.absolute(), subject=subject)
        earlier = []
        if (image_id := self._workspace.images.find(sample.image)) is not None:
            earlier = self._own("image_id", image_id, sample)
        if not (earlier := [entry for entry in earlier if self._fulfils(entry.ear, sample)]):
            return EnrolmentTask(sample)
        with suppress(FileError):
            sha256 = digest_file(sample.image).sha256
            if same := [entry for entry in earlier if entry.sha256 == sha256]:
                self._report.already += 1
                if sample.attributes:
                    self._described += [(entry.id, sample) for entry in same]
                return None
        return EnrolmentTask(sample, ellipse_is_older=sample.ellipse is not None)

    def _own(self, column: str, value: int | str, sample: Sample) -> list[GalleryEntry]:
        """Return the subject's ears from one file, or with one content, under any spelling."""
        condition = f"gallery.{column} = ? AND name_key(subject) = name_key(?)"
        return read_entries(self._workspace, condition, [value, sample.subject])

    def _fulfils(self, ear: Ear | None, sample: Sample) -> bool:
        if self._settings.whole or ear is None:
            return self._settings.whole and ear is None
        if sample.ellipse:
            placed = sample.ellipse.values() == ear.values()
        else:
            placed = sample.hint is None or _lies_at_hint(ear, sample)
        return placed and sample.side in (None, ear.side)

    def _commit(self) -> None:
        """Store finished ears, and note the images that gave none, in one transaction."""
        finished, described = self._finished, self._described
        self._finished, self._described = [], []
        if not (finished or described):
            return
        with self._store.transaction():
            changed = [store_attributes(self._store, n, x.attributes) for n, x in described]
            if any(changed):
                mark_changed(self._store)
            ids = self._workspace.images.add(sample.image for sample, _ in finished)
            for image_id, (sample, found) in zip(ids, finished, strict=True):
                self._drop_replaced(image_id, sample, found.digest)
                if isinstance(found, NoEar):
                    self._note_missed(image_id, sample, found)
                else:
                    self._add(image_id, sample, found)

    def _drop_replaced(self, image_id: int, sample: Sample, digest: Digest) -> None:
        """Remove what the subject had from the photo that this file held before."""
        old = [x for x in self._own("image_id", image_id, sample) if x.sha256 != digest.sha256]
        for entry in old:
            self._remove(entry)
        if old:
            self._warn(sample, "the photo has changed, so the ear of the earlier one was removed")
            if not self._store.value("SELECT 1 FROM annotations WHERE image_id = ?", [image_id]):
                self._workspace.images.accept_change(image_id, digest)

    def _note_missed(self, image_id: int, sample: Sample, found: NoEar) -> None:
        query = (
            "SELECT 1 FROM gallery WHERE sha256 = ? AND +subject = ? AND locator IS NULL LIMIT 1"
        )
        if self._store.value(query, [found.digest.sha256, sample.subject]):
            self._report.already += 1  # The user has chosen or drawn the ear.
            return
        with self._store.transaction() as db:
            row = image_id, sample.subject, found.unclear, json.dumps(dict(sample.attributes))
            db.execute("INSERT OR REPLACE INTO gallery_missed VALUES (?, ?, ?, ?)", row)
        if found.unclear:
            self._report.unclear.append(MissedImage(sample, found.unclear))
        else:
            self._report.no_ear.append(sample)

    def _add(self, image_id: int, sample: Sample, found: EnrolmentRecord) -> None:
        workspace, ear, sha256 = self._workspace, found.ear, found.digest.sha256
        own = self._own("sha256", sha256, sample)
        with self._store.transaction() as db:
            key = [image_id, sample.subject]
            db.execute("DELETE FROM gallery_missed WHERE image_id = ? AND subject = ?", key)
            if twin := next((entry for entry in own if _same_ear(entry, ear)), None):
                if self._fulfils(twin.ear, sample) or (ear and twin.ear and not sample.ellipse):
                    self._report.already += 1
                    if workspace.images.path(image_id) != twin.image:
                        self._warn(sample, f"a copy of {twin.image}, so it was not enrolled again")
                    return
                query = "SELECT name, value FROM gallery_attributes WHERE ear_id = ?"
                kept = dict(map(tuple, self._store.rows(query, [twin.id])))
                sample = replace(sample, attributes={**kept, **sample.attributes})
                self._remove(twin)  # This is a correction of it.
            workspace.images.fingerprint(image_id, found.digest)
            ear_id = self._insert(image_id, sample, found)
            db.execute("INSERT INTO gallery_pictures VALUES (?, ?)", [ear_id, found.picture])
            store_templates(self._store, self._settings.matcher_id, [(ear_id, found.template)])
            store_attributes(self._store, ear_id, sample.attributes)
        self._report.enrolled += 1
        if ear and found.passed_over:
            self._warn(
                sample,
                f"the {ear.side} ear at ({ear.cx:.0f}, {ear.cy:.0f}) was enrolled, and "
                f"{counted(found.passed_over, 'smaller or doubtful ear')} passed over",
            )

    def _insert(self, image_id: int, sample: Sample, found: EnrolmentRecord) -> int:
        ear = found.ear
        geometry = [*ear.values(), ear.side, ear.confidence, ear.fit, ear.covered] if ear else []
        with self._store.transaction() as db:
            rows = db.execute(
                "INSERT INTO gallery (image_id, source, subject, sha256, locator, time,"
                " cx, cy, semi_major, semi_minor, angle, side, confidence, fit, covered)"
                " SELECT id, path, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ? FROM images WHERE id = ?"
                " RETURNING id",
                [
                    sample.subject,
                    found.digest.sha256,
                    self._settings.locator_id if ear and not sample.ellipse else None,
                    datetime.now(UTC).isoformat(timespec="seconds"),
                    *(geometry or [None] * 9),
                    image_id,
                ],
            ).fetchall()
        return int(rows[0][0])

    def _remove(self, entry: GalleryEntry) -> None:
        with self._store.transaction() as db:
            db.execute("DELETE FROM gallery WHERE id = ?", [entry.id])
            mark_changed(self._store)

    def _warn(self, sample: Sample, text: str) -> None:
        self._report.warnings.append(f"{sample.image}: {text}")


def _same_ear(entry: GalleryEntry, ear: Ear | None) -> bool:
    """Say whether an ear in the same photo is the one that is enrolled."""
    return entry.ear is None or ear is None or dice(entry.ear, ear) > _SAME_EAR_DICE


def _lies_at_hint(ear: Ear, sample: Sample) -> bool:
    left, top, right, bottom = ear.box()
    x, y = (sample.hint or ear.box()).corners().mean(axis=0)
    return bool(left <= x <= right and top <= y <= bottom)
