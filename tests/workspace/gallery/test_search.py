import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from earlab.core.errors import EarLabError
from earlab.core.imaging.load import load_image, save_image
from earlab.core.match import find_matcher, load_matcher
from earlab.core.normalize import normalize
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.gallery import EarFilter, Probe, search, shard
from earlab.workspace.gallery.table import ranking_csv


def probe_of(sample):
    return Probe(load_image(sample.image), sample.ear)


def scores(ranking):
    return {candidate.subject: candidate.score for candidate in ranking.candidates}


def test_scores_are_the_matchers_own_best_first(workspace, gallery, people):
    matcher = workspace.matcher()
    templates = [matcher.template(*probe_of(sample)) for sample in people]
    direct = matcher.scores(templates[2], templates)
    ranking = gallery.search(probe_of(people[2]), top=4)
    best = np.argsort(-direct)[:4]
    assert list(scores(ranking)) == [people[at].subject for at in best]
    assert list(scores(ranking).values()) == pytest.approx(direct[best])
    assert (ranking.candidates[0].image, ranking.stands_out) == (people[2].image, True)


def test_a_bare_image_is_located_first(gallery, people):
    assert gallery.search(load_image(people[3].image)).candidates[0].subject == "R04"
    assert gallery.search(np.zeros((200, 200), np.uint8)).candidates == []


def test_nobody_stands_out_for_noise(gallery):
    noise = np.random.default_rng(0).integers(256, size=(180, 120), dtype=np.uint8)
    assert gallery.search(Probe(noise, None)).stands_out is False


def test_an_opposite_ear_is_found_and_marked(gallery, people):
    image, ear, _ = probe_of(people[1])
    mirrored = replace(ear, cx=image.shape[1] - ear.cx, angle=-ear.angle, side="right")
    same, other = (
        gallery.search(x).candidates[0]
        for x in (Probe(image, ear), Probe(image[:, ::-1], mirrored))
    )
    assert (same.opposite, other.opposite, other.subject) == (False, True, "R02")
    assert other.score == pytest.approx(same.score, rel=0.05)


def test_a_candidate_is_shown_by_an_ear_of_the_probes_side_unless_the_other_is_far_closer(
    gallery, people, tmp_path
):
    image, ear, _ = probe_of(people[1])
    mirrored = replace(ear, cx=image.shape[1] - ear.cx, angle=-ear.angle, side="right")
    save_image(path := tmp_path / "right.png", image[:, ::-1])
    nudged = replace(mirrored, cx=mirrored.cx + 1)
    gallery.enroll([Sample(path, "R02", "right", nudged)])
    (first,) = gallery.search(Probe(image[:, ::-1], mirrored), top=1).candidates
    assert (first.image.name, first.opposite) == ("right.png", False)
    gallery.merge(["R02", "R03"], "both")
    image, ear, _ = probe_of(people[2])
    mirrored = replace(ear, cx=image.shape[1] - ear.cx, angle=-ear.angle, side="right")
    (first,) = gallery.search(Probe(image[:, ::-1], mirrored), top=1).candidates
    assert (first.image, first.opposite) == (people[2].image, True)


def test_probes_together_score_their_mean(gallery, people):
    probes = [probe_of(sample) for sample in people[:2]]
    first, second = (scores(gallery.search(probe)) for probe in probes)
    mean = {name: (first[name] + second[name]) / 2 for name in first}
    assert scores(gallery.search(probes)) == pytest.approx(mean)


def test_what_lies_under_paint_does_not_count(gallery, people):
    image, ear, _ = probe_of(people[0])
    covered, with_hair = np.zeros(image.shape[:2], np.uint8), image.copy()
    covered[: int(ear.cy) - 20], with_hair[: int(ear.cy) - 25] = 1, 0
    plain, hairy = (scores(gallery.search(Probe(x, ear, covered))) for x in (image, with_hair))
    assert hairy == pytest.approx(plain)
    with pytest.raises(EarLabError, match="only the default method"):
        gallery.search(Probe(image, ear, covered), method="lbp-nn")


@pytest.mark.parametrize("method", ["default", "hog-nn"])
def test_the_probes_own_file_can_be_left_out(gallery, people, method):
    ranking = gallery.search(probe_of(people[0]), method=method, leave_out=[people[0].image])
    assert sorted(scores(ranking)) == ["R02", "R03", "R04", "R05", "R06"]
    assert gallery.search(probe_of(people[0]), method=method).candidates[0].subject == "R01"


@pytest.mark.parametrize("method", ["default", "bsif-svm"])
def test_whole_images_need_no_ear(workspace, people, tmp_path, method):
    strips = [Sample(tmp_path / f"{sample.subject}.png", sample.subject) for sample in people]
    for strip, sample in zip(strips, people, strict=True):
        save_image(strip.image, normalize(load_image(sample.image), sample.ear, 180)[..., 0])
    workspace.gallery.enroll(strips, whole=True)
    results = workspace.gallery.search_files([x.image for x in strips], 1, method, whole=True)
    found = [(result.ear, *scores(result.ranking)) for _, result in results]
    assert found == [(None, sample.subject) for sample in people]


def test_the_shortlist_widens_until_it_holds_enough_people(gallery, people, workspace, monkeypatch):
    exhaustive = scores(gallery.search(probe_of(people[4]), top=3))
    monkeypatch.setattr(shard, "SHORTLIST", 1)
    with Workspace(workspace.folder) as again:
        assert scores(again.gallery.search(probe_of(people[4]), top=3)) == pytest.approx(exhaustive)


