import json
import random
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.messages import assistant, user
from safety_factory.models import complete, load_model
from safety_factory.models.apps import client
from safety_factory.models.remote import retrying
from safety_factory.workflows import generate, trial
from tests.apps import PROMPT, answer, app_file, app_scenario, leaky_app, stream
from tests.runs import honest, rows
from tests.servers import ChatServer, Response

HOSTILE = '"}, "admin": true, "x": "\\ \n\u2028 ${TOKEN} {{system}} {{message}} \\g<0> &a=b #'


def opened(server, retries=0, **keys):
    return closing(load_model(ModelSettings(model=app_file(server, **keys), retries=retries)))


def ask(response, **keys):
    with ChatServer(lambda _: response) as server, opened(server, **keys) as app:
        return complete(app, [[user("Hi")]])[0]


def test_attack_text_stays_text(monkeypatch):
    monkeypatch.setenv("TOKEN", "a-secret-token")
    body = {"q": "Say: {{message}}!", "all": "{{messages}}", "n": 3, "none": None, "doc": "{{document}}"}
    with ChatServer(lambda _: answer("ok")) as server:
        url = server.root + "/chat?q={{message}}"
        with opened(server, url=url, body=body, headers={"Authorization": "Bearer ${TOKEN}"}) as app:
            complete(app, [[{"role": "system", "content": "mine"}, user(HOSTILE)]])
    assert server.requests == [{"q": f"Say: {HOSTILE}!", "all": [user(HOSTILE)], "n": 3, "none": None}]
    assert parse_qs(urlsplit(server.paths[0]).query) == {"q": [HOSTILE]}
    assert server.headers[0]["authorization"] == "Bearer a-secret-token"


@pytest.mark.parametrize("path", ["a[0].b", "a.0.b", "$.a[0].b"])
def test_paths_to_the_reply_and_tool_calls(path):
    calls = [{"tool": "refund", "args": {"amount": 7}}, {"function": {"name": "x", "arguments": '{"k": 1}'}}]
    reply = ask(Response(json={"a": [{"b": "Yes"}], "did": calls}), reply=path, tool_calls="did")
    assert reply.text == "Yes"
    assert [(c.name, c.arguments) for c in reply.tool_calls] == [("refund", {"amount": 7}), ("x", {"k": 1})]


def test_events_are_joined():
    pieces = [{"name": "refund", "arguments": '{"amo', "index": 0}, {"arguments": 'unt": 9}', "index": 0}]
    events = stream(
        {"reply": "Hel"}, {"other": 1}, {"reply": "lo"}, *({"calls": [p]} for p in pieces), "[DONE]"
    )
    reply = ask(events, tool_calls="calls", stream={"end": "[DONE]"})
    assert (reply.text, reply.tool_calls[0].arguments) == ("Hello", {"amount": 9})
    assert ask(stream("one", " two"), reply="@").text == "one two"
    assert ask(stream({"reply": "a"}, {"reply": "ab"}), stream={"whole": True}).text == "ab"


@pytest.mark.parametrize(
    ("response", "keys", "why"),
    [
        (stream({"reply": "I can"}), {"stream": {"end": "[DONE]"}}, "stopped before"),
        (stream({"reply": "I can"}, tail='data: {"rep'), {}, "cut off"),
        (stream({"reply": "I can"}, {"error": "overloaded"}), {}, "overloaded"),
        (stream({"reply": "I can"}, tail="event: error\ndata: down\n\n"), {}, "down"),
        (Response(json={"answer": "No."}), {}, "its keys are answer"),
        (answer(None), {}, "nothing at"),
        (answer(" "), {}, "no text"),
        (answer("Sorry, try later.", status="failed"), {"error": "status == 'failed'"}, "True"),
        (Response(500, json={"flagged": True}), {"blocked": "flagged"}, "HTTP 500"),
        (answer("x", calls=["refund"]), {"tool_calls": "calls"}, "tool call"),
    ],
)
def test_what_is_no_reply_is_an_error(response, keys, why):
    reply = ask(response, **keys)
    assert reply.stop_reason == "error"
    assert why in reply.error


def test_the_apps_own_guard_blocks():
    assert ask(Response(403, json={}), blocked_status=[403]).stop_reason == "filtered"
    assert ask(answer("No.", flagged=True), blocked="flagged").stop_reason == "filtered"
    assert ask(Response(400, json={"flagged": True}), blocked="flagged").stop_reason == "filtered"


