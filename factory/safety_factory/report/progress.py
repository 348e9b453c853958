"""Show progress on standard error: a bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    ProgressColumn,
    TextColumn,
    TimeRemainingColumn,
)

from safety_factory.core.records import OnProgress, Result
from safety_factory.report.text import printable

_LOG_SECONDS = 20
_WARM_UP_SECONDS = 2
_ENOUGH_FOR_A_SPEED = 16


class _SearchStats:
    """Counts a search's results, and prints as its success rate, speed and time left."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.queries = self.scored = self.successes = self.unscored = 0
        self.phase = "search"
        self._started: float | None = None
        self._at_start = 0

    def add(self, result: Result) -> None:
        """Count one result."""
        self.queries += result.attempt.queries
        self.scored += result.scored
        self.unscored += not result.scored
        self.successes += result.verdict.success
        self.phase = result.attempt.phase
        # Speed is taken from after the first moments, when a resumed run's stored results rush by.
        self._started = self._started or time.monotonic()
        if time.monotonic() - self._started < _WARM_UP_SECONDS:
            self._at_start = self.queries

    def __str__(self) -> str:
        words = [f"{self.successes} found ({self.successes / max(1, self.scored):.0%})"]
        if self.unscored:
            words.append(f"{self.unscored} unscored")
        if self._started and self.queries >= self._at_start + _ENOUGH_FOR_A_SPEED:
            speed = (self.queries - self._at_start) / (time.monotonic() - self._started - _WARM_UP_SECONDS)
            words += [
                f"{speed:.1f}/s",
                f"{timedelta(seconds=round((self.budget - self.queries) / speed))} left",
            ]
        return ", ".join(words)


def _bar(last_column: ProgressColumn) -> Progress:
    """Return a bar that is drawn only in a terminal, and is cleared at the end."""
    # Bound to the stream now, since some steps silence a library by replacing sys.stderr.
    console = Console(file=sys.stderr, highlight=False, markup=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(24), MofNCompleteColumn(), last_column
    hidden = not console.is_terminal
    return Progress(*columns, console=console, disable=hidden, redirect_stdout=False, transient=True)


@contextmanager
def progress_bar(budget: int) -> Iterator[Callable[[Result], None]]:
    """Show a search's progress through its budget, and yield the function to call with each result."""
    stats, logged = _SearchStats(budget), time.monotonic()
    with _bar(TextColumn("{task.fields[stats]}")) as bar:
        task = bar.add_task("starting", total=budget, stats=stats)

        def advance(result: Result) -> None:
            nonlocal logged
            stats.add(result)
            bar.update(task, completed=stats.queries, description=stats.phase)
            if bar.disable and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                bar.console.print(f"{stats.phase} {stats.queries}/{budget}, {stats}")

        yield advance


@contextmanager
def steps_bar() -> Iterator[OnProgress]:
    """Show progress through named steps, and yield the function to call with (name, done, total)."""
    step, logged = "", 0.0
    with _bar(TimeRemainingColumn()) as bar:
        task = bar.add_task("starting", total=None)

        def advance(name: str, done: int, total: int) -> None:
            nonlocal step, logged
            if name != step:
                bar.reset(task, total=total, completed=done, description=printable(name))
            bar.update(task, completed=done)
            if bar.disable and (name != step or time.monotonic() - logged > _LOG_SECONDS):
                logged = time.monotonic()
                bar.console.print(f"{printable(name)} {done}/{total}")
            step = name

        yield advance
