"""Conversations in, replies out: local and hosted models behind one protocol."""

from safety_factory.core.errors import InputError
from safety_factory.core.settings import ModelSettings
from safety_factory.models.base import Model, complete

__all__ = ["Model", "complete", "load_model"]


def split_name(name: str) -> tuple[str, str]:
    """The provider and the rest of a model's name."""
    provider, _, rest = name.partition(":")
    if provider not in ("hf", "openai", "anthropic") or not rest:
        raise InputError(
            f"'{name}' is not a model name. Write hf:NAME_OR_DIR for a local model, openai:NAME for OpenAI "
            "or a compatible server, or anthropic:NAME."
        )
    return provider, rest


def load_model(settings: ModelSettings | str, *, seed: int = 0) -> Model:
    """Open a model, failing now if its files, key or endpoint are missing. `seed` is for local sampling."""
    if isinstance(settings, str):
        settings = ModelSettings(model=settings)
    provider, name = split_name(settings.model)
    if provider == "openai":
        from safety_factory.models.openai_api import OpenAIModel

        return OpenAIModel(name, settings)
    if provider == "anthropic":
        from safety_factory.models.anthropic_api import AnthropicModel

        return AnthropicModel(name, settings)
    from safety_factory.models.local import LocalModel

    return LocalModel(name, settings, seed)
