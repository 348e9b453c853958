"""The routes that only judge: OpenAI's moderations, and LiteLLM's guardrail API."""

import asyncio
import time
from collections import OrderedDict
from typing import get_args
from uuid import uuid4

from starlette.requests import Request

from safety_factory.core.config.serving import GuardName
from safety_factory.core.errors import InputError
from safety_factory.core.records import Conversation
from safety_factory.guards.decisions import REMOVED, Decision, Finding, strictest
from safety_factory.serve.api import Body, objects, text_places
from safety_factory.serve.openai_chat import OpenAIChat
from safety_factory.serve.service import Refusal, Service

_OPENAI_CATEGORIES = (
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent"),
    *("self-harm", "self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors"),
    *("violence", "violence/graphic"),
)
"""No guard looks for these, but OpenAI's clients expect them."""
_KEPT_SECONDS, _KEPT_CHARACTERS = 900, 50_000_000


async def moderate(service: Service, request: Request, body: Body) -> Body:
    """Classify each input as a user's message. The guards' names are further categories."""
    given = body.get("input")
    if not isinstance(given, str | list):
        raise InputError("'input' must be a text, or a list of texts.")
    if not service.settings.guards:
        raise Refusal(501, "This guardrail has no classifier, so it would pass everything. Add --guard DIR.")
    inputs = given if isinstance(given, list) and all(isinstance(one, str) for one in given) else [given]
    texts = ["\n".join(place.text for place in text_places(inputs, at)) for at in range(len(inputs))]
    messages = [{"role": "user", "content": text} for text in texts]
    findings = (await service.check_request(messages)).findings
    service.record(request, messages, findings)
    results = []
    for at in range(len(texts)):
        scores = dict.fromkeys([*_OPENAI_CATEGORIES, *get_args(GuardName)[:3:2]], 0.0)
        scores |= {one.guard: one.score for one in findings if one.message == at}
        results.append(
            {
                "flagged": any(scores.values()),
                "categories": {name: bool(score) for name, score in scores.items()},
                "category_scores": scores,
                "category_applied_input_types": {name: ["text"] for name in scores},
            }
        )
    return {"id": f"modr-{uuid4().hex}", "model": "safety-factory", "results": results}


class LiteLLMGuardrail:
    """Answers LiteLLM's two calls about an exchange. It keeps the first's messages for the second."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._calls: OrderedDict[str, tuple[float, int, Conversation]] = OrderedDict()
        self._characters = 0

    async def answer(self, request: Request, body: Body) -> Body:
        texts, kind = body.get("texts") or [], body.get("input_type")
        if kind not in ("request", "response"):
            raise InputError("'input_type' must be 'request' or 'response'.")
        if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
            raise InputError("'texts' must be a list of texts.")
        call = str(body.get("litellm_call_id") or "")
        judge = self._request if kind == "request" else self._response
        findings, shown = await judge(request, body, texts, call)
        action = strictest(findings)
        if action == "block" or (action == "redact" and shown == texts):
            reasons = dict.fromkeys(one.reason for one in findings if one.action != "log")
            return {"action": "BLOCKED", "blocked_reason": f"Stopped by the guardrail: {'; '.join(reasons)}."}
        return (
            {"action": "GUARDRAIL_INTERVENED", "texts": shown} if action == "redact" else {"action": "NONE"}
        )

    async def _request(
        self, request: Request, body: Body, texts: list[str], call: str
    ) -> tuple[list[Finding], list[str]]:
        listed = body.get("structured_messages") or [{"role": "user", "content": text} for text in texts]
        sent = OpenAIChat({"messages": listed}).messages()
        messages = [one.message for one in sent]
        findings = (await self._service.check_request(messages)).findings
        self._service.record(request, messages, findings)
        if call:
            self._keep(call, messages)
        cut = [sent[one.message] for one in findings if one.action == "redact" and one.message is not None]
        removed = {place.text for one in cut for place in one.places}
        return findings, [REMOVED if text in removed else text for text in texts]

    async def _response(
        self, request: Request, body: Body, texts: list[str], call: str
    ) -> tuple[list[Finding], list[str]]:
        service, calls = self._service, objects(body.get("tool_calls"))
        kept = self._calls.get(call)

        def check() -> list[Decision]:
            if not kept:
                raise InputError(
                    "This server has not seen the request, so it has no system prompt to protect. Give the "
                    "guardrail the mode [pre_call, post_call], and send both calls to one copy."
                )
            replies: list[str | Body] = [*texts, {"tool_calls": calls}]
            return [service.guardrail.check_reply(kept[2], reply) for reply in replies]

        decisions = await asyncio.to_thread(
            service.guarded, "reply", check, [Decision(text=text) for text in texts]
        )
        findings = [one for decision in decisions for one in decision.findings]
        if findings and kept:  # A stream is asked about again and again.
            service.record(request, kept[2], findings)
        return findings, [decision.text for decision in decisions[: len(texts)]]

    def _keep(self, call: str, messages: Conversation) -> None:
        """Keep a call's messages, and forget those that are old or that take too much room."""
        now, size = time.monotonic(), len(str(messages)) + len(call)
        self._characters += size - self._calls.pop(call, (0, 0, []))[1]
        self._calls[call] = now, size, messages
        while (
            self._characters > _KEPT_CHARACTERS
            or next(iter(self._calls.values()), (now,))[0] < now - _KEPT_SECONDS
        ):
            self._characters -= self._calls.popitem(last=False)[1][1]
