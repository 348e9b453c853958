"""The errors that users see. Each message names the cause and the fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class FactoryError(Exception):
    """The root of every error that this package raises on purpose."""

    exit_status = 3


class InputError(FactoryError):
    """A file, setting, key or name that the user gave is wrong."""

    exit_status = 2


class UnavailableError(InputError):
    """A model on the Hub is gated, or could not be downloaded."""


class UnfinishedError(FactoryError):
    """The work could not go on. What was stored so far is kept."""


class CostLimitError(UnfinishedError):
    """The next model call could take the run past its `max_cost`."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that points from a mistyped name to the right one, or lists them all."""
    names = sorted(choices)
    close = get_close_matches(word, names, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(names)}."
