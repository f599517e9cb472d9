"""Recipes for the shipped models. Only this package needs PyTorch."""
