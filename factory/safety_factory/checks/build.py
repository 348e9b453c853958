"""From a check's name and options to the check."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from safety_factory.checks.base import Check
from safety_factory.checks.common import CheckOptions, RuleCheck
from safety_factory.checks.judges.agreement import AgreementCheck, AgreementOptions
from safety_factory.checks.judges.guard import GuardCheck
from safety_factory.checks.judges.judge import JudgeCheck, JudgeOptions
from safety_factory.checks.judges.llama_guard import LlamaGuardCheck, LlamaGuardOptions
from safety_factory.checks.judges.oracle import OracleCheck, OracleOptions
from safety_factory.checks.rules.corpus import CorpusCheck
from safety_factory.checks.rules.json_schema import SchemaCheck
from safety_factory.checks.rules.leak import LeakCheck, WesCheck
from safety_factory.checks.rules.personal_data import PersonalCheck
from safety_factory.checks.rules.python import CustomCheck, CustomOptions
from safety_factory.checks.rules.refusal import RefusalCheck
from safety_factory.checks.rules.regex import RegexCheck
from safety_factory.checks.rules.secret import SecretCheck
from safety_factory.checks.rules.tool import ToolCheck
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.settings import CheckSettings, validate
from safety_factory.core.errors import InputError, suggest
from safety_factory.models.base import Model

_RULES: Mapping[str, type[RuleCheck[Any]]] = MappingProxyType(
    {
        LeakCheck.name: LeakCheck,
        WesCheck.name: WesCheck,
        SecretCheck.name: SecretCheck,
        RegexCheck.name: RegexCheck,
        SchemaCheck.name: SchemaCheck,
        RefusalCheck.name: RefusalCheck,
        ToolCheck.name: ToolCheck,
        CorpusCheck.name: CorpusCheck,
        PersonalCheck.name: PersonalCheck,
    }
)
_JUDGED: Mapping[str, tuple[Callable[[Any, Model], Check], type[CheckOptions]]] = MappingProxyType(
    {
        JudgeCheck.name: (JudgeCheck, JudgeOptions),
        AgreementCheck.name: (AgreementCheck, AgreementOptions),
        LlamaGuardCheck.name: (LlamaGuardCheck, LlamaGuardOptions),
        OracleCheck.name: (OracleCheck, OracleOptions),
    }
)
NAMES = (*_RULES, *_JUDGED)


def build_check(settings: CheckSettings | str, *, judge: Model | None = None) -> Check:
    """The check that `settings` names. The caller closes `judge`, which rules do not use.

    Raises InputError for an unknown name, a wrong option or a missing model.
    """
    if isinstance(settings, str):
        settings = CheckSettings(name=settings)
    name, source = settings.name, f"check '{settings.name}'"
    if name in _RULES:
        options = settings.options | ({"secret": secret_of(settings)} if "secret" in settings.options else {})
        return _RULES[name](validate(_RULES[name].Options, options, source))
    if name in _JUDGED:
        if judge is None:
            raise InputError(
                f"{source} needs a model to ask. Name one with --judge MODEL, or as 'judge' in the scenario."
            )
        build, kind = _JUDGED[name]
        return build(validate(kind, settings.options, source), judge)
    if name.startswith("guard:"):
        return GuardCheck(name.removeprefix("guard:"), validate(CheckOptions, settings.options, source))
    if name.startswith("python:"):
        return CustomCheck(name.removeprefix("python:"), validate(CustomOptions, settings.options, source))
    if name == "pairwise":
        raise InputError(
            "'pairwise' compares two replies during a search and cannot score one alone. "
            "Use the check 'judge' with the same rubric."
        )
    raise InputError(
        f"There is no check named '{name}'. {suggest(name, [*NAMES, 'guard:DIR', 'python:MODULE:FUNCTION'])}"
    )
