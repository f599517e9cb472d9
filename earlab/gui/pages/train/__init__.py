"""The Train page: train a model on labelled images, and measure a method on them."""

from earlab.gui.pages.train.page import TrainPage

__all__ = ["TrainPage"]
