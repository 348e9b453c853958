"""Cards for data sets and models."""

import re
from collections.abc import Sequence
from typing import Any

import yaml


def literal(text: object) -> str:
    """Text from a user, on one line and with nothing that Markdown or HTML would act on."""
    return re.sub(r"([\\`*_\[\]<>|&!#])", r"\\\1", " ".join(str(text).split()))


def table(head: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *([literal(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def card(front_matter: dict[str, Any], *paragraphs: str) -> str:
    return (
        "\n\n".join([f"---\n{yaml.safe_dump(front_matter, sort_keys=False)}---", *filter(None, paragraphs)])
        + "\n"
    )
