"""Conversations in, replies out: local models, hosted models and apps behind one protocol."""

from safety_factory.core.config.consent import allow_code
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.registry import model_class, split_name
from safety_factory.models.base import Model, complete
from safety_factory.models.local.cluster import on_ray, replicated

__all__ = ["Model", "allow_code", "complete", "load_model", "on_ray"]


def app_places(settings: ModelSettings) -> set[str]:
    """Return the parts of a conversation that an app takes, named as its placeholders. Nothing is sent."""
    return set(model_class(settings.model).places(split_name(settings.model)[1]))


def load_model(settings: ModelSettings | str, *, seed: int = 0) -> Model:
    """Open a model, and fail now if its files, key or endpoint are missing.

    Args:
        settings: The model's name, such as `openai:NAME`, alone or with its settings.
        seed: Seeds the sampling of a local model.

    Returns:
        The model. The caller closes it.

    Raises:
        InputError: The name is not a model's, or what it names cannot be opened.
    """
    if isinstance(settings, str):
        settings = ModelSettings(model=settings)
    kind, name = model_class(settings.model), split_name(settings.model)[1]
    model: Model
    if kind.traits.local:
        model = replicated(name, settings, seed) or kind(name, settings, seed)
    else:
        model = kind(name, settings)
    if settings.sandbox:
        from safety_factory.models.apps.sandbox import SandboxedApp

        return SandboxedApp(model, settings.sandbox)
    return model
