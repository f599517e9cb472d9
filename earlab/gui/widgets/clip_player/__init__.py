"""A player for one clip, with the tracks of its ears. It knows nothing of cases."""

from earlab.gui.widgets.clip_player.player import ClipPlayer, FrameChoice, RangeChoice

__all__ = ["ClipPlayer", "FrameChoice", "RangeChoice"]
