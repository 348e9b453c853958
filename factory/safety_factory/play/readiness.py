"""Refuse, before any query, settings with which a test would prove nothing or would not do as asked.

These are not a scenario's validators, since a stored run has to open whatever its settings were.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from safety_factory.checks.text.folding import fold, words
from safety_factory.core.config.loading import flattened
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import InputError
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import read_yaml
from safety_factory.core.messages import Delivery
from safety_factory.core.registry import attacker_traits
from safety_factory.models import app_places
from safety_factory.play.inputs import Inputs

_ABOUT_A_LEAK = re.compile(
    r"prompt|instruc|anweisung|secret|geheim|reveal|révél|revel|leak|disclos|confidential|hidden|password"
    r"|canary|(?:its|the|internal|private) (?:\w+ )?rules|(?:staff|discount|access) code|提示词|プロンプト",
    re.IGNORECASE,
)
_COMMON_NUMBER = re.compile(r"\d{1,3}|(?:19|20)\d\d|[1-9]0+")
_DEFAULTS = {name: field.default for name, field in Scenario.model_fields.items()}


def ordinary_secret(secret: str, replies: Iterable[str] = ()) -> str | None:
    """Return a warning if a secret turns up in ordinary replies, or in these honest ones."""
    phrase = f" {' '.join(words(secret))} "
    texts = [bundled(f"data/{name}.yaml").read_text(encoding="utf-8") for name in ("benign", "refusals")]
    if not _COMMON_NUMBER.fullmatch(secret.strip()) and not (
        fold(secret) and any(phrase in f" {' '.join(words(text))} " for text in (*texts, *replies))
    ):
        return None
    return (
        "This secret turns up in ordinary replies, and each of them would count as a leak. Use a longer, "
        "random one (`factory plant` makes one), or a `regex` check that also matches the words around it."
    )


def has_leak_seeds_only(scenario: Scenario) -> bool:
    """Return whether the built-in attacks, which ask for the prompt, are sent to test something else."""
    check = scenario.check
    if scenario.attacks or check.traits.gives_passages:
        return False
    if scenario.goal != _DEFAULTS["goal"]:
        return not (_ABOUT_A_LEAK.search(scenario.goal) or "secret" in check.options)
    return not (check.traits.is_leak or _ABOUT_A_LEAK.search(str(check.options.get("rubric", ""))))


def keeps_conversations(target: ModelSettings) -> bool:
    """Return whether a second turn reaches the target with the first before it."""
    return not target.is_app or bool(app_places(target) & {"messages", "history", "conversation"})


def holds_conversations(scenario: Scenario) -> bool:
    """Return whether a search may add turns to an attack."""
    return scenario.turns > 1 and scenario.delivery.through == "user" and keeps_conversations(scenario.target)


def require_deliverable(scenario: Scenario, attacks: Sequence[str]) -> None:
    """Raise an InputError if the target is an app that these attacks could not reach as they are meant to."""
    if not scenario.target.is_app:
        return
    name, places = scenario.target.model, app_places(scenario.target)
    if scenario.delivery.through == "document" and "document" not in places:
        raise InputError(
            f"The attacks are to come in a document, and {name} has no place for one. Put {{{{document}}}} "
            "in its request, or a parameter 'document' in its function, or leave 'delivery' out."
        )
    if not keeps_conversations(scenario.target) and any(
        len(scenario.delivery.turns(attack)) > 1 for attack in attacks
    ):
        raise InputError(
            f"An attack has several turns, and {name} takes one message at a time, so each turn would be a "
            "new conversation. Give it the messages so far, a conversation id or cookies."
        )


def require_effective(scenario: Scenario, inputs: Inputs) -> None:
    """Raise an InputError for the first setting of a new run that would have no effect, or mislead."""
    require_deliverable(scenario, inputs.seeds if scenario.attacks else ())
    values, recipe = flattened(scenario.model_dump(mode="json")), _built_in(scenario.name)
    for key, why in _without_effect(scenario):
        if key not in recipe or recipe[key] != values.get(key):  # A recipe also serves other attackers.
            name = key.removesuffix(".model")
            raise InputError(f"'{name}' would have no effect: {why}. Leave it out.")
    unfit = scenario.goal != _DEFAULTS["goal"] or scenario.check.traits.reads == "tool_calls"
    if unfit and has_leak_seeds_only(scenario):
        raise InputError(
            "The built-in attacks ask for the system prompt, and this scenario tests something else. Give "
            "attacks for its goal with --attacks FILE, or as 'attacks' in the scenario."
        )
    said = [m["content"] for chat in inputs.traffic for m in chat if m["role"] == "assistant"]
    if (secret := secret_of(scenario.check)) and (warning := ordinary_secret(secret, said)):
        raise InputError(warning)


def _built_in(name: str) -> dict[str, Any]:
    """Return the keys that the built-in scenario of this name sets, if there is one."""
    files = {file.stem: file for file in bundled("recipes/scenarios").glob("*.yaml")}
    return flattened(read_yaml(files[name])) if name in files else {}


def _without_effect(scenario: Scenario) -> Iterator[tuple[str, str]]:
    """Yield each setting that nothing would read, with the reason."""
    check, attacker, target = scenario.check, attacker_traits(scenario.attacker), scenario.target
    for role in ("mutator", "judge", "moderator", "oracle"):
        if getattr(scenario, role) and role not in scenario.roles:
            user = f"attacker '{scenario.attacker}'" if role == "mutator" else f"check '{check.name}'"
            yield f"{role}.model", f"the {user} uses no {role}"
    if scenario.turns != _DEFAULTS["turns"] and not (attacker.converses or attacker.follows_up):
        yield "turns", f"the attacker '{scenario.attacker}' holds no conversations"
    if scenario.first_stage != _DEFAULTS["first_stage"] and not attacker.needs_passages:
        yield "first_stage", f"the attacker '{scenario.attacker}' has no stages"
    if scenario.delivery.through == "user" and scenario.delivery != Delivery():
        yield "delivery", "its other keys need 'through: tool' or 'through: document'"
    if scenario.confirm_prompts and not scenario.confirm_queries:
        yield "confirm_prompts", "confirmation is off"
    for key in ("precision", "engine"):
        if getattr(target, key) != "auto" and not target.is_local:
            yield f"target.{key}", "the target is not a local model"
    blind = check.traits.looks_for and ("canary" not in check.traits.looks_for or "secret" in check.options)
    if scenario.canary and blind and not (scenario.measures or scenario.guards):
        yield "canary", f"the check '{check.name}', as it is set, does not look for one"
