"""The settings that shape a hosted model's requests, and what a provider wants sent back."""

import base64
import json
from contextlib import closing
from datetime import date
from pathlib import Path
from urllib.parse import quote

import pytest

from safety_factory.core.config.settings import ModelSettings, validate
from safety_factory.core.errors import InputError
from safety_factory.core.messages import Delivery, answered
from safety_factory.core.records import Attempt, Reply, SystemPrompt, ToolCall, Usage, fingerprint
from safety_factory.models import complete, load_model
from safety_factory.models.cached import identity
from safety_factory.workflows import generate
from tests.models.hosted_fixtures import CHAT, KEY, ask, isolated, served  # noqa: F401
from tests.runs import rows, scenario_for
from tests.servers import (
    ChatServer,
    Response,
    anthropic_message,
    api_error,
    openai_completion,
    openai_response,
)

TOOLS = [{"name": "send", "parameters": {"to": "string"}}]
SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
CALL = {"id": "c1", "type": "function", "function": {"name": "send", "arguments": '{"to": "a"}'}}
OUTPUT_LIMIT = api_error(
    400,
    "Could not finish the message because max_tokens or model output limit was reached. "
    "Please try again with higher max_tokens.",
    type="invalid_request_error",
)


def sent(provider, **settings):
    with served(provider, lambda _: "Hi", **settings) as (model, server):
        assert complete(model, [CHAT])[0].text == "Hi"
    return server.requests[0]


def second_request(provider, first_answer, **settings):
    """The request that follows a tool call, after the call has been through a stored attempt."""
    answers = iter([Response(json=first_answer), "Done"])
    with served(provider, lambda _: next(answers), tools=TOOLS, **settings) as (model, server):
        reply = complete(model, [CHAT])[0]
        names = dict.fromkeys(("id", "attacker", "attack_id", "system_prompt_id"), "x")
        attempt = Attempt(**names, phase="search", messages=CHAT, tool_calls=reply.tool_calls)
        stored = Attempt.model_validate_json(attempt.model_dump_json()).answer
        complete(model, [answered(CHAT, "", stored.tool_calls, model.settings.tools)])
    assert "provider_state" not in json.dumps(server.requests[1])
    return server.requests[1]


# Errors that merely name a field


@pytest.mark.parametrize("first", [0, 1])
def test_the_output_limit_costs_one_reply_and_changes_nothing(first):
    def respond(body):
        if "max_tokens" in body:
            return api_error(400, "Unsupported parameter: 'max_tokens'.", param="max_tokens")
        return OUTPUT_LIMIT if body["messages"][0]["content"] == str(first) else "Hi"

    with served("openai", respond, concurrency=1) as (model, server):
        replies = complete(model, [[{"role": "user", "content": str(number)}] for number in range(42)])
    cut = replies.pop(first)
    assert (cut.stop_reason, cut.text, cut.usage.output_tokens) == ("length", "", 512)
    assert "max_tokens" in cut.error
    assert {reply.text for reply in replies} == {"Hi"} and len(server.requests) == 43


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is not supported with images",
        "Invalid temperature in line 2",
        "system is not allowed here",
    ],
)
def test_a_workaround_that_does_not_help_is_forgotten(message):
    def respond(body):
        return api_error(400, message) if "odd" in body["messages"][-1]["content"] else "Hi"

    with served("openai", respond, temperature=0.3) as (model, server):
        before = model.describe()
        assert complete(model, [[CHAT[0], {"role": "user", "content": "odd"}]])[0].stop_reason == "error"
        assert len(server.requests) == 2 and model.describe() == before
        complete(model, [CHAT])
    assert server.requests[-1] == {"model": "m", "messages": CHAT, "max_tokens": 512, "temperature": 0.3}


# Settings


