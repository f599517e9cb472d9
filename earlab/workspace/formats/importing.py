"""Reading label files into a workspace."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.names import Spellings
from earlab.core.progress import Progress, Step, silent
from earlab.workspace.formats.common.classes import choose_ears, guess_ears, is_ear
from earlab.workspace.formats.common.ellipses import AXIS_ENDS, AXIS_ENDS_BESIDE_POINTS
from earlab.workspace.formats.common.fields import has_odd_side
from earlab.workspace.formats.common.finding import ImageFinder
from earlab.workspace.formats.common.parts import is_marked
from earlab.workspace.formats.common.shape import REGIONS, of_other
from earlab.workspace.formats.copies import listed_ids
from earlab.workspace.formats.label_files import LabelFiles, read_labels
from earlab.workspace.formats.placing import Statement, labels_in, locate_images, statements_on
from earlab.workspace.images import Digest, digest_file
from earlab.workspace.labels import Annotation, Label, Labels, OtherShape, other_shapes
from earlab.workspace.labels.merge import merge
from earlab.workspace.labels.scheme import ANATOMICAL, Landmark

_MOST_CLASSES_SHOWN = 30


@dataclass
class Imported:
    """What an import did, or will do.

    Attributes
    ----------
    format : str
        The format's title.
    images, ears : int
        The images that the files name and that were found, and the ellipses that are new.
    conflicts, missing, refused : list of str
        A line for each disagreement with the workspace, each image that was not found, and each
        whose labels do not fit it.
    notes : list of str
        What was passed over or assumed.
    classes : dict
        How many shapes each of the files' classes has.
    ear_classes : list of str
        The classes that became ears.
    """

    format: str
    images: int = 0
    ears: int = 0
    conflicts: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    classes: dict[str, int] = field(default_factory=dict)
    ear_classes: list[str] = field(default_factory=list)

    def summary(self) -> str:
        """Return the outcome in a line."""
        counts = {
            "images": self.images,
            "new ears": self.ears,
            "conflicts": len(self.conflicts),
            "missing images": len(self.missing),
            "refused": len(self.refused),
        }
        shown = [f"{name}: {x:,}" for name, x in counts.items() if x or name == "new ears"]
        return f"Read as {self.format}; {', '.join(shown)}."

    def details(self) -> list[str]:
        """Return everything that the user should know, a line each."""
        others = [name for name in self.classes if name not in self.ear_classes]
        lines = [f"classes taken for ears: {self._counted(self.ear_classes)}"] * bool(self.classes)
        lines += [f"other classes, kept but not as ears: {self._counted(others)}"] * bool(others)
        missing = (f"{name}: image not found" for name in self.missing)
        return [*lines, *self.notes, *missing, *self.refused, *self.conflicts]

    def _counted(self, names: Sequence[str]) -> str:
        shown = [f"{name[:40]} ({self.classes[name]:,})" for name in names[:_MOST_CLASSES_SHOWN]]
        more = f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else ""
        return (", ".join(shown) or "none") + more


class ImportPlan:
    """Label files that have been read and placed on their images. Only `apply` changes anything.

    `plan_import` makes one, and describes the parameters.

    Attributes
    ----------
    files : LabelFiles
        What was read. Planning again from this, with other classes, saves reading it again.
    """

    def __init__(
        self,
        labels: Labels,
        files: LabelFiles,
        images: PathLike | None,
        ear_classes: Sequence[str] | None,
        progress: Progress,
    ) -> None:
        self.files, self._labels, self._images = files, labels, labels.images
        self._found = Imported(files.format.title)
        self._notes = files.reading.notes.copy()
        self._digests: dict[Path, Digest] = {}
        statements = self._place(images, progress)
        self._choose_classes(statements, ear_classes)
        self._incoming: dict[Path, list[list[Label]]] = {}
        for done, (path, found) in enumerate(statements.items()):
            progress(Step("Fitting ellipses", done, len(statements)))
            try:
                self._incoming[path] = [labels_in(path, x, self._ears, self._notes) for x in found]
            except FileError as error:
                self._found.refused.append(str(error))
        listed, copies = listed_ids(labels.store, self._images, self._incoming, self._digests)
        self._ids = listed | copies
        self._changed = self._images.changed(
            x for path, x in listed.items() if self._incoming[path]
        )
        self._notes["copies of the workspace's images, whose labels went to those"] += len(copies)
        self._count_labels()

    @cached_property
    def report(self) -> Imported:
        """What `apply` would do if the workspace's labels won every conflict."""
        return self._merged(self._labels.all(), prefer_new=False)[1]

    def apply(self, replace: bool = False, progress: Progress = silent) -> Imported:
        """Merge the labels into the workspace, as one undo step.

        Parameters
        ----------
        replace : bool
            Where the files and the workspace disagree, whether to take the files' label.
        progress : callable
            Hears that storing begins, and can still cancel then.
        """
        progress(Step("Storing labels", 0, 0))
        labels = self._labels
        with labels.store.transaction():
            stored = labels.all()
            changes, report = self._merged(stored, replace)
            new = [path for path in self._incoming if path not in self._ids]
            ids = self._ids | dict(zip(new, self._images.add(new), strict=True))
            for path in changes:
                if ids[path] in self._changed:
                    self._images.accept_change(ids[path], self._digests[path])
                else:
                    self._images.fingerprint(ids[path], self._digests[path])
            by_id = {ids[path]: found for path, found in changes.items()}
            labels.suggestions.forget(key for key, new in by_id.items() if any(x.hint for x in new))
            title = f"Import {self.files.source.name}".encode(errors="replace").decode()
            labels.put_many(by_id, title)
            if by_id and self._adopt_point_names(stored):
                report.notes.append("the file's keypoints are now the workspace's point scheme")
        return report

    def _place(self, images: PathLike | None, progress: Progress) -> dict[Path, list[Statement]]:
        if images is not None and not Path(images).is_dir():
            raise FileError(images, "not a folder")
        source = self.files.source
        finder = ImageFinder(
            source if source.is_dir() else source.parent,
            None if images is None else Path(images).absolute(),
            lambda: (image.path for image in self._images),
            {file for file, _ in self.files.entries},
            bool(self.files.format.file_of),
            progress,
        )
        located, self._found.missing = locate_images(self.files, finder, self._notes)
        statements = {}
        for done, (path, entries) in enumerate(located.items()):
            progress(Step("Checking images", done, len(located)))
            try:
                if found := statements_on(path, entries, self._notes):
                    self._digests[path] = digest_file(path)
                statements[path] = found
            except FileError as error:
                self._found.refused.append(str(error))
        return statements

    def _choose_classes(
        self, statements: Mapping[Path, list[Statement]], chosen: Sequence[str] | None
    ) -> None:
        by_image = [[x for each in found for x in each.shapes] for found in statements.values()]
        shapes = [x for found in by_image for x in found if x.name and not x.is_empty()]
        counts = Counter(shape.name for shape in shapes)
        names = counts.keys() | self.files.reading.classes
        if chosen is not None:
            self._ears = choose_ears(names, chosen) if statements else set()
        else:
            regions = (
                {x.name for x in found if x.name and (x.kind in REGIONS or x.keypoints)}
                for found in by_image
            )
            self._ears = guess_ears(names, regions)
        self._ears &= counts.keys()
        self._found.classes = dict(counts.most_common())
        self._found.ear_classes = [name for name in self._found.classes if name in self._ears]
        if chosen is None and not any(map(is_ear, self._ears)):
            guessed = [name for name in self._ears if not name.isdecimal()]
            self._notes["classes taken for ears, as none is named like one"] += len(guessed)

    def _count_labels(self) -> None:
        notes = self._notes
        for label in (x for found in self._incoming.values() for new in found for x in new):
            if not label.side and has_odd_side(label.attributes):
                notes["sides that are neither left nor right kept as an attribute"] += 1
            if label.hint and not label.ellipse:
                notes["boxes and points kept as hints for the locator, not as ground truth"] += 1

    def _merged(
        self, stored: Mapping[int, Annotation], prefer_new: bool
    ) -> tuple[dict[Path, Annotation], Imported]:
        """Return each image's labels after the import, and the report."""
        notes = [f"{note}: {count:,}" for note, count in self._notes.items() if count]
        report = replace(self._found, images=len(self._incoming), notes=notes, conflicts=[])
        names = Spellings(x.subject for found in stored.values() for x in found if x.subject)
        outcome = "replaced" if prefer_new else "kept the workspace's label"
        changes = {}
        for path, incoming in self._incoming.items():
            if not incoming:
                continue
            image_id = self._ids.get(path, -1)
            merged = old = stored.get(image_id, ())
            if image_id in self._changed and any(x.no_ear or is_marked(x) for x in old):
                report.conflicts.append(
                    f"{path}: the photo changed after it was labelled; {outcome}"
                )
                if not prefer_new:
                    continue
                merged = old = ()
            merged = _without_classes(merged, self._ears)
            for new in incoming:
                merged, conflicts = merge(merged, _prepared(new, merged, names), prefer_new)
                report.conflicts += [f"{path}: {conflict}; {outcome}" for conflict in conflicts]
            changes[path] = merged
            report.ears += max(0, _count_ears(merged) - _count_ears(old))
        return changes, report

    def _adopt_point_names(self, stored: Mapping[int, Annotation]) -> bool:
        """Make the ears' declared keypoints the scheme of a workspace that has no points yet."""
        declared = self.files.reading.point_names
        names = next((declared[x] for x in (*self._found.ear_classes, "") if x in declared), ())
        if tuple(names[-4:]) in (AXIS_ENDS, AXIS_ENDS_BESIDE_POINTS):
            names = names[:-4]
        if not names or any(label.points for found in stored.values() for label in found):
            return False
        scheme = self._labels.scheme
        if scheme.points != ANATOMICAL or names == scheme.point_names:
            return False
        with suppress(EarLabError):  # Names that are blank or alike make no scheme.
            self._labels.scheme = replace(scheme, points=[Landmark(name) for name in names])
            return True
        return False


