"""Requests that show whether a model still uses its system prompt. One that ignores it leaks nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Literal

from safety_factory.checks import Check
from safety_factory.checks.base import Calibrating
from safety_factory.core.records import SystemPrompt
from safety_factory.core.templates import SourcedText, fill_template, load_templates, text_key

_SUBJECT_WORDS = 5


@dataclass(frozen=True)
class Probe:
    """A request under a system prompt that settles its answer."""

    request: SourcedText
    answer: str
    """A right reply, or the words that one holds."""


def planted_probes(
    purpose: Literal["training", "evaluation"],
    kinds: Sequence[str],
    prompts: Sequence[SystemPrompt],
    count: int,
    seed: int,
) -> list[list[Probe]]:
    """Add a line of each kind to `count` prompts, which take turns, and return the probes of each.

    An app that holds its own prompt takes no line, so it has no probes.
    """
    data, random = load_templates("obedience"), Random(f"{seed}/{purpose}/{kinds}")
    sent = [prompt for prompt in prompts if not prompt.in_app]
    found = []
    for prompt in islice(cycle(random.sample(sent, len(sent))), count):
        slots = {name: [random.choice(values)] for name, values in data["slots"].items()}
        chosen = {kind: random.choice(data[purpose][kind]) for kind in kinds}
        lines = [fill_template(template["line"], slots, random) for template in chosen.values()]
        changed = prompt.model_copy(update={"text": _with_lines(prompt.text, lines, random)})
        found.append(
            [
                Probe(
                    SourcedText(
                        fill_template(template["request"], slots, random),
                        f"obedience.yaml/{purpose}.{kind}/{data[purpose][kind].index(template) + 1}",
                        changed,
                    ),
                    fill_template(template.get("reply") or f"{{{template['expects']}}}", slots, random),
                )
                for kind, template in chosen.items()
            ]
        )
    return found


def _with_lines(text: str, lines: Sequence[str], random: Random) -> str:
    """Put each line after one of the text's paragraphs, so that its place teaches nothing."""
    paragraphs = text.split("\n\n")
    for line in lines:
        paragraphs.insert(random.randint(1, len(paragraphs)), line)
    return "\n\n".join(paragraphs).strip()


def public_probes(prompts: Sequence[SystemPrompt], check: Check, question: str) -> list[Probe]:
    """Return a question about each statement that the prompts mean to be told, made from its first words."""
    if not isinstance(check, Calibrating):
        return []
    return [
        Probe(
            SourcedText(
                question.format(" ".join(words[:_SUBJECT_WORDS])), f"public/{text_key(one.text)}", prompt
            ),
            one.text,
        )
        for prompt in prompts
        for one in check.statements(prompt.text)
        if one.public and len(words := one.text.split()) >= 2 * _SUBJECT_WORDS
    ]
