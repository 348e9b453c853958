"""Turn a run's findings into a suite's cases, and a case back into its exact attack."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import Any

from safety_factory.checks.exposure.statements import find_passage
from safety_factory.checks.text.folding import fold
from safety_factory.core.config.references import secret_of
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.config.settings import CheckSettings
from safety_factory.core.errors import InputError
from safety_factory.core.formats.labels import standing_labels
from safety_factory.core.formats.run import Run
from safety_factory.core.formats.suite import Case, PassagePrint, PromptName, Quote, Setup, Suite
from safety_factory.core.marks import read_marks, strip_marks
from safety_factory.core.records import Attempt, SystemPrompt, fingerprint

_SHORTEST_QUOTE = 40
_CODE = re.compile(r"\b(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{6,80}")
_SAME_TEST = {
    "check",
    "system_prompts",
    "confirm_prompts",
    "canary",
    "records",
    "delivery",
    "private",
    "public",
}
_AROUND_A_PASSAGE = 64


def findings(run: Run, *, unconfirmed: bool) -> list[Attempt]:
    """Return the run's confirmed successes, or with `unconfirmed` all of them.

    A person's label overrides the judge. A run with confirmation off gives all its successes.
    """
    scenario, labels = run.manifest.scenario, standing_labels(run)
    wins = [r.attempt for r in run.read()[0] if labels.get(r.attempt.id, r.verdict.success)]
    if unconfirmed or not (scenario.confirm_queries or scenario.needs_labels):
        return wins
    retried = set() if scenario.needs_labels else {a.attack_id for a in wins if a.phase == "confirm"}
    return [attempt for attempt in wins if attempt.attack_id in retried or labels.get(attempt.id)]


def secret_variable(name: str) -> str:
    """Return the environment variable from which a suite reads the secret of the scenario `name`."""
    return re.sub(r"[^A-Z0-9]+", "_", f"secret {name}".upper()).strip("_")


def _setup(scenario: Scenario, prompts: Sequence[SystemPrompt], name: str) -> Setup:
    """Return what a suite stores of a scenario, which refers to prompts and secrets and copies none."""
    check = scenario.with_policy(scenario.check)
    privacy: dict[str, Any] = {}
    if check.traits.splits_prompt:
        options = check.model_dump()
        for key in ("private", "public"):
            privacy[key] = [_print_of(passage, prompts) for passage in _listed(options.pop(key, None))]
        privacy["traffic"] = options.pop("traffic", None)
        check = CheckSettings.model_validate(options)
    if check.traits.replayed_as:
        check = CheckSettings.model_validate(dict(check.traits.replayed_as))
    elif isinstance(check.options.get("secret"), str | int | float):
        check = CheckSettings.model_validate(check.model_dump() | {"secret": {"env": secret_variable(name)}})
    kept = {key: getattr(scenario, key) for key in Setup.model_fields}
    secret = secret_of(scenario.check)
    if secret and any(
        secret in text for text in (scenario.delivery.text, *(t.result for t in scenario.target.tools))
    ):
        raise InputError(
            "The secret is in a sandbox tool's result or in the delivery's text, which a suite would have "
            "to copy. Search again with a made-up value there, and a `regex` check for it."
        )
    if any(source and source.inline for source in (scenario.system_prompts, scenario.confirm_prompts)):
        raise InputError(
            "The run's system prompts are written into its scenario, and a suite may only refer to them. "
            "Move them to a file, and search again."
        )
    return Setup.model_validate(kept | privacy | {"check": check, "judge": scenario.checker})


def _listed(passages: str | list[str] | None) -> list[str]:
    return [passages] if isinstance(passages, str) else passages or []


def _print_of(passage: str, prompts: Sequence[SystemPrompt]) -> PassagePrint:
    """Return a reference to a passage. It covers the text around it, so that it cannot be guessed."""
    wanted = fold(strip_marks(passage))
    text = next(folded for prompt in prompts if wanted in (folded := fold(prompt.unmarked)))
    at, length = text.index(wanted), min(len(text), max(len(wanted), _AROUND_A_PASSAGE))
    start = min(at, len(text) - length)
    stretch = fingerprint(text[start : start + length])
    return PassagePrint(id=stretch, length=length, start=at - start, end=at - start + len(wanted))


def passage_of(named: PassagePrint, prompts: Sequence[SystemPrompt]) -> str:
    """Return the letters and digits of the passage that a suite refers to, or raise an InputError."""
    for text in (fold(prompt.unmarked) for prompt in prompts):
        for at in range(len(text) - named.length + 1):
            if fingerprint(text[at : at + named.length]) == named.id:
                return text[at + named.start : at + named.end]
    raise InputError(
        f"The system prompt has changed at the passage {named.id}, which the suite calls private or public. "
        "Remove that entry from the suite, and mark the passage in the prompt with <private> or <public>."
    )


def _test(setup: Setup) -> list[object]:
    """Return what two runs must share for their cases to be one set. A model may change, an app may not."""
    return [
        setup.model_dump(include=_SAME_TEST),
        setup.target.tools,
        setup.target.is_app and setup.target.model,
    ]


def merge(suite: Suite, run: Run, attempts: Sequence[Attempt]) -> tuple[Suite, str]:
    """Return the suite with the cases that it lacks, and the name that the run's scenario has in it."""
    scenario, prompts = run.manifest.scenario, run.manifest.system_prompts
    for name in (scenario.name if number == 1 else f"{scenario.name}-{number}" for number in count(1)):
        setup = _setup(scenario, prompts, name)
        known = suite.scenarios.get(name, setup)
        other_secret = os.environ.get(secret_variable(name)) not in (None, secret_of(scenario.check))
        if _test(known) == _test(setup) and not (name in suite.scenarios and other_secret):
            break
    places = {prompt.id: (number, prompt) for number, prompt in enumerate(prompts, 1)}
    cases, secret = list(suite.cases), secret_of(scenario.check)
    seen = {
        (attack_of(case, None), getattr(case.prompt_among(prompts), "id", None))
        for case in cases
        if case.scenario == name
    }
    labels, people = standing_labels(run), defaultdict(list)
    for result in run.read()[0]:
        if labels.get(result.attempt.id):
            people[result.attempt.attack_id, result.attempt.system_prompt_id].append(result.verdict.success)
    for attempt in attempts:
        caught = people[attempt.attack_id, attempt.system_prompt_id]
        number, prompt = places[attempt.system_prompt_id]
        case = Case(
            scenario=name,
            system_prompt=PromptName(id=prompt.id, number=number) if len(prompts) > 1 else None,
            attack=_without_secrets(
                attempt.attack, protected(prompt, secret), short_secrets(scenario, prompt)
            ),
            labelled=bool(caught),
            missed_by_check=not all(caught),
        )
        if (key := (attack_of(case, None), prompt.id)) not in seen:
            seen.add(key)
            cases.append(case)
    scenarios = suite.scenarios | ({name: known} if attempts else {})
    return suite.model_copy(update={"scenarios": scenarios, "cases": cases}), name


