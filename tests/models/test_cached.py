"""Stored replies are reused, whichever version stored them, and are never unpickled."""

import json
import pickle
import sqlite3
from contextlib import closing

import diskcache
import pytest

from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.records import fingerprint
from safety_factory.models import cached, complete, load_model
from safety_factory.models.cached import CachedModel, identity
from tests.servers import ChatServer, api_error


def chat(text):
    return [{"role": "user", "content": text}]


@pytest.fixture
def server():
    with ChatServer(lambda body: api_error(400) if body["messages"] == chat("bad") else "new") as server:
        yield server


@pytest.fixture
def settings(server):
    return ModelSettings(model="openai:m", base_url=server.url)


def ask(settings, folder, *texts):
    with closing(CachedModel(settings, folder, 7, lambda *_: None)) as model:
        return [reply.text for reply in complete(model, [chat(text) for text in texts])]


def test_only_what_is_missing_or_failed_is_asked_and_the_seed_moves_on(
    settings, server, tmp_path, monkeypatch
):
    seeds = []
    monkeypatch.setattr(
        cached, "load_model", lambda settings, seed: seeds.append(seed) or load_model(settings)
    )
    assert ask(settings, tmp_path, "a", "a", "bad") == ["new", "new", ""]
    assert ask(settings, tmp_path, "a", "a") == ["new", "new"]
    assert len(server.requests) == 3
    ask(settings, tmp_path, "a", "bad", "b")
    assert len(server.requests) == 5
    assert seeds == [7, 7 + (2 << 32)]


def test_replies_stored_as_json_lines_are_reused(settings, server, tmp_path):
    line = json.dumps({"key": f"{fingerprint(chat('a'))}/1", "reply": {"text": "old"}, "log_probs": None})
    (tmp_path / f"{fingerprint([identity(settings), 7])}.jsonl").write_text(line + '\n{"key": "cut sh')
    assert ask(settings, tmp_path, "a", "b") == ask(settings, tmp_path, "a", "b") == ["old", "new"]
    assert len(server.requests) == 1


def test_a_row_marked_as_a_pickle_is_not_unpickled(settings, tmp_path):
    ask(settings, tmp_path, "a")
    with closing(sqlite3.connect(next(tmp_path.glob("*/cache.db")))) as database, database:
        database.execute(
            "UPDATE Cache SET mode = ?, value = ?", (diskcache.core.MODE_PICKLE, pickle.dumps(1))
        )
    with pytest.raises(ValueError, match="Invalid JSON"):
        ask(settings, tmp_path, "a")


def test_a_damaged_cache_is_named(settings, tmp_path):
    ask(settings, tmp_path, "a")
    next(tmp_path.glob("*/cache.db")).write_text("not a database" * 100)
    with pytest.raises(UnfinishedError, match="delete the folder"):
        ask(settings, tmp_path, "a")
