"""Report the progress of a long step."""

from collections.abc import Callable
from itertools import count

from safety_factory.core.records import OnProgress, Result

OnResult = Callable[[Result], None]


def quiet(step: str, done: int, total: int) -> None:
    """Ignore progress. This is the default where a caller passes no `on_progress`."""


def count_results(on_progress: OnProgress, step: str, total: int) -> OnResult:
    """Return a callback that reports each result of a search as one of `total`."""
    done = count(1)
    return lambda _: on_progress(step, next(done), total)
