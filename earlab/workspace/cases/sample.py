"""The sample case: a rendered clip of two people, two suspects, and a population of its own."""

from typing import TYPE_CHECKING

from earlab.core.files import shipped
from earlab.core.progress import Progress
from earlab.workspace.cases.case import Case
from earlab.workspace.formats.manifest import read_manifest

if TYPE_CHECKING:
    from earlab.workspace.cases.cases import Cases

SAMPLE_CASE = "Sample: two suspects"
SUSPECTS = ("R10", "R07")
_VIEWS = ("left", "left-turned", "right")
_REQUEST = "Two people pass. Is the one who walks to the left subject R10, or subject R07?"
_POPULATION = "Rendered people, pictured in the same studio as the sample's suspects."


def open_sample(cases: "Cases", operator: str, progress: Progress) -> Case:
    """Return the sample case, making it, or what an interrupted call left unmade."""
    if not cases.find(SAMPLE_CASE):
        cases.create(SAMPLE_CASE, operator, _REQUEST, "All pictures are rendered.")
    case, folder = cases.open(SAMPLE_CASE, operator), shipped("sample_data")
    if case.record.population_chosen:
        return case
    present = {exhibit.name for exhibit in case.record.exhibits.values()}
    if "two-people.mp4" not in present:
        custody = {"source": "Corridor camera", "seal": "A-0001", "captured": "2026-03-14 18:42"}
        case.add(folder / "case" / "two-people.mp4", "questioned", "", None, progress, **custody)
        case.add_person("questioned", "the one going left")
    for subject in SUSPECTS:
        if subject not in case.record.suspects_names():
            case.add_person("reference", f"subject {subject}", subject)
        for view in _VIEWS:
            path = folder / "gallery" / subject / f"{subject}-{view}.jpg"
            if path.name not in present:
                suspect = case.suspect(subject).label
                case.add(path, "reference", progress=progress, person=suspect, source="Studio")
    gallery = read_manifest(folder / "manifest.csv")
    others = [x for x in gallery if x.subject not in SUSPECTS and "turned" not in x.image.name]
    others += read_manifest(folder / "case" / "strangers.csv")
    # Only this case uses it, so that no real case is ever weighed against rendered people.
    population = cases.workspace.populations.freeze(others, _POPULATION, False, progress)
    case.use_population(population.id)
    return case
