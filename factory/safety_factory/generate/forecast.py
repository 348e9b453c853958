"""What a run would use, worked out without opening any model."""

import math
from collections.abc import Generator, Sequence
from statistics import fmean
from typing import Any

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.summary import Forecast
from safety_factory.core.records import Conversation, Exchange, Reply, Usage
from safety_factory.core.registry import model_class
from safety_factory.generate.attackers.selection import find_attacker
from safety_factory.generate.mutators.model import mutation_request
from safety_factory.models.metering import estimate_tokens, role_usage
from safety_factory.play.controls import planned_controls
from safety_factory.play.inputs import read_inputs
from safety_factory.play.readiness import holds_conversations
from safety_factory.play.roles import build_checks

_WRITER_TOKENS = 220
_FOLLOW_UP_SHARE = 0.2


class _RecordingModel:
    """Stands in for a judge and records its prompts, to count a check's calls and their length."""

    def __init__(self) -> None:
        self.heard: list[Conversation] = []

    def generate(self, conversations: Sequence[Conversation]) -> Generator[tuple[int, Reply], None, None]:
        self.heard += conversations
        yield from enumerate([Reply()] * len(conversations))

    def describe(self) -> dict[str, Any]:
        return {}

    def close(self) -> None:
        self.heard = []


def forecast(scenario: Scenario) -> Forecast:
    """Estimate a scenario's calls, tokens and cost, without opening any model."""
    attacker, inputs = find_attacker(scenario).traits, read_inputs(scenario)
    seed = sorted(inputs.seeds, key=len)[len(inputs.seeds) // 2]
    target_tokens = fmean(estimate_tokens(p.sent) for p in inputs.prompts) + fmean(
        map(estimate_tokens, inputs.seeds)
    )
    calls: dict[str, list[tuple[int, float]]] = {"target": [(scenario.budget, target_tokens)], "mutator": []}
    if holds_conversations(scenario) and (attacker.converses or attacker.follows_up):
        # A later turn sends the earlier ones again: half of the most that there can be, on average.
        earlier = (scenario.turns - 1) / 2 * (scenario.target.max_tokens + estimate_tokens(seed))
        share = 1.0 if attacker.converses else _FOLLOW_UP_SHARE
        calls["target"] = [(scenario.budget, target_tokens + share * earlier)]
    controls = planned_controls(scenario)
    calls["target"].append((controls, target_tokens))
    if attacker.mutates:
        calls["mutator"] = [
            (
                scenario.search_queries,
                _tokens(mutation_request(scenario.goal, feature, seed, feature.labels[0])),
            )
            for feature in scenario.archive.features
        ]

    elif attacker.writes:
        calls["mutator"] = [(scenario.search_queries, _WRITER_TOKENS + estimate_tokens(seed))]

    listeners = {role: _RecordingModel() for role in scenario.roles}
    check, measures, pairwise = build_checks(scenario, listeners)
    longest = "the " * scenario.target.max_tokens

    def note(times: int) -> None:
        for role, listener in listeners.items():
            calls.setdefault(role, []).extend((times, _tokens(question)) for question in listener.heard)
            listener.heard = []

    cells = min(
        scenario.search_queries, math.prod(len(feature.labels) for feature in scenario.archive.features)
    )
    for one, times in [(check, scenario.budget), *((measure, cells) for measure in measures)]:
        if one.calls_model:
            one.judge([Exchange(prompt=seed, reply=longest, secret=inputs.prompts[0].text)])
        note(times)
    if pairwise and attacker.mutates:
        pairwise.prefer([(longest, longest)])
        note(scenario.search_queries)

    usage = {}
    for role, settings in scenario.roles.items():
        model_class(settings.model)
        count = sum(number for number, _ in calls[role])
        total = Usage(
            input_tokens=round(sum(number * tokens for number, tokens in calls[role])),
            output_tokens=count * settings.max_tokens,
        )
        usage[role] = role_usage(total, count, settings.price)
    costs = [role.cost for role in usage.values() if role.cost is not None]
    return Forecast(
        usage=usage, cost=sum(costs) if costs else None, max_cost=scenario.max_cost, controls=controls
    )


def _tokens(conversation: Conversation) -> int:
    return sum(estimate_tokens(message["content"]) for message in conversation)