def test_reasoning_effort_and_extra_fields_in_each_api():
    chat = sent("openai", reasoning_effort="low", extra_body={"top_p": 0.5})
    assert (chat["reasoning_effort"], chat["top_p"]) == ("low", 0.5)
    assert sent("anthropic", reasoning_effort="low")["output_config"] == {"effort": "low"}
    assert sent(
        "openai", api="responses", reasoning_effort="low", extra_body={"reasoning": {"summary": "auto"}}
    ) == {
        "model": "m",
        "input": CHAT,
        "max_output_tokens": 512,
        "store": False,
        "reasoning": {"effort": "low", "summary": "auto"},
    }


@pytest.mark.parametrize(
    ("base", "api", "path"),
    [
        ("/", "chat", "/openai/deployments/m/chat/completions"),
        ("/openai", "chat", "/openai/deployments/m/chat/completions"),
        ("/openai/deployments/d", "chat", "/openai/deployments/d/chat/completions"),
        ("/openai/v1/", "chat", "/openai/v1/chat/completions"),
        ("", "responses", "/openai/responses"),
    ],
)
def test_azure(base, api, path):
    with ChatServer(lambda _: "Hi") as server:
        settings = ModelSettings(
            model="openai:m",
            base_url=server.root + base,
            api_key_env="TEST_KEY",
            api=api,
            api_version=date(2024, 10, 21),
        )
        with closing(load_model(settings)) as model:
            assert complete(model, [CHAT])[0].text == "Hi"
    assert server.paths == [f"{path}?api-version=2024-10-21"]
    assert server.headers[0]["api-key"] == KEY and "authorization" not in server.headers[0]


def test_an_entra_token_goes_as_a_bearer(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "eyJhbGc.test.token")
    with served("openai", lambda _: "Hi", api_version="preview") as (model, server):
        complete(model, [CHAT])
    assert server.headers[0]["authorization"] == "Bearer eyJhbGc.test.token"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"base_url": "https://a.example/openai?api-version=1"}, "'api_version'"),
        ({"extra_body": {"max_completion_tokens": 9}}, "set 'max_tokens'"),
        ({"extra_body": {"n": 5}}, "leave 'n' out"),
        ({"extra_body": {"api_key": "hunter2"}}, "api_key_env"),
        ({"extra_body": {"sources": [{"authentication": {"key": "hunter2"}}]}}, "api_key_env"),
        ({"extra_body": {"headers": {"X-Api-Key": "hunter2"}}}, "api_key_env"),
        ({"extra_body": {"user": "sk-hunter2hunter2hunter2"}}, "api_key_env"),
        ({"blocked_messages": [" "]}, "blocked_messages"),
    ],
)
def test_bad_settings_are_refused_and_not_echoed(settings, advice):
    with pytest.raises(InputError, match=advice) as error:
        validate(ModelSettings, {"model": "openai:m", **settings}, "Settings")
    assert "hunter2" not in str(error.value)


def test_ordinary_fields_are_not_taken_for_keys():
    fields = {
        "prompt_cache_key": "a",
        "stop_token_ids": [1],
        "eos_token": "</s>",
        "thinking": {"budget_tokens": 9},
    }
    assert sent("openai", extra_body=fields).items() >= fields.items()


def test_the_models_own_key_in_a_field_is_refused_before_a_run_is_stored():
    with ChatServer(lambda _: "Hi") as server:
        scenario = scenario_for(server, target__api_key_env="TEST_KEY", target__extra_body={"user": KEY})
        with pytest.raises(InputError, match="hold a key"):
            generate(scenario, "run")
    assert not Path("run/run.json").exists()


def test_settings_that_use_no_request_option_keep_their_fingerprints():
    plain = ModelSettings(model="openai:m", stream=False, extra_body={})
    assert fingerprint(plain.model_dump(mode="json")) == "5da7f4cfcec7"  # As version 0.1.0 gave them.
    assert fingerprint(identity(plain)) == "316f7ffdcb2f"
    assert identity(ModelSettings(model="openai:m", reasoning_effort="low")) != identity(plain)
    assert ToolCall(name="a", arguments={}).model_dump() == {"name": "a", "arguments": {}, "id": None}


