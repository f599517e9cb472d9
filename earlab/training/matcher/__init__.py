"""The recipe for the default matcher's networks."""
