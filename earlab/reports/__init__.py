"""Documents for people to read: case reports and evaluation results."""
