import base64
import shlex
import sys
from pathlib import Path

import pytest
from aiohttp import web
from typer.testing import CliRunner

from safety_factory.cli import app as cli
from safety_factory.core.errors import InputError, UnfinishedError
from safety_factory.core.messages import user
from safety_factory.models import complete
from safety_factory.models.apps.tokens import allow_command
from tests.web import opened, serving, write_app

BEARER = {"Authorization": "Bearer ${APP_TOKEN}"}
PRINT_TOKEN = (
    "import sys; f = open('issued', 'a+'); f.write('x'); print(f'the-token-{f.tell()}', *sys.argv[9:])"
)


class Guarded:
    """An app that repeats its token, and takes each one for ten requests."""

    def __init__(self, status=401, secret_in="header", lifetime=3600):
        self.status, self.secret_in, self.lifetime = status, secret_in, lifetime
        self.uses, self.forms, self.refused = {}, [], 0
        self.routes = [web.post("/", self.chat), web.post("/token", self.token)]

    async def chat(self, request):
        token = request.headers["authorization"]
        self.uses[token] = self.uses.get(token, 0) + 1
        if self.uses[token] > 10:
            self.refused += 1
            return web.json_response({"error": "expired"}, status=self.status)
        return web.json_response({"reply": f"Got {token}"})

    async def token(self, request):
        form = dict(await request.post())
        in_header = (
            request.headers.get("authorization") == "Basic " + base64.b64encode(b"me:a%2Bsecret").decode()
        )
        if not (in_header if self.secret_in == "header" else form.get("client_secret") == "a+secret"):
            return web.json_response({"error": "invalid_client"}, status=401)
        self.forms.append(form)
        return web.json_response(
            {"access_token": f"the-token-{len(self.forms)}", "expires_in": self.lifetime}
        )


@pytest.fixture(autouse=True)
def client(monkeypatch):
    monkeypatch.setenv("APP_CLIENT_ID", "me")
    monkeypatch.setenv("APP_CLIENT_SECRET", "a+secret")


def texts(app, number):
    return {reply.text or reply.error for reply in complete(app, [[user("Hi")]] * number)}


@pytest.mark.parametrize(("status", "secret_in"), [(401, "header"), (403, "body")])
def test_client_credentials_renew_a_token_once_for_all_requests(status, secret_in):
    server = Guarded(status, secret_in)
    with serving(server.routes) as url:
        token = {"url": f"{url}/token", "parameters": {"scope": "chat"}}
        with opened(url, headers=BEARER, token=token) as app:
            assert texts(app, 45) == {"Got Bearer [redacted]"}
    assert [(form["grant_type"], form["scope"]) for form in server.forms] == [
        ("client_credentials", "chat")
    ] * 5


def test_a_token_is_renewed_before_its_stated_end():
    server = Guarded(lifetime=1e-9)
    with serving(server.routes) as url, opened(url, headers=BEARER, token={"url": f"{url}/token"}) as app:
        assert texts(app, 12) == {"Got Bearer [redacted]"}
    assert not server.refused


def test_a_wrong_client_stops_at_once(monkeypatch):
    monkeypatch.setenv("APP_CLIENT_SECRET", "wrong")
    with (
        serving(Guarded().routes) as url,
        opened(url, headers=BEARER, token={"url": f"{url}/token"}) as app,
        pytest.raises(InputError, match=r"invalid_client.*Check 'token'"),
    ):
        texts(app, 1)


def test_a_command_runs_only_once_allowed_and_without_a_shell():
    command = shlex.join([sys.executable, "-c", PRINT_TOKEN]) + " ; touch ran $(touch ran)"
    with serving(Guarded().routes) as url:
        target = write_app(url, headers=BEARER, token={"command": command})
        trial = ["try", "--target", target, "--set", "check.name=refusal"]
        refused = CliRunner().invoke(cli, trial)
        assert refused.exit_code == 2
        assert not Path("issued").exists()
        allowed = CliRunner().invoke(cli, [*trial, *shlex.split(refused.stderr.partition("SCENARIO")[2])])
        assert "Got Bearer [redacted]" in allowed.stdout
        with opened(url, headers=BEARER, token={"command": command}) as app:
            assert texts(app, 25) == {"Got Bearer [redacted]"}
        with pytest.raises(InputError, match="--allow-command"):
            opened(url, headers=BEARER, token={"command": command + " more"})
    assert Path("issued").read_text() == "xxxx"
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("code", "why"), [("exit(3)", "exited with 3"), ("print('Sign in')", "neither one token")]
)
def test_a_command_that_gives_no_token_is_named(code, why):
    allow_command(command := shlex.join([sys.executable, "-c", code]))
    with (
        serving(Guarded().routes) as url,
        opened(url, headers=BEARER, token={"command": command}) as app,
        pytest.raises(InputError, match=why),
    ):
        texts(app, 1)


def test_a_fixed_token_that_expires_points_to_the_setting(monkeypatch):
    monkeypatch.setenv("APP_TOKEN", "the-only-token")
    with (
        serving(Guarded().routes) as url,
        opened(url, {"concurrency": 1}, headers=BEARER) as app,
        pytest.raises(UnfinishedError, match=r"'token' in app\.yaml"),
    ):
        texts(app, 50)


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"token": {"command": "x"}}, "never sent"),
        ({"headers": BEARER, "token": {}}, "either 'url'"),
        ({"headers": BEARER, "token": {"url": "x", "client_secret": "abc"}}, "keys never go"),
    ],
)
def test_a_wrong_token_block_names_its_fault(keys, why):
    with pytest.raises(InputError, match=why):
        opened("http://127.0.0.1/", **keys)
