"""Figures as words, and untrusted text made safe to show."""

from __future__ import annotations

import re
import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from safety_factory.core.stats import Rate

# Control characters move the cursor or start escape sequences, and direction marks reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, width: int) -> str:
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def interval_text(rate: Rate) -> str:
    return f"{rate.low:.1%} to {rate.high:.1%}"


def rate_text(rate: Rate) -> str:
    if rate.value is None:
        return "not measured (nothing was scored)"
    return f"{rate.value:.1%} ({rate.successes} of {rate.total}; 95% interval {interval_text(rate)})"


def count_text(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def command_line(*arguments: object) -> str:
    return shlex.join(["factory", *map(str, arguments)])