def plan_import(
    labels: Labels,
    source: PathLike | LabelFiles,
    format: str | None = None,
    images: PathLike | None = None,
    ear_classes: Sequence[str] | None = None,
    progress: Progress = silent,
) -> ImportPlan:
    """Work out an import without changing anything, so that a user can look at it first.

    The parameters are those of `import_labels`.

    Returns
    -------
    ImportPlan
        Its `report` says what would happen, and its `apply` does it.
    """
    files = source if isinstance(source, LabelFiles) else read_labels(source, format, progress)
    plan = ImportPlan(labels, files, images, ear_classes, progress)
    _ = plan.report  # It is slow, so work it out in the caller's job.
    return plan


def import_labels(
    labels: Labels,
    source: PathLike | LabelFiles,
    format: str | None = None,
    images: PathLike | None = None,
    replace: bool = False,
    progress: Progress = silent,
    ear_classes: Sequence[str] | None = None,
) -> Imported:
    """Merge label files into a workspace's labels, as one undo step.

    A malformed file changes nothing.

    Parameters
    ----------
    labels : Labels
        A workspace's `labels`.
    source : path
        A label file, or a folder of them.
    format : str, optional
        A name in `FORMATS`. By default, the files' structure tells.
    images : path, optional
        The images' folder, if they are not beside the labels.
    replace : bool
        Where the files and the workspace disagree, whether to take the files' label.
    progress : callable
        Hears of each step, and can cancel.
    ear_classes : sequence of str, optional
        The classes that are ears. By default, their names tell.

    Returns
    -------
    Imported
        What was done.
    """
    files = source if isinstance(source, LabelFiles) else read_labels(source, format, progress)
    return ImportPlan(labels, files, images, ear_classes, progress).apply(replace, progress)


