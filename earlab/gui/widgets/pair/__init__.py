"""Two ears on view together, as the Compare and Cases pages show them."""

from earlab.gui.widgets.pair.saving import save_view
from earlab.gui.widgets.pair.view import PairView
from earlab.workspace.cases.views import ShownEar

__all__ = ["PairView", "ShownEar", "save_view"]
