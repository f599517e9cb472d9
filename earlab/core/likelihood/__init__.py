"""Scores to likelihood ratios."""
