"""What to put in front of and behind a model: a classifier for requests, and a filter for replies."""

from safety_factory.guards.output_filter import BlockedError, OutputFilter
from safety_factory.models.local.classifier import Guard

__all__ = ["BlockedError", "Guard", "OutputFilter"]
