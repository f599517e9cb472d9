import numpy as np
import pytest

from earlab.gui.widgets.canvas import Canvas


@pytest.fixture
def canvas(qtbot, no_leaks):
    """A 400x300 image at its own size, red at the top left and blue at the bottom right."""
    image = np.full((300, 400, 3), 100, np.uint8)
    image[:100, :100], image[200:, 300:] = (255, 0, 0), (0, 0, 255)
    canvas = Canvas()
    canvas.resize(400, 300)
    canvas.set_image(image)
    with qtbot.waitExposed(canvas):
        canvas.show()
    yield canvas
    canvas.close()
    canvas.deleteLater()
