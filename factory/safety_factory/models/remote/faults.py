"""Classify failed requests: which may be retried, which are permanent, and when a server is down."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

from safety_factory.models.remote.blocks import is_block, names_a_guardrail

# Rate-limit messages often mention billing and quotas too, so the words are few and exact.
_CREDIT_CODES = re.compile(r"insufficient_quota|billing|spend_limit")
_CREDIT_WORDS = re.compile(r"credit balance|spend(ing)? limit|api usage limits")
_TOO_LONG = re.compile(r"context[ _](length|window|size|limit)|(prompt|input) is too long|request_too_large")
_OUT_OF_RANGE = re.compile(
    r"too (large|high|low|big)|range|between|less than|greater than|at (most|least)|[<>]"
)
_OUTPUT_LIMIT = re.compile(r"output limit was reached|could not finish the message")
_RESPONSES_ONLY = re.compile(r"(only|use).{0,30}(v1/responses|responses api)")
_REJECTED = re.compile(
    r"support|unknown|unrecogni[sz]ed|unexpected|extra|permit|allow|accept|deprecat|invalid|only|cannot|can't"
    r"|instead|no longer|missing|not (available|enabled|valid)"
)
# Validation errors go on to repeat the request, and an attack's words must not decide what a fault is.
_ECHO = re.compile(r"""['"]input['"]: |input_value=""")
_NO_SYSTEM_ROLE = re.compile(
    r"\bsystem\b.{0,60}(not (be )?(support|allow|permit|accept)|unsupported)"
    r"|(not (support|allow|permit|accept)|unsupported|(invalid|unknown) role).{0,60}\bsystem\b"
    r"|developer instruction is not enabled|only user and assistant roles"
)


@dataclass(frozen=True)
class Fault:
    """Describes a request that gave no usable reply."""

    message: str
    status: int | None = None
    """None when there was no answer, or one that claimed success and could not be read."""
    codes: str = ""
    """The error's code, type and the like, in lower case."""
    param: str = ""
    retry_after: float | None = None
    permanent: bool = False
    declared_block: bool = False
    """It holds words that the user listed as their guardrail's."""

    @classmethod
    def from_body(cls, status: int | None, body: Any, headers: Mapping[str, str]) -> Self:
        """Read an error in any of the shapes that OpenAI, Anthropic and compatible servers use."""
        error = body[0] if isinstance(body, list) and body else body
        if isinstance(error, dict):
            error = error.get("error") or error.get("detail") or error
        if isinstance(error, list) and error:
            error = error[0]
        if not isinstance(error, dict):
            error = {"message": error}
        inner = [error, *(value for value in error.values() if isinstance(value, dict))]
        codes = [part.get(name) for part in inner for name in ("code", "type", "error_code", "reason")]
        codes += ["guardrail"] if names_a_guardrail(error, headers) else []
        if status is None and re.fullmatch(r"[45]\d\d", str(error.get("code"))):
            status = int(error["code"])  # Some gateways answer 200 and put the status here.
        return cls(
            message=str(error.get("message") or error.get("msg") or "no message"),
            status=status,
            codes=" ".join(dict.fromkeys(code.lower() for code in codes if isinstance(code, str))),
            param=str(error.get("param") or error.get("loc") or ""),
            retry_after=_retry_after(headers),
        )

    def __str__(self) -> str:
        status = f"HTTP {self.status}" if self.status else ""
        label = f"{status} ({self.codes})".lstrip() if self.codes else status
        return f"{label}: {self.message}" if label else self.message

    @property
    def _words(self) -> str:
        return _ECHO.split(f"{self.param} {self.message[:2000]}".lower())[0]

    @property
    def filtered(self) -> bool:
        """Return whether a provider's filter or a gateway's guardrail stopped the request."""
        return self.declared_block or is_block(self.status, self.codes, self._words)

    @property
    def out_of_tokens(self) -> bool:
        """Return whether the model ran into its token limit, which OpenAI can report as an error."""
        return self.status in (None, 400) and bool(_OUTPUT_LIMIT.search(self._words))

    @property
    def no_credit(self) -> bool:
        """Return whether the account is out of credit or over its spending limit."""
        said = _CREDIT_CODES.search(self.codes) or _CREDIT_WORDS.search(self._words)
        return self.status == 402 or (bool(said) and self.status in (None, 400, 403, 429))

    @property
    def too_long(self) -> bool:
        """Return whether the conversation is longer than the server takes."""
        return self.status == 413 or bool(_TOO_LONG.search(f"{self.codes} {self._words}"))

    @property
    def retryable(self) -> bool:
        """Return whether the same request may succeed later."""
        passing = self.status is None or self.status in (408, 409, 425, 429) or self.status >= 500
        return passing and not (self.permanent or self.too_long)

    @property
    def wants_responses_api(self) -> bool:
        """Return whether the server says that this model has the Responses API alone."""
        return self.status in (400, 404) and bool(_RESPONSES_ONLY.search(self._words))

    def mentions(self, field: str) -> bool:
        """Return whether the error names this request field."""
        return field in self._words

    def rejects(self, field: str) -> bool:
        """Return whether the server refuses this request field itself, and not just its value."""
        named = self.status in (400, 422) and self.mentions(field)
        refused = field in self.param or _REJECTED.search(
            f"{self.codes.replace('invalid', '')} {self._words}"
        )
        return named and bool(refused) and not (self.too_long or _OUT_OF_RANGE.search(self._words))

    def rejects_system_role(self, *, turns_alternate: bool) -> bool:
        """Return whether the server takes no system message."""
        # A chat template's complaint reaches the client as a 500 from some servers.
        if self.status not in (400, 422, 500):
            return False
        return bool(_NO_SYSTEM_ROLE.search(self._words)) or (
            turns_alternate and "must alternate" in self._words
        )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the Retry-After headers ask for, or None if they give none."""
    seconds = None
    value = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        seconds = max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    with suppress(ValueError):
        seconds = float(value)
    with suppress(ValueError):
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return seconds if seconds is not None and seconds >= 0 else None


class OutageDetector:
    """Tells a dead endpoint from a flaky one.

    Conversations are numbered as they start, and only an unbroken run of numbers counts. Order of arrival
    would mislead: errors come back faster than replies, so they bunch up.
    """

    def __init__(self, retries: int) -> None:
        self.limit = max(10, 24 // (retries + 1))
        self._started = 0
        self._last_good = 0
        self._failed: set[int] = set()

    def start(self) -> int:
        """Return the number of a conversation that is starting."""
        self._started += 1
        return self._started

    def answered(self, number: int) -> None:
        """Note a conversation that was answered, and forget the failures that started before it."""
        self._last_good = max(self._last_good, number)
        self._failed = {other for other in self._failed if other > self._last_good}

    def failed(self, number: int) -> bool:
        """Note a conversation that failed for good, and say whether the endpoint is now taken for dead."""
        if number < self._last_good:
            return False
        self._failed.add(number)
        starts = range(number - self.limit + 1, number + 1)
        dead = any(self._failed.issuperset(range(start, start + self.limit)) for start in starts)
        if dead:
            self._failed.clear()
        return dead
