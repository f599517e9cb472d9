"""The manual, which ships with EarLab so that Help works offline."""
