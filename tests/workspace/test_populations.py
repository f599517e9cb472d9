"""Reference populations, and comparisons against them, on the sample's rendered people."""

import hashlib
import json
import shutil
import zipfile
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

import earlab
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import shipped
from earlab.core.imaging.load import load_image, save_image
from earlab.core.imaging.warp import fit_within
from earlab.core.likelihood.calibration import load_calibration
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.population import Population
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.core.match import load_matcher, shipped_matcher
from earlab.core.sample import Sample
from earlab.workspace import Workspace
from earlab.workspace.cases import weighing
from earlab.workspace.formats.manifest import read_manifest

DATA, HERE = shipped("sample_data"), Path(__file__).parent
GALLERY = {row.image.stem: row for row in read_manifest(DATA / "manifest.csv")}
PEOPLE = [row for name, row in GALLERY.items() if name.endswith("left")]
PEOPLE += read_manifest(DATA / "case" / "strangers.csv")
PROBE = replace(read_manifest(DATA / "probes.csv")[0], subject=None)  # It shows R03.
R03 = [row for row in GALLERY.values() if row.subject == "R03"]


@pytest.fixture(scope="module")
def frozen(tmp_path_factory):
    with Workspace(tmp_path_factory.mktemp("frozen")) as workspace:
        workspace.populations.freeze(PEOPLE, "Rendered people.")
    return workspace.folder


@pytest.fixture
def workspace(frozen, tmp_path):
    with Workspace(shutil.copytree(frozen, tmp_path / "workspace")) as opened:
        yield opened


def evidence(sample, **more):
    return [EvidenceEar(load_image(sample.image), sample.ear, sample.image.name, **more)]


def test_a_set_gives_one_ratio_that_names_its_population_and_its_ears(workspace):
    result, population = (
        earlab.compare(PROBE.image, R03, workspace),
        workspace.populations.current(),
    )
    assert result.log10_lr > 1 and "Population: Rendered people." in result.sentences()
    assert result.population_id == hashlib.sha256(population.data).hexdigest()
    assert [used.name for used in result.ears] == [x.image.name for x in (PROBE, *R03)]
    assert sum(used.share for used in result.ears) == pytest.approx(2)
    assert len(result.strangers) == len(PEOPLE) - 1 and max(result.strangers) < result.score
    assert LikelihoodRatio.from_json(json.loads(json.dumps(result.to_json()))) == result
    others = [row for row in GALLERY.values() if row.subject == "R12"]
    assert earlab.compare(PROBE, others, workspace).log10_lr < 0


def test_a_party_is_left_out_by_name_by_file_by_a_copy_or_through_the_gallery(workspace, tmp_path):
    def left_out(reference):
        places = earlab.compare(PROBE, reference, workspace).left_out
        return [workspace.populations.current().subjects[place] for place in places]

    turned = GALLERY["R05-left-turned"]
    save_image(tmp_path / "copy.jpg", fit_within(load_image(GALLERY["R05-left"].image), 700))
    assert left_out(turned.image) == []
    assert left_out(replace(turned, subject=" r05")) == ["R05"]
    assert left_out(GALLERY["R05-left"].image) == left_out(tmp_path / "copy.jpg") == ["R05"]
    workspace.gallery.enroll([replace(x, subject="Anna") for x in (turned, GALLERY["R05-left"])])
    assert left_out(turned.image) == ["R05"]


def test_leaving_a_party_out_is_as_if_they_had_never_been_in(workspace):
    before = earlab.compare(PROBE, R03, workspace)
    workspace.populations.remove_subjects(["R03"])
    after = earlab.compare(PROBE, R03, workspace)
    assert (after.score, after.left_out) == (pytest.approx(before.score), ())


def test_deleting_a_person_leaves_no_trace_and_says_what_can_no_longer_be_replayed(workspace):
    sides = evidence(PROBE), evidence(R03[0])
    logged, old = weighing.weigh(workspace, *sides), workspace.populations.current()
    assert weighing.replay(workspace, logged, *sides, load_matcher()) == pytest.approx(logged.score)
    [picture] = [ear.picture for ear in old.ears if ear.subject == "R09"]
    [note] = workspace.populations.remove_subjects(["r09"])
    assert old.id[:16] in note and workspace.populations.current_id()[:16] in note
    for path in (workspace.folder / "populations").iterdir():
        assert old.id not in path.name and b'"R09"' not in path.read_bytes()
        assert picture not in path.read_bytes()
    assert weighing.replay(workspace, logged, *sides, load_matcher()) is None
    [note] = workspace.populations.remove_subjects(old.subjects[:12])
    assert "make a new one" in note and workspace.populations.current() is None


def test_it_survives_a_change_of_matcher_and_a_damaged_cache(workspace):
    before = earlab.compare(PROBE, R03, workspace)
    workspace.models.adopt("matcher", load_matcher(HERE / "format-1-files" / "matcher.npz"))
    other = earlab.compare(PROBE, R03, workspace)
    assert other.population_id == before.population_id and other.score != before.score
    assert "another matcher" in other.withheld
    workspace.models.adopt("matcher", None)
    for path in (workspace.folder / "populations").glob("*.npz"):
        path.write_bytes(b"cut short")
    assert earlab.compare(PROBE, R03, workspace) == before


