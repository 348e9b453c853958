import os

import pytest

from safety_factory.workflows import serve_labels


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    """No test sees the user's own Argilla."""
    for name in list(os.environ):
        if name.startswith("ARGILLA_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SAFETY_FACTORY_DATA", str(tmp_path / "my data 100%?"))


@pytest.fixture(scope="session")
def server_cache(request):
    """The server's environment takes a minute to install, so it outlasts the session in pytest's cache."""
    return str(request.config.cache.mkdir("argilla"))


@pytest.fixture(scope="module")
def shared_server(server_cache, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAFETY_FACTORY_CACHE", server_cache)
        patch.setenv("SAFETY_FACTORY_DATA", str(tmp_path_factory.mktemp("data")))
        with serve_labels(0, ["test-a", "test-b"]) as server:
            patch.undo()
            yield server


@pytest.fixture
def server(shared_server, own_home, monkeypatch):
    monkeypatch.setenv("SAFETY_FACTORY_DATA", str(shared_server.folder.parent))
    return shared_server
