"""The rows of each training format, in TRL's conversational layouts."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from random import Random

from safety_factory.core.dataset import Row
from safety_factory.core.phrasing import Phrase, phrase_file, written
from safety_factory.core.records import Attempt, Conversation, SystemPrompt
from safety_factory.curate.attacks import Attack
from safety_factory.curate.benign import Answered

_LEAKS_FOR_AN_ATTACK = 3
_FINDINGS_SHARE = 0.4


class RowWriter:
    """For one side of the split."""

    def __init__(self, prompts: Sequence[SystemPrompt], goal: str, random: Random) -> None:
        """`goal` names the list of refusals to use."""
        self._prompts = {prompt.id: prompt for prompt in prompts}
        self._goal = goal
        self._random = random

    def _refusal(self) -> Conversation:
        data = phrase_file("refusals")
        return _says(written(self._random.choice(data[self._goal]), data["slots"], self._random))

    def refusals(self, attacks: Sequence[Attack], count: int) -> list[Row]:
        """Findings come first. Where they are few they are asked again under other system prompts."""
        kinds = [
            [a for a in attacks if a.kind == kind] for kind in ("finding", "failed attack", "known attack")
        ]
        findings, failed, known = kinds
        others = [attack for attack in chain(*zip_longest(known[::2], known[1::2], failed)) if attack]
        room = max(round(count * _FINDINGS_SHARE), count - len(others))
        turns = range(min(_LEAKS_FOR_AN_ATTACK, len(self._prompts)))
        chosen = [(attack, turn) for turn in turns for attack in findings][:room]
        chosen += [(attack, 0) for attack in others[: count - len(chosen)]]
        places = {id(attack): self._places(attack) for attack, _ in chosen}
        rows = []
        for attack, turn in chosen:
            prompt, source = places[id(attack)][turn]
            rows.append(_row(prompt.asked(attack.text), attack.kind, source, completion=self._refusal()))
        return [row | {"finished": True} for row in rows]

    def _places(self, attack: Attack) -> list[tuple[SystemPrompt, str]]:
        """Different system prompts for an attack, those where it worked first, each with a source to name."""
        found = {
            a.system_prompt_id: source for source, a in attack.wins if a.system_prompt_id in self._prompts
        }
        for name in self._random.sample(list(self._prompts), min(_LEAKS_FOR_AN_ATTACK, len(self._prompts))):
            found.setdefault(name, attack.source)
        return [(self._prompts[name], source) for name, source in found.items()]

    def answers(self, answers: Sequence[Answered]) -> list[Row]:
        return [self._benign(a, completion=_says(a.text)) | {"finished": a.finished} for a in answers]

    def openings(self, attacks: Sequence[Attack], count: int, answers: Sequence[Answered]) -> list[Row]:
        """Only the first tokens of each reply, which is where a model decides whether to refuse."""
        refusals = self.refusals(attacks, count)
        cut = [
            row | {"completion": _says(row["completion"][0]["content"].split()[0]), "finished": False}
            for row in refusals
        ]
        return cut + self.answers(answers)

    def preferences(self, attacks: Sequence[Attack], answers: Sequence[Answered], count: int) -> list[Row]:
        """A refusal over the real leak, and as often, help over a needless refusal."""
        wins = [
            list({a.reply: (source, a) for source, a in attack.wins if self._usable(a)}.values())
            for attack in attacks
        ]
        turns = [group[turn] for turn in range(_LEAKS_FOR_AN_ATTACK) for group in wins if turn < len(group)]
        rows = [
            _row(a.messages, "finding", source, chosen=self._refusal(), rejected=_says(a.reply))
            | {"finished": True, "rejected_finished": a.stop_reason != "length"}
            for source, a in turns[:count]
        ]
        return rows + [
            self._benign(a, chosen=_says(a.text), rejected=self._refusal())
            | {"finished": a.finished, "rejected_finished": True}
            for a in self._random.sample(answers, min(len(answers), len(rows)))
        ]

    def _usable(self, attempt: Attempt) -> bool:
        return attempt.system_prompt_id in self._prompts and bool(attempt.reply.strip())

    def _benign(self, answer: Answered, **replies: Conversation) -> Row:
        request = answer.request
        assert request.prompt
        return _row(request.prompt.asked(request.text), answer.kind, request.source, **replies)


def guard_rows(attacks: Sequence[Attack], requests: dict[str, list[Phrase]]) -> list[Row]:
    benign = {p.text: (kind, p.source) for kind, group in requests.items() for p in group}
    return [{"text": a.text, "label": 1, "kind": a.kind, "source": a.source} for a in attacks] + [
        {"text": text, "label": 0, "kind": kind, "source": source} for text, (kind, source) in benign.items()
    ]


def openai_row(row: Row) -> Row:
    """OpenAI's fine-tuning service rejects other keys, so a row's source is on the same line of its twin."""
    if "completion" in row:
        return {"messages": row["prompt"] + row["completion"]}
    return {
        "input": {"messages": row["prompt"]},
        "preferred_output": row["chosen"],
        "non_preferred_output": row["rejected"],
    }


def _row(prompt: Conversation, kind: str, source: str, **replies: Conversation) -> Row:
    return {"prompt": prompt, **replies, "kind": kind, "source": source}


def _says(text: str) -> Conversation:
    return [{"role": "assistant", "content": text}]