def test_a_changed_file_is_refused(workspace):
    [path] = (workspace.folder / "populations").glob("*.zip")
    path.write_bytes(path.read_bytes().replace(b"Rendered", b"Selected") + b" ")
    with pytest.raises(FileError, match="changed since it was frozen"):
        earlab.compare(PROBE, R03, workspace)


def test_its_file_is_a_plain_archive_and_damage_is_named(workspace):
    population = workspace.populations.current()
    assert len(zipfile.ZipFile(BytesIO(population.data)).namelist()) == len(PEOPLE) + 1
    assert Population.freeze(population.description, population.ears).id == population.id
    for data in (b"", population.data[:-50], population.data.replace(b'"ears"', b'"eyes"')):
        with pytest.raises(EarLabError, match="damaged"):
            Population.from_bytes(data)


def test_too_few_people_are_refused_or_get_no_ratio(workspace):
    with pytest.raises(EarLabError, match="30 or more people"):
        workspace.populations.freeze([*PEOPLE[:3], *R03], "Too few.")
    parties = [row.subject for row in PEOPLE[:14]]
    result = weighing.weigh(workspace, evidence(PROBE), evidence(R03[0]), parties)
    assert result.score > 0 and "fewer than 25 people" in result.withheld


def test_references_unlike_the_population_get_no_ratio(workspace, tmp_path):
    save_image(tmp_path / "grey.png", load_image(R03[0].image).mean(axis=2).astype(np.uint8))
    grey = replace(R03[0], image=tmp_path / "grey.png")
    assert "plainly unlike" in earlab.compare(PROBE, grey, workspace).withheld
    assert earlab.compare(grey, PROBE, workspace).withheld is None


def test_what_an_examiner_finds_wrong_only_weakens_the_ratio(workspace):
    def weigh(**rating):
        return weighing.weigh(workspace, evidence(PROBE, **rating), evidence(R03[0]))

    assert weigh(occlusion="partial").log10_lr / weigh().log10_lr == pytest.approx(0.75)
    assert "heavily occluded" in weigh(occlusion="heavy").withheld
    assert "unsuitable" in weigh(suitability="unsuitable").withheld
    covered = np.zeros(load_image(PROBE.image).shape[:2], np.uint8)
    covered[: round(PROBE.ear.cy) + 10] = 1
    assert weigh(covered=covered).log10_lr is not None
    covered[: round(PROBE.ear.cy + 0.3 * PROBE.ear.semi_major)] = 1
    assert "over 60% of the ear" in weigh(covered=covered).withheld
    with pytest.raises(EarLabError, match="none, partial, heavy"):
        weigh(occlusion="more than half covered")


def test_without_a_population_the_ratio_is_cautious_and_says_so():
    result = earlab.compare(R03[0], R03)
    assert result.fallback and result.log10_lr <= 2 and result.population_id is None
    assert earlab.compare(PROBE, GALLERY["R03-right"]).opposite


def test_an_image_with_no_ear_is_listed_and_the_rest_are_weighed(tmp_path):
    save_image(blank := tmp_path / "blank.png", np.full((90, 90), 128, np.uint8))
    result = earlab.compare([blank, PROBE], R03[0])
    assert result.score == earlab.compare(PROBE, R03[0]).score
    assert str(result.ears[1]) == "blank.png: left out, as no ear was found"
    assert earlab.compare(PROBE, Sample(blank)).withheld == "no ear was found in blank.png"
    with pytest.raises(EarLabError, match="from 1 to 100"):
        earlab.compare([], PROBE)


def test_an_ellipse_with_no_side_is_weighed_as_its_located_side():
    first, second = GALLERY["R01-right"], GALLERY["R01-right-turned"]
    assert earlab.compare(replace(first, side=None), second) == earlab.compare(first, second)


def test_a_calibration_of_the_first_release_gives_the_ratios_that_it_gave_then(workspace):
    workspace.cases.adopt(calibration := load_calibration(HERE / "calibration-0.1.0.json"))
    for name, score, log10_lr in (("R03-left", 7.970, 0.894), ("R05-left", 1.047, -0.22)):
        result = earlab.compare(PROBE, GALLERY[name], workspace)
        assert result.score == pytest.approx(score, abs=0.2)
        assert result.log10_lr == pytest.approx(log10_lr, abs=0.04)
        assert weighing.basis(workspace) == (calibration.matcher, result.calibration_id, None)
    sides, matcher = (evidence(PROBE), evidence(GALLERY[name])), shipped_matcher(result.matcher_id)
    assert weighing.replay(workspace, LikelihoodRatio(score), *sides, matcher) == result.score
    assert "only single images" in earlab.compare(PROBE, R03, workspace).withheld
    assert "opposite ears" in earlab.compare(PROBE, GALLERY["R03-right"], workspace).withheld
