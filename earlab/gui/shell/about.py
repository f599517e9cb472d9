"""The About box: versions and credits."""

import platform
from importlib.metadata import version

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLabel, QWidget

import earlab
from earlab.gui.state.app_state import AppState
from earlab.gui.widgets.basic import Heading, PlainLabel, button, column, row
from earlab.gui.widgets.icons import app_icon
from earlab.gui.widgets.theme import MARGIN

_LIBRARIES = {
    "PySide6": "PySide6-Essentials",
    "NumPy": "numpy",
    "Numba": "numba",
    "OpenCV": "opencv-python-headless",
    "ONNX Runtime": "onnxruntime",
    "Pillow": "pillow",
    "scikit-learn": "scikit-learn",
    "PyAV": "av",
    "pyqtgraph": "pyqtgraph",
}
_CREDITS = """\
Cascaded pose regression: Dollár, Welinder and Perona; for ears, Pflug and Busch.
Local texture descriptors for ears: Benzaoui, Hezil and Boukrouche.
The models learnt from the Face Research Lab London Set (DeBruine and Jones, CC BY 4.0)
and from Pointing'04 (Gourier, Hall and Crowley), starting from DINOv2 (Meta AI) and
timm's ResNet-18, both Apache 2.0; their cards give the details.
The sample people are rendered from MakeHuman's CC0 head.
Qt and PySide6 are used under the LGPL, version 3. PyAV and pillow-heif bundle
codecs that are under the GPL; the manual gives the details."""


class AboutBox(QDialog):
    """What a lab records of the software that it used. The text can be selected and copied."""

    def __init__(self, parent: QWidget, app_state: AppState) -> None:
        super().__init__(parent)
        self.setWindowTitle("About EarLab")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        icon, workspace = QLabel(), app_state.workspace
        icon.setPixmap(app_icon().pixmap(72))
        self.versions = PlainLabel("Reading the versions…", "muted", wrap=True)
        self.versions.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.versions.setMinimumSize(520, 6 * self.fontMetrics().lineSpacing())
        self.versions.setAlignment(Qt.AlignmentFlag.AlignTop)
        words = column(
            Heading(f"EarLab {earlab.__version__}", 1.6),
            PlainLabel("A desktop workbench for ear biometrics, under the MIT licence."),
            *(Heading("Versions"), self.versions),
            *(Heading("Credits"), PlainLabel(_CREDITS, "muted")),
            row(None, button("Close", self.accept)),
        )
        self.setLayout(row(column(icon, None), words, margin=2 * MARGIN, gap=2 * MARGIN))

        def describe() -> str:
            return (
                f"Locator {workspace.locator().id}\nMatcher {workspace.matcher().id}\n"
                f"Python {platform.python_version()} on {platform.system()} {platform.machine()}\n"
            ) + ", ".join(f"{name}\xa0{version(package)}" for name, package in _LIBRARIES.items())

        job = app_state.jobs.start(lambda _: describe(), self.versions.setText)
        self.finished.connect(lambda: job.cancel())