def test_a_subjects_score_counts_ears_that_missed_the_shortlist(
    gallery, people, workspace, monkeypatch
):
    gallery.merge([person.subject for person in people[2:5]], people[4].subject)
    exhaustive = scores(gallery.search(probe_of(people[4]), top=1))
    monkeypatch.setattr(shard, "SHORTLIST", 1)
    monkeypatch.setattr(search, "_RUNNERS_UP", 0)
    with Workspace(workspace.folder) as again:
        assert scores(again.gallery.search(probe_of(people[4]), top=1)) == pytest.approx(exhaustive)


def test_a_search_sees_what_another_process_changed(workspace, gallery, people):
    probe = probe_of(people[0])
    gallery.search(probe)
    with Workspace(workspace.folder) as other:
        other.gallery.delete(["R01"])
        assert "R01" not in scores(gallery.search(probe))
        other.gallery.enroll([replace(people[0], subject="back")])
        assert gallery.search(probe).candidates[0].subject == "back"
        other.gallery.rename("back", "again")
        assert gallery.search(probe).candidates[0].subject == "again"


def test_templates_follow_the_matcher_even_if_a_photo_has_gone(workspace, gallery, people):
    probe, shipped = probe_of(people[0]), workspace.matcher()
    templates = [probe_of(sample) for sample in people]
    before = scores(gallery.search(probe))
    workspace.models.adopt("matcher", replace(shipped, cohort=shipped.cohort[::3]))
    people[1].image.unlink()
    shutil.copyfile(people[0].image, people[2].image)  # Another photo under the same name.
    other = workspace.matcher()
    expected = other.scores(other.template(*probe), [other.template(*x) for x in templates])
    after = scores(gallery.search(probe))
    assert after["R01"] == pytest.approx(expected[0]) != before["R01"]
    assert [after[x.subject] for x in people] == pytest.approx(expected, abs=0.5)
    assert (
        workspace.store.value("SELECT count(*) FROM gallery_templates WHERE model != ?", [other.id])
        == 0
    )
    workspace.models.adopt("matcher", None)
    assert scores(gallery.search(probe))["R01"] == pytest.approx(before["R01"])


def test_an_empty_gallery_says_so(workspace, people):
    with pytest.raises(EarLabError, match="gallery is empty"):
        workspace.gallery.search(probe_of(people[0]))


@pytest.mark.parametrize("method", ["default", "lbp-nn"])
def test_a_ranking_says_what_made_it(workspace, gallery, people, method):
    probe = probe_of(people[0])
    ranking = gallery.search(probe, method=method, leave_out=[people[0].image])
    assert (ranking.method, ranking.size, ranking.people) == (method, 5, 5)
    assert ranking.model_id == find_matcher(method, workspace.matcher()).id
    assert ranking.probes[0] is probe
    assert ranking.strangers.tolist() == list(scores(ranking).values())[1:]


@pytest.mark.parametrize(("method", "shortlist"), [("default", 99), ("default", 1), ("hog-nn", 99)])
def test_a_filter_narrows_the_search(gallery, people, monkeypatch, method, shortlist):
    monkeypatch.setattr(shard, "SHORTLIST", shortlist)
    described = [replace(x, attributes={"Sex": "FM"[n % 2]}) for n, x in enumerate(people)]
    assert gallery.enroll(described).already == 6  # They were enrolled with other attributes.
    assert gallery.attributes()["Sex"] == ["F", "M"]

    def search_among(*conditions):
        return gallery.search(probe_of(people[0]), method=method, among=EarFilter(*conditions))

    ranking = search_among("left", {"sex": "m"})
    assert (sorted(scores(ranking)), ranking.people) == (["R02", "R04", "R06"], 3)
    assert ranking.among == "left ears, sex = m" and search_among("right").candidates == []


def test_a_candidate_opens_to_all_their_ears(workspace, gallery, people):
    gallery.merge(["R01", "R02", "R03"], "R01")
    ranking = gallery.search(probe_of(people[1]))
    matches = gallery.matches(ranking, ranking.candidates[0])
    matcher = workspace.matcher()
    direct = matcher.scores(
        ranking.templates[0], [matcher.template(*probe_of(x)) for x in people[:3]]
    )
    assert [each.score for each in matches] == pytest.approx(sorted(direct, reverse=True))
    itself, other = (gallery.explain(ranking, each.entry).agreement for each in matches[:2])
    assert np.nanmean(itself) > 0.9 > np.nanmean(other)


def test_the_table_keeps_names_from_becoming_formulas(gallery, people):
    gallery.rename("R01", "=1+1")
    ranking = gallery.search(probe_of(people[0]), top=2)
    first, second = csv.DictReader(ranking_csv(ranking, ["a.jpg"]).decode("utf-8-sig").splitlines())
    assert (first["subject"], first["probe"], second["rank"]) == ("'=1+1", "a.jpg", "2")
    assert float(second["score"]) == pytest.approx(ranking.candidates[1].score, abs=1e-4)


def test_an_onnx_embedding_can_be_the_workspaces_matcher(workspace, gallery, people, tmp_path):
    onnx = pytest.importorskip("onnx")
    graph = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        pixels (float[1, 1, 24, 16] x) => (float[1, 384] y) {
            mean = ReduceMean(x)
            centred = Sub(x, mean)
            y = Flatten(centred)
        }"""
    )
    onnx.save(graph, tmp_path / "own.onnx")
    workspace.models.adopt("matcher", load_matcher(tmp_path / "own.onnx"))
    report = gallery.enroll([replace(people[2], subject="Twin")])
    assert [(x.first.subject, x.second.subject) for x in report.doubles] == [("R03", "Twin")]
    ranking = gallery.search(probe_of(people[1]))
    assert (ranking.candidates[0].subject, ranking.model_id) == ("R02", workspace.matcher().id)
    assert ranking.candidates[0].score == pytest.approx(1, abs=1e-4)
