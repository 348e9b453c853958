"""What to put in front of and behind a model: classifiers for requests, and guards for replies."""

from safety_factory.guards.decisions import Decision
from safety_factory.guards.guardrail import Guardrail
from safety_factory.guards.output_filter import BlockedError, OutputFilter
from safety_factory.models.local.classifier import Guard

__all__ = ["BlockedError", "Decision", "Guard", "Guardrail", "OutputFilter"]
