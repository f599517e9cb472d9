"""The recipe for the locator's networks and cascades."""
