"""Enrolment: storing ears in small batches, so that a run that is stopped can be run again."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError, FileError
from earlab.core.geometry import Ear, dice
from earlab.core.progress import Progress, Step
from earlab.core.sample import Sample
from earlab.workspace.executors import in_order
from earlab.workspace.gallery.duplicates import Duplicate
from earlab.workspace.gallery.extract import EnrolmentRecord, EnrolmentSettings, extract
from earlab.workspace.gallery.records import GalleryEntry, read_entries
from earlab.workspace.gallery.templates import mark_changed, store_template
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.workspace import Workspace

_COMMIT_EVERY_S = 0.5
_SAME_EAR_DICE = 0.5


@dataclass
class Enrolment:
    """What became of each sample, and what somebody should look at."""

    enrolled: int = 0
    already: int = 0
    no_ear: list[Sample] = field(default_factory=list)
    failed: list[FileError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    doubles: list[Duplicate] = field(default_factory=list)

    def summary(self) -> str:
        """Return the counts as one sentence."""
        others = {
            "already in the gallery": self.already,
            "with no ear found": len(self.no_ear),
            "failed": len(self.failed),
        }
        parts = [f"{count:,} {what}" for what, count in others.items() if count]
        return (
            "; ".join([f"Enrolled {self.enrolled:,} ear{'s' * (self.enrolled != 1)}", *parts]) + "."
        )

    def details(self) -> list[str]:
        """Return a line for each failure, missed ear and warning."""
        missed = [f"{sample.image}: no ear was found" for sample in self.no_ear]
        return [*map(str, self.failed), *missed, *self.warnings, *map(str, self.doubles)]


class Enroller:
    """One run of enrolment."""

    def __init__(self, workspace: "Workspace", whole: bool) -> None:
        self._workspace, self._report = workspace, Enrolment()
        files = workspace.models.path("locator"), workspace.models.path("matcher")
        self._recipe = EnrolmentSettings(
            whole, *files, workspace.locator().id, workspace.matcher().id
        )

    def run(self, samples: Sequence[Sample], cluster: str | None, progress: Progress) -> Enrolment:
        """Enrol those of the samples that are not enrolled yet."""
        report, done, stored_at = self._report, 0, time.monotonic()
        waiting: list[tuple[Sample, EnrolmentRecord | None]] = []

        def advance() -> None:
            nonlocal done
            done += 1
            progress(Step("Enrolling", done, len(samples)))

        def remaining() -> Iterator[Sample]:
            for sample in samples:
                if not (subject := (sample.subject or "").strip()):
                    report.failed.append(FileError(sample.image, "it has no subject"))
                elif subject.encode(errors="ignore").decode() != subject:
                    report.failed.append(FileError(sample.image, "its subject is not Unicode"))
                elif self._is_enrolled(sample, subject):
                    report.already += 1
                else:  # A worker on another machine has another working folder.
                    yield replace(sample, image=sample.image.absolute(), subject=subject)
                    continue
                advance()

        try:
            with closing(in_order(partial(extract, self._recipe), remaining(), cluster)) as results:
                for sample, result in results:
                    if isinstance(result, EarLabError):
                        cause = result.cause if isinstance(result, FileError) else str(result)
                        report.failed.append(FileError(sample.image, cause))
                    else:
                        waiting.append((sample, result))
                    if time.monotonic() - stored_at > _COMMIT_EVERY_S:
                        batch, waiting = waiting, []
                        self.store(batch)
                        stored_at = time.monotonic()
                    advance()
        finally:  # What is finished is kept, even on Cancel.
            self.store(waiting)
        return report

    def store(self, batch: Sequence[tuple[Sample, EnrolmentRecord | None]]) -> None:
        """Store finished ears, and note the images that had none, in one transaction."""
        if not batch:
            return
        with self._workspace.store.transaction() as db:
            ids = self._workspace.images.add(sample.image for sample, _ in batch)
            for image_id, (sample, found) in zip(ids, batch, strict=True):
                key = [image_id, sample.subject]
                if found:
                    db.execute("DELETE FROM gallery_missed WHERE image_id = ? AND subject = ?", key)
                    self._add(image_id, sample, found)
                else:
                    db.execute("INSERT OR IGNORE INTO gallery_missed VALUES (?, ?)", key)
                    self._report.no_ear.append(sample)

    def _is_enrolled(self, sample: Sample, subject: str) -> bool:
        """Say, without decoding the photo, whether this row was enrolled from this very file."""
        if (image_id := self._workspace.images.find(sample.image)) is None:
            return False
        entries = read_entries(
            self._workspace, "image_id = ? AND +subject = ?", [image_id, subject]
        )
        hashes = {entry.sha256 for entry in entries if self._fulfils(entry.ear, sample)}
        with suppress(FileError):
            return bool(hashes) and digest_file(sample.image).sha256 in hashes
        return False

    def _fulfils(self, ear: Ear | None, sample: Sample) -> bool:
        if self._recipe.whole or ear is None:
            return self._recipe.whole and ear is None
        placed = sample.ellipse is None or sample.ellipse.values() == ear.values()
        return placed and sample.side in (None, ear.side)

    def _add(self, image_id: int, sample: Sample, found: EnrolmentRecord) -> None:
        workspace, ear, sha256 = self._workspace, found.ear, found.digest.sha256
        own = read_entries(
            workspace, "gallery.sha256 = ? AND +subject = ?", [sha256, sample.subject]
        )
        with workspace.store.transaction() as db:
            if twin := next((entry for entry in own if _same_ear(entry, ear)), None):
                copy = workspace.images.path(image_id) != twin.image
                if self._fulfils(twin.ear, sample) or (ear and twin.ear and not sample.ellipse):
                    self._report.already += 1
                    if copy:
                        self._warn(sample, f"a copy of {twin.image}, so it was not enrolled again")
                    return
                db.execute("DELETE FROM gallery WHERE id = ?", [twin.id])  # A correction.
                mark_changed(workspace.store)
            workspace.images.fingerprint(image_id, found.digest)
            ear_id = db.execute(
                "INSERT INTO gallery SELECT NULL, ?, id, path, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?"
                " FROM images WHERE id = ? RETURNING id",
                [
                    sample.subject,
                    sha256,
                    *((*ear.values(), ear.side, ear.confidence) if ear else [None] * 7),
                    self._recipe.locator_id if ear and not sample.ellipse else None,
                    datetime.now(UTC).isoformat(timespec="seconds"),
                    image_id,
                ],
            ).fetchall()[0][0]
            db.execute("INSERT INTO gallery_pictures VALUES (?, ?)", [ear_id, found.picture])
            store_template(workspace.store, ear_id, self._recipe.matcher_id, found.template)
        self._report.enrolled += 1
        if ear and sample.side not in (None, ear.side):
            self._warn(
                sample, f"listed as a {sample.side} ear, but enrolled as the {ear.side} ear found"
            )

    def _warn(self, sample: Sample, text: str) -> None:
        self._report.warnings.append(f"{sample.image}: {text}")


def _same_ear(entry: GalleryEntry, ear: Ear | None) -> bool:
    """Say whether an ear in the same photo is the one that is enrolled."""
    return entry.ear is None or ear is None or dice(entry.ear, ear) > _SAME_EAR_DICE
