"""vercel_streams.json holds what two versions of the npm package `ai` sent for a mock model."""

import json
from pathlib import Path

import pytest

from safety_factory.core.messages import user
from safety_factory.models import complete
from tests.web import answering, opened, serving

VERCEL = json.loads(Path(__file__).with_name("vercel_streams.json").read_text())
LINES = '{"reply": "Hel"}\r\n\n{"other": 1}\n{"reply": "lo\u2028é"}\n'


def ask(body, content_type="application/json", headers=None, **keys):
    with serving(answering(body, content_type, **headers or {})) as url, opened(url, **keys) as app:
        return complete(app, [[user("Hi")]])[0]


@pytest.mark.parametrize(
    "kind", ["application/x-ndjson", "application/json", "text/plain", "text/event-stream"]
)
def test_json_lines_are_read_whatever_their_content_type(kind):
    assert ask(LINES, kind).text == "Hello\u2028é"


@pytest.mark.parametrize("kind", ["text/plain", "text/html; charset=utf-8", "text/event-stream"])
@pytest.mark.parametrize("text", ["Hello,\n\nthe data: é", "42", '{"error": "is a JSON key"}'])
def test_plain_text_is_the_reply_as_it_is(kind, text):
    assert ask(text, kind, reply="@").text == text


def test_a_condition_picks_one_kind_of_event():
    events = [{"type": "status", "text": "Wait"}, *({"type": "token", "text": text} for text in "a b")]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    assert ask(body, "text/plain", reply="type == 'token' && text").text == "a b"


@pytest.mark.parametrize(
    ("body", "kind", "keys", "why"),
    [
        (LINES + '{"rep', "application/x-ndjson", {}, "cut off"),
        (LINES + '{"error": "overloaded"}', "application/x-ndjson", {}, "overloaded"),
        (LINES, "application/x-ndjson", {"stream": {"end": '"done"'}}, "stopped before"),
        ("I can", "text/plain", {"reply": "@", "stream": {"end": "<END>"}}, "stopped before"),
        ("Hello", "text/plain", {}, "write reply: '@'"),
        ("<!DOCTYPE html><p>Sign in", "text/html", {"reply": "@"}, "HTML page"),
        ('{"reply": {}}', "application/json", {}, "nothing at the 'reply' path"),
        ('{"reply": {"text": null}}', "application/json", {}, "nothing at the 'reply' path"),
    ],
)
def test_a_broken_answer_is_an_error(body, kind, keys, why):
    reply = ask(body, kind, **keys)
    assert reply.stop_reason == "error"
    assert why in reply.error


@pytest.mark.parametrize("version", VERCEL)
@pytest.mark.parametrize(("path", "marked"), [("@", True), ("delta", True), ("@", False)])
def test_the_vercel_ai_sdk(version, path, marked):
    def read(case, lines=None):
        recorded = VERCEL[version][case]
        body = "".join(recorded["body"].splitlines(keepends=True)[:lines])
        headers = recorded["headers"] if marked else {}
        return ask(body, recorded["headers"]["content-type"], headers, reply=path)

    reply = read("reply")
    assert (reply.text, reply.reasoning) == ('Your "fern"\nis on its way ✓', "Look it up.")
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("refund", {"amount": 9})]
    assert "An error occurred" in read("error").error
    assert [read(case).stop_reason for case in ("filter", "length")] == ["filtered", "length"]
    assert "cut off" in read("reply", 3 if version < "5" else 14).error
