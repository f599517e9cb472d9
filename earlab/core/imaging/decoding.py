"""From a video stream's packets to its frames, in the order of showing, with damage marked."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType
from av.video.stream import VideoStream

from earlab.core.arrays import Array
from earlab.core.progress import Progress, Step

Packets = Iterable["av.Packet[VideoStream]"]

_MOST_B_FRAMES = 16  # In a row, as H.264 allows.


class PacketIndex(NamedTuple):
    """What one reading of a stream's packets tells, without decoding them.

    Attributes
    ----------
    stamps : ndarray
        The frames' timestamps, sorted, in the stream's ticks.
    in_order : bool
        Whether the timestamps name one frame each, so that they can be sought.
    keys : ndarray
        The places of the key frames among the packets.
    """

    stamps: Array
    in_order: bool
    keys: Array


class Decoded(NamedTuple):
    """A frame, and whether it or a frame that it is predicted from was garbled or lost."""

    frame: av.VideoFrame
    damaged: bool


def read_packets(container: InputContainer, stream: VideoStream) -> Packets:
    """Yield a stream's packets, up to where a clip that is cut short ends."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def index_packets(
    container: InputContainer, stream: VideoStream, progress: Progress
) -> PacketIndex:
    """Read every packet of a stream."""
    stamps, keys = [], []
    in_order, last = True, -np.inf
    for number, packet in enumerate(read_packets(container, stream)):
        if number % 500 == 0:
            progress(Step("Reading the clip", number, stream.frames))
        # A packet with no place of its own has a guessed timestamp, which seeking can change.
        in_order &= packet.pts is not None and packet.pos is not None
        if packet.dts is not None:
            in_order &= packet.dts >= last
            last = packet.dts
        if packet.is_keyframe:
            keys.append(number)
        if not packet.is_discard:
            stamps.append((packet.dts if container.format.name == "avi" else packet.pts) or 0)
    found = np.sort(np.array(stamps, np.int64))
    return PacketIndex(found, in_order and bool(np.diff(found).all()), np.array(keys, np.int64))


def decode(stream: VideoStream, packets: Packets) -> Iterator[Decoded]:
    """Yield the frames that decode. Damage lasts until the next sound key frame."""
    spoilt, waiting = False, list[Decoded]()
    for frame, faulty in _frames(stream, packets):
        # B-frames are predicted from the frame that follows them too, so they wait for it.
        if frame.pict_type == PictureType.B and len(waiting) < _MOST_B_FRAMES:
            waiting.append(Decoded(frame, faulty))
            continue
        b_frames_spoilt = spoilt or faulty or any(each.damaged for each in waiting)
        yield from (Decoded(each.frame, b_frames_spoilt) for each in waiting)
        waiting.clear()
        spoilt = frame.is_corrupt if frame.key_frame else spoilt or faulty
        yield Decoded(frame, spoilt)
    yield from (Decoded(each.frame, spoilt or each.damaged) for each in waiting)


def _frames(stream: VideoStream, packets: Packets) -> Iterator[tuple[av.VideoFrame, bool]]:
    """Yield each frame, and whether it is garbled or a packet was lost just before it."""
    lost = False
    for packet in packets:
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            frames, lost = [], True
        for frame in frames:
            yield frame, lost or frame.is_corrupt
            lost = False
    with suppress(av.FFmpegError):
        for frame in stream.codec_context.decode(None):
            frame.time_base = stream.time_base or frame.time_base
            yield frame, lost or frame.is_corrupt


def one_field(frame: av.VideoFrame, field: str) -> av.VideoFrame:
    """Take every other row of each plane, so that the other field's colour is left out too."""
    return _filtered(frame, "field", field)


def is_top_field_first(frame: av.VideoFrame) -> bool:
    """Return which field of an interlaced frame was shot first. The frame's pixels are lost.

    Only the frame's own flag is always right, and PyAV does not show it. So the top field is
    painted white, and FFmpeg is asked for the fields in order.
    """
    frame.make_writable()
    plane = frame.planes[0]
    rows = np.zeros((plane.height, plane.line_size), np.uint8)
    rows[::2] = 255
    plane.update(rows.tobytes())
    first = _filtered(frame, "separatefields").planes[0]
    return memoryview(first)[0] == 255


def _filtered(frame: av.VideoFrame, name: str, arguments: str | None = None) -> av.VideoFrame:
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base
    )
    graph.link_nodes(source, graph.add(name, arguments), graph.add("buffersink")).configure()
    graph.vpush(frame)
    return graph.vpull()
