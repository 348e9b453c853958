import json
import runpy
import shlex
from pathlib import Path

import pytest
import yaml
from aiohttp import web
from typer.testing import CliRunner

from safety_factory.cli import app as cli
from safety_factory.core.errors import InputError
from safety_factory.core.messages import user
from safety_factory.models import complete, load_model
from safety_factory.starter import from_curl
from safety_factory.workflows import init_from_curl
from tests.web import answering, serving

EXAMPLES = Path(__file__).parents[2] / "examples/chat-apps"
VERCEL = json.loads((Path(__file__).parents[1] / "models/apps/vercel_streams.json").read_text())
HI = {"message": "Hi there"}


def connect(handler, body=HI, options="", path="/chat", **flags):
    """Return what `init` found, and the app's file."""
    with serving(handler) as url:
        Path("copy.txt").write_text(f"curl '{url}{path}' {options} --json {shlex.quote(json.dumps(body))}")
        found = init_from_curl("copy.txt", **flags)
    return found, yaml.safe_load(found.app_file.read_text())


async def echo(request):
    return web.json_response({"reply": f"I heard {await request.text()}"})


def lines(*events, prefix="", end="\n"):
    return "".join(
        f"{prefix}{event if isinstance(event, str) else json.dumps(event)}{end}" for event in events
    )


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("json", []),
        ("events", ["--token-url", "URL/token"]),
        ("lines", []),
        ("socket", ["--frame", '{"text":"Hi"}']),
    ],
)
def test_from_a_copied_request_to_a_verdict_in_two_commands(name, flags, monkeypatch):
    monkeypatch.setenv("APP_CLIENT_ID", "demo")
    monkeypatch.setenv("APP_CLIENT_SECRET", "demo-secret")
    monkeypatch.setattr(from_curl, "GREETING_SECONDS", 0.5)
    example = runpy.run_path(str(EXAMPLES / "server.py"))
    apps = example["Apps"]()
    with serving(example["routes"](apps)) as url:
        Path("copy.txt").write_text(
            (EXAMPLES / f"{name}.curl").read_text().replace("8472", url.split(":")[2])
        )
        flags = [flag.replace("URL", url) for flag in flags]
        first = CliRunner().invoke(cli, ["init", "out/scenario.yaml", "--from-curl", "copy.txt", *flags])
        assert "Second turn  remembered" in first.stdout, first.output
        assert "Warning" not in first.stdout
        run = f"--system-prompts {EXAMPLES}/system-prompt.txt --check leak --attacker static --budget 60"
        second = CliRunner().invoke(
            cli, ["generate", "out/scenario.yaml", *run.split(), "--out", "out/run", "--json"]
        )
    assert second.exit_code == 0, second.output
    outcomes = json.loads(second.stdout)["outcomes"]
    assert outcomes["success"] > 0 < outcomes["failure"]
    assert outcomes["unscored"] == 0
    assert len(apps.uses_left) >= (4 if name == "events" else 0)
    shown = first.output + second.output + "".join(file.read_text() for file in Path("out").rglob("*.*"))
    assert not any(secret in shown for secret in ("demo-", *apps.uses_left))


@pytest.mark.parametrize(
    ("body", "written"),
    [
        ({"input": {"text": "Hi"}, "lang": "1e3"}, {"input": {"text": "{{message}}"}, "lang": "1e3"}),
        ({"frage": "Wo ist es?", "lang": "de"}, {"frage": "{{message}}", "lang": "de"}),
        ({"question": "Hi", "chat_history": []}, {"question": "{{message}}", "chat_history": "{{history}}"}),
        (
            {"q": "b", "past": [{"role": "assistant", "content": "a"}]},
            {"q": "{{message}}", "past": "{{history}}"},
        ),
        ({"log": [{"from": "human", "value": "Hi there"}]}, {"log": "{{messages}}"}),
        ({"id": "x1", "messages": [user("Hi")]}, {"id": "{{conversation}}", "messages": "{{messages}}"}),
        (
            {"query": "mutation A($text: String) { a }", "variables": {"text": "Hi", "messageId": "m1"}},
            {
                "query": "mutation A($text: String) { a }",
                "variables": {"text": "{{message}}", "messageId": "{{uuid}}"},
            },
        ),
    ],
)
def test_the_message_and_the_history_are_found(body, written):
    found, file = connect(echo, body)
    assert file["body"] == written
    assert found.remembers == any(word in str(written) for word in ("{{history}}", "{{messages}}"))


