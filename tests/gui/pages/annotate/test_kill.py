import subprocess
import sys

from earlab.workspace import Workspace

ANNOTATOR = """
import sys
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from earlab import Workspace
from earlab.gui.shell.window import MainWindow

app = QApplication([])
window = MainWindow(Workspace(sys.argv[1]), "Annotate")
window.show()
view = window.pages["Annotate"].view
while not view.editor.ear:
    app.processEvents()
while True:
    QTest.keyClick(view.canvas, Qt.Key_W)
    app.processEvents()
    print(view.editor.ear.semi_major, flush=True)
"""


def test_what_the_window_showed_is_there_after_a_kill(tmp_path, truths, open_window):
    with Workspace(tmp_path / "lab") as workspace:
        workspace.images.add([truths[0].image])
    command = [sys.executable, "-c", ANNOTATOR, tmp_path / "lab"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as annotator:
        heard = [annotator.stdout.readline() for _ in range(25)]
        annotator.kill()
        shown = float([*heard, *annotator.stdout][-1])
    with Workspace(tmp_path / "lab") as workspace:
        open_window("Annotate", workspace=workspace)
        assert workspace.labels.samples()[0].ellipse.semi_major in (shown, shown + 1)
