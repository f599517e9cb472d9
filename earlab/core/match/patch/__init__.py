"""The default matcher, which compares patches of learnt features."""
