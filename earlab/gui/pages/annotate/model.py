"""The current image's labels, and everything that the annotator does to them."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from earlab.core.geometry import Ear, Ellipse
from earlab.core.progress import Progress
from earlab.core.wording import counted
from earlab.gui.pages.annotate.session import Session
from earlab.workspace.labels import Annotation, Label, edits
from earlab.workspace.labels.history import Reversal
from earlab.workspace.labels.pending import Edit
from earlab.workspace.labels.suggestions import with_suggestions

_Stored = tuple[Annotation, list[Ear] | None]
_BRIEF_S = 0.03  # So long may the window wait for a read, to show an image with its labels.


class AnnotationModel(QObject):
    """An edit is shown at once, and the session's writer sees that it is stored.

    Attributes
    ----------
    shown
        The stored labels, with the locator's suggestions if nobody has worked on the image.
    index : int
        The label that edits apply to.
    loaded : bool
        Whether the image's labels have been read.
    waiting : bool
        Whether the locator has yet to say anything of an image that has no labels.
    photo_changed : bool
        Whether the image's file has changed since it was labelled.
    """

    changed = Signal()
    edited = Signal(int, object)
    """An image's id, and its labels as the annotator has just left them."""
    photo_checked = Signal(int, bool)
    """An image's id, and the news of whether its photo has changed since it was labelled."""
    went_back = Signal(int)
    """The one image that an undo or a redo changed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.app_state = session, session.app_state
        self.shown: Annotation = ()
        self.index = 0
        self.loaded = self.waiting = self.photo_changed = False
        self._held: Annotation = ()
        self._ears: list[Ear] | None = None
        session.changed.connect(self.changed)
        session.writer.stored.connect(self._recheck_photo)
        session.labels_changed.connect(self._read_afresh)
        session.opened.connect(self.image_changed)

    @property
    def label(self) -> Label:
        """The chosen label."""
        return self.shown[self.index] if self.index < len(self.shown) else Label()

    @property
    def others_suggested(self) -> int:
        """How many ears besides the chosen one Enter would accept."""
        return sum(label.is_suggestion for label in self.shown) - self.label.is_suggestion

    @property
    def ready(self) -> bool:
        """Whether the image on the screen is the selected one, and can be edited."""
        app_state, session = self.app_state, self.session
        there = app_state.current is not None and app_state.current.id == app_state.selected
        read = session.open and self.loaded and app_state.pixels is not None
        return there and read and not session.busy

    def image_changed(self, index: int = 0) -> None:
        """Take up the current image, with one of its labels chosen."""
        self.shown, self._held, self._ears, self.index = (), (), None, index
        self.waiting = self.photo_changed = False
        self._read_afresh()
        if not self.loaded:
            self.changed.emit()

    def reload(self) -> None:
        """Read the current image's labels again."""
        file, session, jobs = self.app_state.current, self.session, self.app_state.jobs
        labels, pending, blind = session.labels, session.writer.pending, session.blind
        if not (file and session.open):
            jobs.cancel("labels")
            return
        read: Future[_Stored] = Future()

        def work(_: Progress) -> _Stored:
            held = pending.latest(labels).get(file.id)
            held = labels.get(file.id) if held is None else held
            read.set_result((held, None if blind else labels.suggestions.get(file.id)))
            return read.result()

        job = jobs.start(work, self._take, lane="labels")
        if not self.loaded and job.thread and wait([read], _BRIEF_S).done:
            job.cancel()
            self._take(read.result())

    def choose(self, index: int) -> None:
        """Edit another of the image's labels."""
        self.index = index % max(len(self.shown), 1)
        self.changed.emit()

    def accept(self, labels: Annotation, only_chosen: bool = False) -> bool:
        """Stand behind `labels`, which may say that there is no ear. Say if that is done."""
        if any(label.ellipse or label.no_ear for label in labels):
            accepted = edits.keep_alone(labels, self.index) if only_chosen else edits.accept(labels)
            return self.store(accepted, "Accept")
        if self.waiting or self.session.blind:
            advice = "Drag from the lobe to the top of the ear, or press V if there is none."
            self.app_state.messages.info("Still looking for the ear…" if self.waiting else advice)
            return False
        return self.mark_no_ear()

    def mark_no_ear(self) -> bool:
        """Record that the image shows no ear, and say whether that is done."""
        return self.store(edits.mark_no_ear(self.shown), "Mark no ear", index=0)

    def draw(self, ear: Ear, add: bool) -> None:
        """Put in a new ellipse. Unless the work is blind, the locator then guesses its side."""

        def guessed(fit: Ear) -> None:
            self.change("Draw", join=True, side=fit.side, side_guessed=True)

        drawn, index = edits.draw(self.shown, _plain(ear), add=add)
        if self.store(drawn, "Draw", index=index) and not (self.session.blind or self.label.side):
            self._ask_locator(ear, guessed, failed=lambda _: None)

    def adjust(self, ear: Ear, by_key: bool) -> None:
        """Change the chosen ellipse. A run of keys is one undo step."""
        self.change("Nudge" if by_key else "Adjust", join=by_key, ellipse=_plain(ear))

    def snap(self) -> None:
        """Let CPR fit the chosen ellipse to the ear under it. The result is the locator's work."""

        def done(fit: Ear) -> None:
            if _plain(fit) == self.label.ellipse:
                self.app_state.messages.info("The locator finds no better ellipse than this one.")
                return
            changes: dict[str, Any] = {"origin": "accepted", "fit": fit.fit}
            if not (self.label.side or self.session.blind):
                changes |= {"side": fit.side, "side_guessed": True}
            self.change("Snap", ellipse=_plain(fit), **changes)

        if ear := self.label.ear:
            self._ask_locator(ear, done)

    def apply(
        self, title: str, edit: Callable[[Annotation, int], Annotation], join: bool = False
    ) -> None:
        """Make one of `edits` on the chosen label."""
        self.store(edit(self.shown, self.index), title, join)

    def change(self, title: str, join: bool = False, **changes: Any) -> None:
        """Change fields of the chosen label."""
        self.apply(title, partial(edits.change, **changes), join)

    def delete(self) -> None:
        """Take out the chosen ear, or the mark that there is none."""
        if self.label.ellipse or self.label.no_ear:
            self.store(edits.delete(self.shown, self.index), "Delete", index=0)

    def set_field(self, name: str, text: str) -> None:
        """Set the chosen label's subject, side or an attribute; typing is one undo step."""
        self.apply(f"Change the {name}", partial(edits.set_field, name=name, text=text), join=True)

    def store(
        self, labels: Annotation, title: str, join: bool = False, index: int | None = None
    ) -> bool:
        """Make `labels` the current image's, and say whether that could be done."""
        session, file = self.session, self.app_state.current
        if read_only := session.labels.store.read_only:
            self.app_state.messages.error("Not stored: the workspace is read-only. Work on a copy.")
        if read_only or not (self.ready and file):
            self.changed.emit()  # Takes back the edit that the page was previewing.
            return False
        self.app_state.jobs.cancel("labels")  # It would bring back the labels as they were.
        labels = session.labels.signed(labels)
        who = session.author, session.labels.round
        session.writer.add(Edit(*file, *who, title, join, self._held, labels))
        self.index = self.index if index is None else index
        self._show(labels, self._ears)
        self.edited.emit(file.id, labels)
        return True

    def reverse(self, redo: bool = False) -> None:
        """Undo or redo a step, and go to the image that it was on."""
        labels, messages = self.session.labels, self.app_state.messages

        def done(result: Reversal | None) -> None:
            if result is None:
                messages.info(f"There is nothing to {'redo' if redo else 'undo'}.")
                return
            title, ids, left_alone = result
            words = f"{'Redone' if redo else 'Undone'}: {title}"
            words += f", on {counted(len(ids), 'image')}" if len(ids) > 1 else ""
            messages.info(f"{words}.")
            if left_alone:
                since = f"{counted(left_alone, 'image')} that someone has edited since"
                messages.error(f"{words}, except on {since}.")
            if len(ids) == 1 and ids[0] in self.app_state.images.files:
                self.went_back.emit(ids[0])

        title = "Redoing" if redo else "Undoing"
        self.session.command(title, lambda _: labels.history.reverse(redo), done)

    def accept_changed_photo(self, keep_labels: bool) -> None:
        """Go on with the photo as it is now."""
        if file := self.app_state.current:
            work = partial(self.session.labels.accept_changed_photo, file.id, keep_labels)
            self.session.command("Taking up the photo", lambda _: work())

    def _read_afresh(self) -> None:
        """Pause editing until the labels are read."""
        self.app_state.jobs.cancel("changed photo")
        self.loaded = False
        self.reload()

    def _take(self, stored: _Stored) -> None:
        if not self.loaded and (stored[0] or self.photo_changed):
            self._check_photo()
        if not self.loaded or stored != (self._held, self._ears):
            self._show(*stored)

    def _recheck_photo(self) -> None:
        if self.photo_changed:  # The edit may have taken out all that was marked on the old one.
            self._check_photo()

    def _check_photo(self) -> None:
        if (file := self.app_state.current) is None:
            return

        def done(changed: set[int]) -> None:
            if self.photo_changed != bool(changed):
                self.photo_changed = bool(changed)
                self.photo_checked.emit(file.id, self.photo_changed)
                self.changed.emit()

        check = partial(self.session.labels.changed_photos, [file.id])
        self.app_state.jobs.start(check, done, lane="changed photo")

    def _show(self, held: Annotation, ears: list[Ear] | None) -> None:
        self._held, self._ears, self.loaded = held, ears, True
        self.shown = with_suggestions(held, ears)
        untouched = all(label.is_blank for label in held)
        self.waiting = untouched and ears is None and not self.session.blind
        self.index = min(self.index, max(len(self.shown) - 1, 0))
        self.changed.emit()

    def _ask_locator(
        self,
        rough: Ear,
        done: Callable[[Ear], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Refit an ellipse in the background; the answer is dropped if the label has moved on."""
        models, pixels = self.session.labels.models, self.app_state.pixels
        asked = self.app_state.current, self.index, self.label.ear

        def answered(ear: Ear) -> None:
            if asked == (self.app_state.current, self.index, self.label.ear):
                done(ear)

        if pixels is not None:
            self.app_state.jobs.start(
                lambda _: models.locator().refit(pixels, rough).ear,
                answered,
                failed=failed,
                lane="snap",
            )


def _plain(ear: Ear) -> Ellipse:
    return Ellipse(*ear.values())