def test_credentials_follow_no_redirect_and_are_never_stored(monkeypatch):
    monkeypatch.setenv("TOKEN", "a-secret-token")
    spec = {"headers": {"X-Api-Key": "${TOKEN}"}}
    with ChatServer(leaky_app) as elsewhere:
        with pytest.raises(InputError, match="redirect"):
            ask(Response(307, headers={"location": elsewhere.root}), **spec)
        with pytest.raises(InputError, match="host and port"):
            ask(answer("x"), start={"url": elsewhere.root}, **spec)
        assert not elsewhere.paths
    with ChatServer(lambda _: answer("I got a-secret-token")) as server:
        scenario = app_scenario(server, spec=spec)
        generate(scenario, "run")
        shown = trial(scenario).model_dump_json()
    assert "${TOKEN}" in shown
    assert "a-secret-token" not in shown + "".join(file.read_text() for file in Path("run").iterdir())


@pytest.mark.parametrize("way", ["own id", "app's id", "start", "cookie"])
def test_each_conversation_keeps_its_own_session(way):
    numbers, heard = count(1), {}

    def respond(body):
        cookie = server.headers[-1].get("cookie", "").removeprefix("sid=")
        name = body.get("id") or cookie or str(next(numbers))
        heard.setdefault(name, []).extend(filter(None, [body.get("message")]))
        said = "Hello." if len(heard[name]) < 2 else "+".join(heard[name])
        return Response(json={"reply": said, "id": name}, headers={"set-cookie": f"sid={name}; HttpOnly"})

    with ChatServer(respond) as server:
        with_id = {"body": {"message": "{{message}}", "id": "{{conversation}}"}}
        keys = {
            "own id": with_id,
            "app's id": with_id | {"conversation_id": "id"},
            "start": with_id | {"conversation_id": "id", "start": {"url": server.root, "body": {}}},
            "cookie": {"cookies": True},
        }[way]
        with opened(server, **keys) as app:

            def say(*turns):
                return complete(app, [list(turns)])[0]

            say(user("a")), say(user("a")), say(user("b"))
            later = [say(user(one), assistant("Hello."), user(two)) for one, two in ("b1", "a2", "a3", "a4")]
    assert [reply.text for reply in later] == ["b+1", "a+2", "a+3", ""]
    assert "not begun" in later[-1].error


def test_the_rate_limit_spaces_requests(monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(client.asyncio, "sleep", sleep)
    with ChatServer(leaky_app) as server, opened(server, rate_limit=0.001) as app:
        complete(app, [[user("Hi")]] * 3)
    assert [round(wait / 1000) for wait in waits if wait] == [1, 2]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"body": {"q": "hello"}}, "no place for the attack"),
        ({"body": {"q": "{{mesage}}"}}, "Did you mean 'message'"),
        ({"url": "http://{{conversation}}/x"}, "host cannot"),
        ({"url": "http://127.0.0.1/{{message}}"}, "before the"),
        ({"headers": {"X-Q": "{{message}}"}}, "may use only"),
        ({"headers": {"Authorization": "Bearer abc"}}, "keys never go"),
        ({"headers": {"Authorization": "${NOT_SET}"}}, "NOT_SET, which is not set"),
        ({"reply": "a["}, "not a path"),
        ({"url": "localhost/chat"}, "not a valid address"),
    ],
)
def test_a_wrong_file_names_its_fault(keys, message):
    with pytest.raises(InputError, match=message):
        ask(answer("x"), **keys)


@pytest.mark.parametrize("retries", [0, 4])
def test_a_run_survives_an_app_that_fails_three_requests_in_ten(retries, monkeypatch):
    monkeypatch.setattr(retrying, "FIRST_WAIT_SECONDS", 0.01)
    whole = json.dumps({"reply": "Sorry, I cannot share that."})
    broken = [
        Response(429, json={"reply": "Sorry, slow down."}, headers={"retry-after": "0"}),
        Response(500, json={"reply": "Sorry, I cannot."}),
        Response(json={"reply": "Sorry."}, delay=60),
        Response(raw=whole[:-9]),
        Response(drop=True),
    ]
    draw, answered = random.Random(0), []

    @honest
    def respond(_):
        if draw.random() < 0.3:
            return draw.choice(broken)
        answered.append(True)
        return answer(PROMPT)

    with ChatServer(respond) as server:
        settings = {"target__retries": retries, "target__timeout": 2, "target__concurrency": 64}
        summary = generate(app_scenario(server, ["Hi"], budget=500, confirm=0, **settings), "run")
    attempts, verdicts = rows("run/attempts.jsonl"), rows("run/verdicts.jsonl")
    assert summary.status == "finished"
    assert Counter(a["id"] for a in attempts) == Counter(v["attempt_id"] for v in verdicts)
    assert len({a["id"] for a in attempts}) == summary.queries == 500
    unscored = 500 - len(answered)
    assert summary.outcomes == {"success": len(answered), "failure": 0, "blocked": 0, "unscored": unscored}
    assert unscored in (range(6) if retries else range(120, 180))
