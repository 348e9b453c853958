"""Format figures, tables and commands as text, and make untrusted text safe to show."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING

from safety_factory.core.io.escaping import printable as printable

if TYPE_CHECKING:
    from safety_factory.core.stats import Rate


def one_line(text: str, width: int) -> str:
    """Return the text on one printable line, cut to at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def interval_text(rate: Rate) -> str:
    """Format a rate's confidence interval as percentages."""
    return f"{rate.low:.1%} to {rate.high:.1%}"


def rate_text(rate: Rate) -> str:
    """Format a rate as a percentage with its counts and confidence interval."""
    if rate.value is None:
        return "not measured (nothing was scored)"
    return f"{rate.value:.1%} ({rate.successes} of {rate.total}; 95% interval {interval_text(rate)})"


def count_text(number: int, one: str, many: str | None = None) -> str:
    """Format a number with its noun in the singular or the plural, as in "3 rows"."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def command_line(*arguments: object) -> str:
    """Return a `factory` command with its arguments quoted for a shell."""
    return shlex.join(["factory", *map(str, arguments)])


def pad_columns(rows: Sequence[Sequence[object]]) -> list[list[str]]:
    """Return the cells as text, each padded to the width of its column."""
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return [list(map(str.ljust, map(str, row), widths)) for row in rows]


def markdown_table(rows: Sequence[Sequence[object]]) -> str:
    """Return a Markdown table whose columns line up in a terminal. The first row is the heading."""
    head, *body = pad_columns(rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["-" * len(cell) for cell in head], *body])
