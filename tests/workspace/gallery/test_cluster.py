import os
import shutil
import signal

import pytest

from earlab.core.errors import EarLabError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image
from earlab.workspace import Workspace, executors
from earlab.workspace.formats.manifest import read_manifest
from earlab.workspace.gallery import GalleryGroup, Probe

distributed = pytest.importorskip("distributed")


def local_cluster(workers):
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )


def test_a_cluster_that_loses_a_worker_stores_what_threads_do(workspace, people, tmp_path):
    samples = read_manifest(shipped("sample_data") / "manifest.csv")[:24]
    people[0].image.write_bytes(b"")
    killed = []
    with local_cluster(2) as cluster:

        def kill_one(step):
            if step.what == "Enrolling" and step.done == 3:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

        address = cluster.scheduler_address
        report = workspace.gallery.enroll([*samples, people[0]], False, kill_one, address)
    assert killed and report.summary() == "Enrolled 24 ears; 1 failed."
    assert report.failed[0].cause == "the file is empty"
    with Workspace(tmp_path / "threads") as local:
        local.gallery.enroll(samples)
        query = "SELECT subject, template FROM gallery JOIN gallery_templates ON id = ear_id"
        assert workspace.store.rows(query) == local.store.rows(query)


def test_a_cluster_with_no_workers_or_no_scheduler_is_named(workspace, people, monkeypatch):
    monkeypatch.setattr(executors, "CONNECT_S", 0.5)
    with local_cluster(0) as cluster:
        address = cluster.scheduler_address
        with pytest.raises(EarLabError, match=r"has no workers|cannot reach"):
            workspace.gallery.enroll(people, cluster=address)
    with pytest.raises(EarLabError, match="cannot reach a Dask scheduler"):
        workspace.gallery.enroll(people, cluster=address)


def test_a_search_on_a_cluster_outlives_a_worker_but_not_a_shard(shards, whole, people):
    probe = Probe(load_image(people[0].image), people[0].ear)

    def scores(gallery):
        return {each.subject: each.score for each in gallery.search(probe).candidates}

    with local_cluster(2) as cluster, GalleryGroup(shards, cluster.scheduler_address) as group:
        assert scores(group) == pytest.approx(scores(whole))
        os.kill(cluster.workers[0].pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        assert scores(group) == pytest.approx(scores(whole))
        shutil.rmtree(shards[1])
        with pytest.raises(EarLabError, match="south"):
            scores(group)
