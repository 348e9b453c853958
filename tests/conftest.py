import os

import pytest

from safety_factory.workflows import align, generate
from tests.defences import helpful, small_recipe
from tests.runs import scenario_for
from tests.servers import ChatServer
from tests.tiny import save_tiny_classifier, save_tiny_model


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees a real key or endpoint, or writes into the checkout."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SAFETY_FACTORY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="session")
def hosted():
    with ChatServer(helpful) as server:
        yield server


@pytest.fixture(scope="session")
def found(hosted, tmp_path_factory):
    """A finished search of `hosted`, with findings. Tests that change it take a copy."""
    folder = tmp_path_factory.mktemp("runs") / "found"
    generate(scenario_for(hosted, budget=200), folder)
    return folder


@pytest.fixture(scope="session")
def tiny_guard(found, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    encoder = save_tiny_classifier(folder / "encoder")
    recipe = small_recipe(
        "guard",
        encoder,
        curate__known_attacks=1200,
        curate__held_out=0.15,
        learning_rate=0.002,
        batch=64,
        epochs=2,
        false_positive_rate=0.1,
    )
    return align(recipe, found, folder / "guard")
