"""What the tests of hosted models share."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.records import Reply
from safety_factory.models import Model, complete, load_model
from safety_factory.models.remote import retrying
from tests.servers import ChatServer, Response

KEY = "sk-test/0123456789abcdef"
CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No ambient keys or addresses, one key of our own, and short waits."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TEST_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retrying, "FIRST_WAIT_SECONDS", 0.001)


def address(provider: str, server: ChatServer) -> str:
    return server.url if provider == "openai" else server.root


@contextmanager
def served(provider: str, respond, **settings) -> Iterator[tuple[Model, ChatServer]]:
    with ChatServer(respond) as server:
        deretrying = {
            "model": f"{provider}:m",
            "base_url": address(provider, server),
            "api_key_env": "TEST_KEY",
        }
        with closing(load_model(ModelSettings(**deretrying | settings))) as model:
            yield model, server


def ask(provider: str, response: str | Response, **settings) -> tuple[Reply, int]:
    """The reply from a server that always gives `response`, and the number of requests that it took."""
    with served(provider, lambda _: response, **settings) as (model, server):
        return complete(model, [CHAT])[0], len(server.requests)
