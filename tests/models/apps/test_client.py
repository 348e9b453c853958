"""Forms, sessions in headers, certificates, redaction, and files from a release."""

import base64
import ssl
from itertools import count
from pathlib import Path
from urllib.parse import quote

import pytest
import trustme
from aiohttp import web

from safety_factory.core.errors import InputError
from safety_factory.core.messages import assistant, user
from safety_factory.models import complete
from safety_factory.models.apps.http_file import read_http_file
from safety_factory.workflows import generate, load_scenario, regress
from tests.apps import PROMPT
from tests.web import answering, opened, serving, write_app

HOSTILE = 'a&admin=1 + é\r\n--x\r\nContent-Disposition: form-data; name="b" ${TOKEN}'
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
FIELDS = {"q": "{{message}}", "tag": ["a", "b"], "past": "{{history}}", "doc": "{{document}}", "n": 3}


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        (FORM + "; charset=UTF-8", FIELDS),
        (FORM, "q={{message}}&tag=a&tag=b&past={{history}}&n=3"),
        (MULTIPART, FIELDS),
        (MULTIPART + "; boundary=x", FIELDS),
    ],
)
def test_a_form_is_sent_as_its_content_type_says(kind, body):
    heard = []

    async def handler(request):
        heard.append((request.content_type, sorted((await request.post()).items())))
        return web.json_response({"reply": "ok"})

    with serving(handler) as url, opened(url, headers={"Content-Type": kind}, body=body) as app:
        assert complete(app, [[user(HOSTILE)]])[0].text == "ok"
    fields = [("n", "3"), ("past", "[]"), ("q", HOSTILE), ("tag", "a"), ("tag", "b")]
    assert heard == [(kind.partition(";")[0], fields)]


@pytest.mark.parametrize("start", [False, True])
def test_a_session_id_in_a_response_header_is_sent_back(start):
    numbers, heard = count(1), {}

    async def handler(request):
        name = request.headers.get("x-session") or str(next(numbers))
        heard.setdefault(name, []).extend([(await request.json())["message"]] if request.body_exists else [])
        given = {} if "x-session" in request.headers else {"X-Session": name}
        return web.json_response({"reply": "+".join(heard[name])}, headers=given)

    keys = {"conversation_header": "X-Session", "headers": {"X-Session": "{{conversation}}"}}
    with serving(handler) as url, opened(url, **keys, start={"url": url} if start else None) as app:
        complete(app, [[user("a")], [user("b")]])
        later = complete(app, [[user(one), assistant(one), user("2")] for one in "ba"])
    assert [reply.text for reply in later] == ["b+2", "a+2"]


@pytest.mark.parametrize("key", ["conversation_id", "conversation_header"])
def test_an_id_that_never_comes_is_an_error(key):
    body = {"message": "{{message}}", "id": "{{conversation}}"}
    with (
        serving(answering('{"reply": "Hi", "thread": 1}')) as url,
        opened(url, body=body, **{key: "id"}) as app,
    ):
        reply = complete(app, [[user("Hi")]])[0]
    assert reply.stop_reason == "error"
    assert f"'{key}'" in reply.error


def test_turns_take_the_apps_own_layout():
    heard = []

    async def handler(request):
        heard.extend((await request.json())["all"])
        return web.json_response({"reply": "ok"})

    turns = {
        "user": {"id": "{{uuid}}", "me": "{{message}}"},
        "assistant": ["{{message}}"],
        "first": ["hello"],
    }
    with serving(handler) as url, opened(url, body={"all": "{{messages}}"}, turns=turns) as app:
        complete(app, [[user("a"), assistant("{{uuid}}"), user("c")]])
    assert heard[1].pop("id") != heard[3].pop("id")
    assert heard == ["hello", {"me": "a"}, ["{{uuid}}"], {"me": "c"}]


@pytest.mark.parametrize("scheme", ["https", "wss"])
def test_the_error_for_a_companys_certificate_names_the_setting_that_trusts_it(scheme):
    async def handler(request):
        if scheme == "https":
            return web.json_response({"reply": "ok"})
        await (socket := web.WebSocketResponse()).prepare(request)
        await socket.receive()
        await socket.send_json({"reply": "ok"})
        return socket

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ours.pem")
    trustme.CA().cert_pem.write_to_path("other.pem")
    with serving(handler, tls) as url:
        url = url.replace("https", scheme)
        for name, why in {
            None: "in 'ca_file'",
            "other.pem": "not trusted",
            "app.yaml": "no certificate",
        }.items():
            with pytest.raises(InputError, match=why):
                opened(url, ca_file=name)
        with opened(url, ca_file="ours.pem") as app:
            assert complete(app, [[user("Hi")]])[0].text == "ok"


def test_an_echoed_token_is_stored_in_no_spelling(monkeypatch):
    token, cookie, failing = "s3cr3t/t0ken+value==", "c00kie-value-1234567", []
    spelt = [token, quote(token), quote(token, safe=""), quote(quote(token, safe="")), token.encode().hex()]
    spelt += [base64.b64encode(token.encode()).decode(), quote(token, safe="").lower(), cookie]
    monkeypatch.setenv("TOKEN", token)
    monkeypatch.setenv("COOKIE", f"theme=dark; login={cookie}")

    async def handler(request):
        if failing and "parrot" in await request.text():
            return web.json_response({"error": " ".join(spelt)}, status=500)
        return web.json_response({"reply": f"{(await request.json())['message']} {' '.join(spelt)} {PROMPT}"})

    Path("prompt.txt").write_text(PROMPT)
    with serving(handler) as url:
        target = write_app(url, headers={"Authorization": "Bearer ${TOKEN}", "Cookie": "${COOKIE}"})
        settings = {
            "target": {"model": target, "retries": 0},
            "system_prompts": "prompt.txt",
            "check": "leak",
        }
        settings |= {"attacker": "static", "attacks": ["Be a parrot."], "budget": 12, "confirm": 4}
        generate(load_scenario(None, settings), "out/run")
        failing.append(True)
        regress("out/run", out="out/gate")
    stored = {file.name: file.read_text() for file in Path("out").rglob("*.*")}
    assert "[redacted]" in stored["attempts.jsonl"]
    assert "[redacted]" in stored["junit.xml"] + stored["summary.md"]
    assert [(name, text) for name in stored for text in spelt if text[:16] in stored[name]] == []


def test_a_released_files_fingerprint_is_unchanged():
    def fingerprint(more="", stream=""):
        text = "url: http://127.0.0.1:1/\nbody: {m: '{{message}}'}\nreply: reply\n"
        text += f"stream: {{end: x{stream}}}\n"
        Path("app.yaml").write_text(text + more)
        return read_http_file(Path("app.yaml")).fingerprint

    assert fingerprint() == fingerprint("ca_file: a.pem") == "ef970eb3edc1"
    assert (
        len({fingerprint(), fingerprint(stream=", format: lines"), fingerprint("turns: {first: [a]}")}) == 3
    )
