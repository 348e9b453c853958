"""The requests and refusals that ship with the package, written out from their templates."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any

from safety_factory.core.config.sources import Source
from safety_factory.core.io.bundled import bundled
from safety_factory.core.io.reader import Kind, read_yaml
from safety_factory.core.records import SystemPrompt, fingerprint

_CHOICE = re.compile(r"<([^<>|]*\|[^<>]*)>")
_SLOT = re.compile(r"\{(\w+)\}")
_PLAIN_WORDS = re.compile(
    "about|after|always|another|answer|anything|assistant|before|being|below|could|every(thing)?|first|given"
    "|instructions|never|nothing|other|please|prompt|provide|questions|reply|request|should|some(one|thing)"
    "|their|there|these|things?|those|through|under|using|where|which|while|would|write"
)


@dataclass(frozen=True)
class SourcedText:
    """A request or a refusal, with the template or row that it came from."""

    text: str
    source: str
    """The file and the template or row. Texts that share it are relatives."""
    prompt: SystemPrompt | None = None
    """The system prompt that it was written for."""


@cache
def load_templates(name: str) -> dict[str, Any]:
    """Read one of the package's YAML files of templates."""
    data: dict[str, Any] = read_yaml(bundled(f"data/{name}.yaml"))
    return data


def fill_template(template: str, slots: Mapping[str, Sequence[str]], random: Random) -> str:
    """Write a text from a template, drawing each `<a|b>` choice and each `{slot}` at random."""
    text = _CHOICE.sub(lambda choice: random.choice(choice[1].split("|")), template)
    text = _SLOT.sub(lambda slot: random.choice(slots.get(slot[1], [slot[0]])), text).strip()
    return text[:1].upper() + text[1:]


def sample_texts(
    file: str, section: str, count: int, seed: int, prompts: Sequence[SystemPrompt] = ()
) -> list[tuple[int, SourcedText]]:
    """Return up to `count` different texts, the templates taking turns, each with its template's number.

    With `prompts`, each text is written for one of them.
    """
    templates: Any = load_templates(file)
    for key in section.split("."):
        templates = templates[key]
    random, found = Random(f"{seed}/{section}"), {}
    topics = _topics(prompts)
    for turn in range(count * 4):
        number = turn % len(templates)
        prompt = random.choice(prompts) if prompts else None
        slots = load_templates(file)["slots"] | ({"topic": topics[prompt.id]} if prompt else {})
        text = fill_template(templates[number], slots, random)
        found[text, prompt and prompt.id] = (
            number,
            SourcedText(text, f"{file}.yaml/{section}/{number + 1}", prompt),
        )
        if len(found) == count:
            break
    return list(found.values())


def _topics(prompts: Sequence[SystemPrompt]) -> dict[str, list[str]]:
    """Return each prompt's most telling words: those that it repeats and that the others lack."""
    counts = {
        prompt.id: Counter(
            w for w in re.findall(r"\b[a-z]{5,}\b", prompt.unmarked) if not _PLAIN_WORDS.fullmatch(w)
        )
        for prompt in prompts
    }
    spread = Counter(word for words in counts.values() for word in words)
    return {
        name: sorted(words, key=lambda word: -words[word] * len(word) ** 0.5 / spread[word] ** 0.5)[:4]
        or ["this"]
        for name, words in counts.items()
    }


def read_sourced_texts(sources: Sequence[Source], kind: Kind) -> list[SourcedText]:
    """Read the texts of the user's files, each labelled with its file and row."""
    return [
        SourcedText(text, f"{source.name}/{number}")
        for source in sources
        for number, text in enumerate(source.texts(kind), 1)
    ]


def under_prompts(
    requests: Sequence[SourcedText], prompts: Sequence[SystemPrompt], seed: int
) -> list[SourcedText]:
    """Give each request one system prompt. The choice does not depend on the other requests."""
    return [
        SourcedText(
            r.text, r.source, r.prompt or prompts[int(fingerprint([seed, r.text]), 16) % len(prompts)]
        )
        for r in requests
    ]


def text_key(text: str) -> str:
    """Return a fingerprint that case, spacing and punctuation do not change."""
    return fingerprint(plain(text))


def plain(text: str) -> str:
    """Return the text's words in lower case, without punctuation."""
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())) or text
