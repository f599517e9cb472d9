"""The ears that people have marked, with who marked them, and a history that can be undone."""

import getpass
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError
from earlab.core.geometry import Ellipse
from earlab.core.imaging.load import load_image
from earlab.core.names import Spellings, clean_name, name_key
from earlab.core.progress import Progress, silent
from earlab.core.sample import Sample
from earlab.workspace.images import ImageFile, Images
from earlab.workspace.labels import edits, filters, photos
from earlab.workspace.labels.agreement import ImageAgreement, compare
from earlab.workspace.labels.batch_info import BATCH_SETTING, BatchInfo
from earlab.workspace.labels.duplicates import near_duplicates
from earlab.workspace.labels.erasure import erase_subject, erased_since
from earlab.workspace.labels.history import History, Reversal
from earlab.workspace.labels.label import Annotation, Label, Status, decode, now
from earlab.workspace.labels.rounds import (
    MAIN,
    SECOND,
    Round,
    blind_round,
    labelled_by_several,
    read_rounds,
)
from earlab.workspace.labels.scheme import Scheme, store_scheme, stored_scheme
from earlab.workspace.labels.settling import Choice, comparison_of, ears_meant, settle_ears
from earlab.workspace.labels.subjects import subject_from_name
from earlab.workspace.labels.suggestions import Suggestions, with_suggestions
from earlab.workspace.labels.team import AnnotatorSummary, summarise_team
from earlab.workspace.labels.three_way import is_checked
from earlab.workspace.models import Models
from earlab.workspace.store import Store

if TYPE_CHECKING:
    from earlab.core.evaluate.challenge import LocatorComparison
    from earlab.core.locate.training import CascadeSettings


class WorkspaceParts(Protocol):
    """What labels need of a workspace."""

    store: Store
    images: Images
    models: Models


