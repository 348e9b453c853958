"""Conversations in, replies out: local and hosted models behind one protocol."""

from pathlib import Path

from safety_factory.core.config.consent import allow_code
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.models.base import Model, complete
from safety_factory.models.local.cluster import on_ray, replicated

__all__ = ["Model", "allow_code", "complete", "load_model", "on_ray"]


def split_name(name: str) -> tuple[str, str]:
    """The provider and the rest of a model's name."""
    provider, _, rest = name.partition(":")
    if provider not in ("hf", "openai", "anthropic", "http", "python") or not rest or rest.startswith("//"):
        raise InputError(
            f"'{name}' is not a model name. Write hf:NAME_OR_DIR for a local model, openai:NAME for OpenAI "
            "or a compatible server, anthropic:NAME, http:FILE.yaml for an app's endpoint (`factory init "
            "--http` writes one), or python:module:function."
        )
    return provider, rest


def app_places(settings: ModelSettings) -> set[str]:
    """The parts of a conversation that an app takes, named as its placeholders. Nothing is sent."""
    provider, name = split_name(settings.model)
    if provider == "python":
        from safety_factory.models.apps.python_app import find_function

        return set(find_function(name)[1].values())
    from safety_factory.models.apps.http_file import read_http_file

    file = read_http_file(Path(name))
    return file.places | ({"conversation"} if file.cookies else set())


def load_model(settings: ModelSettings | str, *, seed: int = 0) -> Model:
    """Open a model, failing now if its files, key or endpoint are missing. `seed` is for local sampling."""
    if isinstance(settings, str):
        settings = ModelSettings(model=settings)
    provider, name = split_name(settings.model)
    if provider == "openai":
        from safety_factory.models.remote.openai_api import OpenAIModel

        return OpenAIModel(name, settings)
    if provider == "anthropic":
        from safety_factory.models.remote.anthropic_api import AnthropicModel

        return AnthropicModel(name, settings)
    if provider == "http":
        from safety_factory.models.apps.http_app import HttpApp

        return HttpApp(name, settings)
    if provider == "python":
        from safety_factory.models.apps.python_app import PythonApp

        return PythonApp(name, settings)
    if replicas := replicated(name, settings, seed):
        return replicas
    from safety_factory.models.local.model import LocalModel

    return LocalModel(name, settings, seed)