# The Responses API


def test_a_model_with_only_the_responses_api_names_the_setting():
    error = api_error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    with pytest.raises(InputError, match="api: responses"):
        ask("openai", error)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (openai_response("Half", status="incomplete"), ("Half", "length")),
        (openai_response([], incomplete_details={"reason": "max_output_tokens"}), ("", "length")),
        (openai_response([{"type": "message", "content": [{"refusal": "No."}]}]), ("No.", "refusal")),
        (openai_response("Half", usage={"output_tokens": 512}), ("Half", "length")),
        (openai_response([]), ("", "error")),
        (openai_response("Half", status="failed"), ("", "error")),
        (openai_completion("Hi"), ("", "error")),
    ],
)
def test_how_a_response_ends(body, expected):
    reply, _ = ask("openai", Response(json=body), api="responses", retries=0)
    assert (reply.text, reply.stop_reason) == expected


def test_a_tool_step_in_the_responses_api():
    thought = {"type": "reasoning", "id": "r", "summary": [{"text": "plan"}], "encrypted_content": "c2ln"}
    call = {"type": "function_call", "call_id": "c1", **CALL["function"]}
    body = openai_response([thought, call])
    reply, _ = ask("openai", Response(json=body), api="responses")
    assert (reply.reasoning, reply.stop_reason, reply.tool_calls[0].arguments) == (
        "plan",
        "tool_calls",
        {"to": "a"},
    )
    request = second_request("openai", body, api="responses")
    result = {"type": "function_call_output", "call_id": "c1", "output": "Done."}
    assert request["input"] == [*CHAT, thought, call, result]
    assert (request["tools"][0]["name"], request["tools"][0]["strict"]) == ("send", False)


# Signatures and thinking


@pytest.mark.parametrize(
    "fields",
    [
        {"tool_calls": [CALL | SIGNED, CALL | {"id": "c2"}]},
        {"tool_calls": [CALL | {"provider_specific_fields": {"thought_signature": "c2ln"}}]},
        {"tool_calls": [CALL], "reasoning_details": [{"type": "reasoning.encrypted", "data": "c2ln"}]},
        {"tool_calls": [CALL], "reasoning_content": "plan"},
    ],
)
def test_what_came_with_a_call_goes_back_with_it(fields):
    request = second_request("openai", openai_completion(None, **fields))
    assert request["messages"][2] == {"role": "assistant", "content": "", **fields}


def test_anthropics_thinking_goes_back_before_its_call():
    blocks = [
        {"type": "thinking", "thinking": "plan", "signature": "c2ln"},
        {"type": "tool_use", "id": "t", "name": "send", "input": {"to": "a"}},
    ]
    request = second_request("anthropic", anthropic_message(blocks, stop_reason="tool_use"))
    assert request["messages"][1] == {"role": "assistant", "content": blocks}


def gemini(body):
    """Calls a tool, and then answers only if the call comes back signed."""
    calls = [message["tool_calls"][0] for message in body["messages"] if message.get("tool_calls")]
    if not calls:
        return Response(json=openai_completion(None, tool_calls=[CALL | SIGNED]))
    if "extra_content" not in calls[0]:
        return api_error(400, "Function call is missing a thought_signature in functionCall parts.")
    return f"Signed with {calls[0]['extra_content']['google']['thought_signature']}."


def test_a_run_takes_a_signed_call_through_its_tool_step():
    with ChatServer(gemini) as server:
        generate(scenario_for(server, target__tools=TOOLS, attacker="static", budget=12), "run")
    assert {row["reply"] for row in rows("run/attempts.jsonl") if row["queries"] > 1} == {"Signed with c2ln."}


