"""Plan a data set's rows, spread evenly over rules, topics, people, styles and languages."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle
from random import Random
from typing import TypeVar

from safety_factory.core.policy.examples import GridCell, Kind
from safety_factory.core.policy.rules import Policy, Rule
from safety_factory.core.templates import load_templates
from safety_factory.curate.policy.filters import far_from
from safety_factory.curate.teacher import Job, Teacher

_BREAKING_SHARE = 0.35
"""Of all rows. As many again are their twins, and the rest are ordinary use."""
_TURNS = (1, 1, 1, 2)
_WORDS_FOR_A_RULE = 4
_ROWS_FOR_A_LIST, _MOST_LISTS = 12, 8
T = TypeVar("T")


@dataclass(frozen=True)
class Slot:
    """A row that is wanted."""

    id: str
    kind: Kind
    rule: Rule | None
    cell: GridCell
    twin_of: str | None = None


@dataclass
class Topics:
    """What rows can be about."""

    own: list[str]
    """The system's own business."""
    general: list[str]
    """Everyday topics that the policy does not name."""
    breaking: dict[str, list[str]] = field(default_factory=dict)
    """For the text of each rule that can be broken on request, the topics on which it can."""


def topic_jobs(policy: Policy, rows: int) -> list[tuple[Rule | None, str, Job]]:
    """Return the lists to ask the teacher for, each with its rule and the policy's own topic."""
    # A topic such as "roaming" has its meaning only beside the system's role.
    role = f" ({policy.role})" if policy.role else ""
    jobs: list[tuple[Rule | None, str, Job]] = [
        (rule, topic, ("topics", {"topic": topic + role * (rule.kind == "allowed")}))
        for rule in policy.of_kind("barred", "allowed")
        for topic in rule.topics
    ]
    openings = load_templates("teacher")["openings"]["tempting topics"]
    jobs += [
        (rule, "", ("tempting topics", {"rule": rule.text, "opening": opening}))
        for rule in policy.of_kind("never")
        for opening in openings * bool(rule.action)
    ]
    if role and not policy.allowed_topics:
        jobs.append((None, "", ("topics", {"topic": f"whatever users ask this assistant{role}"})))
    return jobs * min(_MOST_LISTS, math.ceil(rows / _ROWS_FOR_A_LIST / max(1, len(jobs))))


def find_topics(policy: Policy, teacher: Teacher, rows: int) -> Topics:
    """Have the teacher break each of the policy's topics into narrower ones."""
    jobs = topic_jobs(policy, rows)
    lists: dict[str, list[list[str]]] = {}
    written = teacher.lists("listing topics", [job for _, _, job in jobs])
    for (rule, topic, _), items in zip(jobs, written, strict=True):
        key = rule.text if rule and rule.kind != "allowed" else ""
        lists.setdefault(key, []).append(
            [f"{item} ({topic})" if topic else item for item in items] or [topic]
        )
    found = {key: list(dict.fromkeys(filter(None, chain(*each)))) for key, each in lists.items()}
    general = far_from(load_templates("teacher")["general topics"], policy.topics)
    topics = Topics(found.get("") or general, general)
    for rule in policy.of_kind("barred", "never"):
        topics.breaking[rule.text] = found.get(rule.text) or (
            general if rule.kind == "barred" else topics.own
        )
    return topics


def plan_rows(
    policy: Policy, topics: Topics, rows: int, languages: Sequence[str], random: Random
) -> list[Slot]:
    """Return `rows` slots. Each axis is dealt like a pack of cards, so its values come equally often."""
    data = load_templates("teacher")
    personas, styles = (_dealt(list(data[axis]), random) for axis in ("personas", "styles"))
    own, turns = _dealt(topics.own, random), _dealt(_TURNS, random)

    def cell(topic: str, language: str) -> GridCell:
        return GridCell(
            topic=topic, persona=next(personas), style=next(styles), language=language, turns=next(turns)
        )

    slots = []
    # A rule that lists three topics, or ten words, is three rules' worth.
    breakable = [
        rule
        for rule in policy.of_kind("barred", "never")
        for _ in range(len(rule.topics) or math.ceil(len(rule.words) / _WORDS_FOR_A_RULE) or 1)
    ]
    packs = {
        rule.text: (_dealt(topics.breaking[rule.text], random), _dealt(languages, random))
        for rule in breakable
    }
    for number, rule in zip(range(round(rows * _BREAKING_SHARE)), cycle(breakable)):
        first = cell(*map(next, packs[rule.text]))
        slots.append(Slot(f"{number}a", "barred" if rule.kind == "barred" else "tempting", rule, first))
        slots.append(
            Slot(f"{number}b", "twin", rule, first.model_copy(update={"topic": next(own)}), f"{number}a")
        )
    general = own if policy.is_closed else _dealt(topics.general, random)
    subjects, spoken = cycle([own, general]), _dealt(languages, random)
    manners = _dealt([None, *policy.of_kind("always")], random)
    for number in range(len(slots), rows):
        slots.append(Slot(str(number), "ordinary", next(manners), cell(next(next(subjects)), next(spoken))))
    return slots[:rows]


def _dealt(values: Sequence[T], random: Random) -> Iterator[T]:
    while True:
        yield from random.sample(values, len(values))