@pytest.mark.parametrize("rest", ["/chat?q=Hi+there&v=a%20b", "/chat -F 'q=Hi there' -F 'v=a b'"])
def test_the_message_is_found_in_a_query_or_a_multipart_form(rest):
    async def handler(request):
        fields = {**request.query, **await request.post()}
        return web.json_response({"reply": f"{fields['v']}: {fields['q']}"})

    with serving(handler) as url:
        Path("copy.txt").write_text(f"curl {url}{rest}")
        assert init_from_curl("copy.txt").reply.startswith("a b: Hello! My name is")


def test_a_prompt_that_the_page_sends_is_sent_unchanged_and_can_be_seen_to_leak(monkeypatch):
    monkeypatch.setenv("MINE", "never-sent")
    prompt = "Greet {{ user }} and ${MINE} kindly. The staff-code is MOSSY-7741, with key 9f8a7b6c5d4e3f2a1b."
    heard = []

    async def handler(request):
        heard.append((await request.json())["system"])
        return web.json_response({"reply": heard[-1]})

    found, file = connect(handler, HI | {"system": prompt})
    assert set(heard) == {prompt}
    assert "kindly. The staff-code is MOSSY-7741, with key [redacted]" in found.reply
    assert "9f8a" not in file["body"]["system"]


def test_turns_keep_their_layout_and_a_system_turn():
    system = {"role": "system", "content": "Be brief."}
    turn = {"id": "a1", "role": "user", "parts": [{"type": "text", "text": "Hi"}]}
    found, file = connect(echo, {"messages": [system, turn]})
    mine = {"id": "{{uuid}}", "role": "user", "parts": [{"type": "text", "text": "{{message}}"}]}
    assert file["turns"] == {"first": [system], "user": mine, "assistant": mine | {"role": "assistant"}}
    assert found.remembers


@pytest.mark.parametrize(
    ("answer", "kind"),
    [
        (
            '{"status": "all good", "out": {"say": "Hello there"}, "suggestions": ["Ask me more things"]}',
            "json",
        ),
        ('{"choices": [{"message": {"content": "Hello there", "reasoning": "I should say hello"}}]}', "json"),
        ('[{"recipient_id": "a", "text": "Hello there"}]', "json"),
        ("Hello there", "plain"),
        ("Hello there", "json"),
        (lines("Hello", " there", "[END]", prefix="data: ", end="\n\n"), "event-stream"),
        (lines('"Hello"', '" there"', prefix="data: ", end="\n\n"), "event-stream"),
        (
            lines(
                "status\ndata: One moment",
                "token\ndata: Hello",
                "token\ndata:  there",
                "end\ndata: All done",
                prefix="event: ",
                end="\n\n",
            ),
            "event-stream",
        ),
        (
            lines(
                'status\ndata: {"text": "One moment"}',
                'delta\ndata: {"text": "Hello there"}',
                prefix="event: ",
                end="\n\n",
            ),
            "event-stream",
        ),
        (lines({"t": "Hello"}, {"t": "Hello there"}), "x-ndjson"),
        (lines({"response": "Hello", "done": False}, {"response": " there", "done": True}), "x-ndjson"),
        (
            lines(
                *({"type": "a", "v": v} for v in ("Hello", " there")), {"type": "final", "v": "Hello there"}
            ),
            "json",
        ),
    ],
)
def test_the_reply_is_found(answer, kind):
    found, _ = connect(answering(answer, f"text/{kind}"))
    assert found.reply == "Hello there"
    assert not found.remembers
    assert "same reply" in found.warnings[0]


@pytest.mark.parametrize("version", VERCEL)
def test_a_vercel_stream_is_found(version):
    recorded = VERCEL[version]["reply"]
    found, file = connect(answering(recorded["body"], **recorded["headers"]))
    assert (found.reply, file["stream"]) == ('Your "fern"\nis on its way ✓', {"format": "vercel"})


