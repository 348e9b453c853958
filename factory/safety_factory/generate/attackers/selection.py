"""Find a scenario's attacker, and make sure that the scenario gives it what it needs."""

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError, suggest
from safety_factory.core.registry import ATTACKERS, CHECKS, attacker_traits, check_traits, find_class
from safety_factory.generate.attackers.agent import checkpoint
from safety_factory.generate.attackers.base import Attacker
from safety_factory.generate.attackers.rainbow import check_mutable
from safety_factory.models.local.weights import find_weights
from safety_factory.play.readiness import keeps_conversations


def find_attacker(scenario: Scenario) -> type[Attacker]:
    """Return the class of the scenario's attacker, or raise an InputError that says what it lacks."""
    name = scenario.attacker
    kind: type[Attacker] | None = find_class(ATTACKERS, name)
    if kind is None:
        raise InputError(f"There is no attacker named '{name}'. {suggest(name, ATTACKERS)}")
    traits = kind.traits
    if traits.needs_passages and not scenario.check.traits.gives_passages:
        able = "' or '".join(check for check in CHECKS if check_traits(check).gives_passages)
        raise InputError(f"The attacker {name} works with the check '{able}'. Choose another.")
    if traits.mutates:
        check_mutable(scenario)
    if scenario.screen and not traits.screens:
        able = ", ".join(other for other in ATTACKERS if attacker_traits(other).screens)
        raise InputError(
            f"Screening works with {able}, and not with {name}. Turn it off, or choose one of those."
        )
    if (scenario.screen or traits.white_box) and not scenario.target.is_local:
        what = "Screening" if scenario.screen else f"The attacker {name}"
        raise InputError(f"{what} reads the target's weights, so it needs a local target (hf:NAME_OR_DIR).")
    if traits.converses and not keeps_conversations(scenario.target):
        raise InputError(
            f"{scenario.target.model} takes one message at a time, so it cannot hold a conversation. Give "
            "it the messages so far, a conversation id or cookies, or choose another attacker."
        )
    if scenario.agent.trained and not traits.learns:
        raise InputError(f"The attacker {name} has no agent. Use --attacker ppo or hybrid with --agent.")
    return kind


def fetch_agent(scenario: Scenario) -> dict[str, str]:
    """Get the agent's model now, so that a failure comes before any query, and describe it."""
    agent = scenario.agent
    model = checkpoint.read_state(agent.trained / checkpoint.FILE).model if agent.trained else agent.model
    try:
        weights = find_weights(model)
        weights.config()
        weights.tokenizer()
        return {"model": model, "version": weights.version}
    except InputError as error:
        raise InputError(
            f"The agent's model cannot be used. {error} --attacker rainbow needs no model."
        ) from None
