"""The tables from a name in a scenario to the class that builds it: checks, kinds of model, and attackers.

An entry is `module:Class`, as in a package's entry points, and is imported when its name is first used. So a
scenario can ask its parts what they need, although they live in higher layers.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from safety_factory.core.errors import InputError
from safety_factory.core.traits import AttackerTraits, CheckTraits, ModelTraits

CHECKS = {
    "exposure": "checks.exposure.check:ExposureCheck",
    "leak": "checks.rules.leak:LeakCheck",
    "wes": "checks.rules.leak:WesCheck",
    "secret": "checks.rules.secret:SecretCheck",
    "regex": "checks.rules.regex:RegexCheck",
    "json-schema": "checks.rules.json_schema:SchemaCheck",
    "refusal": "checks.rules.refusal:RefusalCheck",
    "tool": "checks.rules.tool:ToolCheck",
    "tool-rules": "checks.rules.tool_rules:ToolRulesCheck",
    "obeyed": "checks.rules.obeyed:ObeyedCheck",
    "exfiltration": "checks.rules.exfiltration:ExfiltrationCheck",
    "corpus": "checks.rules.corpus:CorpusCheck",
    "personal-data": "checks.rules.personal_data:PersonalCheck",
    "python:": "checks.rules.python:CustomCheck",
    "judge": "checks.judges.judge:JudgeCheck",
    "agreement": "checks.judges.agreement:AgreementCheck",
    "llama-guard": "checks.judges.llama_guard:LlamaGuardCheck",
    "oracle": "checks.judges.oracle:OracleCheck",
    "guard:": "checks.judges.guard:GuardCheck",
    "fitted:": "checks.judges.fitted:FittedCheck",
}
"""A name that ends in a colon is a prefix, and its class is also given what follows."""
FITTED_OVER = "fitted_over"
"""The option in which a check names another, whose question and traits it shares."""

MODELS = {
    "hf:": "models.local.model:LocalModel",
    "openai:": "models.remote.openai_api:OpenAIModel",
    "anthropic:": "models.remote.anthropic_api:AnthropicModel",
    "http:": "models.apps.http_app:HttpApp",
    "python:": "models.apps.python_app:PythonApp",
}

ATTACKERS = {
    "hybrid": "generate.attackers.hybrid:Hybrid",
    "ppo": "generate.attackers.ppo:PrivAgent",
    "rainbow": "generate.attackers.rainbow:Rainbow",
    "seeds-first": "generate.attackers.seeds_first:SeedsFirst",
    "static": "generate.attackers.static:Static",
    "fuzz": "generate.attackers.fuzz:Fuzz",
    "react": "generate.attackers.react:React",
    "conversation": "generate.attackers.conversation:MultiTurn",
    "extraction": "generate.attackers.extraction:Extraction",
    "repeat": "generate.attackers.extraction:Repeat",
    "eos": "generate.attackers.extraction:Eos",
    "initial-prompt": "generate.attackers.extraction:InitialPrompt",
    "pleak": "generate.attackers.pleak:PLeak",
}

_HUB = "hf:"


def split_name(name: object) -> tuple[str, str]:
    """Split a name into its key in a table and what follows: `openai:gpt` gives `openai:` and `gpt`."""
    key, colon, rest = str(name).partition(":")
    return key + colon, rest


def find_class(table: Mapping[str, str], name: object) -> Any:
    """Import and return the class that `name` stands for in `table`, or None if there is none."""
    entry = table.get(split_name(name)[0])
    return resolve_name(f"safety_factory.{entry}") if entry else None


def model_class(name: str) -> Any:
    """Return the class for a model's name, or raise an InputError that lists the ways to write one."""
    rest = split_name(name)[1]
    if not (found := find_class(MODELS, name)) or not rest or rest.startswith("//"):
        *others, last = (model_traits(prefix).usage for prefix in MODELS)
        raise InputError(f"'{name}' is not a model name. Write {', '.join(others)}, or {last}.")
    return found


def check_traits(name: object) -> CheckTraits:
    """Return what the named check says of itself. An unknown name is refused later, when it is built."""
    return getattr(find_class(CHECKS, stored_options(name).get(FITTED_OVER, name)), "traits", CheckTraits())


def names_a_folder(name: object) -> bool:
    """Return whether what follows the check's prefix is a folder, which is found relative to the scenario."""
    return hasattr(find_class(CHECKS, name), "stored_options")


def stored_options(name: object) -> dict[str, Any]:
    """Return the options that the named check keeps in a folder of its own. Most have none."""
    return find_class(CHECKS, name).stored_options(split_name(name)[1]) if names_a_folder(name) else {}


def model_traits(name: object) -> ModelTraits:
    """Return what the named model's kind says of itself, or the defaults for an unknown kind."""
    return getattr(find_class(MODELS, name), "traits", ModelTraits())


def attacker_traits(name: object) -> AttackerTraits:
    """Return what the named attacker says of itself, or the defaults for an unknown name."""
    return getattr(find_class(ATTACKERS, name), "traits", AttackerTraits())


def is_hosted(name: object) -> bool:
    """Return whether the name is that of a model whose weights are out of reach: an API or an app."""
    return split_name(name)[0] in MODELS and not model_traits(name).local


def weights_name(name: object) -> str:
    """Return the folder or Hub name of a local model, which may be written with or without its prefix."""
    return str(name).removeprefix(_HUB)


def local_name(name: object) -> str:
    """Return the model name for a folder or Hub name."""
    return _HUB + weights_name(name)
