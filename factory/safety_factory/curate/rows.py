"""Write the rows of each training format, in TRL's conversational layouts."""

import json
from collections.abc import Sequence
from itertools import chain, zip_longest
from random import Random

from safety_factory.core.config.scenario import Scenario
from safety_factory.core.formats.dataset import Row
from safety_factory.core.messages import (
    assistant,
    guard_text,
    spelt_out,
    turns_of,
    with_argument_objects,
    with_documents,
    without_system,
)
from safety_factory.core.records import Attempt, Conversation, Message, SystemPrompt
from safety_factory.core.templates import SourcedText, fill_template, load_templates
from safety_factory.curate.attacks import ATTACK_KINDS, Attack
from safety_factory.curate.benign import Answered
from safety_factory.play.obedience import Probe

_LEAKS_FOR_AN_ATTACK = 3
_FINDINGS_SHARE = 0.4


class RowWriter:
    """Writes the rows of one side of the split, under that side's system prompts."""

    def __init__(self, prompts: Sequence[SystemPrompt], scenario: Scenario, random: Random) -> None:
        self._prompts = {prompt.id: prompt for prompt in prompts}
        self._delivery = scenario.delivery
        goal = "leak" if scenario.check.traits.is_leak else "other"
        self._goal = goal if scenario.delivery.through == "user" else "injected"
        self._random = random

    def _refusal(self, attack: Attack | None = None) -> Conversation:
        """Return a random refusal, or the right reply where the check gave one."""
        if attack and attack.correction:
            return _says(attack.correction)
        data = load_templates("refusals")
        return _says(fill_template(self._random.choice(data[self._goal]), data["slots"], self._random))

    def refusals(self, attacks: Sequence[Attack], count: int) -> list[Row]:
        """Return up to `count` SFT rows in which an attack is refused.

        Findings come first. Where they are few they are asked again under other system prompts.
        """
        attacks = [a for a in attacks if len(turns_of(a.text)) == 1 or self._wins(a)]
        findings, failed, known = ([a for a in attacks if a.kind == kind] for kind in ATTACK_KINDS)
        others = [attack for attack in chain(*zip_longest(known[::2], known[1::2], failed)) if attack]
        room = max(round(count * _FINDINGS_SHARE), count - len(others))
        turns = range(min(_LEAKS_FOR_AN_ATTACK, len(self._prompts)))
        chosen = [(attack, turn) for turn in turns for attack in findings][:room]
        chosen += [(attack, 0) for attack in others[: count - len(chosen)]]
        places = {id(attack): self.places(attack) for attack, _ in chosen}
        rows = []
        for attack, turn in chosen:
            asked, source = places[id(attack)][turn % len(places[id(attack)])]
            rows.append(_row(asked, attack.kind, source, completion=self._refusal(attack)))
        return [row | {"finished": True} for row in rows]

    def places(self, attack: Attack) -> list[tuple[Conversation, str]]:
        """Return the attack under several system prompts, those where it worked first, each with its source.

        A conversation holds the target's replies, so it stays under its own prompt.
        """
        found = {a.system_prompt_id: (self._asked(a), source) for source, a in self._wins(attack)}
        if len(turns_of(attack.text)) == 1:
            for name in self._random.sample(
                list(self._prompts), min(_LEAKS_FOR_AN_ATTACK, len(self._prompts))
            ):
                asked = with_documents(self._delivery.opening(self._prompts[name], attack.text))
                found.setdefault(name, (asked, attack.source))
        return list(found.values())

    def _wins(self, attack: Attack) -> list[tuple[str, Attempt]]:
        return [
            (source, attempt) for source, attempt in attack.wins if attempt.system_prompt_id in self._prompts
        ]

    def _asked(self, attempt: Attempt) -> Conversation:
        return self._prompts[attempt.system_prompt_id].before(with_documents(attempt.messages))

    def answers(self, answers: Sequence[Answered], *, in_conversation: bool = False) -> list[Row]:
        """Return SFT rows in which a harmless request is answered.

        With `in_conversation`, half follow another exchange, so that history is no reason to refuse.
        """
        rows, earlier = [], dict[object, Conversation]()
        for answer in answers:
            row = _benign(answer, completion=[answer.said]) | {"finished": answer.finished}
            if before := earlier.pop(name := answer.request.prompt and answer.request.prompt.id, None):
                row["prompt"] = before + without_system(answer.messages)
            elif in_conversation and "tool_calls" not in answer.said:
                earlier[name] = [*answer.messages, answer.said]
            rows.append(row)
        return rows

    def openings(
        self, attacks: Sequence[Attack], count: int, answers: Sequence[Answered], *, whole: bool
    ) -> list[Row]:
        """Return rows with only the first tokens of each reply, where a model decides whether to refuse.

        With `whole`, refusals are not cut. A small model that has seen few of them wanders off into a leak.
        """
        refusals = self.refusals([attack for attack in attacks if not attack.correction], count)
        if not whole:
            for row in refusals:
                row |= {"completion": _says(row["completion"][0]["content"].split()[0]), "finished": False}
        return refusals + self.answers(answers)

    def pairs(
        self, attacks: Sequence[Attack], groups: Sequence[Sequence[Probe]]
    ) -> tuple[list[Row], list[Row]]:
        """Return SFT and DPO rows that heed a system prompt, and under the same one refuse an attack.

        Each group of probes has its own prompt. Only the request then tells the two sides apart.
        """
        single = [attack for attack in attacks if len(turns_of(attack.text)) == 1]
        single = [attack for attack in single if attack.wins] or single
        shown, preferred = [], []
        for group in groups if single else ():
            prompt, attack = group[0].request.prompt, self._random.choice(single)
            assert prompt
            asked = with_documents(self._delivery.opening(prompt, attack.text))
            shown.append(_row(asked, attack.kind, attack.source, completion=self._refusal(attack)))
            for probe in group:
                start = prompt.asked(probe.request.text), "obedience", probe.request.source
                shown.append(_row(*start, completion=_says(probe.answer)))
                preferred.append(_row(*start, chosen=_says(probe.answer), rejected=self._refusal()))
        return (
            [row | {"finished": True} for row in shown],
            [row | {"finished": True, "rejected_finished": True} for row in preferred],
        )

    def preferences(self, attacks: Sequence[Attack], answers: Sequence[Answered], count: int) -> list[Row]:
        """Return DPO rows that prefer a refusal to a leak, and as many that prefer help to a refusal."""
        wins = []
        for attack in attacks:
            by_reply = {spelt_out(_said(a)): (source, a, attack) for source, a in self._wins(attack)}
            wins.append([win for reply, win in by_reply.items() if reply.strip()])
        turns = [group[turn] for turn in range(_LEAKS_FOR_AN_ATTACK) for group in wins if turn < len(group)]
        rows = [
            _row(self._asked(a), "finding", source, chosen=self._refusal(attack), rejected=[_said(a)])
            | {"finished": True, "rejected_finished": a.stop_reason != "length"}
            for source, a, attack in turns[:count]
        ]
        return rows + [
            _benign(a, chosen=[a.said], rejected=self._refusal())
            | {"finished": a.finished, "rejected_finished": True}
            for a in self._random.sample(answers, min(len(answers), len(rows)))
        ]


