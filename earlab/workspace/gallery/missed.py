"""The images that enrolment left for the user: no ear was found, or it is unclear which to take."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from earlab.core.names import same_name
from earlab.core.sample import Sample

if TYPE_CHECKING:
    from earlab.workspace import Workspace


class MissedImage(NamedTuple):
    """An image that waits to be enrolled.

    Attributes
    ----------
    sample : Sample
        It has an ellipse once the user has labelled the subject's ear.
    unclear : str or None
        Why the user has to choose among its ears; None if it has none that could be found.
    """

    sample: Sample
    unclear: str | None

    def __str__(self) -> str:
        return f"{self.sample.image}: {self.unclear or 'no ear was found'}"


def read_missed(workspace: "Workspace") -> list[MissedImage]:
    """Return the waiting images, but for those that are labelled as having no ear."""
    rows = workspace.store.rows(
        "SELECT image_id, subject, unclear, attributes FROM gallery_missed ORDER BY image_id"
    )
    ids = [row["image_id"] for row in rows]
    statuses = workspace.labels.statuses(ids)
    changed = workspace.images.changed(statuses)
    missed = []
    for image_id, subject, unclear, attributes in rows:
        path = workspace.images.path(image_id)
        sample = Sample(path, subject, attributes=json.loads(attributes or "{}"))
        if image_id in statuses and image_id not in changed:
            if statuses[image_id] == "no ear":
                continue
            if drawn := _labelled_ears(workspace, image_id, sample):
                missed += [MissedImage(each, unclear) for each in drawn]
                continue
        missed.append(MissedImage(sample, unclear))
    return missed


def _labelled_ears(workspace: "Workspace", image_id: int, sample: Sample) -> list[Sample]:
    """Return the labels that bear the subject's name, or else the only one that bears none."""
    ears = [label for label in workspace.labels.get(image_id) if label.is_truth and label.ellipse]
    named = [x for x in ears if x.subject and same_name(x.subject, sample.subject or "")]
    nameless = [label for label in ears if not label.subject]
    chosen = named or (nameless if len(nameless) == 1 else [])
    return [replace(sample, side=label.side, ellipse=label.ellipse) for label in chosen]
