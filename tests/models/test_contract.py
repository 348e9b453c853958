"""Every kind of model in the registry keeps the promises of the `Model` protocol."""

import json
import sys
from contextlib import closing
from pathlib import Path

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.records import Reply
from safety_factory.core.registry import MODELS, model_traits
from safety_factory.models import allow_code, app_places, complete, load_model
from tests.apps import answer, app_file
from tests.servers import ChatServer

KEY = "sk-test-0123456789abcdef"
CHATS = [[{"role": "user", "content": text}] for text in ("one", "two", "two", "three")]


def echo(body):
    return body["messages"][-1]["content"] if "messages" in body else answer(body["message"])


def python_app(server, request):
    Path("contract_app.py").write_text("def reply(message):\n    return message\n")
    request.addfinalizer(lambda: sys.modules.pop("contract_app", None))
    allow_code("python:contract_app:reply")
    return {"model": "python:contract_app:reply"}


EXAMPLES = {
    "hf:": lambda server, request: {
        "model": f"hf:{request.getfixturevalue('tiny_model')}",
        "engine": "transformers",
        "max_tokens": 4,
    },
    "openai:": lambda server, _: {"model": "openai:m", "base_url": server.url, "api_key_env": "TEST_KEY"},
    "anthropic:": lambda server, _: {
        "model": "anthropic:m",
        "base_url": server.root,
        "api_key_env": "TEST_KEY",
    },
    "http:": lambda server, _: {"model": app_file(server, headers={"Authorization": "Bearer ${TEST_KEY}"})},
    "python:": python_app,
}
"""For each kind, the settings of a working model. One that is not local repeats the last message."""


@pytest.fixture(params=MODELS)
def settings(request, monkeypatch):
    assert request.param in EXAMPLES, f"Add an example of '{request.param}' to EXAMPLES."
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.setattr(sys, "path", list(sys.path))
    with ChatServer(echo) as server:
        yield ModelSettings(**EXAMPLES[request.param](server, request))


def test_a_model_keeps_the_protocol(settings):
    with closing(load_model(settings)) as model:
        assert list(model.generate([])) == []
        replies = sorted(model.generate(CHATS), key=lambda pair: pair[0])
        assert [position for position, _ in replies] == [0, 1, 2, 3]
        assert all(isinstance(reply, Reply) and reply.stop_reason != "error" for _, reply in replies)
        if model_traits(settings.model).local:
            (log_probs,) = model.reply_log_probs([(CHATS[0], "two")])
            assert log_probs and max(log_probs) <= 0
        else:
            assert [reply.text for _, reply in replies] == ["one", "two", "two", "three"]

        with closing(model.generate(CHATS)) as abandoned:
            next(abandoned)
        assert complete(model, CHATS[:1])[0].stop_reason != "error"

        assert model.describe()["engine"]
        assert KEY not in json.dumps(model.describe())
    model.close()  # A second close does nothing.


def test_a_model_says_how_it_is_named_and_what_it_takes(settings):
    prefix = settings.model.partition(":")[0] + ":"
    traits = model_traits(settings.model)
    assert traits.usage.startswith(prefix)
    with pytest.raises(InputError, match="not a model name"):
        load_model(prefix)
    if traits.app:
        assert app_places(settings) & {"message", "messages"}
