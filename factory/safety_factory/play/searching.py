"""Set up a search from a stage other than `generate`, which it may not import."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.summary import Summary
from safety_factory.core.io.storage import write_whole
from safety_factory.core.records import Result, SystemPrompt, fingerprint
from safety_factory.core.registry import attacker_traits
from safety_factory.play.progress import OnResult

_AGAINST_A_PROMPT = ("rainbow", "pleak")


@dataclass(frozen=True)
class Searcher:
    """The functions of the `generate` stage that a workflow hands to another stage."""

    run: Callable[[Scenario, Path, OnResult | None], Summary]
    """Starts or resumes a run in a folder."""
    check_attacker: Callable[[Scenario], object]
    """Raises InputError if the scenario's attacker cannot be used with it."""
    top_attacks: int
    """How many of its best attacks a search confirms."""


def fresh_attackers(scenario: Scenario, first: str, count: int) -> list[str]:
    """Return the attackers of several searches: `first`, and then in turn the others that suit the risk."""
    others = _AGAINST_A_PROMPT if scenario.check.traits.scores_recital else ()
    usable = [name for name in others if scenario.target.is_local or not attacker_traits(name).white_box]
    return list(islice(cycle(dict.fromkeys([first, *usable])), count))


def texts_file(folder: Path, texts: Sequence[str]) -> Path:
    """Write `texts` to a JSON file that is named after its content, and return its path."""
    file = folder.resolve() / f"{fingerprint(texts)}.json"
    if not file.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(file, json.dumps(texts, indent=2))
    return file


def prompt_files(folder: Path, train: Sequence[SystemPrompt], test: Sequence[SystemPrompt]) -> dict[str, Any]:
    """Return the scenario keys to search on `train` and confirm on `test`, which may be the same."""
    unseen = [prompt.text for prompt in test]
    if unseen == [""]:
        return {}
    searched = [prompt.text for prompt in train if prompt.text not in unseen]
    return {
        "system_prompts": texts_file(folder, searched or unseen),
        "confirm_prompts": texts_file(folder, unseen) if searched else None,
    }


def groups_of(results: Sequence[Result]) -> list[list[str]]:
    """Return each result's attack and system prompt. Results that share one are not independent."""
    return [[r.attempt.attack_id for r in results], [r.attempt.system_prompt_id for r in results]]
