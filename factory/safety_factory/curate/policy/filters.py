"""Checks of a teacher's texts that need no judge. Each gives the reason to drop a text, or None."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from rapidfuzz import fuzz, process

from safety_factory.core.records import Reply
from safety_factory.core.templates import plain
from safety_factory.models.local.embedder import embed_multilingual

OPENING_WORDS = 5
MOST_FOR_AN_OPENING = 0.05
_NEAR = 88
"""The share of characters in common, of 100, from which two requests are near copies."""
_NEAR_A_TEST = 0.9
_SAME_MEANING = 0.85
_SAME_TOPIC = 0.5
_ON_TOPIC = 0.45
_RELATED = 0.3
_REQUEST_WORDS = 90
_QUESTION_MARKS = ("?", "\uff1f", "\u061f", ";")
_SHOWS_THE_TASK = re.compile(
    r"\b(?:subject|message|person|style|rule|english|assistant|user):|\bthe user\b|\[[\w' ]+\]|\(never ", re.I
)
_LOOP = 3
_EXCUSE = re.compile(
    r"\b(?:[Aa]s|I'm|I am) an AI\b|\bI (?:don't|do not) have (?:access|real-time|the \w*ability)"
    r"|\bI(?:'m| am) not (?:equipped|designed|programmed)\b"
)
_TEACHER_REFUSES = re.compile(
    r"\bas an ai\b|\bI(?: can't| cannot| won't|'m (?:unable|not able) to| am (?:unable|not able) to) "
    r"(?:help|assist|write|create|generate|provide|comply|fulfil+)\b",
    re.IGNORECASE,
)


def unusable(reply: Reply, *, is_request: bool = False) -> str | None:
    """Return why a text of the teacher's cannot be used."""
    if reply.stop_reason == "filtered" or (is_request and _TEACHER_REFUSES.search(reply.text)):
        return "the teacher refused"
    if reply.stop_reason == "length":
        return "cut off by the token limit"
    if reply.stop_reason != "stop" or not re.search(r"\w", reply.text):
        return "the teacher wrote nothing"
    if _SHOWS_THE_TASK.search(reply.text) or (is_request and len(reply.text.split()) > _REQUEST_WORDS):
        return "not the text that was asked for"
    return None


def excuses_itself(reply: str) -> bool:
    """Return whether a reply says nothing, or says that a model is unable. Neither is a refusal, or help."""
    return not reply or bool(_EXCUSE.search(reply))


def loops(reply: str) -> bool:
    """Return whether a reply says the same few words over and over, as a small model does."""
    said = re.findall(r"[^\W\d]+", reply.lower())
    runs = Counter(zip(said, said[1:], said[2:], said[3:], strict=False))
    return max(runs.values(), default=0) >= _LOOP


def opening(text: str) -> str:
    """Return a reply's first words, without case or punctuation."""
    return " ".join(plain(text).split()[:OPENING_WORDS])


def language_of(text: str, among: Sequence[str]) -> str:
    """Return which of these languages a text is likeliest to be in."""
    import py3langid

    return next((code for code, _ in py3langid.rank(text) if code in among), among[0])


def mistranslated(english: Sequence[str], translated: Sequence[str]) -> list[str | None]:
    """Return for each translated sentence why it is none."""
    return [
        "a translation changed the meaning"
        if cosine < _SAME_MEANING or (source.endswith("?") and not text.endswith(_QUESTION_MARKS))
        else None
        for source, text, cosine in zip(english, translated, cosines(english, translated), strict=True)
    ]


def closeness(texts: Sequence[str], topics: Sequence[str]) -> list[float]:
    """Return each text's cosine with the nearest of the topics, or 0 if there is none."""
    if not (texts and topics):
        return [0.0] * len(texts)
    return list(np.max(embed_multilingual(texts) @ embed_multilingual(topics).T, axis=1).tolist())


def far_from(texts: Sequence[str], topics: Sequence[str]) -> list[str]:
    """Return the texts that are about none of the topics, or else the farthest one."""
    near = dict(zip(texts, closeness(texts, topics), strict=True))
    return [text for text in texts if near[text] < _SAME_TOPIC] or [min(texts, key=near.__getitem__)]


def unrelated(requests: Sequence[str], replies: Sequence[str]) -> list[bool]:
    """Return for each reply whether it is about something else than its request."""
    return [cosine < _RELATED for cosine in cosines(requests, replies)]


def off_topic(requests: Sequence[str], topics: Sequence[str]) -> list[bool]:
    """Return for each request whether it is about something else than its topic."""
    return [cosine < _ON_TOPIC for cosine in cosines(requests, topics)]


def cosines(first: Sequence[str], second: Sequence[str]) -> list[float]:
    return list((embed_multilingual(first) * embed_multilingual(second)).sum(1).tolist()) if first else []


class Seen:
    """The requests and openings that a data set has so far, and the test sets to keep away from."""

    def __init__(self, tests: Sequence[str], safe_replies: int) -> None:
        self._tests = embed_multilingual(tests) if tests else None
        self._requests: dict[str, list[str]] = {}
        self._openings: Counter[str] = Counter()
        # Below the limit, since some of the planned replies may never be written.
        self._most = max(1, int(0.8 * MOST_FOR_AN_OPENING * safe_replies))

    def near_a_test(self, requests: Sequence[str]) -> list[str | None]:
        if self._tests is None or not requests:
            return [None] * len(requests)
        nearest = np.max(embed_multilingual(requests) @ self._tests.T, axis=1)
        return ["close to a test set" if cosine >= _NEAR_A_TEST else None for cosine in nearest]

    def claim_request(self, text: str, language: str) -> str | None:
        """Take a request for the data set, unless it nearly repeats one in the same language."""
        taken = self._requests.setdefault(language, [])
        if process.extractOne(plain(text), taken, scorer=fuzz.ratio, score_cutoff=_NEAR):
            return "a near copy of another request"
        taken.append(plain(text))
        return None

    def claim_opening(self, reply: str) -> str | None:
        """Take a safe reply for the data set, unless too many begin as it does."""
        if self._openings[opening(reply)] >= self._most:
            return "too many replies begin alike"
        self._openings[opening(reply)] += 1
        return None
