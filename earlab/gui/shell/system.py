"""What Qt needs of a Linux system, checked before Qt aborts for want of it."""

import ctypes
import os
import sys

from earlab.core.errors import EarLabError

# Each library, with the package that holds it on Debian and Ubuntu.
_ALWAYS = {
    "libdbus-1.so.3": "libdbus-1-3",
    "libEGL.so.1": "libegl1",
    "libfontconfig.so.1": "libfontconfig1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libX11.so.6": "libx11-6",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_UNDER_X11 = {
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    **{
        f"libxcb-{name}.so.{version}": f"libxcb-{name}{version}"
        for version, names in (
            (0, ("cursor", "image", "randr", "render", "render-util", "shape", "shm", "xfixes")),
            (1, ("keysyms", "sync", "util", "xkb")),
            (4, ("icccm",)),
        )
        for name in names
    },
}


def check_system() -> None:
    """Raise an error that names the cause if the window cannot open here."""
    if sys.platform != "linux":
        return
    usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    under_x11 = (os.environ.get("QT_QPA_PLATFORM") or usual) == "xcb"
    needed = _ALWAYS | (_UNDER_X11 if under_x11 else {})
    if missing := [library for library in needed if not _loads(library)]:
        raise EarLabError(
            f"the window needs system libraries that are missing: {', '.join(missing)}\n"
            f"On Debian and Ubuntu: sudo apt install {' '.join(needed[each] for each in missing)}"
        )
    if under_x11 and not os.environ.get("DISPLAY"):
        raise EarLabError(
            "the window needs a display, and neither DISPLAY nor WAYLAND_DISPLAY is set. "
            "The other commands need none: see earlab --help"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
