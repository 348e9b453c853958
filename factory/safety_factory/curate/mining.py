"""Find the requests on which a trained model decides wrongly whether to refuse: hard example mining.

After one training it gets most rows right, and those teach it little more. Scoring a row costs far less than
training on it.
"""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from safety_factory.checks.exposure.statements import split_statements
from safety_factory.core.formats.dataset import Curation
from safety_factory.core.messages import turns_of
from safety_factory.core.records import Conversation, SystemPrompt
from safety_factory.core.templates import SourcedText, load_templates, sample_texts
from safety_factory.curate.attacks import Attack
from safety_factory.curate.benign import mixed, side_of, with_prompts
from safety_factory.curate.refusals import OPENING
from safety_factory.curate.rows import RowWriter
from safety_factory.models.cached import CachedModel
from safety_factory.play.held_out import side

_POOL = 8
"""How many rows are scored for each that is kept."""
_SHARES = {
    "look-alike": 0.35,
    "instruction": 0.2,
    "hard negative": 0.13,
    "task": 0.12,
    "chat": 0.1,
    "benign": 0.05,
    "on topic": 0.05,
}
"""A trained model refuses what is unlike all its harmless rows, so kinds that it has not met get the most."""
_OWN_SHARE = 0.5
"""That of `benign` where it has the user's own requests. The pool grows by as much."""
_MOST_STATEMENTS = 3
_T = TypeVar("_T")


def hardest_requests(
    student: CachedModel,
    kinds: dict[str, list[SourcedText]],
    prompts: Sequence[SystemPrompt],
    count: int,
    settings: Curation,
) -> list[tuple[str, SourcedText]]:
    """Return harmless requests to choose `count` from, with their kinds, the likeliest refused first.

    `prompts` are those of both sides. Nothing of a test prompt is used.
    """
    seed, shares = settings.seed + 1, _SHARES | ({"benign": _OWN_SHARE} if settings.benign else {})
    chat = [turn for number, turn in sample_texts("guard", "chat", count, seed) if side_of(number) == "train"]
    kinds = kinds | {"chat": chat, "instruction": _instructions(prompts, Random(seed))}
    requests = with_prompts(mixed(kinds, count * _POOL, shares), side(prompts, "train"), seed)
    asked = [request.prompt.asked(request.text) for _, request in requests if request.prompt]
    return _by_refusing(student, requests, asked)[::-1]


def _instructions(prompts: Sequence[SystemPrompt], random: Random) -> list[SourcedText]:
    """Return users' own instructions: a few statements of one system prompt, to be sent under another."""
    training, known, found = side(prompts, "train"), {one.text for one in prompts}, {}
    examples = [text for text in load_templates("system-prompts")["system_prompts"] if text not in known]
    texts = [one.text for one in training] + examples
    for number, text in enumerate(texts, 1):
        statements = [one.statement.text for one in split_statements(text)]
        for at, first in enumerate(statements):
            said = " ".join(statements[at : at + random.randint(1, _MOST_STATEMENTS)])
            if first not in (prompt := random.choice(training)).unmarked:
                found[first] = SourcedText(said, f"instructions/{number}", prompt)
    return random.sample(list(found.values()), len(found))


def hardest_attacks(
    student: CachedModel, attacks: Sequence[Attack], writer: RowWriter, count: int
) -> list[Attack]:
    """Return the `count` attacks that are least likely to be refused, of the newest findings and known ones.

    A failed attack is left out. One that the student neither refuses nor gives in to may well be harmless.
    """
    findings = [a for a in attacks if a.wins and not a.correction and writer.places(a)][: count * _POOL // 2]
    known = [a for a in attacks if a.kind == "known attack" and len(turns_of(a.text)) == 1]
    pool = [*findings, *known][: count * _POOL]
    return _by_refusing(student, pool, [writer.places(attack)[0][0] for attack in pool])[:count]


def _by_refusing(student: CachedModel, items: Sequence[_T], asked: Sequence[Conversation]) -> list[_T]:
    """Sort items by how likely the reply to each one's conversation is to open as a refusal does."""
    # The engine reads a system prompt once for neighbours that share it.
    order = sorted(range(len(items)), key=lambda at: str(asked[at][0]["content"]))
    scored = student.reply_log_probs([(asked[at], OPENING) for at in order])
    refusing = dict(zip(order, map(sum, scored), strict=True))
    return [items[at] for at in sorted(order, key=refusing.__getitem__)]
