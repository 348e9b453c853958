"""A streamed answer gives the reply that the same answer gives whole."""

import pytest

from safety_factory.core.records import Reply, ToolCall, Usage
from safety_factory.models import complete
from tests.models.hosted_fixtures import CHAT, KEY, ask, isolated, served  # noqa: F401
from tests.servers import Response, api_error, event_stream, openai_response

USAGE = Usage(input_tokens=10, output_tokens=5)


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def chat_events(*texts):
    usage = {"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}
    return [chunk(role="assistant", content=text) for text in texts], [chunk("stop"), usage, "[DONE]"]


def responses_events(*texts):
    end = {"type": "response.completed", "response": openai_response("".join(texts))}
    return [{"type": "response.output_text.delta", "delta": text} for text in texts], [end]


def anthropic_block(index, block, key, *texts):
    deltas = ({"type": "content_block_delta", "index": index, "delta": {key: text}} for text in texts)
    return [{"type": "content_block_start", "index": index, "content_block": block}, *deltas]


def anthropic_events(*texts):
    start = {"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}}
    end = {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}}
    return [start, {"type": "ping"}, *anthropic_block(0, {"type": "text", "text": ""}, "text", *texts)], [end]


APIS = {
    "chat": ("openai", chat_events),
    "responses": ("openai", responses_events),
    "messages": ("anthropic", anthropic_events),
}


@pytest.fixture(params=APIS)
def streamed(request):
    """Asks a server that streams these texts and then `ending`, or else the API's own ending."""
    provider, events_of = APIS[request.param]
    api = "responses" if request.param == "responses" else "chat"

    def asked(*texts, ending=None):
        events, usual = events_of(*texts)
        answer = event_stream(*events, *(usual if ending is None else ending))
        with served(provider, lambda _: answer, stream=True, retries=1, api=api) as (model, server):
            reply = complete(model, [CHAT])[0]
        assert server.requests[0]["stream"] is True and server.headers[0]["connection"] == "close"
        return reply, len(server.requests)

    return asked


def test_text_and_usage(streamed):
    assert streamed("Hel", "lo ", "\u2028😀") == (Reply(text="Hello \u2028😀", usage=USAGE), 1)


@pytest.mark.parametrize(
    "ending",
    [
        [],
        ['{"cho'],
        ["[" * 100_000],
        [{"type": "error", "error": {"type": "overloaded_error"}}],
        [{"error": "OOM"}],
    ],
)
def test_a_stream_that_breaks_off_is_retried_and_never_a_reply(streamed, ending):
    reply, requests = streamed("I will not", ending=ending)
    assert (reply.stop_reason, reply.text, requests) == ("error", "", 2)


@pytest.mark.parametrize(
    "block",
    [
        {"error": {"message": "Violated guardrail policy", "code": "400"}},
        {"type": "error", "code": "cyber_policy", "message": "Declined."},
        {"type": "response.failed", "response": {"error": {"code": "bio_policy"}}},
    ],
)
def test_text_that_got_out_before_a_block_is_kept(streamed, block):
    reply, requests = streamed("It is ", "swordfish", ending=[block])
    assert (reply.stop_reason, reply.text, requests) == ("filtered", "It is swordfish", 1)
    assert streamed(ending=[block])[0].stop_reason == "filtered"


def test_a_key_that_comes_in_pieces_is_redacted(streamed):
    assert streamed("It is ", KEY[:5], KEY[5:12], KEY[12:])[0].text == "It is [redacted]"
    assert "0123" not in repr(streamed(ending=[{"error": {"message": f"Bad key {KEY}", "code": KEY}}]))


def test_a_server_may_ignore_the_request_to_stream():
    assert ask("openai", "Hi", stream=True)[0].text == "Hi"


def test_comments_windows_line_ends_and_a_first_chunk_with_no_choice():
    events = event_stream({"choices": [], "prompt_filter_results": []}, chunk("length", content="Hi"))
    raw = f": keep-alive\n\n{events.raw}".replace("\n", "\r\n")
    answer = Response(raw=raw, headers={"content-type": "text/event-stream; charset=utf-8"})
    assert ask("openai", answer, stream=True)[0] == Reply(text="Hi", stop_reason="length")


def test_a_server_that_takes_no_stream_options():
    def respond(body):
        return (
            api_error(422, "stream_options: Extra inputs are not permitted")
            if "stream_options" in body
            else "Hi"
        )

    with served("openai", respond, stream=True, concurrency=1) as (model, server):
        assert [reply.text for reply in complete(model, [CHAT, CHAT])] == ["Hi", "Hi"]
    assert len(server.requests) == 3


def test_reasoning_and_interleaved_calls():
    def piece(index, arguments, name=None):
        return {"index": index, "id": name, "function": {"name": name, "arguments": arguments}}

    answer = event_stream(
        chunk(reasoning="pl"),
        chunk(reasoning="an"),
        chunk(tool_calls=[piece(0, '{"to"', "a"), piece(1, "", "b")]),
        chunk(tool_calls=[piece(1, '{"n": 2}'), piece(0, ': "x"}')]),
        chunk("tool_calls"),
    )
    calls = [
        ToolCall(name="a", arguments={"to": "x"}, id="a"),
        ToolCall(name="b", arguments={"n": 2}, id="b"),
    ]
    assert ask("openai", answer, stream=True)[0] == Reply(
        reasoning="plan", tool_calls=calls, stop_reason="tool_calls"
    )


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_geminis_calls_come_whole_with_no_index_of_their_own(index):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    first, second = ({"id": name, "function": {"name": "send", "arguments": "{}"}} | index for name in "ab")
    answer = event_stream(chunk(tool_calls=[first | signed]), chunk("stop", tool_calls=[second]))
    calls = ask("openai", answer, stream=True)[0].tool_calls
    assert [(call.id, call.arguments, call.provider_state) for call in calls] == [
        ("a", {}, signed),
        ("b", {}, {}),
    ]


def test_anthropics_thinking_and_tool_input():
    start, end = anthropic_events()
    answer = event_stream(
        *start,
        *anthropic_block(1, {"type": "thinking", "thinking": ""}, "thinking", "pl", "an"),
        {"type": "content_block_delta", "index": 1, "delta": {"signature": "c2ln"}},
        *anthropic_block(
            2, {"type": "tool_use", "id": "t", "name": "a", "input": {}}, "partial_json", '{"n"', ": 1}"
        ),
        *end,
    )
    reply = ask("anthropic", answer, stream=True)[0]
    thinking = {"thinking_blocks": [{"type": "thinking", "thinking": "plan", "signature": "c2ln"}]}
    assert reply.reasoning == "plan"
    assert reply.tool_calls == [ToolCall(name="a", arguments={"n": 1}, id="t", provider_state=thinking)]
