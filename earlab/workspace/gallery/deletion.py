"""Deleting people from everything in a workspace but its case logs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from earlab.core.errors import EarLabError, FileError
from earlab.core.names import name_key
from earlab.core.wording import counted
from earlab.workspace.gallery.records import SQL_IN, in_params
from earlab.workspace.gallery.subjects import meant_by, spellings_of
from earlab.workspace.gallery.templates import mark_changed

if TYPE_CHECKING:
    from earlab.workspace import Workspace


@dataclass
class Deletion:
    """What a deletion removed, and what still names the people.

    Attributes
    ----------
    ears : int
        How many ears left the gallery.
    labelled_images : int
        How many images lost a label.
    cases : list of str
        The cases whose logs name one of the people. A log is never rewritten.
    notes : list of str
        What became of reference populations, and what was left for the user to decide.
    """

    ears: int = 0
    labelled_images: int = 0
    cases: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """Return it all as sentences."""
        removed = counted(self.ears, "enrolled ear")
        if self.labelled_images:
            removed += f", and their labels on {counted(self.labelled_images, 'image')}"
        lines = [f"Deleted {removed}.", *self.notes]
        if self.cases:
            lines.append(f"Case logs are never changed. Still named in: {', '.join(self.cases)}.")
        return lines


def delete_people(workspace: "Workspace", subjects: Iterable[str]) -> Deletion:
    """Remove people from the gallery, its index, the labels, their history and the populations."""
    store, report = workspace.store, Deletion()
    typed = [subjects] if isinstance(subjects, str) else list(subjects)
    with store.transaction() as db:
        enrolled = {name: meant_by(store, name) for name in typed}
        stored = in_params(each for meant in enrolled.values() for each in meant)
        ears = db.execute(
            f"DELETE FROM gallery WHERE subject {SQL_IN} RETURNING image_id, sha256", stored
        ).fetchall()
        missed = db.execute(
            f"DELETE FROM gallery_missed WHERE subject {SQL_IN} RETURNING image_id", stored
        ).fetchall()
        former = db.execute(
            f"DELETE FROM gallery_former_names WHERE subject {SQL_IN} RETURNING former", stored
        ).fetchall()
        images = {row["image_id"] for row in [*ears, *missed]} - {None}
        former_names = [name for (name,) in former if not spellings_of(store, name)]
        names = _no_longer_enrolled(workspace, typed, report)
        names += _only_on(workspace, former_names, images, report)
        labelled = {name: workspace.labels.delete_subject(name) for name in names}
        report.ears, report.labelled_images = len(ears), len(set().union(*labelled.values()))
        _unlist(workspace, images.union(*labelled.values()))
        mark_changed(store)
        for name in [*typed, *former_names]:
            report.cases += [x for x in workspace.cases.naming(name) if x not in report.cases]
        for name in typed:
            if not (enrolled[name] or labelled.get(name)):
                _refuse_unless_in_population(workspace, name)
    # Files cannot be rolled back, so this waits until the rest is stored.
    report.notes += workspace.populations.remove_subjects(
        [*names, *(row["sha256"] for row in ears)]
    )
    return report


def delete_ears(workspace: "Workspace", ear_ids: Iterable[int]) -> None:
    """Remove single ears from the gallery and its index."""
    with workspace.store.transaction() as db:
        statement = f"DELETE FROM gallery WHERE id {SQL_IN} RETURNING image_id"
        rows = db.execute(statement, in_params(ear_ids)).fetchall()
        workspace.images.remove_unused(row[0] for row in rows)
        db.execute(
            "DELETE FROM gallery_former_names WHERE NOT EXISTS"
            " (SELECT * FROM gallery WHERE gallery.subject = gallery_former_names.subject)"
        )
        mark_changed(workspace.store)


def purge(workspace: "Workspace") -> None:
    """Write the database afresh, so that no free page holds what was deleted."""
    try:
        workspace.store.purge()
    except FileError as error:
        problem = "deleted, but traces may remain in the file until a later deletion clears them"
        raise EarLabError(f"{problem} ({error.cause})") from error


def _refuse_unless_in_population(workspace: "Workspace", name: str) -> None:
    population = workspace.populations.current()
    if not (population and population.places_of([name])):
        cases = workspace.cases.naming(name)
        where = f", though these cases name them: {', '.join(cases)}" if cases else ""
        raise EarLabError(f"the workspace has no subject {name!r}{where}")


def _no_longer_enrolled(workspace: "Workspace", names: list[str], report: Deletion) -> list[str]:
    """Spare a name's labels while a look-alike, who may be somebody else, is still enrolled."""
    gone = []
    for name in names:
        if others := spellings_of(workspace.store, name):
            report.notes.append(
                f"{others[0]} is still enrolled, and differs from {name} only in letter case. "
                "If it is the same person, delete that name too; their labels then go as well."
            )
        else:
            gone.append(name)
    return gone


def _only_on(
    workspace: "Workspace", former_names: list[str], images: set[int], report: Deletion
) -> list[str]:
    """Return the former names that label no other photos. One that does may be somebody else's."""
    if not former_names:
        return []
    elsewhere = {
        name_key(label.subject or "")
        for image_id, labels in workspace.labels.all().items()
        for label in labels
        if image_id not in images
    }
    for name in former_names:
        if name_key(name) in elsewhere:
            report.notes.append(
                f"Labels under their former name {name} were kept, as it is on other photos too. "
                "If those show the same person, delete that name as well."
            )
    return [name for name in former_names if name_key(name) not in elsewhere]


def _unlist(workspace: "Workspace", image_ids: set[int]) -> None:
    """Take photos off the list that nothing else needs, since a path often holds the name."""
    store, unused = workspace.store, []
    needed = (
        "SELECT EXISTS (SELECT * FROM gallery WHERE image_id = :id)"
        " OR EXISTS (SELECT * FROM gallery_missed WHERE image_id = :id)"
    )
    for image_id in image_ids:
        rounds = store.rows("SELECT round FROM annotations WHERE image_id = ?", [image_id])
        labels = [label for (each,) in rounds for label in workspace.labels.get(image_id, each)]
        if all(label.dismissed for label in labels) and not store.value(needed, {"id": image_id}):
            unused.append(image_id)
    workspace.images.remove(unused)
