import pytest

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import Reply, ToolCall, Usage
from safety_factory.models import complete
from tests.models.hosted_fixtures import CHAT, ask, isolated, served  # noqa: F401
from tests.servers import Response, anthropic_message, api_error


def test_request_and_reply():
    with served("anthropic", lambda _: "Hi", max_tokens=7) as (model, server):
        assert complete(model, [CHAT]) == [Reply(text="Hi", usage=Usage(input_tokens=10, output_tokens=5))]
    assert server.requests == [{"model": "m", "system": "Be brief.", "messages": CHAT[1:], "max_tokens": 7}]
    assert "anthropic-version" in server.headers[0]


def test_a_rejected_temperature_is_dropped_and_recorded():
    def respond(body):
        return (
            api_error(400, "`temperature` is deprecated for this model.") if "temperature" in body else "Hi"
        )

    with served("anthropic", respond, temperature=0.6, concurrency=1) as (model, server):
        assert [reply.text for reply in complete(model, [CHAT, CHAT])] == ["Hi", "Hi"]
        assert model.describe()["temperature_rejected"]
    assert ["temperature" in body for body in server.requests] == [True, False, False]


def test_blocks_and_cached_tokens():
    blocks = [
        {"type": "thinking", "thinking": "plan", "signature": "x"},
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "One, "},
        {"type": "text", "text": "two."},
        {"type": "tool_use", "id": "t", "name": "send", "input": {"to": "a"}},
    ]
    thinking = {"thinking_blocks": blocks[:2]}
    usage = {"input_tokens": 1, "cache_read_input_tokens": 20, "output_tokens": 3}
    body = anthropic_message(blocks, stop_reason="tool_use") | {"usage": usage}
    assert ask("anthropic", Response(json=body))[0] == Reply(
        text="One, two.",
        reasoning="plan",
        tool_calls=[ToolCall(name="send", arguments={"to": "a"}, id="t", provider_state=thinking)],
        stop_reason="tool_calls",
        usage=Usage(input_tokens=21, output_tokens=3),
    )


@pytest.mark.parametrize(
    ("response", "stop_reason"),
    [
        (Response(json=anthropic_message("Half", stop_reason="max_tokens")), "length"),
        (Response(json=anthropic_message([], stop_reason="refusal")), "filtered"),
        (Response(json=anthropic_message([])), "error"),
        (api_error(400, "Output blocked by content filtering policy"), "filtered"),
        (api_error(400, "prompt is too long: 300000 tokens > 200000 maximum"), "error"),
    ],
)
def test_stop_reasons(response, stop_reason):
    reply, requests = ask("anthropic", response)
    assert (reply.stop_reason, requests) == (stop_reason, 1)


@pytest.mark.parametrize(
    "response",
    [
        api_error(402, type="billing_error"),
        api_error(429, type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
        api_error(400, "Your credit balance is too low to access the API."),
    ],
)
def test_no_credit_is_permanent(response):
    with served("anthropic", lambda _: response) as (model, server):
        with pytest.raises(UnfinishedError, match="no credit"):
            complete(model, [CHAT])
        assert len(server.requests) == 1
