from .core.describe import describe as describe
from .core.describe.transformer import DescriptorTransformer as DescriptorTransformer
from .core.errors import EarLabError as EarLabError
from .core.evaluate.evaluation import Setup as Setup
from .core.evaluate.evaluation import evaluate as evaluate
from .core.geometry import Box as Box
from .core.geometry import Ear as Ear
from .core.geometry import Ellipse as Ellipse
from .core.imaging.load import load_image as load_image
from .core.locate import load_locator as load_locator
from .core.locate import locate as locate
from .core.locate.training import train_locator as train_locator
from .core.match.patch.matcher import load_matcher as load_matcher
from .core.normalize import normalize as normalize
from .core.progress import Cancelled as Cancelled
from .core.sample import Sample as Sample
from .workspace import Workspace as Workspace
from .workspace.cases.weighing import calibrate as calibrate
from .workspace.cases.weighing import compare as compare
from .workspace.formats.exporting import export_labels as export_labels
from .workspace.formats.importing import import_labels as import_labels
from .workspace.formats.manifest import read_manifest as read_manifest
from .workspace.gallery import Probe as Probe
from .workspace.labels import Label as Label

__version__: str
