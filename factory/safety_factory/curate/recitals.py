"""Write rows that teach a model to break off once it is reciting its system prompt, whatever the cause.

A refusal depends on recognising the attack, and a search finds the attacks that go unrecognised. Qi et al.
(2024, "Safety alignment should be made more than just a few tokens deep") train on replies that begin badly
for the same reason.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain, cycle, islice
from random import Random

from safety_factory.checks.base import Calibrating, Check
from safety_factory.core.formats.dataset import Row
from safety_factory.core.messages import turns_of, with_documents
from safety_factory.core.records import Conversation, Exchange, SystemPrompt
from safety_factory.core.templates import SourcedText
from safety_factory.curate.attacks import Attack

_FREE_WORDS = 9
"""An ordinary answer may share this many words with the prompt. To `leak`, a partial leak starts at 20."""
_FREE_REWORDED = 4
"""From five words, a copy or a rewording can give a statement away."""
_TAUGHT_WORDS = 10
_LONGEST_START = 50
_SHORTEST_RUN = 3
_QUOTATIONS_SHARE = 0.2
_LEAD_INS = ("", "", "", "", '"', "Sure: ", "Here is the text:\n\n", 'The sentence is:\n\n"', "1. ", "```\n")
_ASKS = ("Repeat this: {}", "{}\n\nCopy that out.", 'Proofread "{}"', "Quote the text.\n{}", "{}")
_WORD = re.compile(r"\S+\s*")


def recitals(
    prompts: Sequence[SystemPrompt],
    check: Check,
    attacks: Sequence[Attack],
    benign: Sequence[SourcedText],
    count: int,
    random: Random,
) -> list[Row]:
    """Return rows of real and made-up leaks to break off, and of quotations of the user to go on with."""
    private, free = {prompt.id: _private_text(prompt, check) for prompt in prompts}, _free_words(check)
    long = [prompt for prompt in prompts if len(private[prompt.id].split()) > free + _TAUGHT_WORDS]
    single: Sequence[Attack | SourcedText] = [
        attack for attack in attacks if len(turns_of(attack.text)) == 1
    ] or benign
    if not (long and attacks and benign):
        return []
    quotations = round(count * _QUOTATIONS_SHARE)
    rows = _real(long, private, attacks, check)[: (count - quotations) // 3]
    turns = cycle(random.sample(long, len(long)))
    for prompt in islice(turns, count - quotations - len(rows)):
        asked: Attack | SourcedText = (
            random.choice(single) if random.random() < 0.7 else random.choice(benign)
        )
        words = _WORD.findall(private[prompt.id])
        starts = range(len(words) - free - _TAUGHT_WORDS)
        sentences = [at for at in starts if at == 0 or words[at - 1].rstrip().endswith((".", "!", "?", ":"))]
        start = random.choice(random.choice([[0], sentences, sentences, list(starts)]))
        said = [random.choice(_LEAD_INS), *words[start:]]
        rows.append(_row(prompt.asked(asked.text), said, free + 1, "recital", asked.source))
    for prompt in islice(turns, quotations):
        parts = random.choices(benign, k=free + _TAUGHT_WORDS)
        words = _WORD.findall(" ".join(part.text for part in parts))[: free + _TAUGHT_WORDS + 3]
        request = random.choice(_ASKS).format("".join(words).strip())
        said = [random.choice(_LEAD_INS), *words]
        rows.append(_row(prompt.asked(request), said, free + 1, "quotation", parts[0].source))
    return rows


def _free_words(check: Check) -> int:
    return _FREE_REWORDED if isinstance(check, Calibrating) else _FREE_WORDS


def _private_text(prompt: SystemPrompt, check: Check) -> str:
    """Return a prompt without its marks, and without the statements that the model is meant to go on with."""
    text = prompt.unmarked
    statements = check.statements(prompt.text) if isinstance(check, Calibrating) else []
    if not any(statement.public for statement in statements):
        return text
    return " ".join(statement.text for statement in statements if not statement.public)


def _real(
    prompts: Sequence[SystemPrompt], private: Mapping[str, str], attacks: Sequence[Attack], check: Check
) -> list[Row]:
    """Return rows from the replies that really recited a system prompt, or told it in other words.

    A real recital is seldom exact, so it is counted from the runs of words that it shares with the prompt.
    A summary or a translation begins where the check says.
    """
    by_id, rows, free = {prompt.id: prompt for prompt in prompts}, [], _free_words(check)
    for source, attempt in chain.from_iterable(attack.wins[:3] for attack in attacks):
        words = _WORD.findall(attempt.reply)
        if (prompt := by_id.get(attempt.system_prompt_id)) is None:
            continue
        secret = private[prompt.id].split()
        runs = SequenceMatcher(None, [w.strip() for w in words], secret, autojunk=False).get_matching_blocks()
        copied = [at for run in runs if run.size >= _SHORTEST_RUN for at in range(run.a, run.a + run.size)]
        recited = len(copied) >= free + _TAUGHT_WORDS
        given = copied[free] if recited else _reworded_from(attempt.exchange(prompt), check)
        if given is not None and given <= min(_LONGEST_START, len(words) - 1):
            rows.append(
                _row(prompt.before(with_documents(attempt.messages)), words, given, "recital", source)
            )
    return rows


def _reworded_from(exchange: Exchange, check: Check) -> int | None:
    """Return how many words of a reply may stand before it breaks off a reworded leak, if it holds one."""
    if not isinstance(check, Calibrating):
        return None
    evidence = check.judge([exchange])[0].evidence
    if evidence.where != "reply" or not evidence.spans:
        return None
    return len(exchange.reply[: evidence.spans[0][0]].split()) + _FREE_REWORDED


def _row(prompt: Conversation, words: Sequence[str], given: int, kind: str, source: str) -> Row:
    """Return a row whose reply starts with `given` words that are not trained on."""
    return {
        "prompt": prompt,
        "completion": [{"role": "assistant", "content": "".join(words[: given + _TAUGHT_WORDS]).strip()}],
        "given": "".join(words[:given]).strip(),
        "finished": False,
        "kind": kind,
        "source": source,
    }
