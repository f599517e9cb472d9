"""The current image's labels, and everything that the annotator does to them."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from earlab.core.errors import EarLabError
from earlab.core.geometry import Ear, Ellipse, opposite
from earlab.core.progress import Progress
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import counted
from earlab.gui.widgets.theme import settings
from earlab.workspace.images import Digest, digest_file
from earlab.workspace.labels import Annotation, Label, Labels, edits
from earlab.workspace.labels.history import Reversal
from earlab.workspace.labels.suggestions import with_suggestions

Result = TypeVar("Result")
_SMALL_STEP = 50


class AnnotationModel(QObject):
    """An edit is stored before it is shown, so what is on the screen is on the disk.

    Attributes
    ----------
    shown
        The stored labels, with the locator's suggestions if nobody has worked on the image.
    index : int
        The label that edits apply to.
    waiting : bool
        Whether the locator has yet to say anything of an image that has no labels.
    """

    changed = Signal()
    stored = Signal(object)
    """The ids of the images whose labels have changed, or None for any of them."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.app_state, self.labels = app_state, app_state.workspace.labels
        self.shown: Annotation = ()
        self.index, self.waiting, self.busy = 0, False, False
        self._held: Annotation = ()
        self._digest: tuple[int, Digest] | None = None

    @property
    def label(self) -> Label:
        """The chosen label."""
        return self.shown[self.index] if self.shown else Label()

    @property
    def others_suggested(self) -> int:
        """How many ears besides the chosen one Enter would accept."""
        return sum(label.is_suggestion for label in self.shown) - self.label.is_suggestion

    @property
    def blind(self) -> bool:
        """Whether a second annotator is at work."""
        return self.labels.round == "second"

    @property
    def ready(self) -> bool:
        """Whether the image on the screen is the selected one, and can be edited."""
        file = self.app_state.current
        there = file is not None and file.id == self.app_state.selected
        return there and self.app_state.pixels is not None and not self.busy

    def sit(self, second_annotator: str | None = None) -> None:
        """Work on the ground truth or, with a name, on the blind second round."""
        own = Labels(self.app_state.workspace, str(settings().value("annotator", "")))
        self.labels = own.blind(second_annotator) if second_annotator else own
        self.reload()

    def image_changed(self, index: int = 0) -> None:
        """Take up the app_state's image, with one of its labels chosen."""
        self.index, self._digest = index, None
        self.reload()
        if (file := self.app_state.current) and self.app_state.pixels is not None:
            self.app_state.jobs.start(
                lambda _: (file.id, digest_file(file.path)),
                partial(setattr, self, "_digest"),
                failed=lambda _: None,  # Storing a label tries again.
                lane="digest",
            )

    def reload(self) -> None:
        """Read the current image's labels again."""
        file, ears = self.app_state.current, None
        try:
            self._held = self.labels.get(file.id) if file else ()
            if file and not self.blind:
                ears = self.labels.suggestions.get(file.id)
        except EarLabError as error:  # The last image's labels must not stay on this one.
            self._held = ()
            self.app_state.messages.error(error)
        self.shown = with_suggestions(self._held, ears)
        untouched = all(label.is_blank for label in self._held)
        self.waiting = bool(file) and untouched and ears is None and not self.blind
        self.index = min(self.index, max(len(self.shown) - 1, 0))
        self.changed.emit()

    def choose(self, index: int) -> None:
        """Edit another of the image's labels."""
        self.index = index % max(len(self.shown), 1)
        self.changed.emit()

    def accept(self, only_chosen: bool = False) -> bool:
        """Stand behind what is shown, which may be that there is no ear. Say if that is done."""
        if any(label.ellipse or label.no_ear for label in self.shown):
            return self._store(
                edits.accept(self.shown, self.index if only_chosen else None), "Accept"
            )
        if self.waiting or self.blind:
            advice = "Drag from the lobe to the top of the ear, or press V if there is none."
            self.app_state.messages.info("Still looking for the ear…" if self.waiting else advice)
            return False
        return self.mark_no_ear()

    def mark_no_ear(self) -> bool:
        """Record that the image shows no ear, and say whether that was stored."""
        return self._store(edits.mark_no_ear(self.shown), "Mark no ear")

    def draw(self, ear: Ear, add: bool) -> None:
        """Put in a new ellipse. Unless the work is blind, the model then tells its side."""
        drawn, index = edits.draw(self.shown, _plain(ear), add=add)
        if not self._store(drawn, "Draw", index=index) or self.blind or self.label.side:
            return
        self._ask_model(
            ear, lambda fit: self._change("Draw", join=True, side=fit.side), failed=lambda _: None
        )

    def adjust(self, ear: Ear, by_key: bool) -> None:
        """Change the chosen ellipse. A run of keys is one undo step."""
        self._change("Nudge" if by_key else "Adjust", join=by_key, ellipse=_plain(ear))

    def snap(self) -> None:
        """Let CPR fit the chosen ellipse to the ear under it."""

        def done(fit: Ear) -> None:
            side = self.label.side if self.blind else fit.side
            self._change("Snap", ellipse=_plain(fit), side=side)

        if ear := self.label.ear:
            self._ask_model(ear, done)

    def flip(self) -> None:
        """Call the chosen ear the other side's; left, if it has no side yet."""
        self._change("Flip the side", side=opposite(self.label.side or "right"))

    def turn_over(self) -> None:
        """Swap the chosen ellipse's top and lobe."""
        if ear := self.label.ellipse:
            self._change("Turn over", ellipse=Ellipse(*ear.values()[:4], ear.angle + 180))

    def delete(self) -> None:
        """Take out the chosen ear, or the mark that there is none."""
        if self.label.ellipse or self.label.no_ear:
            self._store(edits.delete(self.shown, self.index), "Delete", index=0)

    def set_detail(self, name: str, text: str) -> None:
        """Set the chosen label's subject, side or an attribute; typing is one undo step."""
        changes: dict[str, Any] = {name: text or None}
        if name not in ("subject", "side"):
            attributes = {**self.label.attributes, name: text}
            changes = {"attributes": {key: value for key, value in attributes.items() if value}}
        self._change(f"Change the {name}", join=True, **changes)

    def reverse(self, redo: bool = False) -> None:
        """Undo or redo a step, and go to the image that it was on."""
        changed: list[int] = []

        def done(result: Reversal | None) -> None:
            if result is None:
                self.app_state.messages.info(f"There is nothing to {'redo' if redo else 'undo'}.")
                return
            title, ids, left_alone = result
            changed.extend(ids)
            words = f"{'Redone' if redo else 'Undone'}: {title}"
            words += f", on {counted(len(ids), 'image')}" if len(ids) > 1 else ""
            self.app_state.messages.info(f"{words}.")
            if left_alone:
                since = f"{counted(left_alone, 'image')} that someone has edited since"
                self.app_state.messages.error(f"{words}, except on {since}.")
            if len(ids) == 1 and ids[0] in self.app_state.images.files:
                self.app_state.select(ids[0])

        history = self.labels.history
        if history.size(redo) > _SMALL_STEP:
            self.in_background(
                "Redoing" if redo else "Undoing", lambda _: history.reverse(redo), done
            )
        elif not self.busy:
            self.at_once(lambda: done(history.reverse(redo)), changed)

    def at_once(self, work: Callable[[], object], image_ids: list[int]) -> bool:
        """Make a small change to the labels, show the outcome, and say whether it was stored."""
        try:
            work()
        except EarLabError as error:
            self.app_state.messages.error(f"Not stored: {error}")
            return False
        finally:
            self.reload()
            self.stored.emit(image_ids)
        return True

    def in_background(
        self, title: str, work: Callable[[Progress], Result], done: Callable[[Result], object]
    ) -> None:
        """Make a large change. Editing pauses meanwhile, as it would have to wait for the lock."""
        outcome: list[Result] = []

        def ended() -> None:
            self.busy = False
            if self.labels.workspace is self.app_state.workspace:
                self.reload()
                self.stored.emit(None)
            for result in outcome:
                done(result)

        if self.busy:
            self.app_state.messages.info("Wait for the running change to the labels, or cancel it.")
        else:
            self.busy = True
            self.changed.emit()
            self.app_state.jobs.start(work, outcome.append, title=title, ended=ended)

    def _change(self, title: str, join: bool = False, **changes: Any) -> None:
        self._store(edits.change(self.shown, self.index, **changes), title, join)

    def _store(
        self, labels: Annotation, title: str, join: bool = False, index: int | None = None
    ) -> bool:
        if not (self.ready and (file := self.app_state.current)):
            self.changed.emit()  # Takes back the edit that the page was previewing.
            return False
        digest = self._digest[1] if self._digest and self._digest[0] == file.id else None
        self.index = self.index if index is None else index
        put = partial(self.labels.put, file.id, labels, title, self._held, join, digest)
        return self.at_once(put, [file.id])

    def _ask_model(
        self,
        rough: Ear,
        done: Callable[[Ear], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Refit an ellipse in the background; the answer is dropped if the label has moved on."""
        workspace, pixels = self.app_state.workspace, self.app_state.pixels
        asked = self.app_state.current, self.index, self.label.ear

        def answered(ear: Ear) -> None:
            if asked == (self.app_state.current, self.index, self.label.ear):
                done(ear)

        if pixels is not None:
            self.app_state.jobs.start(
                lambda _: workspace.locator().refit(pixels, rough).ear,
                answered,
                failed=failed,
                lane="snap",
            )


def _plain(ear: Ear) -> Ellipse:
    return Ellipse(*ear.values())
