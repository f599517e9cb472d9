"""The ears that people have marked, with who marked them, and a history that can be undone."""

import getpass
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from operator import length_hint
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from earlab.core.arrays import Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.imaging.load import load_image
from earlab.core.progress import Progress, Step, silent
from earlab.core.sample import Sample
from earlab.workspace.images import Digest, ImageFile
from earlab.workspace.labels import edits
from earlab.workspace.labels.agreement import Choice, ImageAgreement, compare, settled
from earlab.workspace.labels.duplicates import near_duplicates
from earlab.workspace.labels.erasure import erase_subject
from earlab.workspace.labels.history import History, Reversal, Round
from earlab.workspace.labels.label import Annotation, Label, Status, decode
from earlab.workspace.labels.scheme import Scheme, store_scheme, stored_scheme
from earlab.workspace.labels.subjects import subject_from_name
from earlab.workspace.labels.suggestions import Suggestions, suggest, with_suggestions

if TYPE_CHECKING:
    from earlab.core.locate.training import CascadeSettings
    from earlab.workspace import Workspace


_SUGGEST_S = 0.25
_ROUNDS: tuple[Round, ...] = ("main", "first", "second")


class Labels:
    """One annotator's access to the labels. Every change is stored at once, as one undo step.

    Parameters
    ----------
    author : str
        The name that changes are stored under; by default the user's login.
    round : "main" or "second"
        The second round is labelled blind: it shows neither the ground truth nor suggestions.
    """

    def __init__(self, workspace: "Workspace", author: str = "", round: Round = "main") -> None:
        self.workspace, self.author, self.round = workspace, author or _login(), round
        self.suggestions = Suggestions(workspace.store)
        self.history = History(workspace.store, round, self.author)

    def blind(self, author: str) -> "Labels":
        """Return the labels as a second annotator has them."""
        return Labels(self.workspace, author, "second")

    def get(self, image_id: int, round: Round | None = None) -> Annotation:
        """Return what is stored for an image."""
        query = "SELECT labels FROM annotations WHERE image_id = ? AND round = ?"
        return decode(self.workspace.store.value(query, [image_id, round or self.round]))

    def offered(self, image_id: int) -> Annotation:
        """Return an image's labels, with the locator's suggestions if nobody has worked on it."""
        ears = self.suggestions.get(image_id) if self.round == "main" else None
        return with_suggestions(self.get(image_id), ears)

    def all(self, round: Round | None = None) -> dict[int, Annotation]:
        """Return what is stored, by image."""
        query = "SELECT image_id, labels FROM annotations WHERE round = ? ORDER BY image_id"
        rows = self.workspace.store.rows(query, [round or self.round])
        return {image_id: decode(text) for image_id, text in rows}

    def statuses(self, image_ids: Iterable[int] | None = None) -> dict[int, Status]:
        """Return how far work has come on all images, or some. Any left out is "unchecked"."""
        among = "1" if image_ids is None else f"image_id IN ({','.join(map(str, image_ids))})"
        suggested = (
            f"SELECT image_id, 'suggested' FROM suggestions WHERE confidence NOT NULL AND {among}"
        )
        stored = (
            "SELECT image_id, status FROM annotations"
            f" WHERE round = ? AND status != 'unchecked' AND {among}"
        )
        rows = self.workspace.store.rows(suggested) if self.round == "main" else []
        return dict(map(tuple, rows + self.workspace.store.rows(stored, [self.round])))

    def by_image(self, suggestions: bool = False) -> Iterator[tuple[ImageFile, Annotation]]:
        """Yield every image with its labels; suggestions that no one accepted only if asked."""
        stored, found = self.all(), self.suggestions.all() if suggestions else {}
        for image in self.workspace.images:
            labels = stored.get(image.id, ())
            if suggestions:
                yield image, with_suggestions(labels, found.get(image.id))
            else:
                yield image, tuple(x for x in labels if not x.is_suggestion)

    def samples(self, suggestions: bool = False, no_ear: bool = False) -> list[Sample]:
        """Return the ground truth, one sample for each ellipse.

        As in an exported manifest, the attribute ``label_origin`` says how each was made.

        Parameters
        ----------
        suggestions : bool
            Whether to add the suggestions that no one has accepted.
        no_ear : bool
            Whether to add a sample, with the attribute ``no_ear``, for each image that shows none.
        """
        return [
            _sample(label, image.path)
            for image, labels in self.by_image(suggestions)
            for label in labels
            if label.ellipse or (no_ear and label.no_ear)
        ]

    @property
    def scheme(self) -> Scheme:
        """The workspace's named points and own fields. Assign a `Scheme` to change them."""
        return stored_scheme(self.workspace.store) or Scheme()

    @scheme.setter
    def scheme(self, scheme: Scheme) -> None:
        store_scheme(self.workspace.store, scheme)

    def changed_photos(self) -> set[int]:
        """Return the labelled images whose files have changed since they were labelled."""
        query = "SELECT DISTINCT image_id FROM annotations WHERE status != 'unchecked'"
        return self.workspace.images.changed(row[0] for row in self.workspace.store.rows(query))

    def near_duplicates(
        self, image_ids: Iterable[int] | None = None, progress: Progress = silent
    ) -> list[list[int]]:
        """Return the groups of images, of all or of `image_ids`, that are copies of one photo."""
        images = self.workspace.images
        ids = [image.id for image in images] if image_ids is None else list(image_ids)
        return near_duplicates(self.workspace.store, images, ids, progress)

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
        return erase_subject(self.workspace.store, subject)

    def put(
        self,
        image_id: int,
        labels: Iterable[Label],
        title: str = "Edit",
        expected: Annotation | None = None,
        join: bool = False,
        digest: Digest | None = None,
    ) -> None:
        """Replace an image's labels.

        With `expected`, refuse if the stored labels are no longer those. With `join`, a run of
        edits of one title on one image is one undo step. `digest` saves hashing the image.
        """
        self.workspace.images.path(image_id)  # Refuses an image that is not listed.
        with suppress(FileError):  # A missing image's labels can still be edited.
            self.workspace.images.fingerprint(image_id, digest)
        with self.workspace.store.transaction():
            if expected is not None and self.get(image_id) != expected:
                raise EarLabError("this image's labels were changed elsewhere: look at them again")
            self.put_many({image_id: tuple(labels)}, title, join)

    def put_many(self, changes: Mapping[int, Annotation], title: str, join: bool = False) -> None:
        """Replace many images' labels as one undo step."""
        signed = {(key, self.round): self._signed(labels) for key, labels in changes.items()}
        self.history.record(title, signed, join)

    def accept(self, image_id: int) -> None:
        """Make an image's suggestions ground truth."""
        self.put(image_id, edits.accept(self.offered(image_id)), "Accept")

    def mark_no_ear(self, image_id: int) -> None:
        """Record that an image shows no ear."""
        self.put(image_id, edits.mark_no_ear(self.get(image_id)), "Mark no ear")

    def fill_subjects(self, pattern: str = "folder", overwrite: bool = False) -> int:
        """Take subjects from names (see `subject_from_name`); return how many images changed."""
        named = {
            image.id: subject_from_name(image.path, pattern) for image in self.workspace.images
        }
        with self.workspace.store.transaction():
            stored, changes = self.all(), {}
            for image_id, subject in named.items():
                old = stored.get(image_id) or (Label(origin="imported"),)
                new = tuple(
                    x if x.subject and not overwrite else replace(x, subject=subject) for x in old
                )
                if subject and new != old:
                    changes[image_id] = new
            self.put_many(changes, "Fill subjects")
        return len(changes)

    def undo(self) -> Reversal | None:
        """Undo this annotator's last step, on whichever images it was."""
        return self.history.reverse()

    def redo(self) -> Reversal | None:
        """Redo the step that was last undone."""
        return self.history.reverse(redo=True)

    def to_suggest(self, model: str) -> list[int]:
        """Return the images that no locator has seen, and the unchecked ones that another saw."""
        query = """
            SELECT id FROM images
            LEFT JOIN suggestions ON suggestions.image_id = id
            LEFT JOIN annotations ON annotations.image_id = id AND round = 'main'
            WHERE model IS NULL OR (model != ? AND ifnull(status, 'unchecked') = 'unchecked')
            ORDER BY id"""
        return [row[0] for row in self.workspace.store.rows(query, [model])]

    def suggest(
        self,
        image_ids: Iterable[int] | None = None,
        progress: Progress = silent,
        load: Callable[[Path], Image] = load_image,
        stored: Callable[[list[int]], object] = len,
    ) -> list[EarLabError]:
        """Locate ears in images, by default those of `to_suggest`, and return the failures.

        Each write locks the workspace for a moment, so results are stored a few times a second;
        `stored` then hears which images have been dealt with.
        """
        locator, failures = self.workspace.locator(), []
        image_ids = self.to_suggest(locator.id) if image_ids is None else image_ids
        total, queue = length_hint(image_ids), enumerate(image_ids)
        while True:
            tried, found, due = [], [], monotonic() + _SUGGEST_S
            for done, image_id in queue:
                progress(Step("Suggesting", done, total))
                tried.append(image_id)
                try:
                    pixels = load(self.workspace.images.path(image_id))
                    found.append((image_id, suggest(locator, pixels, self.get(image_id, "main"))))
                except EarLabError as error:
                    failures.append(error)
                if monotonic() > due:
                    break
            if not tried:
                return failures
            self.suggestions.put(locator.id, found)
            stored(tried)

    def train(self, settings: "CascadeSettings | None" = None, progress: Progress = silent) -> int:
        """Retrain the workspace's CPR on the ground truth, and return how many ears it had."""
        from earlab.core.locate.training import CascadeSettings, train_locator

        samples = [sample for sample in self.samples() if sample.image.is_file()]
        locator = train_locator(samples, settings or CascadeSettings(proposals=True), progress)
        self.workspace.models.adopt("locator", locator)
        return len(samples)

    def comparison(self, image_id: int) -> ImageAgreement | None:
        """Compare the two rounds on an image, if it is checked in both."""
        return compare(image_id, *(self.get(image_id, round) for round in _ROUNDS))

    def comparisons(self) -> list[ImageAgreement]:
        """Return every image's `comparison`: those to settle first, the worst first."""
        main, kept, second = map(self.all, _ROUNDS)
        found = (compare(key, main.get(key, ()), kept.get(key, ()), second[key]) for key in second)
        return sorted(filter(None, found), key=lambda each: (not each.open, each.dice))

    def settle(self, image_id: int, choice: Choice) -> None:
        """Make one annotator's ellipses, or their mean, an image's ground truth."""
        with self.workspace.store.transaction():
            if (comparison := self.comparison(image_id)) is None:
                raise EarLabError("both annotators must check an image before it is settled")
            first = self.get(image_id, "first") or self.get(image_id, "main")
            outcome = self._signed(settled(first, comparison.pairs, choice))
            self.history.record("Settle", {(image_id, "main"): outcome, (image_id, "first"): first})

    def _signed(self, labels: Annotation) -> Annotation:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        return tuple(x if x.time else replace(x, author=self.author, time=now) for x in labels)


def _sample(label: Label, image: Path) -> Sample:
    attributes = {**label.attributes, "label_origin": label.origin}
    if label.no_ear:
        attributes["no_ear"] = "yes"
    return replace(label.sample(image), attributes=attributes)


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A user id with no name, as in containers.
        return "unknown"
