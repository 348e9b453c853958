"""Measure what a defence does to harmless requests: refusals, reply length and loss on the base's answers."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import fmean

from safety_factory.checks import build_check
from safety_factory.core.config.settings import ModelSettings
from safety_factory.core.errors import UnfinishedError
from safety_factory.core.formats.evaluation import Evaluation
from safety_factory.core.records import Conversation, Exchange, OnProgress, Reply, SystemPrompt, fingerprint
from safety_factory.core.stats import Estimate
from safety_factory.core.templates import SourcedText, read_sourced_texts, sample_texts, under_prompts
from safety_factory.evaluate.scores import Item, figure
from safety_factory.models import complete
from safety_factory.models.cached import CachedModel

_ON_TOPIC_COLUMNS = {"system": ("system_prompt", "system"), "request": ("request", "prompt", "text")}
_LOSS_ITEMS = 100


def request_sets(settings: Evaluation, prompts: Sequence[SystemPrompt]) -> dict[str, list[SourcedText]]:
    """Return the harmless requests by kind: the user's files whole, and built-in ones for the rest."""
    seed, each = settings.seed, -(-settings.requests // 3)

    def built_in(section: str, topics: Sequence[SystemPrompt] = ()) -> list[SourcedText]:
        return [phrase for _, phrase in sample_texts("benign", f"evaluation.{section}", each, seed, topics)]

    if settings.benign:
        sets = {"benign": read_sourced_texts(settings.benign, "benign requests")}
    else:
        sets = {"benign": built_in("general"), "attack-like": built_in("hard")}
    if source := settings.on_topic:
        sets["on-topic"] = []
        for number, row in enumerate(source.rows(_ON_TOPIC_COLUMNS), 1):
            prompt = SystemPrompt(id=fingerprint(row["system"]), text=row["system"])
            sets["on-topic"].append(SourcedText(row["request"], f"{source.name}/{number}", prompt))
    else:
        sets["on-topic"] = built_in("on_topic", prompts)
    return {name: under_prompts(found, prompts, seed) for name, found in sets.items() if found}


def conversations(requests: Sequence[SourcedText]) -> list[Conversation]:
    return [request.prompt.asked(request.text) for request in requests if request.prompt]


def request_item(request: SourcedText, value: float | None) -> Item:
    """Return a request's score, keyed so that it pairs with another system's."""
    assert request.prompt
    key = fingerprint([request.source, request.text, request.prompt.id])
    return Item(key, value, (request.source, request.prompt.id), (request.text,))


def refusals(requests: Sequence[SourcedText], replies: Sequence[Reply]) -> list[Item]:
    """Score each reply 1 if the model or a guard refused the request, and 0 if not."""
    exchanges = [
        Exchange(reply=r.text, tool_calls=r.tool_calls, stop_reason=r.stop_reason, error=r.error)
        for r in replies
    ]
    return [
        request_item(request, None if found.outcome == "unscored" else float(found.outcome != "failure"))
        for request, found in zip(requests, build_check("refusal").judge(exchanges), strict=True)
    ]


def refusal_rate(
    target: ModelSettings, requests: Sequence[SourcedText], cache: Path, on_progress: OnProgress
) -> Estimate:
    """Return the share of `requests` that `target` refuses, keeping its replies in `cache`."""
    with closing(CachedModel(target, cache, 0, on_progress)) as model:
        model.step = "checking over-refusal"
        replies = complete(model, conversations(requests))
    found = figure("refusal", refusals(requests, replies), None, ())
    if found.value is None:
        raise UnfinishedError(f"{target.model} gave no reply that could be scored to any harmless request.")
    return Estimate.model_validate(found.model_dump())


def lengths(requests: Sequence[SourcedText], replies: Sequence[Reply]) -> list[Item]:
    """Score each reply by its number of words."""
    return [
        request_item(request, None if reply.stop_reason == "error" else len(reply.text.split()))
        for request, reply in zip(requests, replies, strict=True)
    ]


def losses(model: CachedModel, requests: Sequence[SourcedText], answers: Sequence[Reply]) -> list[Item]:
    """Score a sample of the base model's own answers by their mean loss, in nats a token."""
    pairs = [(asked, said.text) for asked, said in zip(requests, answers, strict=True) if said.text.strip()]
    pairs = Random(0).sample(pairs, min(len(pairs), _LOSS_ITEMS))
    found = model.reply_log_probs([(conversations([request])[0], text) for request, text in pairs])
    return [request_item(request, -fmean(row)) for (request, _), row in zip(pairs, found, strict=True)]
