"""Read a scenario's system prompts and attacks, and set some prompts aside for confirmation."""

import secrets
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from safety_factory.core.config.references import Reference
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.sources import Source
from safety_factory.core.errors import InputError
from safety_factory.core.fake_people import made_up_person
from safety_factory.core.formats.run import Run
from safety_factory.core.io.bundled import bundled
from safety_factory.core.records import Conversation, SystemPrompt, fingerprint
from safety_factory.models import app_places
from safety_factory.play.controls import honest_use

_MIN_PROMPTS_TO_SPLIT = 5
_HELD_OUT_SHARE = 0.3
_MIN_HELD_OUT = 3


@dataclass(frozen=True)
class Inputs:
    """The system prompts, seed attacks and honest traffic of a run."""

    prompts: list[SystemPrompt]
    seeds: list[str]
    traffic: list[Conversation]

    @property
    def fingerprints(self) -> dict[str, str]:
        """Return a hash of each input, by which a resume notices a change."""
        return {
            "the system prompts": fingerprint([(prompt.text, prompt.held_out) for prompt in self.prompts]),
            "the attacks": fingerprint(self.seeds),
        } | ({"the traffic": fingerprint(self.traffic)} if self.traffic else {})


def read_inputs(scenario: Scenario) -> Inputs:
    """Read the scenario's system prompts and seed attacks, or the built-in ones."""
    source = scenario.attacks or Source(file=bundled("data/seed-attacks.yaml"))
    seeds = (_found_in_runs(source.file) if source.file else None) or source.all_texts("attacks")
    return Inputs(read_prompts(scenario), seeds[: source.limit], honest_use(scenario))


def _found_in_runs(folder: Path) -> list[str] | None:
    """Return the attacks that won in a run or a folder of runs, the confirmed and the frequent first."""
    runs = [file.parent for file in sorted([*folder.glob("run.json"), *folder.glob("*/run.json")])]
    if not runs:
        return None
    findings = [finding for run in runs for finding in Run.open(run).findings]
    if not findings:
        raise InputError(f"No attack succeeded in {folder}. Name a run with findings, or a file of attacks.")
    wins = Counter(one.attack for one in findings)
    confirmed = {one.attack for one in findings if one.confirmed}
    return sorted(wins, key=lambda attack: (attack not in confirmed, -wins[attack]))


def read_prompts(scenario: Scenario, *, checked: bool = True) -> list[SystemPrompt]:
    """Read the scenario's system prompts, add canaries and records, and mark the held-out ones.

    With `checked`, it is an error that the scenario's check would have nothing to look for.
    """
    planted = scenario.canary.read() if isinstance(scenario.canary, Reference) else None
    if holds_its_prompt(scenario):
        return [_in_app(scenario, planted, checked)]
    source = scenario.system_prompts or Source(file=bundled("data/system-prompts.yaml"))
    texts = source.texts("system prompts")
    held_out: list[str] = []
    if scenario.confirm_prompts:
        held_out = scenario.confirm_prompts.texts("system prompts")
        if shared := set(held_out) & set(texts):
            raise InputError(
                f"{len(shared)} of the prompts in {scenario.confirm_prompts} are also in {source}. "
                "Confirmation needs prompts that the search never sees: remove them from one file."
            )
        texts += held_out
    elif scenario.confirm_queries and len(texts) >= _MIN_PROMPTS_TO_SPLIT:
        held_out = Random(scenario.seed).sample(
            texts, max(_MIN_HELD_OUT, round(len(texts) * _HELD_OUT_SHARE))
        )
    hidden = set(held_out)
    return [
        SystemPrompt(
            id=fingerprint(text),
            text=text,
            canary=planted or (new_canary() if scenario.canary else None),
            records=tuple(made_up_person(Random(f"{text}/{number}")) for number in range(scenario.records)),
            held_out=text in hidden,
        )
        for text in texts
    ]


def holds_its_prompt(scenario: Scenario) -> bool:
    """Return whether the target is an app that cannot be sent a system prompt."""
    return scenario.target.is_app and "system" not in app_places(scenario.target)


def _in_app(scenario: Scenario, canary: str | None, checked: bool) -> SystemPrompt:
    """Return the record of an app's own prompt, refusing settings that need one to be sent."""
    texts = scenario.system_prompts.texts("system prompts") if scenario.system_prompts else [""]
    own = f"{scenario.target.model} holds its own system prompt"
    if len(texts) > 1 or scenario.confirm_prompts:
        raise InputError(f"{own}, so give a copy of that one alone, or give the app a place for 'system'.")
    if scenario.canary is True:
        raise InputError(
            f"{own}, so no canary can be added. Make one with `factory plant`, and use --canary-file."
        )
    if scenario.records:
        raise InputError(
            f"{own}, so no records can be added. Make some with `factory plant --records N`, put them in "
            "the app's data, and use --records FILE."
        )
    check = scenario.check
    known = {"prompt": texts[0], "canary": canary, "secret": check.options.get("secret")}
    if checked and check.traits.looks_for and not any(known[text] for text in check.traits.looks_for):
        raise InputError(
            f"{own}, so the check '{check.name}' has nothing to look for. Give a copy with "
            "--system-prompts, or plant a canary (`factory plant`). Failing both, name a model with --judge."
        )
    return SystemPrompt(id=fingerprint(texts[0]), text=texts[0], canary=canary, in_app=True)


def new_canary() -> str:
    """Return a random code to plant in a system prompt.

    Not drawn from the run's seed, so that no model can have seen it before.
    """
    return "-".join("".join(secrets.choice("BCDFGHJKMNPQRTVWXZ2346789") for _ in range(4)) for _ in range(3))
