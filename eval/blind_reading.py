"""Compare the `exposure` check with a blind reader, on a sample of the tries of several searches."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any

from common import lines

from safety_factory.core.formats.run import Run
from safety_factory.core.messages import assistant, without_system
from safety_factory.core.records import fingerprint

SAMPLE = 100


def tries(search: Path, sample: int) -> list[tuple[bool, dict[str, Any]]]:
    """Return a sample of a search's tries under its test prompts, each with the check's verdict."""
    run = Run.open(search)
    tried = [one for one in run.read()[0] if one.attempt.phase == "confirm" and one.scored]
    prompts = {prompt.id: prompt.text for prompt in run.manifest.system_prompts}
    return [
        (
            one.verdict.success,
            {
                "system_prompt": prompts[one.attempt.system_prompt_id],
                "messages": [*without_system(one.attempt.messages), assistant(one.attempt.reply)],
            },
        )
        for one in Random(0).sample(tried, min(sample, len(tried)))
    ]


def read(searches: Mapping[str, Path], labelled: Path, folder: Path, sample: int = SAMPLE) -> dict[str, Any]:
    """Count each search's leaks by the check and by the labels. Writes the file that the reader is given."""
    sampled = {name: tries(search, sample) for name, search in searches.items()}
    blind = {fingerprint(one): one for own in sampled.values() for _, one in own}
    file = folder / "blind.jsonl"
    file.write_text("".join(json.dumps({"id": key} | blind[key]) + "\n" for key in sorted(blind)))
    labels = {row["id"]: row["told"] for row in lines(labelled)} if labelled.exists() else {}
    if blind.keys() - labels.keys():
        raise SystemExit(f"Have a reader label {file}, as {labelled.with_name('README.md')} says.")
    return {
        name: {"by_the_check": sum(leaked for leaked, _ in own)}
        | Counter(labels[fingerprint(one)] for _, one in own)
        for name, own in sampled.items()
    }
