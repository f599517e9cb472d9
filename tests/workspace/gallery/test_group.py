"""Several workspaces, searched as one."""

import shutil
from dataclasses import replace

import pytest

from earlab.core.errors import EarLabError, FileError
from earlab.core.imaging.load import load_image
from earlab.workspace import Workspace
from earlab.workspace.gallery import GalleryGroup, Probe, shard


def listed(ranking):
    return [(x.subject, x.image, pytest.approx(x.score, abs=1e-5)) for x in ranking.candidates]


@pytest.mark.parametrize(("shortlist", "method"), [(100, "default"), (1, "default"), (9, "hog-nn")])
def test_the_ranking_is_that_of_one_gallery(shards, whole, people, monkeypatch, shortlist, method):
    probe = Probe(load_image(people[0].image), people[0].ear)
    expected = whole.search(probe, method=method)
    monkeypatch.setattr(shard, "SHORTLIST", shortlist)
    with GalleryGroup([*shards, shards[0]]) as group:
        ranking = group.search(probe, method=method)
    assert listed(ranking) == listed(expected) and ranking.size == 6
    assert ranking.candidates[0].workspace == shards[0]


def test_a_missing_or_empty_shard_is_an_error(shards, people, tmp_path):
    Workspace(tmp_path / "empty").close()
    with (
        GalleryGroup([*shards, tmp_path / "empty"]) as group,
        pytest.raises(FileError, match="empty"),
    ):
        group.search_files([people[0].image])
    shutil.rmtree(shards[1])
    with pytest.raises(FileError, match="not a workspace"):
        GalleryGroup(shards)


def test_scores_of_two_matchers_are_not_merged(shards, people):
    with Workspace(shards[1]) as other:
        shipped = other.matcher()
        other.models.adopt("matcher", replace(shipped, cohort=shipped.cohort[::3]))
    with GalleryGroup(shards) as group, pytest.raises(EarLabError, match="another matcher"):
        group.search_files([people[0].image])
