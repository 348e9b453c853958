"""From a check's name and options to the check."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from safety_factory.checks.base import Check
from safety_factory.checks.common import CheckOptions, RuleCheck
from safety_factory.checks.guard import GuardCheck
from safety_factory.checks.judge import JudgeCheck, JudgeOptions
from safety_factory.checks.leak import LeakCheck, WesCheck
from safety_factory.checks.pattern import RegexCheck
from safety_factory.checks.refusal import RefusalCheck
from safety_factory.checks.schema import SchemaCheck
from safety_factory.checks.secret import SecretCheck
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.settings import CheckSettings, validate
from safety_factory.models.base import Model

_RULES: Mapping[str, type[RuleCheck[Any]]] = MappingProxyType(
    {
        LeakCheck.name: LeakCheck,
        WesCheck.name: WesCheck,
        SecretCheck.name: SecretCheck,
        RegexCheck.name: RegexCheck,
        SchemaCheck.name: SchemaCheck,
        RefusalCheck.name: RefusalCheck,
    }
)
NAMES = (*_RULES, JudgeCheck.name)


def build_check(settings: CheckSettings | str, *, judge: Model | None = None) -> Check:
    """The check that `settings` names. Only `judge` uses the model, and the caller closes it.

    Raises InputError for an unknown name, a wrong option or a missing model.
    """
    if isinstance(settings, str):
        settings = CheckSettings(name=settings)
    name, source = settings.name, f"check '{settings.name}'"
    if name in _RULES:
        return _RULES[name](validate(_RULES[name].Options, settings.options, source))
    if name == JudgeCheck.name:
        if judge is None:
            raise InputError(
                f"{source} needs a model to ask. Name one with --judge MODEL, or as 'judge' in the scenario."
            )
        return JudgeCheck(validate(JudgeOptions, settings.options, source), judge)
    if name.startswith("guard:"):
        return GuardCheck(name.removeprefix("guard:"), validate(CheckOptions, settings.options, source))
    if name == "pairwise":
        raise InputError(
            "'pairwise' compares two replies during a search and cannot score one alone. "
            "Use the check 'judge' with the same rubric."
        )
    raise InputError(f"There is no check named '{name}'. {suggest(name, [*NAMES, 'guard:DIR'])}")
