"""One case: its exhibits, and the steps that change what it holds."""

import hashlib
import secrets
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike, write_atomically
from earlab.core.geometry import Ear
from earlab.core.imaging.load import SUFFIXES, encode_image, load_image
from earlab.core.normalize import normalize
from earlab.core.progress import Progress, silent
from earlab.workspace.cases import files, log
from earlab.workspace.cases.examination import Examination
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.record import CaseRecord, Exhibit, Role, read_record
from earlab.workspace.cases.verify import Verification, verify_case
from earlab.workspace.gallery import Probe
from earlab.workspace.images import digest_file

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip, Field
    from earlab.core.locate.tracking import TrackedEar
    from earlab.workspace import Workspace


class Case:
    """A case as one operator works on it. Every step is stored in the log as it is taken."""

    def __init__(self, workspace: "Workspace", case_id: int, name: str, operator: str) -> None:
        if not operator.strip():
            raise EarLabError("every step needs an operator's name")
        self.workspace, self.id, self.name = workspace, case_id, name
        self.operator = " ".join(operator.split())
        self.folder = workspace.folder / "cases" / str(case_id)
        self._record = CaseRecord([])

    @property
    def record(self) -> CaseRecord:
        """What the case holds now."""
        store, record = self.workspace.store, self._record
        if record.head != log.stored_head(store, self.id):
            self._record = record = read_record(log.read_log(store, self.id))
        return record

    def log(self, action: str, **details: Any) -> int:
        """Add a step to the log, and return its number."""
        return log.append(self.workspace.store, self.id, self.operator, action, details)

    def amend(self, request: str, context: str) -> None:
        """Restate what was asked, and what the examiners were told. The old words stay logged."""
        self.log("amend", request=request, context=context)

    def disclose(self, text: str) -> None:
        """Record something that a reader should know, such as having seen a score early."""
        self.log("disclose", text=text)

    def add(
        self,
        path: PathLike,
        role: Role,
        note: str = "",
        ear: Ear | None = None,
        progress: Progress = silent,
    ) -> Exhibit:
        """Copy in an image or a clip. An image's ear is located, unless `ear` gives it."""
        if role not in ("questioned", "reference"):
            raise EarLabError(f"an exhibit is questioned or reference, not {role!r}")
        path = Path(path)
        copy, sha256 = files.copy_in(path, self.folder, progress)
        try:
            if digest_file(copy).sha256 != sha256:
                raise FileError(path, "its copy differs from it: the disk is failing")
            image, facts = _inspect(copy, path, progress)
            name = path.name.encode(errors="replace").decode()
            return self._enter("receive", copy, sha256, role, name, image, ear, note=note, **facts)
        finally:
            copy.unlink(missing_ok=True)

    def take_frame(
        self,
        label: str,
        index: int,
        field: "Field | None" = None,
        pixel_aspect: float | None = None,
        ear: Ear | None = None,
    ) -> Exhibit:
        """Make an exhibit of a clip's frame; by default its first field, at the stated aspect."""
        from earlab.core.imaging.video import DECODER

        clip = self.clip(label)
        still = clip.still(clip.frame(index), field, pixel_aspect)
        source = {"exhibit": label, "stated_aspect": clip.pixel_aspect}
        source |= {name: getattr(still, name) for name in _FRAME_FACTS}
        data, copy = encode_image(still.image), self.folder / f".{secrets.token_hex(6)}.partial"
        name = f"Frame {index} of {label}" + f", {still.field} field" * (still.field != "whole")
        role, sha256 = self.record.exhibit(label).role, hashlib.sha256(data).hexdigest()
        try:
            write_atomically(copy, data)
            facts: dict[str, Any] = {"decoder": DECODER, "source": source, "suffix": ".png"}
            return self._enter("take frame", copy, sha256, role, name, still.image, ear, **facts)
        finally:
            copy.unlink(missing_ok=True)

    def best_ears(
        self, label: str, pixel_aspect: float | None = None, progress: Progress = silent
    ) -> list["TrackedEar"]:
        """Rank a clip's views of ears by size, sharpness and view."""
        from earlab.core.locate.tracking import best_ears

        locator, clip = self.workspace.locator(), self.clip(label, progress)
        found = best_ears(clip, locator, pixel_aspect=pixel_aspect, progress=progress)
        settings = {"locator": locator.id, "pixel_aspect": pixel_aspect or clip.pixel_aspect}
        self.log("scan", exhibit=label, frames=[seen.index for seen in found], **settings)
        return found

    def mark_ear(self, label: str, ear: Ear) -> None:
        """Set an exhibit's ear. If it has no side, the locator decides that."""
        from earlab.core.locate.locator import with_side

        if self.record.exhibit(label).is_clip or not ear.side:  # A clip has no image, and says so.
            ear = with_side(self.image(label), ear)
        self.log("mark ear", exhibit=label, ear=asdict(ear), locator=None)

    def path(self, label: str) -> Path:
        """Return an exhibit's file, after checking its hash."""
        exhibit = self.record.exhibit(label)
        path = self.folder / Path(exhibit.file).name
        if not path.is_file():
            raise EarLabError(f"exhibit {label} ({exhibit.name}) is missing: {path}")
        if digest_file(path).sha256 != exhibit.sha256:
            raise EarLabError(f"exhibit {label} ({exhibit.name}) has changed since it was received")
        return path

    def image(self, label: str) -> Image:
        """Return an exhibit's picture."""
        if self.record.exhibit(label).is_clip:
            raise EarLabError(f"{label} is a clip: take a frame from it first")
        return load_image(self.path(label))

    def clip(self, label: str, progress: Progress = silent) -> "Clip":
        """Return an exhibit's video."""
        from earlab.core.imaging.video import Clip

        if not self.record.exhibit(label).is_clip:
            raise EarLabError(f"{label} is an image, not a clip")
        return Clip(self.path(label), progress)

    def ear(self, label: str) -> Ear:
        """Return an exhibit's ear, which must have been marked."""
        if (ear := self.record.exhibit(label).ear) is None:
            raise EarLabError(f"no ear is marked on {label}")
        return ear

    def examine(self, questioned: str, reference: str | None = None) -> Examination:
        """Return the operator's own examination of a questioned picture, or of a pair."""
        return Examination(self, questioned, reference)

    def search(self, label: str, top: int = 10, progress: Progress = silent) -> LineUp:
        """Search the gallery with an exhibit, and return the candidates shuffled."""
        gallery, probe = self.workspace.gallery, Probe(self.image(label), self.ear(label))
        ranked = tuple(
            x.entry.sample for x in gallery.search(probe, top, progress=progress).candidates
        )
        return self.log_search(label, LineUp(ranked, len(gallery.subjects())))

    def log_search(self, label: str, line_up: LineUp) -> LineUp:
        """Record a search that was made with an exhibit, and return it ready for `decide`."""
        self.record.exhibit(label)
        matcher = self.workspace.matcher().id
        entry = self.log("search", exhibit=label, matcher=matcher, **line_up.details())
        return replace(line_up, entry=entry)

    def decide(self, line_up: LineUp, position: int | None) -> Exhibit | None:
        """Lock a blind review's choice, or None for "none of these"; it becomes a reference."""
        if (search := self.record.searches.get(line_up.entry or 0)) is None or "choice" in search:
            raise EarLabError("this line-up is not one of the case's, or is already decided")
        if position is None:
            self.log("review", search=line_up.entry, choice=None)
            return None
        chosen, rank = line_up.reveal(position)
        exhibit = self.add(chosen.image, "reference", f"Subject {chosen.subject}", chosen.ear)
        choice = {"exhibit": exhibit.label, "subject": chosen.subject, "rank": rank}
        self.log("review", search=line_up.entry, choice=choice)
        return exhibit

    def verify(self, progress: Progress = silent) -> Verification:
        """Check the chain and the exhibits, and replay the processing."""
        return verify_case(self, progress)

    def report(self, path: PathLike, progress: Progress = silent) -> None:
        """Verify the case, and write its report as a PDF."""
        from earlab.reports.case_report import write_report

        write_report(self, Path(path), progress)

    def _enter(
        self,
        action: str,
        copy: Path,
        sha256: str,
        role: Role,
        name: str,
        image: Image | None,
        ear: Ear | None,
        suffix: str = "",
        **facts: Any,
    ) -> Exhibit:
        locator = None
        if image is not None:
            facts |= {"width": image.shape[1], "height": image.shape[0]}
            facts["pixels"] = files.pixel_hash(image)
            if ear:
                normalize(image, ear, 8)  # Refuses an ellipse outside the picture.
            else:
                locator = self.workspace.locator()
                ear = next(iter(locator.locate(image)), None)
        size = copy.stat().st_size
        with self.workspace.store.transaction():
            label = f"{role[0].upper()}{len(self.record.with_role(role)) + 1}"
            file = files.lasting_name(sha256, name + suffix)
            exhibit = Exhibit(label, role, name, sha256, size, file, **facts)
            self.log(
                action,
                **{key: value for key, value in asdict(exhibit).items() if value or value == 0},
            )
            if ear:
                self.log("mark ear", exhibit=label, ear=asdict(ear), locator=locator and locator.id)
            files.keep(copy, file)
        return replace(exhibit, ear=ear)


_FRAME_FACTS = ("index", "time_s", "field", "pixel_aspect", "enlarged")


def _inspect(copy: Path, source: Path, progress: Progress) -> tuple[Image | None, dict[str, Any]]:
    """Decode the copy as the image or the clip that the source's name says it is."""
    try:
        if source.suffix.lower() in SUFFIXES:
            return load_image(copy), {"decoder": files.IMAGE_DECODER}
        from earlab.core.imaging.video import DECODER, Clip

        clip = Clip(copy, progress)
    except FileError as error:
        raise FileError(source, error.cause) from error
    width, height = clip.size
    return None, {"width": width, "height": height, "frames": len(clip), "decoder": DECODER}
