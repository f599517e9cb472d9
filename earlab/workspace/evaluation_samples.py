"""What a workspace offers an evaluation."""

from collections import defaultdict
from dataclasses import replace

from earlab.core.sample import Sample
from earlab.workspace.workspace import Workspace


def workspace_samples(workspace: Workspace) -> list[Sample]:
    """Return the checked labels, "no ear" among them, and the enrolled images that have none.

    A label with no subject takes the gallery's. An enrolled ear's ellipse may be a locator's, so it
    is not taken as the truth. A photo that has changed since it was labelled or enrolled is left
    out, as it may show somebody else.
    """
    entries = workspace.gallery.entries()
    photos = {entry.image for entry in entries}
    listed = {image.id: image.path for image in workspace.images if image.path in photos}
    current = workspace.images.current_sha256(listed)
    hashes = {path: current.get(image_id) for image_id, path in listed.items()}
    enrolled = [entry for entry in entries if hashes.get(entry.image) in (entry.sha256, None)]
    names = defaultdict(set)
    for entry in enrolled:
        names[entry.image].add(entry.subject)
    samples = []
    for sample in workspace.labels.samples(no_ear=True):
        if not sample.subject and len(names[sample.image]) == 1:
            samples.append(replace(sample, subject=min(names[sample.image])))
        else:
            samples.append(sample)
    labelled = {sample.image for sample in samples}
    others = [replace(entry.sample, ellipse=None) for entry in enrolled]
    others += workspace.gallery.missed()
    return samples + [sample for sample in others if sample.image not in labelled]
