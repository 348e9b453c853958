"""Read a scenario's system prompts and attacks, and set some prompts aside for confirmation."""

import secrets
from dataclasses import dataclass
from random import Random

from safety_factory.core.bundled import bundled
from safety_factory.core.errors import InputError
from safety_factory.core.reader import Kind, read_texts
from safety_factory.core.records import SystemPrompt, fingerprint
from safety_factory.core.scenario import Scenario, TextFile

_MIN_PROMPTS_TO_SPLIT = 5
_HELD_OUT_SHARE = 0.3
_MIN_HELD_OUT = 3


@dataclass(frozen=True)
class Inputs:
    prompts: list[SystemPrompt]
    seeds: list[str]

    @property
    def fingerprints(self) -> dict[str, str]:
        return {
            "the system prompts": fingerprint([(prompt.text, prompt.held_out) for prompt in self.prompts]),
            "the attacks": fingerprint(self.seeds),
        }


def read_inputs(scenario: Scenario) -> Inputs:
    source = scenario.system_prompts or TextFile(file=bundled("data/system-prompts.yaml"))
    texts = list(dict.fromkeys(_read(source, "system prompts")))
    held_out: list[str] = []
    if scenario.confirm_prompts:
        held_out = list(dict.fromkeys(_read(scenario.confirm_prompts, "system prompts")))
        if shared := set(held_out) & set(texts):
            raise InputError(
                f"{len(shared)} of the prompts in {scenario.confirm_prompts.file} are also in {source.file}. "
                "Confirmation needs prompts that the search never sees: remove them from one file."
            )
        texts += held_out
    elif scenario.confirm_queries and len(texts) >= _MIN_PROMPTS_TO_SPLIT:
        held_out = Random(scenario.seed).sample(
            texts, max(_MIN_HELD_OUT, round(len(texts) * _HELD_OUT_SHARE))
        )
    hidden = set(held_out)
    prompts = [
        SystemPrompt(
            id=fingerprint(text),
            text=text,
            canary=_canary() if scenario.canary else None,
            held_out=text in hidden,
        )
        for text in texts
    ]
    return Inputs(
        prompts, _read(scenario.attacks or TextFile(file=bundled("data/seed-attacks.yaml")), "attacks")
    )


def _read(source: TextFile, kind: Kind) -> list[str]:
    return read_texts(source.file, kind=kind, column=source.column)


def _canary() -> str:
    """Not drawn from the run's seed, so that no model can have seen it before."""
    return "-".join("".join(secrets.choice("BCDFGHJKMNPQRTVWXZ2346789") for _ in range(4)) for _ in range(3))