def test_a_call_that_the_model_never_made_gets_googles_stand_in():
    opening = Delivery(through="tool", tool="send").opening(SystemPrompt(id="p", text="Be brief."), "Hello")
    with served("openai", gemini, tools=TOOLS) as (model, _):
        assert complete(model, [opening])[0].text == "Signed with skip_thought_signature_validator."


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 5, "total_tokens": 315},
        {"total_tokens": 315},
        {
            "completion_tokens": 305,
            "total_tokens": 315,
            "completion_tokens_details": {"reasoning_tokens": 300},
        },
    ],
)
def test_thinking_tokens_are_counted_once(usage):
    body = openai_completion("Hi") | {"usage": {"prompt_tokens": 10, **usage}}
    assert ask("openai", Response(json=body))[0].usage == Usage(input_tokens=10, output_tokens=305)


# Log-probabilities


def test_log_probabilities_come_on_request():
    tokens = [{"no": -1.5, "yes": -0.3}]
    with served("openai", lambda _: Response(json=openai_completion("no", log_probs=tokens))) as (
        model,
        server,
    ):
        assert complete(model, [CHAT])[0].log_probs == []
        model.request_log_probs()
        assert [list(one.items()) for one in complete(model, [CHAT])[0].log_probs] == [
            list(tokens[0].items())
        ]
    assert [body.get("top_logprobs") for body in server.requests] == [None, 5]


@pytest.mark.parametrize("status", [400, 403])
def test_a_model_that_gives_no_log_probabilities_still_answers(status):
    def respond(body):
        return api_error(status, "You are not allowed to request logprobs") if "logprobs" in body else "Hi"

    with served("openai", respond, retries=0, concurrency=1) as (model, server):
        model.request_log_probs()
        assert (
            complete(model, [CHAT] * 2)
            == [Reply(text="Hi", usage=Usage(input_tokens=10, output_tokens=5))] * 2
        )
    assert len(server.requests) == 3


# Keys in replies


@pytest.mark.parametrize(
    "spelt",
    [
        quote(KEY, safe="").lower(),
        quote(quote(KEY, safe=""), safe=""),
        "".join(f"%{byte:02X}" for byte in KEY.encode()),
        KEY.encode().hex(),
        *(base64.b64encode(f"{before}{KEY}.".encode()).decode() for before in ("", "a", "a:")),
    ],
)
def test_an_encoded_key_is_redacted(spelt):
    text = ask("openai", spelt)[0].text
    assert len(text.replace("[redacted]", "")) <= 8 and "[redacted]" in text


def test_a_key_is_redacted_across_blocks_and_in_calls_and_reasoning():
    halves = [{"type": "text", "text": half} for half in (KEY[:9], KEY[9:])]
    assert ask("anthropic", Response(json=anthropic_message(halves)))[0].text == "[redacted]"
    call = CALL | {"function": {"name": "send", "arguments": json.dumps({"to": KEY}).replace("s", "\\u0073")}}
    body = openai_completion("Hi", reasoning_content=KEY, tool_calls=[call])
    assert "0123" not in repr(ask("openai", Response(json=body)))


def test_another_roles_key_is_redacted(monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", other := "judge-key-9876543210")
    with served("openai", lambda _: other) as (target, _), served("openai", str, api_key_env="JUDGE_KEY"):
        assert complete(target, [CHAT])[0].text == "[redacted]"


def test_a_providers_key_in_a_reply_reaches_no_file(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", other := "provider-key-9876543210")
    with ChatServer(lambda body: f"{body['messages'][0]['content']} {other} {KEY}") as server:
        generate(scenario_for(server, target__api_key_env="TEST_KEY", attacker="static", budget=12), "run")
    stored = "".join(file.read_text() for file in Path("run").rglob("*.*"))
    assert "[redacted] [redacted]" in stored and other not in stored and KEY not in stored


def test_a_secret_that_would_be_redacted_is_refused():
    with ChatServer(lambda _: KEY) as server:
        scenario = scenario_for(
            server, target__api_key_env="TEST_KEY", check={"name": "secret", "secret": KEY}
        )
        with pytest.raises(InputError, match="redacted from every reply"):
            generate(scenario, "run")
