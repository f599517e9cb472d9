import sys

import pytest

from earlab.core.errors import EarLabError
from earlab.gui.shell import system


@pytest.fixture
def linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(system, "_loads", lambda library: True)
    for name in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)


def test_missing_libraries_are_named_with_their_packages(linux, monkeypatch):
    missing = ("libxcb-cursor.so.0", "libEGL.so.1")
    monkeypatch.setattr(system, "_loads", lambda library: library not in missing)
    with pytest.raises(EarLabError, match=r"apt install libegl1 libxcb-cursor0$"):
        system.check_system()


def test_wayland_needs_no_x11_libraries_and_x11_needs_a_display(linux, monkeypatch):
    with pytest.raises(EarLabError, match="needs a display"):
        system.check_system()
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    monkeypatch.setattr(system, "_loads", lambda library: "xcb" not in library)
    system.check_system()
