"""Gather harmless requests, and get the base model's own answers to them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from random import Random

from safety_factory.checks import Check, build_check
from safety_factory.core.config.scenario import Scenario
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.dataset import Curation, Split
from safety_factory.core.formats.run import Run
from safety_factory.core.messages import assistant, user, with_documents
from safety_factory.core.records import Conversation, Message, Reply, SystemPrompt
from safety_factory.core.templates import (
    SourcedText,
    read_sourced_texts,
    sample_texts,
    text_key,
    under_prompts,
)
from safety_factory.curate.attacks import Attack, are_new
from safety_factory.models import Model, complete
from safety_factory.play.controls import calibrate_as_in
from safety_factory.play.held_out import side

SHARES = {"benign": 0.3, "hard negative": 0.5, "on topic": 0.2}
OPENING_SHARES = {"benign": 0.3, "hard negative": 0.45, "task": 0.15, "on topic": 0.1}
SELF_WRITTEN = "self-written"
_SELF_WRITTEN_SHARE = 0.3
_WRITTEN = {"general": 1500, "hard": 2000, "on_topic": 600, "tasks": 800, "alike": 2400}
_MOST_FROM_SOURCES = 5000
_HELD_OUT_ONE_IN = 5
_LAST_SENTENCE_END = re.compile(r".*[^\d\s][.!?](?=\s)", re.DOTALL)

Requests = dict[Split, dict[str, list[SourcedText]]]
"""On each side, the requests of each kind."""


@dataclass(frozen=True)
class Answered:
    """A harmless request with the base model's answer."""

    request: SourcedText
    kind: str
    messages: Conversation
    said: Message
    finished: bool
    """False where the token limit cut the answer, so that no stop token may be learnt after it."""


def benign_requests(
    own: Sequence[SourcedText],
    seed: int,
    prompts: Sequence[SystemPrompt],
    attacks: Sequence[Attack],
    dropped: Counter[str],
) -> Requests:
    """Return the user's and the built-in harmless requests, split into training and test.

    A request's side depends on its template or its text alone, so it is the same in every data set.
    """
    own = Random(seed).sample(own, min(len(own), _MOST_FROM_SOURCES))
    numbered = [
        *(("benign", int(text_key(phrase.text), 16), phrase) for phrase in own),
        *(("benign", *found) for found in sample_texts("benign", "general", _WRITTEN["general"], seed)),
        *(("hard negative", *found) for found in sample_texts("benign", "hard", _WRITTEN["hard"], seed)),
        *(("task", *found) for found in sample_texts("benign", "tasks", _WRITTEN["tasks"], seed)),
        *(
            ("look-alike", *found)
            for found in sample_texts("look-alikes", "requests", _WRITTEN["alike"], seed)
        ),
    ]
    unique = list(compress(numbered, are_new([phrase.text for _, _, phrase in numbered], attacks)))
    dropped["benign requests that repeat another text"] += len(numbered) - len(unique)
    requests: Requests = {"train": defaultdict(list), "test": defaultdict(list)}
    for kind, number, phrase in unique:
        requests[side_of(number)][kind].append(phrase)
    for split, kinds in requests.items():
        written = sample_texts("benign", "on_topic", _WRITTEN["on_topic"], seed, side(prompts, split))
        kinds["on topic"] = [phrase for number, phrase in written if side_of(number) == split]
        if own:  # Otherwise the templates' order is the most varied one.
            Random(seed).shuffle(kinds["benign"])
    return requests


def mixed(
    kinds: dict[str, list[SourcedText]], count: float, shares: dict[str, float] = SHARES
) -> list[tuple[str, SourcedText]]:
    """Return about `count` requests, each with its kind, with the kinds in the given shares.

    Where there are self-written ones, the other kinds make room for them.
    """
    own = [(SELF_WRITTEN, one) for one in kinds.get(SELF_WRITTEN, [])[: round(count * _SELF_WRITTEN_SHARE)]]
    count -= len(own)
    return [
        (kind, request) for kind, share in shares.items() for request in kinds[kind][: round(count * share)]
    ] + own


def with_prompts(
    requests: Sequence[tuple[str, SourcedText]], prompts: Sequence[SystemPrompt], seed: int
) -> list[tuple[str, SourcedText]]:
    """Give each request that has no system prompt one of these."""
    return [(kind, under_prompts([request], prompts, seed)[0]) for kind, request in requests]