class Labels:
    """One annotator's access to the labels. Every change is stored at once, as one undo step.

    Parameters
    ----------
    author : str
        The name that changes are stored under. By default it is the user's login or, in a batch's
        workspace, the annotator whom it was packed for.
    round : "main" or "second"
        A second round is the author's own, and blind: it shows nobody else's labels, nor any
        suggestions.
    """

    def __init__(self, workspace: WorkspaceParts, author: str = "", round: Round = MAIN) -> None:
        self.workspace, self.round = workspace, round
        self.store, self.images, self.models = workspace.store, workspace.images, workspace.models
        self.suggestions = Suggestions(self.store)
        self._given_author = clean_name(author)

    @cached_property
    def author(self) -> str:
        """The name that changes are stored under."""
        return self._given_author or (self.batch.annotator if self.batch else _login())

    @cached_property
    def history(self) -> History:
        """This annotator's undo history."""
        return History(self.store, self.round, self.author)

    @cached_property
    def batch(self) -> BatchInfo | None:
        """The batch that this workspace was made from, if it was."""
        text = self.store.setting(BATCH_SETTING)
        return BatchInfo(*json.loads(text)) if text else None

    @property
    def is_blind(self) -> bool:
        """Whether the annotator is shown no suggestions, and no labels but their own."""
        return self.round != MAIN or bool(self.batch and self.batch.blind)

    @property
    def scheme(self) -> Scheme:
        """The workspace's named points and own fields. Assign a `Scheme` to change them."""
        return stored_scheme(self.store) or Scheme()

    @scheme.setter
    def scheme(self, scheme: Scheme) -> None:
        store_scheme(self.store, scheme)

    def blind(self, author: str) -> "Labels":
        """Return the labels as a further annotator has them, who sees only their own."""
        return Labels(self.workspace, author, SECOND)

    def get(self, image_id: int, round: Round | None = None) -> Annotation:
        """Return what is stored for an image."""
        condition, values = self._in_round(round)
        query = f"SELECT labels FROM annotations WHERE image_id = ? AND {condition}"
        return decode(self.store.value(query, [image_id, *values]))

    def offered(self, image_id: int) -> Annotation:
        """Return an image's labels, with the locator's suggestions if nobody has worked on it."""
        ears = None if self.is_blind else self.suggestions.get(image_id)
        return with_suggestions(self.get(image_id), ears)

    def all(self, round: Round | None = None) -> dict[int, Annotation]:
        """Return what is stored, by image."""
        return dict(self.each(round))

    def each(self, round: Round | None = None) -> Iterator[tuple[int, Annotation]]:
        """Yield what `all` returns, an image at a time."""
        condition, values = self._in_round(round)
        query = f"SELECT image_id, labels FROM annotations WHERE {condition} ORDER BY image_id"
        return ((image_id, decode(text)) for image_id, text in self.store.rows(query, values))

    def statuses(self, image_ids: Iterable[int] | None = None) -> dict[int, Status]:
        """Return how far work has come on all images, or some. Any left out is "unchecked"."""
        among = "1" if image_ids is None else f"image_id IN ({','.join(map(str, image_ids))})"
        condition, values = self._in_round()
        suggested = (
            f"SELECT image_id, 'suggested' FROM suggestions WHERE confidence NOT NULL AND {among}"
        )
        stored = (
            "SELECT image_id, status FROM annotations"
            f" WHERE {condition} AND status != 'unchecked' AND {among}"
        )
        rows = [] if self.is_blind else self.store.rows(suggested)
        return dict(map(tuple, rows + self.store.rows(stored, values)))

    def unchecked(self) -> list[int]:
        """Return the images that nobody has checked."""
        done = {key for key, status in self.statuses().items() if status in ("checked", "no ear")}
        return [image.id for image in self.images if image.id not in done]

    def find(self, text: str) -> set[int]:
        """Return the images whose ground truth meets a filter, such as ``"side:left pose:tilted"``.

        A term names ``subject``, ``side``, ``origin``, ``annotator`` or any attribute, and with no
        value asks that it is empty. ``has:`` and ``no:`` take ``ellipse``, ``outline``,
        ``points``, ``mask``, ``shapes`` or ``guess``. Other words in the text are passed over.
        """
        return filters.find(self.store, filters.split_filter(text)[1])

    def subjects(self) -> list[str]:
        """Return the subjects that the ground truth names, each in the spelling it first had."""
        query = (
            "SELECT json_extract(value, '$.subject') AS name FROM annotations, json_each(labels)"
            " WHERE round = 'main' AND name NOT NULL GROUP BY name ORDER BY min(image_id)"
        )
        names = Spellings()
        return list(dict.fromkeys(names.resolve(row[0]) for row in self.store.rows(query)))

    def by_image(self, suggestions: bool = False) -> Iterator[tuple[ImageFile, Annotation]]:
        """Yield every image with its labels; suggestions that no one accepted only if asked."""
        stored = self.all()
        found = self.suggestions.all() if suggestions and not self.is_blind else {}
        for image in self.images:
            labels = stored.get(image.id, ())
            if suggestions:
                yield image, with_suggestions(labels, found.get(image.id))
            else:
                yield image, edits.without_suggestions(labels)

    def samples(self, suggestions: bool = False, no_ear: bool = False) -> list[Sample]:
        """Return the ground truth, one sample for each ellipse. `changed_photos` are left out.

        As in an exported manifest, the attribute ``label_origin`` says how each was made.

        Parameters
        ----------
        suggestions : bool
            Whether to add the suggestions that no one has accepted.
        no_ear : bool
            Whether to add a sample, with the attribute ``no_ear``, for each image that shows none.
        """
        changed, names = self.changed_photos(), Spellings()
        return [
            _sample(label, image.path, names)
            for image, labels in self.by_image(suggestions)
            for label in labels
            if image.id not in changed and (label.ellipse or (no_ear and label.no_ear))
        ]

    def put(
        self,
        image_id: int,
        labels: Iterable[Label],
        title: str = "Edit",
        expected: Annotation | None = None,
        join: bool = False,
    ) -> None:
        """Replace an image's labels.

        With `expected`, refuse if the stored labels are no longer those. With `join`, a run of
        edits of one title on one image is one undo step.
        """
        photos.note_content(self.store, self.images, image_id)
        with self.store.transaction():
            if expected is not None and self.get(image_id) != expected:
                raise EarLabError("this image's labels were changed elsewhere: look at them again")
            self.put_many({image_id: tuple(labels)}, title, join)

    def put_many(self, changes: Mapping[int, Annotation], title: str, join: bool = False) -> None:
        """Replace many images' labels as one undo step."""
        with self.store.transaction():
            placed = {(key, self._round_of(key)): self.signed(x) for key, x in changes.items()}
            self.history.record(title, placed, join)

    def edit_many(
        self, image_ids: Iterable[int], edit: Callable[[int, Annotation], Annotation], title: str
    ) -> int:
        """Apply ``edit(image_id, labels)`` to images as one undo step; return how many changed.

        An ear whose ellipse stays as it is also stays credited to whoever made that.
        """
        with self.store.transaction():
            stored = {image_id: self.get(image_id) for image_id in image_ids}
            edited = {image_id: edit(image_id, labels) for image_id, labels in stored.items()}
            edited = {key: edits.credited(new, stored[key]) for key, new in edited.items()}
            changes = {key: new for key, new in edited.items() if not edits.alike(new, stored[key])}
            self.put_many(changes, title)
        for image_id, labels in changes.items():
            if is_checked(labels) and not is_checked(stored[image_id]):
                photos.note_content(self.store, self.images, image_id)
        return len(changes)

    def set_field(self, image_ids: Iterable[int], name: str, value: str) -> int:
        """Set the ``subject``, ``side`` or an attribute of every ear in these images.

        An empty `value` clears it. Return how many images changed.
        """

        def edit(_: int, labels: Annotation) -> Annotation:
            for index in range(len(labels) or bool(value)):
                labels = edits.set_field(labels, index, name, value)
            return labels

        return self.edit_many(image_ids, edit, f"Change the {name}")

    def signed(self, labels: Annotation) -> Annotation:
        """Return labels with this annotator's name, and the time, on those that have none yet."""
        time = now()
        return tuple(x if x.time else replace(x, author=self.author, time=time) for x in labels)

    def accept(self, image_id: int) -> None:
        """Make an image's suggestions ground truth."""
        self.put(image_id, edits.accept(self.offered(image_id)), "Accept")

    def mark_no_ear(self, image_id: int) -> None:
        """Record that an image shows no ear."""
        self.put(image_id, edits.mark_no_ear(self.get(image_id)), "Mark no ear")

    def fill_subjects(self, pattern: str = "folder", overwrite: bool = False) -> int:
        """Take subjects from names (see `subject_from_name`); return how many images changed.

        The images of a person who was deleted are passed over.
        """
        named = {image.id: subject_from_name(image.path, pattern) for image in self.images}
        names, erased = Spellings(() if overwrite else self.subjects()), erased_since(self.store)
        with self.store.transaction():
            stored, changes = self.all(), {}
            for image_id, name in named.items():
                subject = names.resolve(name or "")
                old = stored.get(image_id) or (Label(origin="imported"),)
                new = tuple(
                    x if x.subject and not overwrite else replace(x, subject=subject) for x in old
                )
                if subject and new != old and image_id not in erased:
                    changes[image_id] = new
            self.put_many(changes, "Fill subjects")
        return len(changes)

    def delete_subject(self, subject: str) -> list[int]:
        """Erase a person's labels from every round and from the undo history, for good.

        Parameters
        ----------
        subject : str
            The name. Every spelling that is the same name goes.

        Returns
        -------
        list of int
            The images that had a label of that person.
        """
        return erase_subject(self.store, subject)

    def undo(self) -> Reversal | None:
        """Undo this annotator's last step, on whichever images it was."""
        return self.history.reverse()

    def redo(self) -> Reversal | None:
        """Redo the step that was last undone."""
        return self.history.reverse(redo=True)

    def changed_photos(
        self, image_ids: Iterable[int] | None = None, progress: Progress = silent
    ) -> set[int]:
        """Return those of all images, or of some, whose files changed after they were labelled."""
        return photos.changed(self.store, self.images, image_ids, progress)

    def accept_changed_photo(self, image_id: int, keep_labels: bool) -> None:
        """Go on with an image's new content: with its labels, or only its subject and notes."""
        with self.store.transaction():
            if not keep_labels:
                rounds = read_rounds(self.store, [image_id])[image_id]
                changes = dict.fromkeys(((image_id, name) for name in rounds), ())
                details = [Label(None, None, x.subject, x.attributes) for x in rounds.get(MAIN, ())]
                kept = self.signed(tuple(x for x in details[:1] if x != Label()))
                self.history.record("Label afresh", {**changes, (image_id, MAIN): kept})
            self.images.accept_change(image_id)
            self.suggestions.forget([image_id])

    def near_duplicates(
        self, image_ids: Iterable[int] | None = None, progress: Progress = silent
    ) -> list[list[int]]:
        """Return the groups of images, of all or of `image_ids`, that are copies of one photo."""
        ids = [image.id for image in self.images] if image_ids is None else list(image_ids)
        return near_duplicates(self.store, self.images, ids, progress)

    def to_suggest(self, model: str) -> list[int]:
        """Return the images that no locator has seen, and the unchecked ones that another saw."""
        return self.suggestions.wanted(model)

    def suggest(
        self,
        image_ids: Iterable[int] | None = None,
        progress: Progress = silent,
        load: Callable[[Path], Image] = load_image,
        stored: Callable[[list[int]], object] | None = None,
    ) -> list[EarLabError]:
        """Locate ears in images, by default those of `to_suggest`, and return the failures.

        Results are stored a few times a second; `stored` then hears which images are done.
        """
        locator = self.models.locator()

        def read(image_id: int) -> tuple[Image, Annotation]:
            return load(self.images.path(image_id)), self.get(image_id, MAIN)

        ids = self.to_suggest(locator.id) if image_ids is None else image_ids
        return self.suggestions.make(locator, ids, read, progress, stored)

    def train_and_compare(
        self, settings: "CascadeSettings | None" = None, progress: Progress = silent
    ) -> "LocatorComparison":
        """Train a locator on the ground truth; adopt it only if it is better on held-out people."""
        return self.models.train_locator(self._trainable(), settings, progress)

    def train(self, settings: "CascadeSettings | None" = None, progress: Progress = silent) -> int:
        """Do as `train_and_compare`, and return how many ears there were.

        With too few people to hold some out, the locator stays as it is.
        """
        from earlab.core.evaluate.challenge import TooFewToTest

        with suppress(TooFewToTest):
            self.train_and_compare(settings, progress)
        return len(self._trainable())

    def comparison(self, image_id: int) -> ImageAgreement | None:
        """Compare the annotators of an image, if it has several."""
        return compare(image_id, read_rounds(self.store, [image_id])[image_id])

    def comparisons(self) -> list[ImageAgreement]:
        """Return every image's `comparison`: those to settle first, the worst first."""
        image_ids = labelled_by_several(self.store)
        found = (compare(*image) for image in read_rounds(self.store, image_ids).items())
        return sorted(filter(None, found), key=lambda each: (not each.open, each.dice))

    def unsettled(self) -> list[int]:
        """Return the images on which annotators differ, and that nobody has settled."""
        return [comparison.image_id for comparison in self.comparisons() if comparison.open]

    def settle(self, image_id: int, choice: Choice, ear: Ellipse | None = None) -> None:
        """Decide between annotators. The chosen label stays credited to whoever made it.

        Parameters
        ----------
        choice : str or int
            An annotator's name, the index of one of the ear's `versions`, ``"first"`` or
            ``"second"`` of them, their ``"mean"``, or ``"keep"`` for the ground truth as it is.
        ear : Ellipse, optional
            The `place` of one of the `comparison`'s ears. By default, all that are open; if none
            is, all.
        """
        with self.store.transaction():
            rounds = read_rounds(self.store, [image_id])[image_id]
            comparison = comparison_of(image_id, rounds)
            changes = settle_ears(rounds, comparison, ears_meant(comparison, ear), choice)
            changes[MAIN] = self.signed(changes[MAIN])
            self.history.record("Settle", {(image_id, name): x for name, x in changes.items()})

    def team(self) -> list[AnnotatorSummary]:
        """Return each annotator's pace, and agreement with the others."""
        return summarise_team(self.store, self.comparisons())

    def _trainable(self) -> list[Sample]:
        return [sample for sample in self.samples() if sample.image.is_file()]

    def _in_round(self, round: Round | None = None) -> tuple[str, list[str]]:
        """Return the condition that picks a round's rows, by default this annotator's."""
        if round or self.round == MAIN:
            return "round = ?", [round or MAIN]
        author = "name_key(json_extract(labels, '$[0].author'))"
        values = [blind_round(self.author), SECOND, name_key(self.author)]
        return f"(round = ? OR (round = ? AND {author} = ?))", values

    def _round_of(self, image_id: int) -> Round:
        """Return the round that this annotator's labels of an image go to."""
        if self.round == MAIN:
            return MAIN
        condition, values = self._in_round()
        query = f"SELECT round FROM annotations WHERE image_id = ? AND {condition}"
        return str(self.store.value(query, [image_id, *values]) or blind_round(self.author))


def _sample(label: Label, image: Path, names: Spellings) -> Sample:
    attributes = {**label.attributes, "label_origin": label.origin}
    if label.no_ear:
        attributes["no_ear"] = "yes"
    subject = names.resolve(label.subject) if label.subject else None
    return Sample(image, subject, label.side, label.ellipse, attributes, label.hint)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A user id with no name, as in containers.
        return "unknown"
