"""Playing back how an ear was found, step by step and stage by stage."""

from functools import partial

from PySide6.QtCore import Qt, QVariantAnimation
from PySide6.QtWidgets import QToolButton, QWidget

from earlab.gui.pages.inspect.story import Story, StoryLayer, StoryStep
from earlab.gui.pages.inspect.timeline import StageCurve, StageSlider
from earlab.gui.widgets.basic import PlainLabel, column, row
from earlab.gui.widgets.canvas import Canvas
from earlab.gui.widgets.icons import GlyphButton
from earlab.gui.widgets.theme import ORANGE, SKY

_STEP_MS = dict.fromkeys(StoryStep, 800) | {StoryStep.STAGES: 2400, StoryStep.RESULT: 0}
PLAY_MS = sum(_STEP_MS.values())


class Player(QWidget):
    """Play, pause, step and scrub, over the `StoryLayer` that it lays on a canvas."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.layer, self.timeline = StoryLayer(canvas), StageSlider()
        canvas.layers.insert(0, canvas.layers.pop())  # Under the ellipse and its handles.
        self.play_button = GlyphButton("play", "Play or pause (Space)")
        self.step_buttons = {step: self._step_button(step) for step in StoryStep}
        self.sentence = PlainLabel(wrap=True)
        self.sentence.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.sentence.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 2)
        controls = row(self.play_button, *self.step_buttons.values(), None, gap=0)
        self.setLayout(column(controls, self.sentence, self.timeline, gap=3))
        self.setContentsMargins(0, 4, 0, 0)

        self._clock = QVariantAnimation(self, startValue=0, endValue=PLAY_MS, duration=PLAY_MS)
        self._clock.valueChanged.connect(self.show_time)
        self._clock.stateChanged.connect(self._refresh)
        self.timeline.actionTriggered.connect(self._scrub)
        self.play_button.clicked.connect(self.toggle)
        self.show_story(None)

    @property
    def playing(self) -> bool:
        """Whether the replay is running."""
        return self._clock.state() == QVariantAnimation.State.Running

    def show_story(self, story: Story | None, play: bool = False) -> None:
        """Show a run. Another run than before is shown at its result or, with `play`, played."""
        before, self.layer.story = self.layer.story, story
        self.setEnabled(story is not None)
        self.timeline.curves = _curves(story) if story else []
        self.timeline.setRange(0, len(story.trace.poses) - 1 if story else 0)
        if not (story and before and story.trace is before.trace):
            self.finish()
            if story and play:
                self.toggle()
        self._refresh()

    def toggle(self) -> None:
        """Pause, or play on from here; from the result, start again."""
        if self.playing:
            self._clock.stop()
        elif self.layer.story:
            step = self.layer.step
            time_ms = sum(_STEP_MS[earlier] for earlier in StoryStep if earlier < step)
            if step == StoryStep.STAGES:
                share = self.layer.stage / max(1, self.timeline.maximum())
                time_ms += round(_STEP_MS[step] * share**0.5)
            self._clock.start()
            self._clock.setCurrentTime(time_ms % PLAY_MS)
            self.show_time(time_ms % PLAY_MS)

    def go_to(self, step: StoryStep, stage: int = 0) -> None:
        """Pause at a step or, within CPR's stages, at a stage."""
        self._clock.stop()
        self._show(step, stage)

    def advance(self, by: int) -> None:
        """Pause, and go one stage or step on, or with -1 back."""
        step, stage, last = self.layer.step, self.layer.stage + by, self.timeline.maximum()
        if step != StoryStep.STAGES or not 0 <= stage <= last:
            step = StoryStep(min(max(step + by, min(StoryStep)), max(StoryStep)))
            stage = 0 if by > 0 else last
        self.go_to(step, stage)

    def finish(self) -> None:
        """Pause at the result."""
        self.go_to(StoryStep.RESULT)

    def show_time(self, time_ms: int) -> None:
        """Show the replay as it is at a time from 0 to `PLAY_MS`."""
        for step, length_ms in _STEP_MS.items():
            if time_ms < length_ms:
                # Most of the movement comes in the first stages, so they get most of the time.
                self._show(step, round((time_ms / length_ms) ** 2 * self.timeline.maximum()))
                return
            time_ms -= length_ms
        self._show(StoryStep.RESULT, 0)

    def _step_button(self, step: StoryStep) -> QToolButton:
        made = QToolButton()
        made.setText(step.name.capitalize())
        made.setCheckable(True)
        made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        made.clicked.connect(partial(self.go_to, step, 0))
        return made

    def _scrub(self) -> None:
        self.go_to(StoryStep.STAGES, self.timeline.sliderPosition())

    def _show(self, step: StoryStep, stage: int) -> None:
        if step != StoryStep.STAGES:
            stage = 0 if step < StoryStep.STAGES else self.timeline.maximum()
        self.layer.step, self.layer.stage = step, stage
        self.timeline.setValue(stage)
        self._refresh()

    def _refresh(self) -> None:
        story, step = self.layer.story, self.layer.step
        for each, button in self.step_buttons.items():
            button.setChecked(story is not None and each == step)
        warns = story is not None and story.disagrees and step == StoryStep.RESULT
        self.sentence.say(story.sentence(step) if story else "", "warning" if warns else "text")
        self.play_button.glyph = "pause" if self.playing else "play"
        for widget in (self.layer.canvas, self.timeline, self.play_button):
            widget.update()


def _curves(story: Story) -> list[StageCurve]:
    return [
        StageCurve("Spread of the restarts", story.trace.spread(), ORANGE),
        StageCurve("Winner's distance from the blue ellipse", story.trace.error(story.ear), SKY),
    ]
