"""One case: the steps that an operator can take in it."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from earlab.core.arrays import Image
from earlab.core.enhance import Enhancement
from earlab.core.errors import EarLabError
from earlab.core.files import PathLike
from earlab.core.geometry import Ear
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.cases import files, intake, searching, standing
from earlab.workspace.cases.annotations import Annotation, covers_of, hidden_parts
from earlab.workspace.cases.examination import Examination
from earlab.workspace.cases.exhibits import Custody, Exhibit, Role
from earlab.workspace.cases.exporting import Export, export_case
from earlab.workspace.cases.lineup import LineUp
from earlab.workspace.cases.stored import StoredCase, check_role
from earlab.workspace.cases.verify import Verification, verify_case

if TYPE_CHECKING:
    from earlab.core.imaging.video import Clip, Field
    from earlab.core.locate.tracks import Track, TrackedEar
    from earlab.workspace.cases.template import ReportTemplate
    from earlab.workspace.gallery.records import EnrolledPhoto


class Case(StoredCase):
    """A case as one operator works on it. Every step is stored in the log as it is taken."""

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
        *,
        person: str | None = None,
        source: str = "",
        seal: str = "",
        captured: str = "",
    ) -> Exhibit:
        """Copy in an image or a clip.

        Parameters
        ----------
        path : path
        role : "questioned" or "reference"
        note, source, seal, captured : str
            A remark, who supplied it, its seal number, and when it was recorded.
        ear : Ear, optional
            Without it, the image's plainly dominant ear is taken. If there is none, the exhibit
            has no `ear` until `choose_ear` or `mark_ear` gives it one.
        person : str, optional
            The label or the name of whom it shows. A new name makes a new person.
        """
        check_role(role)
        sample = Sample(Path(path), None, ear.side if ear else None, ear)
        filing = intake.Filing(role, person, Custody(source, seal, captured, note))
        return intake.receive(self, sample, filing, progress)

    def add_subject(self, subject: str, progress: Progress = silent) -> list[Exhibit]:
        """File a gallery subject's photos under their suspect, but for those already filed."""
        if not (entries := self.workspace.gallery.entries(subject)):
            raise EarLabError(f"the gallery has no subject {subject!r}")
        new = (entry for entry in entries if not searching.is_filed(self.record, entry))
        return [searching.add_enrolled(self, entry, progress) for entry in new]

    def set_custody(self, label: str, **changes: str) -> None:
        """Correct an exhibit's `source`, `seal`, `captured` or `note`."""
        before = self.record.exhibit(label).custody
        if (custody := before._replace(**changes)) != before:
            self.log("custody", exhibit=label, custody=custody._asdict())

    def assign(self, label: str, person: str | None) -> None:
        """Say whom an exhibit shows."""
        with self.workspace.store.transaction():
            exhibit = self._in_use(label)
            owner = self.person(person, exhibit.role).label if person else None
            if owner != exhibit.person:
                self.log("assign", exhibit=label, person=owner)

    def withdraw(self, label: str, reason: str) -> None:
        """Stop using an exhibit, and what was derived from it. Its file and its entries stay."""
        if not reason.strip():
            raise EarLabError("say why the exhibit is withdrawn: the report gives the reason")
        self.log("withdraw", exhibit=self._in_use(label).label, reason=reason)

    def tracks(
        self,
        label: str,
        pixel_aspect: float | None = None,
        progress: Progress = silent,
        stream: int | None = None,
    ) -> list["Track"]:
        """Follow every ear through one video track of a clip."""
        from earlab.core.locate.tracking import find_tracks

        locator, clip = self.workspace.locator(), self.clip(label, progress, stream)
        tracks = find_tracks(clip, locator, pixel_aspect, progress)
        spans = [[x.side, x.first.index, x.last.index] for x in tracks]
        self._log_scan(label, clip, pixel_aspect, count=len(spans), tracks=spans[:1000])
        return tracks

    def best_ears(
        self,
        label: str,
        pixel_aspect: float | None = None,
        progress: Progress = silent,
        stream: int | None = None,
    ) -> list["TrackedEar"]:
        """Return a few views of every ear in a clip, ranked by size, sharpness and view."""
        from earlab.core.locate.tracking import best_ears

        locator, clip = self.workspace.locator(), self.clip(label, progress, stream)
        found = best_ears(clip, locator, pixel_aspect=pixel_aspect, progress=progress)
        self._log_scan(label, clip, pixel_aspect, frames=[seen.index for seen in found[:4000]])
        return found

    def take_frame(
        self,
        label: str,
        index: int,
        field: "Field | None" = None,
        pixel_aspect: float | None = None,
        ear: Ear | None = None,
        *,
        stream: int | None = None,
        track: int | None = None,
        person: str | None = None,
    ) -> Exhibit:
        """Make an exhibit of a clip's frame; by default its first field, at the stated aspect.

        `ear` is the ear that is meant, such as ``track.ear_at(index)``, and `track` is then that
        track's number, for the report. The frame shows `person`, or else the clip's person.
        """
        clip = self.clip(self._in_use(label).label, stream=stream)
        still = clip.still(clip.frame(index), field, pixel_aspect)
        source = still.facts() | {"track": track}
        return intake.derive(self, label, clip, still.image, ear, source, person)

    def average(
        self,
        label: str,
        track: "Track",
        first: int,
        last: int,
        person: str | None = None,
        progress: Progress = silent,
    ) -> Exhibit:
        """Register a track's frames from `first` to `last`, and make an exhibit of their mean."""
        from earlab.core.locate.tracks import average_track

        clip = self.clip(self._in_use(label).label, progress, track.stream)
        mean = average_track(clip, track, first, last, progress)
        anchor = track.ear_at(mean.anchor.index)
        source = mean.facts() | {"track": track.number, "anchor": anchor and anchor.values()}
        return intake.derive(self, label, clip, mean.image, mean.ear, source, person)

    def mark_ear(self, label: str, ear: Ear) -> None:
        """Set an exhibit's ear, which supersedes results that rest on another.

        If it has no side, the locator decides that.
        """
        from earlab.core.locate.locator import with_side

        ear = with_side(image := self.image(label), ear)
        if not standing.same_ear(ear, self._in_use(label).ear):
            self.log("mark ear", exhibit=label, **intake.ear_marking(self, image, ear, "ellipse"))

    def choose_ear(self, label: str, number: int) -> None:
        """Say which of an exhibit's `ears_found` is meant, counting from 1."""
        found = self._in_use(label).ears_found
        if not 1 <= number <= len(found):
            raise EarLabError(f"{label} has {len(found)} ears to choose from, and no ear {number}")
        marking = intake.ear_marking(self, self.image(label), found[number - 1], "chosen")
        self.log("mark ear", exhibit=label, **marking)

    def annotate(self, label: str, annotations: Iterable[Annotation]) -> None:
        """Replace the operator's own drawings and masks on a picture."""
        drawn = tuple(each.checked() for each in annotations)
        if drawn != self.record.annotations.get((self._on_view(label), self.operator), ()):
            self.log("annotate", exhibit=label, annotations=drawn)

    def add_annotation(self, label: str, annotation: Annotation) -> None:
        """Add one drawing or mask to the operator's own.

        Masks replace the matcher's own view of what is hidden. So a picture's first mask comes
        with masks of what the locator finds hidden, which the operator may then remove.
        """
        drawn = list(self.record.annotations.get((self._on_view(label), self.operator), ()))
        ear = self.record.exhibit(label).ear
        if annotation.kind == "cover" and ear and not covers_of(drawn):
            drawn += hidden_parts(self.workspace.locator(), self.image(label), ear)
        self.annotate(label, [*drawn, annotation])

    def enhance(self, label: str, enhancement: Enhancement) -> Image:
        """Set how the operator sees a picture, and return it so. No score ever uses the result."""
        image = enhancement.apply(self.image(self._on_view(label)))
        before = self.record.enhancements.get((label, self.operator))
        if enhancement != (before.enhancement if before else Enhancement()):
            made = {"pixels": files.pixel_hash(image), "library": files.ENHANCING_LIBRARY}
            self.log("enhance", exhibit=label, settings=enhancement.to_json(), **made)
        return image

    def use_population(self, population_id: str | None) -> None:
        """Weigh this case against a population that the workspace holds; None is its usual one."""
        if population_id and not self.workspace.populations.get(population_id):
            raise EarLabError(f"this workspace holds no population {population_id}")
        if population_id != self.record.population:
            self.log("population", population=population_id)

    def examine(self, questioned: str, reference: str | None = None) -> Examination:
        """Return the operator's own examination of a questioned side, or of a pair of sides.

        A side is a person, such as ``P1`` or ``S1``, with all their pictures; or one picture.
        """
        return Examination(self, questioned, reference)

    def search(
        self, label: str, top: int = 10, progress: Progress = silent, method: str = "default"
    ) -> LineUp:
        """Search the gallery with a questioned side that is locked, and shuffle the candidates."""
        return searching.search(self, label, top, method, progress)

    def candidate(self, line_up: LineUp, position: int) -> "EnrolledPhoto":
        """Return the pixels to show at a position: the stored picture, if the photo has changed."""
        return self.workspace.gallery.photo(line_up.reveal(position)[0])

    def decide(self, line_up: LineUp, position: int | None) -> Exhibit | None:
        """Lock a blind review's choice, or None for "none of these"; it becomes a suspect's."""
        return searching.decide(self, line_up, position)

    def verify(self, progress: Progress = silent) -> Verification:
        """Check the chain and the exhibits, and replay the processing."""
        return verify_case(self, progress)

    def export(
        self, path: PathLike, blind: bool = False, force: bool = False, progress: Progress = silent
    ) -> Export:
        """Write the case as one file or, if `blind`, a copy with no findings or context."""
        return export_case(self, Path(path), blind, force, progress)

    def report(
        self,
        path: PathLike,
        progress: Progress = silent,
        force: bool = False,
        template: "ReportTemplate | None" = None,
    ) -> None:
        """Verify the case, and write its report as a PDF, in the workspace's template by default.

        Without `force`, the only file that it replaces is an unchanged report of this case.
        """
        from earlab.reports.case_report import write_report

        write_report(self, Path(path), progress, force, template)

    def _in_use(self, label: str) -> Exhibit:
        if (exhibit := self.record.exhibit(label)).withdrawn is not None:
            raise EarLabError(f"{label} was withdrawn: {exhibit.withdrawn}")
        return exhibit

    def _on_view(self, label: str) -> str:
        """Return the label of a picture that the operator may look at."""
        if self._in_use(label).is_clip:
            raise EarLabError(f"{label} is a clip: take a frame from it first")
        if not self.record.may_see(label, self.operator):
            raise EarLabError(f"lock the description of the questioned ear before seeing {label}")
        return label

    def _log_scan(self, label: str, clip: "Clip", pixel_aspect: float | None, **found: Any) -> None:
        if not self.workspace.store.read_only:  # A scan changes nothing, so it may go unlogged.
            settings = {"stream": clip.stream, "pixel_aspect": pixel_aspect or clip.pixel_aspect}
            self.log(
                "scan", exhibit=label, locator=self.workspace.locator().id, **settings, **found
            )
