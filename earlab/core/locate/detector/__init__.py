"""Ear detection: the networks that give CPR its starting places."""
