"""From the inputs that a result names to its score: for the first time, and to replay it."""

import platform
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from earlab.core.errors import EarLabError
from earlab.core.likelihood.evidence import EvidenceEar
from earlab.core.likelihood.result import LikelihoodRatio
from earlab.core.match import WorkspaceMatcher, load_matcher, shipped_matcher
from earlab.core.names import name_key
from earlab.workspace.cases import weighing
from earlab.workspace.cases.annotations import cover_mask
from earlab.workspace.cases.findings import Inputs, Scoring
from earlab.workspace.cases.stored import StoredCase
from earlab.workspace.cases.worksheet import CLOSED

if TYPE_CHECKING:
    from earlab.workspace import Workspace

Ratings = Mapping[str, Mapping[str, str]]


def weigh(
    case: StoredCase, inputs: Inputs, ratings: Ratings, population: str | None
) -> LikelihoodRatio:
    """Weigh a pair's pictures, with the case's suspects left out of the population."""
    record = case.record
    parties = record.suspects_names() | {exhibit.sha256 for exhibit in record.exhibits.values()}
    questioned, reference = _evidence(case, inputs, ratings)
    return weighing.weigh(case.workspace, questioned, reference, parties, population)


def population_for(case: StoredCase) -> str | None:
    """Return the case's own population, else the workspace's, else one that came with the case."""
    record, populations = case.record, case.workspace.populations
    if chosen := record.population or populations.current_id():
        return chosen
    last = record.models.population if record.models else None
    return last if last and populations.get(last) else None


def replaced_since(case: StoredCase, scoring: Scoring) -> list[str]:
    """Name what the workspace has replaced since a score. The case keeps the score as it was."""
    now, then = weighing.basis(case.workspace), scoring.models
    replaced = {
        "matcher": now.matcher_id != then.matcher,
        "calibration": then.calibration not in (None, now.calibration_id),
        "reference population": population_for(case) not in (None, then.population),
    }
    return [name for name, holds in replaced.items() if holds]


def replay(case: StoredCase, scoring: Scoring) -> float | str:
    """Return a logged score, worked out again; or what is missing for that."""
    if not (matcher := find_matcher(case.workspace, scoring.models.matcher)):
        return f"matcher {scoring.models.matcher} is not here"
    sides = _evidence(case, scoring.inputs, scoring.ratings)
    score = weighing.replay(case.workspace, scoring.ratio, *sides, matcher)
    return f"population {scoring.models.population} is not here" if score is None else score


def find_matcher(workspace: "Workspace", model_id: str) -> WorkspaceMatcher | None:
    """Return the matcher with this id, if it ever shipped or the workspace holds it."""
    if shipped := shipped_matcher(model_id):
        return shipped
    with suppress(EarLabError):
        if (found := load_matcher(matcher_file(workspace, model_id))).id == model_id:
            return found
    return None


def matcher_file(workspace: "Workspace", model_id: str) -> Path:
    """Return where a workspace keeps a matcher."""
    return workspace.folder / "models" / Path(f"matcher-{model_id}.npz").name


def computer() -> str:
    """Return the processor and the runtime, whose rounding moves a score's last digits."""
    features = cv2.getCPUFeaturesLine().replace("*", "").split()
    usable = " ".join(feature for feature in features if not feature.endswith("?"))
    system = f"{platform.system()} on {platform.machine()} ({usable})"
    return f"{system}, ONNX Runtime {version('onnxruntime')}"


def _evidence(
    case: StoredCase, inputs: Inputs, ratings: Ratings
) -> tuple[list[EvidenceEar], list[EvidenceEar]]:
    """Return the questioned ears and the references, from the original pixels."""
    record, sides = case.record, (list[EvidenceEar](), list[EvidenceEar]())
    for label, picture in inputs.items():
        exhibit, image = record.exhibit(label), case.image(label)
        covered = cover_mask(record.covers[picture.cover], image.shape) if picture.cover else None
        origin = record.exhibit(exhibit.parent or label).sha256
        rated = _worst(ratings, [x for x in ratings if record.role_of(x) == exhibit.role])
        ear = picture.ear or case.ear(label)
        evidence = EvidenceEar(image, ear, label, covered, exhibit.enlarged, origin, *rated)
        sides[exhibit.role == "reference"].append(evidence)
    return sides


def _worst(ratings: Ratings, sides: list[str]) -> list[Any]:
    """Return the worst occlusion and the worst suitability that these sides were given."""
    worst = []
    for row, choices in CLOSED.items():
        given = {name_key(ratings[side].get(row, "")) for side in sides}
        worst.append(next((choice for choice in reversed(choices) if choice in given), choices[0]))
    return worst
