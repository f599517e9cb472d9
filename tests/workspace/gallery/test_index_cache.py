"""The index on disk is only a cache."""

import shutil

import pytest

from earlab.core.imaging.load import load_image
from earlab.core.match.index import VectorIndex
from earlab.workspace import Workspace
from earlab.workspace.gallery import Probe, index_cache, shard


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(index_cache, "FEWEST_FILED", 1)
    monkeypatch.setattr(shard, "SHORTLIST", 2)


@pytest.fixture
def search(workspace, gallery, people):
    def in_a_new_process(read_only=False):
        with Workspace(workspace.folder, read_only=read_only) as again:
            ranking = again.gallery.search(Probe(load_image(people[2].image), people[2].ear))
            return [(each.subject, each.score) for each in ranking.candidates]

    return in_a_new_process


def files(workspace):
    return [path for path in (workspace.folder / "index").rglob("*") if path.is_file()]


def test_a_later_search_reads_the_file_and_not_the_database(workspace, search, monkeypatch):
    first = search()
    monkeypatch.setattr(index_cache, "_read_vectors", None)
    assert search() == first and len(files(workspace)) == 1


@pytest.mark.parametrize(
    "spoil",
    [lambda data: data[:500], lambda data: data[:200] + bytes(len(data) - 200), lambda _: b""],
)
def test_a_spoilt_file_is_made_again(workspace, search, spoil):
    first = search()
    (file,) = files(workspace)
    whole = file.read_bytes()
    file.write_bytes(spoil(whole))
    assert search(read_only=True) == first and file.read_bytes() != whole
    assert search() == first and file.read_bytes() == whole


def test_the_folder_can_be_removed(workspace, search):
    first = search()
    shutil.rmtree(workspace.folder / "index")
    assert search(read_only=True) == first and files(workspace) == []
    assert search() == first


def test_a_database_from_a_backup_does_not_trust_a_later_index(workspace, gallery, search):
    first = search()
    backup = workspace.store.path.read_bytes()
    gallery.delete(["R03"])
    assert "R03" not in dict(search())
    workspace.close()
    workspace.store.path.write_bytes(backup)
    assert search() == first


def test_nothing_of_a_deleted_person_stays_even_in_what_a_kill_left(workspace, gallery, search):
    search()
    (file,) = files(workspace)
    codes = VectorIndex.from_bytes(file.read_bytes(), 6).codes[2].tobytes()
    shutil.copyfile(file, file.with_name(".earlab-0123456789ab.partial"))
    gallery.delete(["R03"])
    assert files(workspace) == []
    assert len(search()) == 5 and codes not in files(workspace)[0].read_bytes()


def test_ears_in_several_segments_are_all_searched(workspace, gallery, people, search):
    first = search()
    gallery.delete(["R03"])
    with workspace.store.transaction() as db:
        db.execute("UPDATE sqlite_sequence SET seq = 70000 WHERE name = 'gallery'")
    gallery.enroll(people)
    assert search() == first and len(files(workspace)) == 2
