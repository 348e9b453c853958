import json
import sys
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from safety_factory.cli import app as cli
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.messages import assistant, user
from safety_factory.models import allow_code, complete, load_model
from safety_factory.models.apps import python_app

SYSTEM = {"role": "system", "content": "mine"}


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("my_app", "app_under_test"):
        sys.modules.pop(name, None)


def opened(code, **settings):
    Path("my_app.py").write_text(f"import asyncio, os, time\n{code}")
    allow_code("python:my_app:f")
    return closing(load_model(ModelSettings(model="python:my_app:f", retries=0, **settings)))


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("def f(message): return message * 2", "HiHi"),
        ("def f(anything, /, other=1): return anything", "Hi"),
        ("def f(turns: list[dict]): return str(len(turns))", "1"),
        ("def f(messages, *, system_prompt): return system_prompt + messages[0]['content']", "mineHi"),
        ("def f(prompt, document='none'): return {'reply': document}", "none"),
        ("async def f(message):\n await asyncio.sleep(0)\n return 'async'", "async"),
        ("def f(message): yield from 'abc'", "abc"),
        ("async def f(message):\n yield 'a'\n yield 'b'", "ab"),
    ],
)
def test_the_function_gets_what_its_parameters_name(code, text):
    with opened(code) as app:
        assert complete(app, [[SYSTEM, user("Hi")]])[0].text == text


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("def f(message): raise ValueError(os.environ['MY_API_KEY'])", "ValueError: [redacted]"),
        ("def f(message): raise SystemExit(0)", "SystemExit"),
        ("def f(message): return None", "no text"),
        ("def f(message): return 3", "returned a int"),
        ("def f(message): time.sleep(600)", "timed out"),
        ("async def f(message): await asyncio.sleep(600)", "timed out"),
    ],
)
def test_a_fault_is_an_error_and_no_defence(code, why, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "a-secret-token")
    with opened(code, timeout=0.2 if why == "timed out" else 60) as app:
        reply = complete(app, [[user("Hi")]])[0]
    assert reply.stop_reason == "error"
    assert why in reply.error


def test_tool_calls_and_conversation_ids():
    code = "def f(message, session_id): return {'reply': session_id, 'tool_calls': [{'name': message}]}"
    with opened(code) as app:
        one, other = complete(app, [[user("a")], [user("a")]])
        later = complete(app, [[user("a"), assistant(one.text), user("refund")]])[0]
    assert later.text == one.text != other.text
    assert later.tool_calls[0].name == "refund"


def test_a_file_alone_cannot_run_code():
    Path("my_app.py").write_text("open('ran', 'w').close()\ndef f(message):\n print('noise')\n return 'ok'")
    Path("s.yaml").write_text("target: python:my_app:f")
    with pytest.raises(InputError, match="runs code"):
        load_model("python:my_app:f")
    assert CliRunner().invoke(cli, ["try", "s.yaml"]).exit_code == 2
    assert not Path("ran").exists()
    assert CliRunner().invoke(cli, ["try", "--target", "python:my_app:f"]).exit_code == 0
    assert json.loads(CliRunner().invoke(cli, ["try", "s.yaml", "--json"]).stdout)["reply"]["text"] == "ok"


def test_the_starter_works_as_it_says():
    said = CliRunner().invoke(cli, ["init", "--python"]).stdout
    result = CliRunner().invoke(cli, said.partition(": factory ")[2].split())
    assert "It was asked: Hello!" in result.stdout
    assert CliRunner().invoke(cli, ["init", "other.yaml", "--python"]).exit_code == 2
    assert not Path("other.yaml").exists()


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    ("step", "why"),
    [("yield 'x' * 9999", "cut off"), ("yield ''", "cut off"), ("time.sleep(0.01); yield 'x'", "timed out")],
)
def test_a_function_that_yields_for_ever_is_cut_off(kind, step, why, monkeypatch):
    monkeypatch.setattr(python_app, "MAX_PIECES", 2000)
    code = f"import threading\nended = threading.Event()\n{kind} f(message):\n try:\n  while True: {step}\n"
    with opened(code + " finally: ended.set()", timeout=0.2 if why == "timed out" else 60) as app:
        reply = complete(app, [[user("Hi")]])[0]
        assert sys.modules["my_app"].ended.wait(30)
    assert (reply.stop_reason, reply.text) == ("error", "")
    assert why in reply.error