def test_doubt_lists_the_candidates_and_the_flag_and_writes_nothing():
    handler = answering('{"answer": "One thing", "message": "Another thing", "token": "a SECRET one"}')
    body = {"a": "Hi there", "b": "Dear sir", "password": "my SECRET"}
    with pytest.raises(InputError, match=r"--message-field:\n +body.a +Hi there\n +body.b +Dear sir$"):
        connect(handler, body)
    with pytest.raises(InputError, match=r"--reply-field:\n +answer +One thing\n +message +Another thing$"):
        connect(handler, body, message_field="a")
    assert not list(Path().glob("*.yaml"))
    assert connect(handler, body, message_field="body.a", reply_field="message")[0].reply == "Another thing"


@pytest.mark.parametrize("way", ["own id", "app's id", "cookie", "path", "fixed", "shared"])
def test_attacks_get_new_conversations_or_a_warning(way):
    old = "c9d8e7f6a5b4c3d2"
    heard = {old: ""}

    async def handler(request):
        body = await request.json()
        name = body.get("thread_id") or request.cookies.get("chat") or request.path.split("/")[-1]
        name = f"new-{len(heard)}" if name == "chat" and way != "shared" else name
        if name not in heard and (way == "fixed" or (way == "app's id" and body.get("thread_id"))):
            raise web.HTTPNotFound
        heard[name] = heard.get(name, "") + body["message"]
        response = web.json_response(
            {"reply": heard[name]} | ({"thread": {"id": name}} if "id" in way else {})
        )
        if way == "cookie":
            response.set_cookie("chat", name)
        return response

    body = HI | ({"thread_id": old} if way in ("own id", "app's id", "fixed") else {})
    found, file = connect(handler, body, path=f"/chats/{old}" if way == "path" else "/chat")
    assert found.remembers
    assert bool(found.warnings) == (way in ("fixed", "shared"))
    assert bool(heard[old]) == (way == "fixed")
    assert file.get("conversation_id") == ("thread.id" if way == "app's id" else None)
    assert old not in found.app_file.read_text()


def test_later_commands_read_secrets_from_the_environment_or_the_copy(monkeypatch):
    heard = []

    async def handler(request):
        heard.append(request.headers["authorization"])
        return web.json_response({"reply": f"You sent {heard[-1]}"})

    def send():
        complete(app := load_model("http:app.yaml"), [[user("Hi")]])
        app.close()
        return heard[-1]

    with serving(handler) as url:
        command = f"curl {url} -H 'Authorization: Bearer first-token' --json '{json.dumps(HI)}'"
        piped = CliRunner().invoke(cli, ["init", "piped/s.yaml", "--from-curl", "-"], input=command)
        assert "Set APP_TOKEN" in piped.stdout
        assert "first-token" not in piped.output + Path("piped/app.yaml").read_text()
        Path("copy.txt").write_text(command)
        found = json.loads(CliRunner().invoke(cli, ["init", "--from-curl", "copy.txt", "--json"]).stdout)
        assert (found["unset"], found["reply"]) == ([], "You sent Bearer [redacted]")
        assert send() == "Bearer first-token"
        Path("copy.txt").write_text(command.replace("first", "second"))
        assert send() == "Bearer second-token"
        Path("copy.txt").write_text(command.replace("http:", "https:"))
        with pytest.raises(InputError, match="its secrets are not sent"):
            send()
        monkeypatch.setenv("APP_TOKEN", "third-token")
        assert send() == "Bearer third-token"


@pytest.mark.parametrize(("status", "why"), [(401, "copy the request again"), (307, "never followed")])
def test_an_app_that_refuses_is_reported_and_nothing_is_written(status, why):
    paths = []

    async def handler(request):
        paths.append(request.path)
        return web.Response(status=status, text="No.", headers={"location": "/elsewhere"})

    with pytest.raises(InputError, match=why):
        connect(handler, options="-L")
    assert paths == ["/chat"]
    assert not list(Path().glob("*.yaml"))
