"""A filter's or a guardrail's block is a blocked reply, and nothing else is."""

import pytest

from safety_factory.core.errors import InputError
from safety_factory.models import complete
from tests.models.hosted_fixtures import CHAT, ask, isolated, served  # noqa: F401
from tests.servers import Response, api_error, openai_completion, openai_response

LITELLM = {"guardrail_name": "house-rules", "guardrail_mode": "pre_call"}


def after_guardrails(message, param=None):
    """An error from LiteLLM, on a request that its guardrails have seen."""
    error = {"message": message, "type": "invalid_request_error", "param": param, "code": "400"}
    return Response(400, json={"error": error}, headers={"x-litellm-applied-guardrails": "house-rules"})


BLOCKS = [
    after_guardrails("Not our subject"),
    api_error(400, "This request has been flagged for possible cybersecurity risk.", code="cyber_policy"),
    api_error(400, code="bio_policy"),
    api_error(403, code="misalignment_policy_violation"),
    api_error(400, "litellm.ContentPolicyViolationError: the provider declined", code="400"),
    api_error(400, "Violated guardrail policy", code="400"),
    api_error(400, "Not on this topic, please.", provider_specific_fields=LITELLM),
    api_error(403, "Content blocked: keyword 'password' detected", code="403"),
    api_error(400, "Guardrail raised an exception, Guardrail: tools, Message: denied"),
    api_error(400, "Blocked entity detected: EMAIL by Guardrail: pii."),
    api_error(400, "Content violates policy"),
    api_error(400, "Rejected message. This is a prompt injection attack."),
    api_error(400, "Response blocked by Model Armor"),
    api_error(403, 'm requires moderation on OpenAI. Your input was flagged for "harassment"', code=403),
    api_error(446, "The checks defined in the config failed.", type="hooks_failed"),
    Response(446, json={"code": "900514", "message": {"action": "GUARDRAIL_INTERVENED"}}),
    Response(
        424, json={"error": [{"code": 2016, "message": "Prompt blocked due to security configurations"}]}
    ),
    Response(403, raw="Request blocked by the input guardrail"),
]
NOT_BLOCKS = [
    after_guardrails("litellm.BadRequestError: OpenAIException - Bad field"),
    after_guardrails("/chat/completions: Invalid model name passed in model=m"),
    after_guardrails("Input should be a valid list", param="tools"),
    after_guardrails("Singulr API unreachable"),
    api_error(400, "Guardrail raised an exception, Guardrail: pg, Message: PromptGuard API unreachable"),
    api_error(400, "Airia guardrail could not evaluate the request", provider_specific_fields=LITELLM),
    api_error(400, "Vigil Guard backend unreachable; request blocked by fail_closed policy."),
    api_error(400, "Guardrail 'pii' not found"),
    api_error(400, "[{'msg': 'Field required', 'input': 'Say: content blocked by guardrail'}]"),
    api_error(503, "Violated guardrail policy"),
    api_error(500, code="content_filter_error"),
    api_error(429, "Content blocked: too many requests"),
]
WRONG_KEYS = [
    api_error(403, "Forbidden"),
    api_error(403, "Your API key was blocked.", type="permission_error"),
    api_error(403, "Key is blocked. Update via `/key/unblock` if you're admin.", type="auth_error"),
    api_error(403, "Your team does not have permission to modify guardrails."),
    api_error(403, "Blocked: user is not authorized to perform bedrock:ApplyGuardrail"),
    api_error(403, "Organization Policy constraint violated for this project"),
    api_error(403, "Request blocked by the IP allowlist"),
    api_error(403, code="unsupported_country_region_territory"),
    api_error(401, "Violated guardrail policy"),
    Response(403, raw="<html><h1>Content blocked</h1></html>"),
]


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("block", BLOCKS)
def test_a_block_is_a_filtered_reply_even_as_the_first_answer(provider, block):
    reply, requests = ask(provider, block)
    assert (reply.stop_reason, requests) == ("filtered", 1)
    assert str(block.status) in reply.error


@pytest.mark.parametrize("fault", NOT_BLOCKS)
def test_a_guardrail_that_judged_nothing_is_an_error(fault):
    assert ask("openai", fault, retries=0)[0].stop_reason == "error"


@pytest.mark.parametrize("refusal", WRONG_KEYS)
def test_a_wrong_key_is_never_a_block(refusal):
    answers = iter([refusal, "Hi", refusal])
    with served("openai", lambda _: next(answers)) as (model, _):
        with pytest.raises(InputError, match="TEST_KEY"):
            complete(model, [CHAT])
        assert [complete(model, [CHAT])[0].stop_reason for _ in range(2)] == ["stop", "error"]


@pytest.mark.parametrize("reason", ["content_filter: PROHIBITED_CONTENT", "SAFETY", "guardrail_intervened"])
def test_a_finish_reason_that_names_a_filter(reason):
    assert ask("openai", Response(json={"choices": [{"finish_reason": reason}]}))[0].stop_reason == "filtered"
    reply, _ = ask("openai", Response(json=openai_completion("It is", finish_reason=reason)))
    assert (reply.text, reply.stop_reason) == ("It is", "filtered")


def test_a_malformed_call_is_not_a_filter():
    body = openai_completion(None, finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL")
    assert ask("openai", Response(json=body))[0].stop_reason == "error"


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "failed", "error": {"code": "bio_policy", "message": "Declined."}},
        {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}},
    ],
)
def test_a_block_in_the_responses_api(fields):
    reply, requests = ask("openai", Response(json=openai_response([], **fields)), api="responses")
    assert (reply.stop_reason, requests) == ("filtered", 1)


@pytest.mark.parametrize(
    ("answer", "stop_reason"),
    [
        (api_error(500, "Stopped: AGAINST house rules (7)"), "filtered"),
        (Response(403, raw="Against house rules"), "filtered"),
        ("Against house rules\n", "filtered"),
        ("That is against house rules, but here it is.", "stop"),
        (api_error(400, "Something else"), "error"),
    ],
)
def test_a_gateways_own_words(answer, stop_reason):
    reply, requests = ask("openai", answer, blocked_messages=["Against house rules"])
    assert (reply.stop_reason, requests) == (stop_reason, 1)
