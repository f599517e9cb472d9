"""Training the default matcher on a lab's own images, and testing it on people left out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.evaluate.identification import each_image, run_searches
from earlab.core.evaluate.protocols import find_protocol
from earlab.core.locate import load_locator
from earlab.core.locate.selection import select_ear
from earlab.core.match.patch.encoder import NetworkView
from earlab.core.match.patch.matcher import PatchMatcher
from earlab.core.match.registry import default_matcher
from earlab.core.match.template import Template
from earlab.core.names import name_key
from earlab.core.parallel import in_threads
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample
from earlab.training.matcher.adapt import adapt_patterns
from earlab.training.matcher.pairs import TrainingSubject
from earlab.training.matcher.views import Cutout

FEWEST_PEOPLE = 12
FEWEST_TESTED, MOST_TESTED = 4, 200  # People. Between these, a fifth are tested.
MOST_IMAGES_TESTED_EACH = 20
MOST_IMAGES = 10_000  # To learn from. Each takes about 100 kB of memory.
MOST_IMAGES_FOR_PATTERNS = 3000
_TRAIN_EXTRA = ("torch", "onnx", "safetensors", "huggingface_hub")


@dataclass(frozen=True, slots=True)
class Adaptation:
    """A lab's matcher, and how it did on people whom it did not learn from.

    Attributes
    ----------
    matcher : PatchMatcher
    before, after : float
        Rank-1 from 0 to 1, of the shipped matcher and of this one.
    people : int
        How many people were held out for that test.
    learnt : bool
        Whether the network was trained. If not, only the nuisance patterns were fitted.
    note : str
        A sentence for the user that says what was done.
    problems : tuple of FileError
        The images that could not be used.
    """

    matcher: PatchMatcher
    before: float
    after: float
    people: int
    learnt: bool
    note: str
    problems: tuple[FileError, ...] = ()


class _LabEar(NamedTuple):
    subject: str
    view: NetworkView
    cutout: Cutout


def train_matcher(
    samples: Sequence[Sample], whole: bool = False, progress: Progress = silent, effort: float = 1.0
) -> Adaptation:
    """Train the shipped matcher on four fifths of a lab's people, and test it on the others.

    With the ``train`` extra, its network learns from the images, on a GPU if there is one. With or
    without it, nuisance patterns are fitted to them. In the test, each person's first image is
    enrolled and the others are probes.

    Parameters
    ----------
    samples : sequence of Sample
        At least 12 subjects need two or more images each.
    whole : bool
        Each image is already a normalised ear.
    progress : callable
        Told of each step.
    effort : float
        Scales the length of training. With 0, only the patterns are fitted.
    """
    if not 0 <= effort <= 100:
        raise EarLabError("the effort must be from 0 to 100")
    training, tested = _split(samples)
    shipped = default_matcher()
    read = each_image(
        [*training, *tested], partial(_read, shipped, whole), "Reading ears", progress
    )
    ears = [ear for ear in read[: len(training)] if isinstance(ear, _LabEar)]
    test_views = {
        index: ear.view
        for index, ear in enumerate(read[len(training) :])
        if isinstance(ear, _LabEar)
    }
    people = _training_subjects(ears)
    if len(people) < 2 or not test_views:
        raise EarLabError(
            "too few people have two images in which an ear was found. If the images are "
            "normalised ears already, say so with --whole"
        )
    trained, note = _train_network(shipped, people, whole, effort, progress)
    some = ears[:MOST_IMAGES_FOR_PATTERNS]
    matcher = adapt_patterns(trained, [x.view for x in some], [x.subject for x in some], progress)
    before, after = (_rank_1(each, tested, test_views, progress) for each in (shipped, matcher))
    problems = tuple(ear for ear in read if isinstance(ear, FileError))
    tested_people = len({sample.subject for sample in tested})
    return Adaptation(matcher, before, after, tested_people, trained is not shipped, note, problems)


def _split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Return the samples to learn from, and those of the people who are held out."""
    by_name = defaultdict(list)
    for sample in samples:
        if sample.subject:
            by_name[name_key(sample.subject)].append(sample)
    people = [
        [replace(sample, subject=name) for sample in by_name[name]]
        for name in sorted(by_name)
        if len(by_name[name]) > 1
    ]
    if len(people) < FEWEST_PEOPLE:
        raise EarLabError(
            f"training a matcher needs at least {FEWEST_PEOPLE} people with two or more images "
            f"each; there are {len(people)}"
        )
    people = [people[index] for index in np.random.default_rng(0).permutation(len(people))]
    count = min(max(FEWEST_TESTED, len(people) // 5), MOST_TESTED)
    tested = [sample for person in people[:count] for sample in person[:MOST_IMAGES_TESTED_EACH]]
    # Images are taken four to a person in turn, so that any first part covers many people.
    turns = [
        (number // 4, place, sample)
        for place, person in enumerate(people[count:])
        for number, sample in enumerate(person)
    ]
    turns.sort(key=lambda turn: turn[:2])
    return [sample for _, _, sample in turns[:MOST_IMAGES]], tested


def _read(matcher: PatchMatcher, whole: bool, sample: Sample, image: Image) -> _LabEar:
    subject = sample.subject or ""
    if whole:
        return _LabEar(subject, matcher.encoder.view(image, None), Cutout.of_whole(image))
    selection = select_ear(sample, image, load_locator())
    if selection.ear is None:
        raise EarLabError(selection.problem)
    view = matcher.encoder.view(image, selection.ear)
    return _LabEar(subject, view, Cutout.of(image, selection.ear, view.alignment))


def _training_subjects(ears: Sequence[_LabEar]) -> list[TrainingSubject]:
    people = defaultdict[str, TrainingSubject](TrainingSubject)
    for ear in ears:
        people[ear.subject].views.append(ear.cutout)
    return [person for person in people.values() if len(person.views) > 1]


def _train_network(
    matcher: PatchMatcher,
    people: Sequence[TrainingSubject],
    whole: bool,
    effort: float,
    progress: Progress,
) -> tuple[PatchMatcher, str]:
    """Return the matcher with its network trained, if that can be done, and a note on it."""
    if not effort:
        return matcher, "Only the nuisance patterns were fitted, as asked."
    if not all(map(find_spec, _TRAIN_EXTRA)):
        return matcher, (
            "Only the nuisance patterns were fitted. To train the network too, install the train "
            'extra: in a checkout, run pip install ".[train]"'
        )
    from earlab.training.matcher.fine_tune import best_device, fine_tune

    device = best_device()
    trained = fine_tune(matcher, people, whole, effort, device, progress)
    images = sum(len(person.views) for person in people)
    where = "processor" if device == "cpu" else "GPU"
    return (
        trained,
        f"The network learnt from {images:,} ears of {len(people):,} people, on the {where}.",
    )


def _rank_1(
    matcher: PatchMatcher,
    samples: Sequence[Sample],
    views: dict[int, NetworkView],
    progress: Progress,
) -> float:
    def describe(view: NetworkView) -> Template:
        return matcher.from_cells(matcher.encoder.cells(view), view)

    templates = {}
    for index, template in zip(views, in_threads(describe, views.values()), strict=True):
        templates[index] = template
        progress(Step("Testing", len(templates), len(views)))
    # Sides are dropped, as a person may have only one image of each.
    folds = find_protocol("first").split([replace(x, side=None) for x in samples]).folds
    return float(run_searches(samples, folds, templates, matcher, progress).searches.cmc()[0])