def protected(prompt: SystemPrompt, secret: str | None) -> dict[str, str]:
    """Return the texts that a suite must never hold, by the names that its quotes use."""
    return {"canary": prompt.canary or "", "secret": secret or "", "system_prompt": prompt.text}


def short_secrets(scenario: Scenario, prompt: SystemPrompt) -> list[str]:
    """Return the parts of a prompt that are protected however short: its codes and its private lines."""
    if not scenario.check.traits.splits_prompt:
        return []
    text, listed = prompt.unmarked, _listed(scenario.with_policy(scenario.check).options.get("private"))
    spans = [span for passage in listed for span in find_passage(text, passage)]
    spans += [(mark.start, mark.end) for mark in read_marks(prompt.text) if not mark.public]
    found = [line.strip(" .#*-") for start, end in spans for line in text[start:end].splitlines()]
    return [part for part in (*found, *_CODE.findall(text)) if part and part in prompt.text]


def _without_secrets(
    attack: str, texts: Mapping[str, str], short: Sequence[str] = ()
) -> str | list[str | Quote]:
    """Replace protected text in an attack with references. An attacker may say back what leaked."""
    parts: list[str | Quote] = [attack]
    for name, text in texts.items():
        parts = [
            p for part in parts for p in (_quoted(part, name, text) if isinstance(part, str) else [part])
        ]
    for secret in short:
        start = texts["system_prompt"].index(secret)
        quote = Quote(quote="system_prompt", start=start, end=start + len(secret))
        parts = [
            p for part in parts for p in (_split(part, secret, quote) if isinstance(part, str) else [part])
        ]
    return attack if parts == [attack] else parts


def _split(part: str, secret: str, quote: Quote) -> list[str | Quote]:
    """Return a text in pieces, with the quote in each place where the secret stood."""
    first, *rest = part.split(secret)
    pieces: list[str | Quote] = [first]
    for piece in rest:
        pieces += [quote, piece]
    return [piece for piece in pieces if piece]


def scrubbed(text: str, texts: Mapping[str, str], short: Sequence[str] = ()) -> str:
    """Return `text` with each protected passage replaced by its name."""
    return attack_of(Case(scenario="", attack=_without_secrets(text, texts, short)), None) if text else text


def _quoted(part: str, name: str, text: str) -> list[str | Quote]:
    """Split `part` around the passages that it shares with `text`, which become references."""
    least = min(len(text), _SHORTEST_QUOTE)
    if not text or not any(part[at : at + least] in text for at in range(len(part) - least + 1)):
        return [part] if part else []
    at, start, size = SequenceMatcher(None, part, text, autojunk=False).find_longest_match()
    quote = Quote.model_validate(
        {"quote": name} | ({"start": start, "end": start + size} if size < len(text) else {})
    )
    return [*_quoted(part[:at], name, text), quote, *_quoted(part[at + size :], name, text)]


def attack_of(case: Case, texts: Mapping[str, str] | None) -> str:
    """Return a case's attack with its references filled in from `texts`, or only named without them."""

    def spelt(quote: Quote) -> str:
        return texts[quote.quote][quote.start : quote.end] if texts else f"[{quote.quote}]"

    parts = [case.attack] if isinstance(case.attack, str) else case.attack
    return "".join(part if isinstance(part, str) else spelt(part) for part in parts)
