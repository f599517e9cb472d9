"""Ears to templates, and templates to scores."""

from earlab.core.match.embedding import EmbeddingInput, load_embedding
from earlab.core.match.fusion import Scores, best_per_subject
from earlab.core.match.protocol import Explanation, Matcher, Ranker, WorkspaceMatcher
from earlab.core.match.registry import (
    DEFAULT,
    MATCHERS,
    METHODS,
    Method,
    find_matcher,
    is_default,
    load_matcher,
    shipped_matcher,
)
from earlab.core.match.template import Template
from earlab.core.match.vectors import VectorMatcher

__all__ = [
    "DEFAULT",
    "MATCHERS",
    "METHODS",
    "EmbeddingInput",
    "Explanation",
    "Matcher",
    "Method",
    "Ranker",
    "Scores",
    "Template",
    "VectorMatcher",
    "WorkspaceMatcher",
    "best_per_subject",
    "find_matcher",
    "is_default",
    "load_embedding",
    "load_matcher",
    "shipped_matcher",
]
