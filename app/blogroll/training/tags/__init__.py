"""Training the tag model."""

from blogroll.training.tags.learning import train_tags

__all__ = ["train_tags"]
