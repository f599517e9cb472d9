"""The steps by which an ear was found: what each draws on the photo, and says."""

from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPen

from earlab.core.arrays import Array, Points
from earlab.core.geometry import Box, Ear, Ellipse, dice
from earlab.gui.widgets.basic import to_qimage
from earlab.gui.widgets.canvas import Layer, draw_dots, draw_ear, draw_line
from earlab.gui.widgets.theme import GREEN, ORANGE, PINK, YELLOW

if TYPE_CHECKING:
    from earlab.core.locate import CprTrace

AGREEING_DICE = 0.8
"""Below this overlap, CPR alone and the full locator are said to disagree."""


class StoryStep(IntEnum):
    """In the order in which they happen."""

    PROPOSAL = 0
    STARTS = 1
    STAGES = 2
    VOTE = 3
    OUTLINE = 4
    MASK = 5
    RESULT = 6


class CoverMask(NamedTuple):
    """How hidden each place in a box of the photo is: ``[row, col]``, from 0 to 1."""

    box: Box
    hidden: Array


class Story(NamedTuple):
    """One run of the locator, and what followed from its ear.

    Attributes
    ----------
    ear : Ear
        The ear in use, which is the run's own unless it was labelled or corrected.
    is_given : bool
        Whether a person gave `ear`.
    unaided : bool
        Whether CPR was run from wide random starts, for comparison.
    """

    trace: "CprTrace"
    ear: Ear
    is_given: bool = False
    unaided: bool = False
    outline: Points | None = None
    mask: CoverMask | None = None

    @property
    def disagrees(self) -> bool:
        """Whether CPR alone ended somewhere else than the ear in use."""
        return self.unaided and dice(self.trace.ear, self.ear) < AGREEING_DICE

    def sentence(self, step: StoryStep) -> str:
        """Return what happens in a step, with this run's own figures."""
        trace, starts = self.trace, self.trace.poses.shape[1]
        proposal_dice = dice(trace.proposal, trace.ear)
        match step:
            case StoryStep.PROPOSAL if self.unaided:
                return "No network proposes anything: CPR has to search by itself, as in the paper."
            case StoryStep.PROPOSAL if trace.guess is None:
                return "The search begins at the yellow ellipse, which no proposing network gave."
            case StoryStep.PROPOSAL:
                return (
                    "One network guesses (dashed), and a second checks and corrects it (yellow). "
                    f"That already overlaps CPR's result with Dice {proposal_dice:.2f}."
                )
            case StoryStep.STARTS if self.unaided:
                return (
                    f"{starts} starts are scattered widely round the ear, in place, size and angle."
                )
            case StoryStep.STARTS:
                return f"{starts} starts are scattered on purpose round the proposal."
            case StoryStep.STAGES:
                return "At each stage a fern compares five pairs of pixels, and moves every start."
            case StoryStep.VOTE:
                return "The restart with the most others near it wins. Brighter ones have more."
            case StoryStep.OUTLINE:
                return "A second cascade slides landmarks along rays, to the ear's edge."
            case StoryStep.MASK:
                share = "" if self.ear.covered is None else f" ({self.ear.covered:.0%} of the ear)"
                return f"Pink is hidden, or outside the photo{share}. The matcher ignores it."
        return self._result(proposal_dice)

    def _result(self, proposal_dice: float) -> str:
        overlap = f"Dice {dice(self.trace.ear, self.ear):.2f}"
        if self.disagrees:
            return f"CPR alone (orange) disagrees with the blue ellipse ({overlap}), which is used."
        if self.unaided:
            return f"CPR alone (orange) agrees with the blue ellipse ({overlap})."
        if self.is_given:
            return f"A person gave the blue ellipse. The locator's own overlaps it with {overlap}."
        if self.trace.guess is None:
            return "CPR fitted this ellipse. Press Space to watch."
        return (
            "Two networks found this ear, and CPR refined their ellipse "
            f"(Dice {proposal_dice:.2f} between the two). Press Space to watch."
        )


class StoryLayer(Layer):
    """Draws one step of a `story`, and within `STAGES` one `stage`."""

    story: Story | None = None
    step = StoryStep.RESULT
    stage = 0

    def paint(self, painter: QPainter) -> None:
        if not self.story:
            return
        trace, canvas = self.story.trace, self.canvas
        match self.step:
            case StoryStep.PROPOSAL if not self.story.unaided:
                if trace.guess:
                    draw_ear(painter, canvas, trace.guess, YELLOW, dashed=True)
                draw_ear(painter, canvas, trace.proposal, YELLOW, 2)
            case StoryStep.STARTS:
                self._paint_restarts(painter, trace.poses[0], 0.45)
            case StoryStep.STAGES:
                self._paint_stage(painter, trace)
            case StoryStep.VOTE:
                self._paint_restarts(painter, trace.poses[-1], 0.1 + 0.5 * trace.votes)
                draw_ear(painter, canvas, Ellipse(*trace.poses[-1, trace.winner]), ORANGE, 2.5)
            case StoryStep.OUTLINE if self.story.outline is not None:
                draw_dots(painter, canvas.to_screen(self.story.outline), GREEN, 2.5)
            case StoryStep.MASK if self.story.mask:
                self._paint_mask(painter, self.story.mask)
            case StoryStep.RESULT if self.story.unaided:
                draw_ear(painter, canvas, trace.ear, ORANGE, 2)

    def _paint_stage(self, painter: QPainter, trace: "CprTrace") -> None:
        poses = trace.poses[self.stage]
        self._paint_restarts(painter, poses, 0.35)
        draw_ear(painter, self.canvas, Ellipse(*poses[trace.winner]), ORANGE, 2)
        if self.stage < len(trace.poses) - 1:
            pairs = self.canvas.to_screen(trace.pixel_pairs(self.stage))
            for pair in pairs:
                draw_line(painter, pair, YELLOW, 1)
            draw_dots(painter, pairs, YELLOW)

    def _paint_restarts(self, painter: QPainter, poses: Array, opacity: Array | float) -> None:
        scale, ink = self.canvas.scale(), QColor(ORANGE)
        centres = self.canvas.to_screen(poses[:, :2])
        opacities = np.broadcast_to(opacity, len(poses))
        for centre, pose, alpha in zip(centres.tolist(), poses.tolist(), opacities, strict=True):
            _, _, semi_major, semi_minor, angle = pose
            ink.setAlphaF(float(alpha))
            painter.save()
            painter.setPen(QPen(ink, 0))
            painter.translate(*centre)
            painter.rotate(angle)
            painter.drawEllipse(QPointF(), semi_minor * scale, semi_major * scale)
            painter.restore()

    def _paint_mask(self, painter: QPainter, mask: CoverMask) -> None:
        ink = QColor(PINK)
        pixels = np.empty((*mask.hidden.shape, 4), np.uint8)
        pixels[..., :3] = ink.red(), ink.green(), ink.blue()
        pixels[..., 3] = 190 * mask.hidden
        top_left, _, bottom_right, _ = self.canvas.to_screen(mask.box.corners()).tolist()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(QRectF(QPointF(*top_left), QPointF(*bottom_right)), to_qimage(pixels))
