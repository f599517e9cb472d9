"""Adding EarLab to the desktop's menu, for the user who runs this."""

import plistlib
import shlex
import sys
import sysconfig
from pathlib import Path

from PySide6.QtCore import QFile, QStandardPaths

from earlab.core.errors import FileError
from earlab.core.files import shipped
from earlab.core.outputs import check_outputs, write_output, write_outputs

_PURPOSE = "A workbench for ear biometrics"


def launcher() -> Path:
    """Return the installed program that opens the window with no console."""
    name = "earlab-window.exe" if sys.platform == "win32" else "earlab-window"
    for scheme in (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")):
        program = Path(sysconfig.get_path("scripts", scheme), name)
        if program.is_file():
            return program
    raise FileError(name, "is not installed beside this Python: install EarLab again with pip")


def add_shortcut(force: bool = False) -> Path:
    """Write this system's kind of menu entry, and return where it is."""
    program = launcher()
    if sys.platform == "darwin":
        return write_app_bundle(Path.home() / "Applications", program, force)
    menu = Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.ApplicationsLocation)
    )
    if sys.platform == "win32":
        return write_windows_link(menu, program, force)
    return write_desktop_entry(menu, program, force)


def write_desktop_entry(menu: Path, program: Path, force: bool) -> Path:
    """Write an entry as freedesktop.org specifies it."""
    quoted = "".join(f"\\{char}" if char in '"`$\\' else char for char in str(program))
    values = {
        "Type": "Application",
        "Name": "EarLab",
        "Comment": _PURPOSE,
        "Exec": '"{}" %F'.format(quoted.replace("%", "%%")),
        "Icon": str(shipped("resources") / "icons" / "earlab.svg"),
        "Terminal": "false",
        "Categories": "Science;ImageProcessing;",
    }
    lines = ["[Desktop Entry]"]
    lines += [f"{key}=" + value.replace("\\", "\\\\") for key, value in values.items()]
    path = menu / "earlab.desktop"
    write_output(path, "\n".join([*lines, ""]).encode(errors="surrogateescape"), force)
    return path


def write_windows_link(menu: Path, program: Path, force: bool) -> Path:
    """Write a link in the Start menu."""
    path = menu / "EarLab.lnk"
    check_outputs([path], force)
    menu.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    if not QFile.link(str(program), str(path)):
        raise FileError(path, "cannot be written")
    return path


def write_app_bundle(folder: Path, program: Path, force: bool) -> Path:
    """Write the smallest application bundle that macOS starts."""
    bundle = folder / "EarLab.app"
    script = bundle / "Contents" / "MacOS" / "EarLab"
    facts = {
        "CFBundleName": "EarLab",
        "CFBundleExecutable": "EarLab",
        "CFBundlePackageType": "APPL",
    }
    files = {
        bundle / "Contents" / "Info.plist": plistlib.dumps(facts),
        script: f"#!/bin/sh\nexec {shlex.quote(str(program))}\n".encode(),
    }
    write_outputs(files, force)
    script.chmod(0o755)
    return bundle
