"""Moved to `earlab.training.matcher.lab`."""

from earlab.training.matcher.lab import Adaptation
from earlab.training.matcher.lab import train_matcher as adapt_matcher

__all__ = ["Adaptation", "adapt_matcher"]