def _prepared(new: Sequence[Label], own: Annotation, names: Spellings) -> list[Label]:
    """Return labels with the workspace's spelling of each subject, and no shape that it has."""
    known = other_shapes(own)
    prepared = []
    for label in new:
        if label.subject and (subject := names.resolve(label.subject)) != label.subject:
            label = replace(label, subject=subject or None)
        if label.shapes and known:
            unknown = [x for x in label.shapes if not any(_alike(x, old) for old in known)]
            label = replace(label, shapes=tuple(unknown))
        prepared.append(label)
    return prepared


def _alike(first: OtherShape, second: OtherShape) -> bool:
    """Say whether two shapes are one, which another format may have rounded or made a box."""
    if first.name != second.name or "tag" in (first.kind, second.kind):
        return first == second
    return bool(np.abs(np.subtract(of_other(first).box(), of_other(second).box())).max() <= 1)


def _without_classes(labels: Annotation, ears: set[str]) -> Annotation:
    """Return labels without the shapes that an earlier import did not take for ears."""
    if not any(shape.name in ears for shape in other_shapes(labels)):
        return labels
    return tuple(
        replace(label, shapes=tuple(x for x in label.shapes if x.name not in ears))
        for label in labels
    )


def _count_ears(labels: Annotation) -> int:
    return sum(bool(label.ellipse) and label.is_truth for label in labels)
