"""The workspace that a first start opens, made from the rendered people that ship with EarLab."""

from earlab.core.files import shipped
from earlab.core.progress import Progress, silent
from earlab.workspace import Workspace
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.labels import Label, Labels

_FILLED = "sample filled"


def fill_sample(workspace: Workspace, progress: Progress = silent) -> None:
    """List, label and enrol the sample, once. The probes come first, and are left unlabelled."""
    data = shipped("sample_data")
    if workspace.store.setting(_FILLED):
        workspace.images.relink(data)  # EarLab may have been installed again elsewhere.
        return
    samples = read_manifest(data / "manifest.csv")
    workspace.images.add([data / "probes"])
    ids = workspace.images.add((sample.image for sample in samples), progress)
    labels = {
        image_id: (Label(sample.ellipse, sample.side, sample.subject, origin="imported"),)
        for image_id, sample in zip(ids, samples, strict=True)
        if not workspace.labels.get(image_id)
    }
    # Under its own author, so that the user's first Undo does not take the labels away.
    Labels(workspace, "EarLab's renderer").put_many(labels, "Label the sample")
    workspace.gallery.enroll(samples, progress=progress)
    workspace.store.set_setting(_FILLED, 1)
