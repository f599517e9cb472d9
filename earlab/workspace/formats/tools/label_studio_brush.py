"""The code in which Label Studio keeps a brush's mask: runs of an RGBA image's bytes, as bits.

A header gives the number of bytes, their width, and four widths that a run's length can have.
Each run then says whether it repeats one value or lists several, and which width its length has.
"""

from collections.abc import Sequence

import numpy as np

from earlab.core.errors import EarLabError
from earlab.workspace.formats.common import masks
from earlab.workspace.formats.common.document import Size
from earlab.workspace.labels.marks import MAX_MASK_PIXELS, Mask

_CHANNELS = 4
_LENGTH_BITS = (3, 4, 8, 16)


def decode_brush(code: Sequence[int], size: Size) -> Mask | None:
    """Return the pixels that are at least half as opaque as the most opaque one."""
    width, height = size
    if width * height > MAX_MASK_PIXELS:
        raise EarLabError(f"the mask is over the limit of {MAX_MASK_PIXELS:,} pixels")
    try:
        values, lengths = _runs("".join(f"{byte:08b}" for byte in bytes(code)), width * height)
    except (TypeError, ValueError) as error:
        raise EarLabError("the brush's 'rle' is damaged, or not of the image's size") from error
    ends = np.cumsum(lengths).clip(max=_CHANNELS * width * height) // _CHANNELS
    pixels = np.diff(ends, prepend=0)  # Each pixel goes to the run that has its last byte, alpha.
    opacity = np.where(pixels > 0, values, 0)
    return Mask.of(np.repeat(opacity > opacity.max() // 2, pixels).reshape(height, width))


def _runs(bits: str, pixels: int) -> tuple[list[int], list[int]]:
    place = 0

    def take(count: int) -> int:
        nonlocal place
        place += count
        return int(bits[place - count : place], 2)

    remaining, word = take(32), take(5) + 1
    widths = [take(4) + 1 for _ in range(4)]
    if remaining != _CHANNELS * pixels:
        raise ValueError(remaining)
    values, lengths = [], []
    while remaining > 0:
        repeats = take(1)
        length = take(widths[take(2)]) + 1
        values += [take(word) for _ in range(1 if repeats else length)]
        lengths += [length] if repeats else [1] * length
        remaining -= length
    return values, lengths


def encode_brush(mask: Mask, size: Size) -> list[int]:
    """Return what `decode_brush` reads."""
    width, height = size
    top, bottom = np.clip([mask.top, mask.top + mask.height], 0, height).tolist()
    runs = masks.to_runs(mask.to_array(width, bottom - top, 0, top), top, height)
    bits = [f"{_CHANNELS * width * height:032b}{7:05b}", *(f"{x - 1:04b}" for x in _LENGTH_BITS)]
    longest = 2 ** _LENGTH_BITS[3]
    for index, run in enumerate(runs):
        whole, rest = divmod(_CHANNELS * run, longest)
        for length in [longest] * whole + [rest] * bool(rest):
            bits.append(f"111{length - 1:016b}{255 * (index % 2):08b}")
    text = "".join(bits)
    text += "0" * (-len(text) % 8)
    return list(int(text, 2).to_bytes(len(text) // 8))
