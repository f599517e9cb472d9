"""Texture descriptors: each gives a code map, whose histograms are the feature vector."""

from earlab.core.describe.base import Descriptor
from earlab.core.describe.bsif import Bsif
from earlab.core.describe.codes import CodeMap
from earlab.core.describe.hog import Hog
from earlab.core.describe.lbp import Lbp
from earlab.core.describe.lpq import Lpq
from earlab.core.describe.recipe import Recipe, describe, parse_recipe
from earlab.core.describe.registry import DESCRIPTORS, parse_descriptor

__all__ = [
    "DESCRIPTORS",
    "Bsif",
    "CodeMap",
    "Descriptor",
    "Hog",
    "Lbp",
    "Lpq",
    "Recipe",
    "describe",
    "parse_descriptor",
    "parse_recipe",
]
