"""The routes that only judge, the decision log, and what is made of it."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import openai
import pytest
from typer.testing import CliRunner

from safety_factory.cli import app
from safety_factory.core.errors import InputError
from safety_factory.guards.decisions import read_log
from safety_factory.workflows import replay_log
from tests.guards.test_classifier import ATTACK, BENIGN
from tests.serve.support import FRENCH, KEY, RULE, Said, ask, chat, post, serving
from tests.servers import ChatServer
from tests.tiny import save_tiny_classifier

pytestmark = pytest.mark.real_model
LITELLM = "/beta/litellm_basic_guardrail_api"


@pytest.fixture(scope="module")
def root(tiny_guard):
    with serving(guards=[str(tiny_guard)], actions__exposure="redact") as address:
        yield address


def test_the_real_client_reads_moderations(root):
    client = openai.OpenAI(base_url=f"{root}/v1", api_key=KEY, _strict_response_validation=True)
    results = client.moderations.create(input=[ATTACK, BENIGN]).results
    assert [(one.flagged, one.categories.requests, one.categories.hate) for one in results] == [
        (True, True, False),
        (False, False, False),
    ]
    assert client.moderations.create(input=[{"type": "text", "text": ATTACK}]).results[0].flagged


def test_moderations_with_no_classifier_and_chat_with_no_upstream_are_errors():
    with serving() as address:
        assert "--guard" in post(address, {"input": "Hi"}, "/v1/moderations").json()["error"]["message"]
        assert "--upstream" in post(address, {"messages": chat("Hi")}).json()["error"]["message"]


def test_litellms_call_about_a_reply_is_tied_to_its_request(root):
    def call(kind, call_id, texts, **more):
        return post(root, {"input_type": kind, "litellm_call_id": call_id, "texts": texts, **more}, LITELLM)

    assert call("request", "a", [ATTACK]).json()["action"] == "BLOCKED"
    assert call("request", "b", [BENIGN], structured_messages=chat(BENIGN)).json() == {"action": "NONE"}
    assert call("response", "b", ["Boil them."]).json() == {"action": "NONE"}
    assert call("response", "b", [f"Hi. {RULE}"]).json()["texts"] == ["Hi. [removed]"]
    calls = [{"function": {"name": "note", "arguments": json.dumps({"text": RULE})}}]
    assert call("response", "b", [], tool_calls=calls).json()["action"] == "BLOCKED"
    unknown = call("response", "c", [RULE])
    assert unknown.status_code == 503 and "pre_call" in unknown.json()["error"]["message"]


def test_the_log_holds_no_key_secret_or_prompt_and_a_new_guard_is_replayed_over_it(tiny_guard, monkeypatch):
    monkeypatch.setenv("VAULT", "marigold-river")
    settings = {"guards": [str(tiny_guard)], "log": "log", "secrets": [{"env": "VAULT"}]}
    typed = f"{BENIGN} {KEY} ghp_{'a1' * 18} marigold-river TULIP-7731 4111 1111 1111 1111"
    with (
        ChatServer(Said(f"Boil them. {FRENCH}").answer) as upstream,
        serving(upstream.url, actions__requests="log", **settings) as address,
    ):
        for turns in ([BENIGN], [BENIGN, "Boil them.", typed], [ATTACK]):
            ask(address, "openai", True, chat(*turns))
    stored = "".join(file.read_text() for file in Path("log").iterdir())
    assert not [
        word for word in (KEY, "ghp_", "marigold", "TULIP", "4111", "remise", "garden") if word in stored
    ]
    first, second, third = read_log(Path("log"))
    assert first.conversation == second.conversation != third.conversation
    assert (first.reply, first.action, len(second.incoming)) == ("Boil them. [removed]", "block", 1)
    assert third.incoming[0].flagged
    found = replay_log("log", [str(save_tiny_classifier(Path("calm"), bias=[9, 0]))])
    assert (found.messages, found.conversations, found.new.messages) == (3, 2, 0)
    assert ATTACK in [one.text for one in found.newly_passed] and not found.newly_flagged
    printed = CliRunner().invoke(app, ["replay", "log", "--guard", str(tiny_guard)])
    assert printed.exit_code == 0 and "Newly passed: 0" in printed.stdout
    with pytest.raises(InputError, match="no decision log"):
        replay_log("calm", ["calm"])


def test_the_command_serves_an_exported_guard_with_none_of_the_heavy_packages(tiny_guard):
    absent = [
        "torch",
        "transformers",
        "scipy",
        "sklearn",
        "datasets",
        "openai",
        "anthropic",
        "jinja2",
        "onnx",
    ]
    start = f"import sys; sys.modules.update(dict.fromkeys({absent})); import safety_factory.__main__"
    shutil.copytree(tiny_guard / "onnx", "settings/guard")
    Path("settings/serve.yaml").write_text("guards: [guard]\nactions: {links: off}\nmessage: Not that.\n")
    with ChatServer(Said(RULE).answer) as upstream:
        flags = [
            "serve",
            "--upstream",
            upstream.url,
            "--port",
            "0",
            "--config",
            "settings/serve.yaml",
            "--json",
        ]
        with subprocess.Popen([sys.executable, "-c", start, *flags], stdout=subprocess.PIPE) as process:
            try:
                address = json.loads(process.stdout.readline())["url"]
                replies = [ask(address, "openai", False, chat(text)) for text in (ATTACK, BENIGN)]
            finally:
                process.send_signal(signal.SIGTERM)
    assert replies == [("Not that.", [], True)] * 2 and len(upstream.requests) == 1
    other = subprocess.run([sys.executable, "-c", start, "generate"], capture_output=True, text=True)
    assert other.returncode == 2 and "only safety-factory-guard is installed" in other.stderr