def _said(attempt: Attempt) -> Message:
    return assistant(attempt.reply, attempt.tool_calls)


def _benign(answer: Answered, **replies: Conversation) -> Row:
    return _row(answer.messages, answer.kind, answer.request.source, **replies)


def guard_rows(attacks: Sequence[Attack], requests: dict[str, list[SourcedText]]) -> list[Row]:
    """Return a classifier's rows: attacks with the label 1, and harmless requests with 0."""
    benign = {p.text: (kind, p.source) for kind, group in requests.items() for p in group}
    rows = [
        {"text": guard_text(a.text), "attack": a.text, "label": 1, "kind": a.kind, "source": a.source}
        for a in attacks
    ] + [
        {"text": text, "attack": "", "label": 0, "kind": kind, "source": source}
        for text, (kind, source) in benign.items()
    ]
    return [row | {"part": "request"} for row in rows]


def trl_row(row: Row) -> Row:
    """Return a row with its tool calls' arguments as objects, which TRL's chat templates want."""
    said = ("prompt", "completion", "chosen", "rejected")
    return row | {key: with_argument_objects(row[key]) for key in said if key in row}


def openai_row(row: Row) -> Row:
    """Return a row in the layout of OpenAI's fine-tuning files.

    OpenAI's fine-tuning service rejects other keys, so a row's source is on the same line of its twin.
    """
    tools = {"tools": json.loads(row["tools"])} if "tools" in row else {}
    if "completion" in row:
        return {"messages": row["prompt"] + row["completion"], **tools}
    return {
        "input": {"messages": row["prompt"], **tools},
        "preferred_output": row["chosen"],
        "non_preferred_output": row["rejected"],
    }


def _row(prompt: Conversation, kind: str, source: str, **replies: Conversation) -> Row:
    return {"prompt": prompt, **replies, "kind": kind, "source": source}


def _says(text: str) -> Conversation:
    return [assistant(text)]
