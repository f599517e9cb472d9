"""Reading a clip frame by frame, with its own timestamps, fields, orientation and pixel aspect."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from itertools import count, islice
from pathlib import Path
from typing import Any, Literal

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.format import Flags
from av.stream import Disposition
from av.video.frame import PictureType
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError, FileError
from earlab.core.files import PathLike
from earlab.core.imaging import decoding
from earlab.core.imaging.decoding import Decoded, Packets
from earlab.core.imaging.kinds import JPEG_START, PHOTO_SUFFIXES
from earlab.core.progress import Progress, silent

Field = Literal["whole", "top", "bottom"]
DECODER = f"FFmpeg {av.ffmpeg_version_info} on {platform.machine()}, OpenCV {cv2.__version__}"
MAX_STRETCH = 4
ASSUMED_RATE = 25
"""Frames a second, only for pacing the playing and searching of a clip that has no clock."""

_SKIMMED_RATE = 20
# A playlist would name other files or addresses, which are no part of the exhibit.
_OPTIONS = {"protocol_whitelist": "none"}
_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would draw these as a terminal does.
_HALF_SIZES = {
    # Recorders' "N" or "lite" modes keep every other column.
    **dict.fromkeys([(640, 720), (944, 1080), (960, 1080), (960, 1088), (1024, 1536)], 2.0),
    **dict.fromkeys([(1280, 1440), (1344, 1520), (1280, 1944), (1296, 1944), (1920, 2160)], 2.0),
    # Half D1 does the same to PAL and NTSC, whose pixels are 12:11 and 10:11.
    (352, 576): 24 / 11,
    (352, 480): 20 / 11,
    # 2CIF keeps one field.
    **dict.fromkeys([(704, 288), (720, 288)], 6 / 11),
    **dict.fromkeys([(704, 240), (720, 240)], 5 / 11),
}


@dataclass(frozen=True, slots=True)
class Frame:
    """One decoded frame.

    Attributes
    ----------
    index : int
        Its place in the order of showing, from 0. Frames that cannot be decoded count too.
    time_s : float or None
        None if the clip has no clock.
    damaged : bool
        The decoder met an error in it or in a frame that it is predicted from, so parts of it
        may be guessed.
    """

    index: int
    time_s: float | None
    decoded: av.VideoFrame
    damaged: bool = False


@dataclass(frozen=True, slots=True)
class Still:
    """A frame or a field as an upright picture with square pixels.

    Attributes
    ----------
    enlarged : float
        How many rows of `image` each recorded row became.
    stream : int
        Which of the file's video tracks it is from, counted from 0.
    mirrored : bool
        The file says that its frames are stored mirrored, and `image` undoes that.
    """

    image: Image
    index: int
    time_s: float | None
    field: Field
    pixel_aspect: float
    enlarged: float
    stream: int = 0
    mirrored: bool = False
    damaged: bool = False

    def facts(self) -> dict[str, Any]:
        """Return all but the pixels, as JSON values from which `replay_still` makes them again."""
        return {each.name: getattr(self, each.name) for each in fields(self)[1:]}


class Clip:
    """One video track of a file. Opening reads its packets once and decodes one frame.

    Parameters
    ----------
    stream : int, optional
        Which of the file's video tracks, counted from 0. By default, its main one.

    Attributes
    ----------
    streams : tuple of int
        Every video track of the file, as a recorder keeps one for each camera.
    size : tuple of int
        Width and height, as recorded.
    first_index : int
        The first frame that can be decoded.
    fields : tuple
        ``("whole",)``, or the two fields in the order that they were shot.
    stated_aspect : float or None
        A pixel's width over its height, if the file states it.
    usual_aspect : float or None
        The pixel aspect that recorders mean, if the size is one of their half sizes.
    pixel_aspect : float
        The default for stills: the stated aspect, or else the usual one, or else 1.
    mirrored : bool
        The file says that its frames are stored mirrored.
    """

    def __init__(
        self, path: PathLike, progress: Progress = silent, stream: int | None = None
    ) -> None:
        self.path, self._wanted_stream = Path(path), stream
        self._threads = 1  # With more, FFmpeg's H.264 decoder notices less damage, and mends none.
        with self._opened() as (container, video):
            self.stream = container.streams.video.index(video)
            self.streams = _video_tracks(container, self.stream)
            self.codec = video.codec_context.name
            self.stated_aspect = float(video.sample_aspect_ratio or 0) or None
            self._stamps, in_order, self._keys = decoding.index_packets(container, video, progress)
            stamped = Flags.no_timestamps not in Flags(container.format.flags)
            # FFmpeg stamps bare pictures, as in raw Motion JPEG, at 25 a second.
            self._timed = stamped and not container.format.name.endswith(("_pipe", "image2"))
            self._reorders = bool(video.codec_context.has_b_frames)
            # AVI stores no order of showing, so FFmpeg's guesses go astray where frames reorder.
            self._guessed = container.format.name == "avi" and self._reorders
            self._seekable = stamped and in_order and not self._guessed
            self._tick_s = float(video.time_base or 0)
        self.fields: tuple[Field, ...] = ("whole",)
        if (first := next(self.frames(), None)) is None:
            raise FileError(path, "no frame of this clip can be decoded")
        self.first_index = first.index
        self.size = first.decoded.width, first.decoded.height
        self.usual_aspect = _HALF_SIZES.get(self.size)
        self.pixel_aspect = self.stated_aspect or self.usual_aspect or 1.0
        self._to_display = _display_matrix(first.decoded)
        self.mirrored = bool(np.linalg.det(self._to_display) < 0)
        if first.decoded.interlaced_frame:
            top_first = decoding.is_top_field_first(first.decoded)
            self.fields = ("top", "bottom") if top_first else ("bottom", "top")

    def __len__(self) -> int:
        return len(self._stamps)

    @property
    def timed(self) -> bool:
        """Whether the clip has a clock."""
        return self._timed

    @property
    def rate(self) -> float:
        """Frames a second, on average; `ASSUMED_RATE` if the clip has no clock."""
        span_s = (self._stamps[-1] - self._stamps[0]) * self._tick_s
        return float((len(self) - 1) / span_s) if self._timed and span_s else ASSUMED_RATE

    def pace_s(self, index: int) -> float:
        """Return when a frame is due, in seconds, for playing. This never runs backwards."""
        if self._timed and (self._seekable or self._guessed):
            return float(self._stamps[min(index, len(self) - 1)] * self._tick_s)
        return self._start_s() + index / self.rate

    def index_at(self, time_s: float) -> int:
        """Return the frame that is on show at a time of `pace_s`, or else the nearest one."""
        if self._timed and (self._seekable or self._guessed):
            # Times are shown to the millisecond.
            index = int(self._stamps.searchsorted((time_s + 0.0005) / self._tick_s, "right")) - 1
        else:
            index = int((time_s + 0.0005 - self._start_s()) * self.rate)
        return min(max(index, self.first_index), len(self) - 1)

    def frames(self, start: int = 0, skim: bool = False) -> Iterator[Frame]:
        """Yield the frames from `start` on, leaving out those that cannot be decoded.

        To `skim` is to use every core and, where frames are many, to pass over those from which
        no other is predicted.
        """
        read = self._by_timestamp if self._seekable else self._by_counting
        yield from (frame for frame in read(start, skim) if frame.index >= start)

    def frame(self, index: int) -> Frame:
        """Return one frame."""
        if not 0 <= index < len(self):
            raise FileError(self.path, f"has frames 0 to {len(self) - 1}, and no frame {index}")
        if (frame := next(self.frames(index), None)) is None or frame.index != index:
            raise FileError(self.path, f"frame {index} is damaged or cut off")
        return frame

    def still(
        self,
        frame: Frame,
        field: Field | None = None,
        pixel_aspect: float | None = None,
        exact: bool = True,
    ) -> Still:
        """Return a frame's picture; by default its first field, at the clip's pixel aspect.

        A field is taken before anything is resized. The aspect is corrected only by enlarging.
        Without `exact` it is quicker, but the levels may differ a little between processors.
        """
        field = field or self.fields[0]
        aspect = self.pixel_aspect if pixel_aspect is None else pixel_aspect
        pixels, (across, down) = _square_pixels(frame.decoded, field, aspect, exact)
        return Still(
            _oriented(pixels, self._to_display),
            frame.index,
            frame.time_s,
            field,
            aspect,
            down if self._to_display[0, 0] else across,
            self.stream,
            self.mirrored,
            frame.damaged,
        )

    def _start_s(self) -> float:
        return float(self._stamps[0] * self._tick_s) if self._timed else 0.0

    def _by_timestamp(self, start: int, skim: bool) -> Iterator[Frame]:
        for decoded, damaged in self._decode_from(start, skim):
            index = int(self._stamps.searchsorted(decoded.pts or 0))
            if index < len(self) and self._stamps[index] == decoded.pts:
                yield Frame(index, decoded.time if self._timed else None, decoded, damaged)

    def _by_counting(self, start: int, skim: bool) -> Iterator[Frame]:
        """Number the frames by their packets, so that a lost one leaves its gap."""
        earlier_keys = self._keys[self._keys <= start]
        can_skip = len(earlier_keys) and not self._reorders and self.fields == ("whole",)
        first_packet = int(earlier_keys[-1]) if can_skip else 0
        stamps: dict[int, int | None] = {}

        def numbered(packets: Packets) -> Packets:
            for number, packet in islice(enumerate(packets), first_packet, None):
                stamps[number], packet.pts = packet.pts, number
                yield packet

        def decode_all() -> Iterator[Decoded]:
            with self._decoder(skim) as (container, video):
                yield from decoding.decode(video, numbered(decoding.read_packets(container, video)))

        index = -1
        for decoded, damaged in decode_all():
            number = decoded.pts or 0
            # A B-frame is stored after its place, and each field may have a packet of its own.
            uncertain = decoded.pict_type == PictureType.B or decoded.interlaced_frame
            index = index + 1 if uncertain and index >= 0 else max(index + 1, number)
            stamp = stamps.pop(number, None)
            if self._guessed:
                stamp = int(self._stamps[index]) if index < len(self) else None
            time_s = stamp * self._tick_s if self._timed and stamp is not None else None
            yield Frame(index, time_s, decoded, damaged)

    def _decode_from(self, start: int, skim: bool) -> Iterator[Decoded]:
        """Decode from a key frame at or before `start`. Some containers seek past the mark."""
        if start >= len(self):
            return
        for back in (16 * (4**step - 1) for step in count()):
            if back >= start:
                break
            with self._decoder(skim) as (container, video), suppress(av.FFmpegError):
                container.seek(int(self._stamps[start - back]), stream=video)
                frames = decoding.decode(video, decoding.read_packets(container, video))
                first = next((each for each in frames if each.frame.key_frame), None)
                if first and first.frame.pts is not None and first.frame.pts <= self._stamps[start]:
                    yield first
                    yield from frames
                    return
        with self._decoder(skim) as (container, video):
            yield from decoding.decode(video, decoding.read_packets(container, video))

    @contextmanager
    def _decoder(self, skim: bool) -> Iterator[tuple[InputContainer, VideoStream]]:
        with self._opened() as (container, video):
            video.codec_context.thread_count = 0 if skim else self._threads
            if skim:
                video.codec_context.thread_type = "AUTO"
                if self._seekable and self._reorders and self.rate >= _SKIMMED_RATE:
                    video.codec_context.skip_frame = "NONREF"
            yield container, video

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, VideoStream]]:
        try:
            if self.path.exists() and not (self.path.is_file() and self.path.stat().st_size):
                raise FileError(self.path, "an empty file, or not a file")
            with self.path.open("rb") as file:
                # Going by such a name, FFmpeg would take all of a Motion JPEG for one picture.
                misnamed = self.path.suffix.lower() in PHOTO_SUFFIXES
                kind = "jpeg_pipe" if misnamed and file.read(3) == JPEG_START else None
                file.seek(0)
                with av.open(file, "r", kind, _OPTIONS, metadata_errors="replace") as container:
                    yield container, self._video(container)
        except av.FFmpegError as error:
            cause = "not a photo or video that EarLab can decode, or one cut off before its index"
            raise FileError(self.path, cause) from error
        except OSError as error:
            raise FileError(self.path, error.strerror or "cannot be read") from error

    def _video(self, container: InputContainer) -> VideoStream:
        videos, wanted = container.streams.video, self._wanted_stream
        if videos and wanted is not None and not 0 <= wanted < len(videos):
            cause = f"has video tracks 0 to {len(videos) - 1}, and no track {wanted}"
            raise FileError(self.path, cause)
        video = videos[wanted] if videos and wanted is not None else container.streams.best("video")
        is_text = container.format.name in _TEXT_FORMATS
        if is_text or not (isinstance(video, VideoStream) and video.codec_context):
            raise FileError(self.path, "holds no photo or video that EarLab can decode")
        return video


def replay_still(path: PathLike, facts: Mapping[str, Any]) -> Image:
    """Return the picture that `Still.facts` describes, or that a case of version 0.1.0 logged."""
    clip = Clip(path, stream=facts.get("stream"))
    index, field, aspect = facts["index"], facts["field"], facts["pixel_aspect"]
    if "mirrored" in facts:
        return clip.still(clip.frame(index), field, aspect).image
    # Those entries name a frame that was turned but never flipped. Where there are no timestamps,
    # their numbers count only the frames that decode. They were decoded on several threads.
    clip._threads = 2
    frame = clip.frame(index) if clip._seekable else next(islice(clip.frames(), index, None), None)
    if frame is None:
        raise FileError(path, f"frame {index} is damaged or cut off")
    pixels, _ = _square_pixels(frame.decoded, field, aspect)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.decoded.rotation / 90)))


def clock(time_s: float | None) -> str:
    """Return a timestamp as text.

    >>> clock(62.04)
    '0:01:02.040'
    """
    if time_s is None:
        return "no timestamp"
    sign = "-" if time_s < 0 else ""
    minutes, millis = divmod(round(abs(time_s) * 1000), 60_000)
    return f"{sign}{minutes // 60}:{minutes % 60:02}:{millis / 1000:06.3f}"


def _video_tracks(container: InputContainer, chosen: int) -> tuple[int, ...]:
    """Return the places of the video streams that are no cover picture."""
    return tuple(
        place
        for place, video in enumerate(container.streams.video)
        if place == chosen
        or (video.codec_context and Disposition.attached_pic not in Disposition(video.disposition))
    )


def _square_pixels(
    frame: av.VideoFrame, field: Field, aspect: float, exact: bool = True
) -> tuple[Image, tuple[float, float]]:
    """Return a frame or field in RGB, and how much it was enlarged across and down."""
    if not 1 / MAX_STRETCH <= aspect <= MAX_STRETCH:
        raise EarLabError(f"a pixel aspect is from 1/{MAX_STRETCH} to {MAX_STRETCH}: {aspect}")
    if field not in ("whole", "top", "bottom"):
        raise EarLabError(f"a field is whole, top or bottom, not {field!r}")
    recorded = frame if field == "whole" else decoding.one_field(frame, field)
    rounding = Interpolation.ACCURATE_RND | Interpolation.BITEXACT if exact else 0
    flags = Interpolation.BILINEAR | rounding
    rgb = VideoReformatter().reformat(recorded, format="rgb24", interpolation=flags)
    pixels: Image = rgb.to_ndarray()
    width, height = round(frame.width * max(1, aspect)), round(frame.height / min(1, aspect))
    if (width, height) != (rgb.width, rgb.height):
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    return pixels, (width / rgb.width, height / rgb.height)


def _display_matrix(frame: av.VideoFrame) -> Array:
    """Return the 2x2 map of 0, 1 and -1 from stored to shown (x, y), to a quarter turn."""
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return np.eye(2)
    matrix = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
    turned = abs(matrix[1, 0]) > abs(matrix[0, 0])
    signs: Array = np.where(matrix < 0, -1, 1) * (1 - np.eye(2) if turned else np.eye(2))
    return signs


def _oriented(pixels: Image, to_display: Array) -> Image:
    if not to_display[0, 0]:
        pixels = cv2.transpose(pixels)
    across, down = to_display.sum(axis=1)
    if across < 0:
        pixels = cv2.flip(pixels, 1)
    if down < 0:
        pixels = cv2.flip(pixels, 0)
    return np.ascontiguousarray(pixels)
