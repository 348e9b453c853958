"""Keep `Trial` importable from its released place."""

from safety_factory.play.trial import Trial, trial

__all__ = ["Trial", "trial"]
