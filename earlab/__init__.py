"""EarLab: find, normalise, describe and match ears.

Examples
--------
>>> import earlab
>>> from earlab.core.files import shipped
>>> image = earlab.load_image(shipped("sample_data") / "probes" / "probe-1.jpg")
>>> ear = earlab.locate(image)[0]
>>> ear.side, earlab.describe(earlab.normalize(image, ear), "bsif").shape
('left', (4096,))
"""

import os

import lazy_loader

__version__ = "0.2.0"

# The releases of ONNX Runtime that EarLab asks for have no uploader. This silences a later one.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# `__init__.pyi` lists the public names. Each is imported on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
