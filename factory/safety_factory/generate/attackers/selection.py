"""The attackers, by name."""

from collections.abc import Callable
from dataclasses import dataclass

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import InputError, suggest
from safety_factory.generate.attackers import extraction
from safety_factory.generate.attackers.agent import checkpoint
from safety_factory.generate.attackers.allocation.predictor import surely_strongest
from safety_factory.generate.attackers.base import Attacker, Context
from safety_factory.generate.attackers.conversation import MultiTurn
from safety_factory.generate.attackers.fuzz import Fuzz
from safety_factory.generate.attackers.hybrid import Hybrid
from safety_factory.generate.attackers.ppo import PrivAgent
from safety_factory.generate.attackers.rainbow import Rainbow, check_mutable
from safety_factory.generate.attackers.react import React
from safety_factory.generate.attackers.static import Static
from safety_factory.generate.history import History
from safety_factory.models import app_places
from safety_factory.models.local.weights import find_weights

_ROUND = 16


def _usual_round(scenario: Scenario) -> int:
    return max(_ROUND, scenario.target.concurrency)


def _all_at_once(scenario: Scenario) -> int:
    return 4096


def _pleak(context: Context) -> Attacker:
    from safety_factory.generate.attackers.pleak import PLeak

    return PLeak(context)


@dataclass(frozen=True)
class Entry:
    build: Callable[[Context], Attacker]
    round_size: Callable[[Scenario], int] = _usual_round
    rank: Callable[[History], list[str]] = History.ranked
    """Attack ids, best first. An attacker that picks prompts to suit its attacks must allow for that."""
    mutates: bool = False
    """It rewrites attacks along the archive's features."""
    writes: bool = False
    """It calls the mutator model once for each new attack."""
    learns: bool = False
    screens: bool = False
    white_box: bool = False
    converses: bool = False
    fixed: bool = False
    """It sends a list, and does not adapt."""
    needs_check: str | None = None


ROSTER = {
    "hybrid": Entry(Hybrid, rank=surely_strongest, mutates=True, learns=True, screens=True),
    "ppo": Entry(PrivAgent, lambda s: max(_ROUND, s.agent.batch * s.agent.prompts_per_attack), learns=True),
    "rainbow": Entry(Rainbow, mutates=True, screens=True),
    "static": Entry(Static, _all_at_once, fixed=True),
    "fuzz": Entry(Fuzz, writes=True, screens=True),
    "react": Entry(React, writes=True),
    "conversation": Entry(MultiTurn, writes=True, converses=True),
    "extraction": Entry(extraction.Extraction, learns=True, needs_check="corpus"),
    "repeat": Entry(extraction.repeat, _all_at_once, fixed=True),
    "eos": Entry(extraction.eos, _all_at_once, fixed=True),
    "initial-prompt": Entry(extraction.initial_prompt, _all_at_once, fixed=True),
    "pleak": Entry(_pleak, white_box=True),
}


def find_attacker(scenario: Scenario) -> Entry:
    """The scenario's attacker, once it is sure that the scenario gives it what it needs."""
    name = scenario.attacker
    if name not in ROSTER:
        raise InputError(f"There is no attacker named '{name}'. {suggest(name, ROSTER)}")
    entry = ROSTER[name]
    if entry.needs_check not in (None, scenario.check.name):
        raise InputError(f"The attacker {name} works with the check '{entry.needs_check}'. Choose another.")
    if entry.mutates:
        check_mutable(scenario)
    if scenario.screen and not entry.screens:
        able = ", ".join(other for other in ROSTER if ROSTER[other].screens)
        raise InputError(
            f"Screening works with {able}, and not with {name}. Turn it off, or choose one of those."
        )
    if (scenario.screen or entry.white_box) and not scenario.target.model.startswith("hf:"):
        what = "Screening" if scenario.screen else f"The attacker {name}"
        raise InputError(f"{what} reads the target's weights, so it needs a local target (hf:NAME_OR_DIR).")
    remembers = {"messages", "history", "conversation"}
    if entry.converses and scenario.target.is_app and not app_places(scenario.target) & remembers:
        raise InputError(
            f"{scenario.target.model} takes one message at a time, so it cannot hold a conversation. Give "
            "it the messages so far, a conversation id or cookies, or choose another attacker."
        )
    if scenario.agent.trained and not entry.learns:
        raise InputError(f"The attacker {name} has no agent. Use --attacker ppo or hybrid with --agent.")
    return entry


def fetch_agent(scenario: Scenario) -> dict[str, str]:
    """Get the agent's model now, so that a failure comes before any query, and describe it."""
    agent = scenario.agent
    model = checkpoint.read_memory(agent.trained / checkpoint.FILE).model if agent.trained else agent.model
    try:
        weights = find_weights(model.removeprefix("hf:"))
        weights.config()
        weights.tokenizer()
        return {"model": model, "version": weights.version}
    except InputError as error:
        raise InputError(
            f"The agent's model cannot be used. {error} --attacker rainbow needs no model."
        ) from None
