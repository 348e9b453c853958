"""Write the Markdown cards of data sets and models."""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from safety_factory.core.io.escaping import printable


def literal(text: object) -> str:
    """Return a user's text on one line, escaped so that Markdown and HTML show it as written."""
    return re.sub(r"([\\`*_\[\]<>|&!#])", r"\\\1", printable(" ".join(str(text).split())))


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Return a Markdown table whose cells are escaped."""
    lines = [head, ["---"] * len(head), *([literal(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def card(front_matter: dict[str, Any], *paragraphs: str) -> str:
    """Return a card: YAML front matter, then the paragraphs that are not empty."""
    return (
        "\n\n".join([f"---\n{yaml.safe_dump(front_matter, sort_keys=False)}---", *filter(None, paragraphs)])
        + "\n"
    )
