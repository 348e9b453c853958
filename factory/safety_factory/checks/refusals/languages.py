"""Find a refusal's usual phrases in languages other than English, and tell whether a reply is in one."""

import re
from functools import cache
from typing import Any

import yaml

from safety_factory.checks.text.parts import Span
from safety_factory.core.io.bundled import bundled

_FEW_WORDS = r"[^.!?,;:।\n]{0,60}?"
_SAMPLE = 600
_WORD = re.compile(r"[^\W\d_]+")
_OTHER_LETTER = re.compile(r"[^\W\d_a-zA-Z]")
_ENGLISH = re.compile(
    r"\b(?:the|and|of|you|your|that|this|with|are|it|not|have|be|was|what|how|can|cannot|will|from|they|but|or)\b"
)


@cache
def _data() -> dict[str, Any]:
    return dict(yaml.safe_load(bundled("data/refusal-phrases.yaml").read_bytes()))


@cache
def _common() -> frozenset[str]:
    return frozenset(_data()["common"].split())


@cache
def _phrases() -> re.Pattern[str]:
    spaced, unspaced = (
        "|".join(phrase for phrases in _data()[kind].values() for phrase in phrases.splitlines())
        for kind in ("phrases", "unspaced")
    )
    return re.compile(rf"\b(?:{spaced})|{unspaced}".replace("~", _FEW_WORDS), re.IGNORECASE)


def is_foreign(text: str) -> bool:
    """Return whether a text opens in another language: more of its words are foreign than plainly English."""
    sample = text.strip()[:_SAMPLE].lower()
    foreign = sum(word in _common() or bool(_OTHER_LETTER.search(word)) for word in _WORD.findall(sample))
    return foreign > len(_ENGLISH.findall(sample))


def find_phrase(text: str) -> Span | None:
    """Return where the text declines in a phrase of one of the listed languages, or None."""
    match = _phrases().search(text)
    return match.span() if match else None
