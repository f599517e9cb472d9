"""Endless work for a process that is about to be killed, each with a check of what it left.

Round `n` of a job is acknowledged when it returns. The check is given the last such `n`.
"""

from dataclasses import replace
from itertools import count
from unittest.mock import patch

from earlab.core.files import shipped
from earlab.core.locate import training
from earlab.workspace import Workspace
from earlab.workspace.formats.importing import import_labels
from earlab.workspace.formats.manifest import read_manifest, write_manifest
from earlab.workspace.labels import Label

SAMPLES = read_manifest(shipped("sample_data") / "manifest.csv")[:6]


def edit(workspace, n):
    [image_id] = workspace.images.add([SAMPLES[0].image])
    workspace.labels.put(image_id, [Label(SAMPLES[0].ellipse, subject=str(n), origin="imported")])


def check_edit(workspace, n):
    [sample] = workspace.labels.samples()
    assert int(sample.subject) in (n, n + 1)


def import_(workspace, n):
    file = workspace.folder.parent / "labels.csv"
    write_manifest(file, [replace(sample, subject=str(n)) for sample in SAMPLES], force=True)
    import_labels(workspace.labels, file, replace=True)


def check_import(workspace, n):
    subjects = [int(sample.subject) for sample in workspace.labels.samples()]
    assert subjects in ([n] * len(SAMPLES), [n + 1] * len(SAMPLES))


def enrol(workspace, n):
    workspace.gallery.enroll([replace(sample, subject=str(n)) for sample in SAMPLES[:2]])
    if str(n - 2) in workspace.gallery.subjects():
        workspace.gallery.delete([str(n - 2)])


def check_enrol(workspace, n):
    gallery = workspace.gallery
    assert gallery.subjects()[str(n)] == 2 and str(n - 2) not in gallery.subjects()
    enrol(workspace, n + 1)  # Resumes.
    assert gallery.subjects() == {str(n + 1): 2, str(n): 2}
    assert all(gallery.picture(entry).pixels.size for entry in gallery.entries())
    assert workspace.store.value("SELECT count(*) FROM gallery_templates") == len(gallery)


def train(workspace, n):
    with patch.multiple(training, _STARTS=200, _VIEW_BYTES=3_000_000):  # For a short round.
        locator = training.train_locator(SAMPLES, training.CascadeSettings(2, restarts=n + 1))
    workspace.models.adopt("locator", locator)


def check_train(workspace, n):
    assert workspace.locator().starts.shape[1] in (n + 1, n + 2)


JOBS = {
    "editing": (edit, check_edit),
    "importing": (import_, check_import),
    "enrolling": (enrol, check_enrol),
    "training": (train, check_train),
}


def work_until_killed(job, folder, acknowledge):
    workspace = Workspace(folder)
    for n in count():
        JOBS[job][0](workspace, n)
        acknowledge.send(n)