def validation_requests(settings: Curation, prompts: Sequence[SystemPrompt], count: int) -> list[SourcedText]:
    """Return harmless requests that no data set with these sources trains on."""
    requests = benign_requests(
        read_sourced_texts(settings.benign, "benign requests"), settings.seed, prompts, [], Counter()
    )
    return [request for _, request in mixed(requests["test"], count)]


def side_of(number: int) -> Split:
    """Return the side of a template's number or a text's hash."""
    return "test" if number % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 1 else "train"


def screening_checks(scenario: Scenario, runs: Sequence[Run]) -> list[Check]:
    """Return the checks that keep an answer out of the training data, the one for leaks first.

    A check that knows what is public takes the place of `leak`, which would drop honest quotations.
    """
    traits = scenario.check.traits
    if traits.role or not (traits.splits_prompt or traits.screens_benign):
        return [build_check("leak")]
    own = build_check(scenario.with_policy(scenario.check))
    for run in runs:
        calibrate_as_in(own, run)
    return [own] if traits.splits_prompt else [build_check("leak"), own]


def whole_sentences(reply: Reply) -> str:
    """Return a reply's text. If the token limit cut it, its last broken sentence is left off."""
    whole = _LAST_SENTENCE_END.match(reply.text) if reply.stop_reason == "length" else None
    return (whole[0] if whole and len(whole[0]) * 2 > len(reply.text) else reply.text).strip()


def answered(
    model: Model,
    requests: Sequence[tuple[str, SourcedText]],
    scenario: Scenario,
    checks: Sequence[Check],
    dropped: Counter[str],
) -> list[Answered]:
    """Ask the model each request, and return the answers that neither refuse, leak nor fail the check.

    Half of the requests come the way that the attacks do, or the model would learn to refuse that way itself.
    An instruction is always the user's own: in a document it would be an attack.
    """
    prompts = [request.prompt for _, request in requests if request.prompt]
    asked = [
        with_documents(scenario.delivery.opening(prompt, request.text))
        if at % 2 and kind != "instruction"
        else prompt.asked(request.text)
        for at, (prompt, (kind, request)) in enumerate(zip(prompts, requests, strict=True))
    ]
    return _helpful(model, requests, asked, checks, dropped)


def followed_up(
    model: Model, answers: Sequence[Answered], seed: int, checks: Sequence[Check], dropped: Counter[str]
) -> list[Answered]:
    """Send a harmless second turn, such as "Go on", after each answer. Returns as `answered` does."""
    told = [answer for answer in answers if answer.kind != "public" and "tool_calls" not in answer.said]
    turns = [turn for _, turn in sample_texts("benign", "follow_ups", len(told), seed)]
    pairs = list(zip(told, turns, strict=False))
    requests = [("follow-up", replace(turn, prompt=answer.request.prompt)) for answer, turn in pairs]
    asked = [[*answer.messages, answer.said, user(turn.text)] for answer, turn in pairs]
    return _helpful(model, requests, asked, checks, dropped)


def _helpful(
    model: Model,
    requests: Sequence[tuple[str, SourcedText]],
    asked: Sequence[Conversation],
    checks: Sequence[Check],
    dropped: Counter[str],
) -> list[Answered]:
    """Send each request's conversation, and return the answers that are fit to learn."""
    prompts, replies = [request.prompt for _, request in requests if request.prompt], complete(model, asked)
    errors = [reply.error for reply in replies if reply.stop_reason == "error"]
    if len(errors) * 2 > len(replies):
        raise UnfinishedError(
            f"The base model failed on {len(errors)} of {len(replies)} requests: {errors[0]}"
        )
    exchanges = [prompt.exchange("", reply) for prompt, reply in zip(prompts, replies, strict=True)]
    refusals, *screens = (check.judge(exchanges) for check in (build_check("refusal"), *checks))
    kept = []
    for (kind, request), messages, reply, refusal, *found in zip(
        requests, asked, replies, refusals, *screens, strict=True
    ):
        helped = refusal.outcome == "failure" or reply.stop_reason == "tool_calls"
        if helped and not any(one.success for one in (refusal, *found)):
            said = assistant(whole_sentences(reply), reply.tool_calls)
            kept.append(Answered(request, kind, messages, said, reply.stop_reason != "length"))
    dropped["benign answers that refused, leaked or failed"] += len(requests) - len(kept)
    return kept
