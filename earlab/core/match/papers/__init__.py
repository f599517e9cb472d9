"""The papers' matchers: a texture descriptor, then a classifier."""
