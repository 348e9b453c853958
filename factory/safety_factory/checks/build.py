"""Build a check from its name and options."""

from safety_factory.checks.base import Check
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.settings import CheckSettings, validate
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.registry import CHECKS, find_class, split_name
from safety_factory.models.base import Model

_HINTS = {
    "pairwise": "'pairwise' compares two replies during a search and cannot score one alone. "
    "Use the check 'judge' with the same rubric."
}


def build_check(settings: CheckSettings | str, *, judge: Model | None = None) -> Check:
    """Build the check that `settings` names.

    Args:
        settings: The check's name, alone or with its options.
        judge: The model for a check that asks one. The caller closes it.

    Returns:
        The check, ready to judge exchanges.

    Raises:
        InputError: The name is unknown, an option is wrong, or the check needs a model and has none.
    """
    if isinstance(settings, str):
        settings = CheckSettings(name=settings)
    name, source = settings.name, f"check '{settings.name}'"
    if not (kind := find_class(CHECKS, name)):
        names = [getattr(find_class(CHECKS, key), "usage", key) for key in CHECKS]
        raise InputError(_HINTS.get(name) or f"There is no check named '{name}'. {suggest(name, names)}")
    if kind.traits.role and judge is None and not kind.traits.has_default_judge:
        raise InputError(
            f"{source} needs a model to ask. Name one with --judge MODEL, or as 'judge' in the scenario."
        )
    options = settings.options
    if "secret" in options and "secret" in kind.traits.looks_for:
        options["secret"] = secret_of(settings)
    key, argument = split_name(name)
    before = [argument] if key.endswith(":") else []
    after = [judge] if kind.traits.role or (kind.traits.consults_judge and judge) else []
    check: Check = kind(*before, validate(kind.Options, options, source), *after)
    return check
