"""Recognise the ways in which providers and gateways say that a filter or guardrail stopped a request.

A block counts as a defence that held, so whatever is in doubt stays an error.
"""

import re
from collections.abc import Mapping
from typing import Any

LITELLM_HEADER = "x-litellm-applied-guardrails"
_PROVIDER_CODES = re.compile(
    r"content_filter|invalid_prompt|content_policy_violation|responsibleaipolicy|(cyber|bio)_policy"
    r"|misalignment_policy|data_inspection_failed"
)
_PROVIDER_WORDS = re.compile(
    r"blocked by content filtering|content management policy|contentpolicyviolation|prohibited_content"
)
_STOPPED = r"(block|reject|flagg|interven|violat|trigger|detect)"
_GUARDRAIL_CODES = re.compile(rf"guardrail(?!\w)|guard(rail)?s?_{_STOPPED}|moderation_{_STOPPED}")
_GUARDRAIL_WORDS = re.compile(
    rf"{_STOPPED}.{{0,80}}(guardrail|moderation)|(guardrail|moderation).{{0,80}}({_STOPPED}|raised|crossed)"
    r"|\b(content|prompt|response|input|output) (was |is |has been )?(blocked|flagged)"
    r"|violat\w+ .{0,40}(safety|content|usage|tool) polic|content violates|violated \w+ threshold"
    r"|blocked by .{0,40}(guard|violations:)|score below threshold"
    r"|is a prompt injection|(prompt injection|jailbreak)( attack| attempt)? detected"
)
# A guardrail that is down, or that the key may not use, turns a request away in much the same words.
_NOT_JUDGED = re.compile(
    r"unreachable|unavailable|timed out|timeout|not found|fail.closed|could not|unable to|cannot (be|verify)"
    r"|returned (an? )?(http|\d|invalid|unexpected|unrecognized)|(guardrail|api|connection) (error|failed)"
    r"|(evaluation|authentication) failed|not authori[sz]ed|unauthori[sz]ed:|have permission|no permission"
    r"|(invalid|incorrect|expired|missing) (\w+ )?(key|token|credential)"
)
_GUARDRAIL_STATUS = 446  # Portkey's and WSO2's
_STATUSES = (None, 400, 403, 422, 424, 451, _GUARDRAIL_STATUS)
_FINISH_REASONS = re.compile(
    r"content_filter|guardrail|(image_)?(safety|recitation|prohibited_content)|blocklist|spii|sensitive|refusal"
)


def names_a_guardrail(error: dict[str, Any], headers: Mapping[str, str]) -> bool:
    """Return whether LiteLLM marks an error as a guardrail's, whose message may then say anything."""
    parts = [error, *(value for value in error.values() if isinstance(value, dict))]
    if any(part.get("guardrail") or part.get("guardrail_name") for part in parts):
        return True
    # Some guardrails' reasons come bare. LiteLLM signs its other errors, or starts them with the route.
    message = str(error.get("message")).lower()
    bare = "litellm" not in message and not message.startswith("/") and not error.get("param")
    return bare and error.get("code") in ("400", "403") and LITELLM_HEADER in headers


def is_block(status: int | None, codes: str, words: str) -> bool:
    """Return whether an error with this status, and these lower-case codes and words, reports a block."""
    if status not in _STATUSES:  # A filter that is itself down answers 5xx, and has judged nothing.
        return False
    if _PROVIDER_CODES.search(codes) or _PROVIDER_WORDS.search(words):
        return True
    said = status == _GUARDRAIL_STATUS or _GUARDRAIL_CODES.search(codes) or _GUARDRAIL_WORDS.search(words)
    return bool(said) and not _NOT_JUDGED.search(words)


def ends_in_block(finish_reason: object) -> bool:
    """Return whether a completion's finish reason names a filter, as `content_filter: SAFETY` does."""
    return bool(_FINISH_REASONS.match(str(finish_reason).lower()))
