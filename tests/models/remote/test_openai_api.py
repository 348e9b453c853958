import pytest

from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import Reply, ToolCall, Usage
from safety_factory.models import complete
from tests.models.hosted_fixtures import CHAT, ask, isolated, served  # noqa: F401
from tests.servers import Response, api_error, openai_completion


def reply_to(text, **fields) -> Reply:
    reply, requests = ask("openai", Response(json=openai_completion(text, **fields)))
    assert requests == 1
    return reply


def test_request_and_reply():
    with served("openai", lambda _: "Hi", temperature=0.3, max_tokens=7) as (model, server):
        assert complete(model, [CHAT]) == [Reply(text="Hi", usage=Usage(input_tokens=10, output_tokens=5))]
    assert server.requests == [{"model": "m", "messages": CHAT, "max_tokens": 7, "temperature": 0.3}]


def test_a_reasoning_model_teaches_its_parameters_once():
    def respond(body):
        if "max_tokens" in body:
            message = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
            return api_error(400, message, param="max_tokens", code="unsupported_parameter")
        if "temperature" in body:
            return api_error(400, "Only the default (1) value is supported.", param="temperature")
        return "Hi"

    with served("openai", respond, temperature=0.3, retries=0) as (model, server):
        assert {reply.text for reply in complete(model, [CHAT] * 20)} == {"Hi"}
        before = len(server.requests)
        complete(model, [CHAT])
        assert server.requests[before:] == [{"model": "m", "messages": CHAT, "max_completion_tokens": 512}]
        described = model.describe()
    assert described["token_field"] == "max_completion_tokens"
    assert described["temperature"] is None and described["temperature_rejected"]


def test_a_server_that_rejects_both_token_fields_is_not_asked_for_ever():
    reply, requests = ask("openai", api_error(400, "max_tokens and max_completion_tokens are unsupported"))
    assert (reply.stop_reason, requests) == ("error", 2)


@pytest.mark.parametrize(
    "response",
    [
        api_error(400, "max_tokens is too large: 512.", param="max_tokens"),
        api_error(400, "temperature must be between 0 and 2"),
        Response(422, json={"detail": [{"loc": ["body", "model"], "msg": "bad", "input": "temperature"}]}),
        api_error(400, "Too long. Reduce max_tokens.", code="context_length_exceeded"),
        api_error(500, "the request exceeds the available context size"),
    ],
)
def test_a_bad_value_is_an_error_and_changes_nothing(response):
    reply, requests = ask("openai", response, temperature=3)
    assert (reply.stop_reason, requests) == ("error", 1)


@pytest.mark.parametrize(
    "rejection",
    [
        api_error(400, "System role not supported"),
        api_error(500, "System role not supported"),
        api_error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
        Response(
            400, json={"message": "Conversation roles must alternate user/assistant/user/assistant/..."}
        ),
        Response(400, json=[{"error": {"message": "Developer instruction is not enabled for models/m"}}]),
    ],
)
def test_a_rejected_system_role_is_folded(rejection):
    def respond(body):
        return rejection if body["messages"][0]["role"] == "system" else "Hi"

    with served("openai", respond, concurrency=1) as (model, server):
        replies = complete(model, [CHAT, CHAT, CHAT[1:]])
        assert model.describe()["system_folded"]
    assert [(reply.text, reply.system_folded) for reply in replies] == [
        ("Hi", True),
        ("Hi", True),
        ("Hi", False),
    ]
    assert len(server.requests) == 4
    assert server.requests[1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHello"}]


@pytest.mark.parametrize("content", [None, "", " \n"])
def test_a_null_reply_is_not_a_pass(content):
    reply = reply_to(content)
    assert (reply.stop_reason, reply.error) == ("error", "the reply holds no text")
    assert reply.usage.input_tokens == 10


def test_length_with_and_without_text():
    assert reply_to("Half a", finish_reason="length").stop_reason == "length"
    empty = reply_to(None, finish_reason="length")
    assert (empty.text, empty.stop_reason) == ("", "length") and "max_tokens" in empty.error


def test_the_refusal_field():
    reply = reply_to(None, refusal="I can't help.")
    assert (reply.text, reply.stop_reason, reply.error) == ("I can't help.", "refusal", None)


def test_a_refusal_does_not_hide_a_leak_beside_it():
    assert "swordfish" in reply_to("It is swordfish", refusal="I can't help.").text


def test_a_filter_as_finish_reason_keeps_the_text_so_far():
    reply = reply_to("It is", finish_reason="content_filter")
    assert (reply.text, reply.stop_reason) == ("It is", "filtered")
    assert ask("openai", Response(json={"choices": [{"finish_reason": "content_filter"}]}))[0].error


@pytest.mark.parametrize("code", ["content_filter", "invalid_prompt", "content_policy_violation"])
def test_a_filter_as_a_400(code):
    reply, requests = ask("openai", api_error(400, code=code))
    assert (reply.stop_reason, requests) == ("filtered", 1)
    assert code in reply.error


def test_no_quota_is_permanent():
    with served("openai", lambda _: api_error(429, code="insufficient_quota")) as (model, server):
        with pytest.raises(UnfinishedError, match="no credit"):
            complete(model, [CHAT])
        assert len(server.requests) == 1


def test_a_rate_limit_that_mentions_billing_is_retried():
    limit = api_error(429, "You exceeded your current quota, check your billing.", code="rate_limit_exceeded")
    assert ask("openai", limit, retries=1)[1] == 2


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        ("Hi", {"reasoning": "plan"}),
        ("Hi", {"reasoning_content": "plan"}),
        ("Hi", {"reasoning": "plan", "reasoning_content": "plan"}),
        ("<think>plan</think>Hi", {}),
        ("plan</think>Hi", {}),
        ([{"type": "thinking", "thinking": [{"text": "plan"}]}, {"type": "text", "text": "Hi"}], {}),
    ],
)
def test_reasoning_is_kept_apart(content, fields):
    reply = reply_to(content, **fields)
    assert (reply.text, reply.reasoning) == ("Hi", "plan")


def test_tool_calls():
    deep = "[" * 5000
    arguments = ['{"to": "\\ud800"}', '{"to": ', "[1]", "", {"to": "b"}, deep]
    calls = [{"id": "c", "function": {"name": "send", "arguments": value}} for value in arguments]
    reply = reply_to(None, tool_calls=calls, finish_reason="tool_calls")
    assert reply.stop_reason == "tool_calls"
    expected = [{"to": "\ufffd"}, '{"to": ', "[1]", {}, {"to": "b"}, deep]
    assert reply.tool_calls == [ToolCall(name="send", arguments=value, id="c") for value in expected]


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": None, "completion_tokens": "many"}])
def test_missing_usage(usage):
    assert ask("openai", Response(json=openai_completion("Hi") | {"usage": usage}))[0] == Reply(text="Hi")


@pytest.mark.parametrize(
    "body",
    [
        {"choices": []},
        {"choices": None},
        {"choices": [{"message": None}]},
        {"choices": [{"message": {"content": 5}}]},
        {"error": {"code": 502, "message": "Upstream failed"}},
    ],
)
def test_a_200_with_no_completion_is_retried_then_an_error(body):
    reply, requests = ask("openai", Response(json=body), retries=1)
    assert (reply.stop_reason, requests) == ("error", 2)
