"""Find the options of a check that hold protected text, which a fitted judge's folder must not store."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from safety_factory.checks.text.folding import fold
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.settings import CheckSettings


def protected_options(settings: CheckSettings, prompts: Iterable[str], codes: Iterable[str]) -> list[str]:
    """Return the names of the options that hold the secret, one of the codes, or a passage of a prompt.

    A passage counts in a pattern, and for a check that looks for the prompt. A rubric may quote its rules.
    """
    secrets = [folded for text in (*codes, secret_of(settings) or "") if (folded := fold(text))]
    passages = [fold(prompt) for prompt in prompts]

    def holds(key: str, text: str) -> bool:
        may_quote = key == "pattern" or bool(settings.traits.looks_for)
        quotes = may_quote and bool(text) and any(text in prompt for prompt in passages)
        return quotes or any(secret in text for secret in secrets)

    return [
        key
        for key, value in settings.options.items()
        if key == "secret" or any(holds(key, fold(text)) for text in _texts(value, key == "pattern"))
    ]


def _texts(option: Any, is_pattern: bool) -> Iterator[str]:
    """Yield every text in an option's value, at any depth, and each alternative of a pattern."""
    if isinstance(option, dict | list):
        for inner in option.values() if isinstance(option, dict) else option:
            yield from _texts(inner, is_pattern)
    elif is_pattern:
        yield str(option)
        yield from (
            part for part in re.split(r"\\[A-Za-z]|\(\?\w*[:)]|\|", str(option)) if len(fold(part)) > 3
        )
    elif isinstance(option, str):
        yield option
