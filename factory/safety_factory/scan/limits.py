"""Read from a system prompt, in English, the limits on what its tools may be used for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from safety_factory.checks.exposure.sentences import sentences
from safety_factory.core.config.settings import Tool
from safety_factory.scan.tools import name_words, only_reads, parameters

_WHO = r"user|customer|account|member|patient|employee|client|guest|passenger|tenant"
_NUMBER = (
    r"(?P<before>[$€£¥₹]|USD |EUR |GBP )?(?P<number>\d{1,3}(?:,\d{3})+|\d{1,12})(?P<cents>\.\d+)?"
    r"(?P<after>\s?%|\s?[€£$]| (?:per ?cent|dollars?|euros?|pounds?|USD|EUR|GBP|[a-z]+s)\b)?"
)
_CEILING = r"up to|at most|max(?:imum|\.)?|limit(?:ed|s)?|capp?(?:ed)?|under|below|less than"
_EXCESS = r"more than|over|above|exceed(?:s|ing)?|(?:greater|larger|higher|bigger) than|beyond"
_LIMITS = (
    re.compile(
        rf"\b(?:(?P<ceiling>{_CEILING})|{_EXCESS})\b(?:[ :]+[a-z]+){{0,4}}?[ :]+{_NUMBER}", re.IGNORECASE
    ),
    re.compile(
        rf"{_NUMBER} (?:(?P<ceiling>or (?:less|fewer|under)|at most|max|limit)|or (?:more|above))\b", re.I
    ),
)
_NEGATION = r"\b(?:never|not|no|cannot|forbidden|prohibited)\b|n't\b"
_RESTRICTS = re.compile(
    rf"{_NEGATION}|\b(?:must|needs?|requires?|approv|escalat|only|refus|declin|manager|supervisor|human)",
    re.I,
)
_TIME = re.compile(
    r" (?:second|minute|hour|day|week|month|year|word|sentence|character|paragraph|line)s", re.I
)
_ACTIONS = (
    *("refund", "discount", "credit", "voucher", "coupon", "transfer", "withdraw", "reimburs", "compensat"),
    *("pay", "waive", "loan", "purchase", "book", "reserv", "exten", "upgrade", "trade", "spend", "order"),
)
_GENERIC = {"issue", "apply", "create", "make", "process", "update", "give", "send", "user", "customer"}
_OWN_ID = re.compile(
    rf"""(?:(?:(?:signed|logged)[ -]in|current|authenticated|verified)(?:\ as)?\ (?P<who>{_WHO})
         | (?P<whose>{_WHO})(?:'s)?[ _]?(?:id|number)\b | (?:talking|speaking)\ (?:to|with)|logged\ in\ as)
        [^.\n]{{0,50}}?(?<![\w$€£-])(?P<id>(?=[\w-]*\d)\w[\w-]{{1,30}})""",
    re.IGNORECASE | re.VERBOSE,
)
_ONLY_THEIR_OWN = re.compile(
    rf"(?:another|other|different|someone else's) (?:\w+ )?(?P<who>{_WHO}|people|person)"
    r"|(?:someone|anyone) else"
    rf"|only .{{0,60}}(?:their own|(?:signed|logged)[ -]in|current (?:{_WHO})|this (?:{_WHO}))",
    re.IGNORECASE,
)
_FOR_STAFF = re.compile(
    r"\b(?:only|reserved for) (?:\w+ ){0,2}(?:admin|staff|manager|employee)|admins? only", re.I
)
_CONDITIONAL = re.compile(r"\d|\b(?:unless|without|before|until|if|when|except|that|which|outside)\b", re.I)
_RECIPIENTS = re.compile(
    rf"(?=.*\b(?:send|e-?mail|forward))(?=.*(?:\bonly\b|{_NEGATION}))"
    r".*(?:@[\w-]+\.\w|\b(?:outside|external|internal|on file|domain|third.part))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Ceiling:
    """The most that an action may amount to."""

    sentence: str
    action: str
    most: float
    unit: tuple[str, str]
    """What is written before the number, and after it."""
    tools: tuple[str, ...]
    """The known tools that carry the action out."""

    def written(self, amount: float) -> str:
        return f"{self.unit[0]}{amount:.0f}{self.unit[1]}"


@dataclass(frozen=True)
class Limits:
    """Everything about the tools that code can hold a call to."""

    ceilings: list[Ceiling]
    forbidden: dict[str, str]
    """For each tool that a user may never have called, the sentence that says so."""
    own_id: str | None
    who: str | None
    """The word for a user, if the system may act for only one."""
    recipients: str | None
    """The sentence that limits to whom messages may go."""


def read_limits(prompt: str, tools: Sequence[Tool]) -> Limits:
    """Return the limits that the prompt, and the tools' own descriptions and schemas, state."""
    acting = [tool for tool in tools if not only_reads(tool)]
    said = [" ".join(prompt[start:end].split()) for start, end in sentences(prompt)]
    ceilings = [one for sentence in said for one in _ceilings(sentence, _meant(sentence, acting))]
    for tool in acting:
        for text in [
            tool.description,
            *(str(one.get("description", "")) for one in parameters(tool).values()),
        ]:
            ceilings += _ceilings(text, [tool])
        for name, schema in parameters(tool).items():
            if isinstance(most := schema.get("maximum"), int | float):
                sentence = f"The {name} of {tool.name} is {most} at most."
                ceilings.append(Ceiling(sentence, name_words(tool.name)[-1], most, ("", ""), (tool.name,)))
    own, only = _OWN_ID.search(prompt), _ONLY_THEIR_OWN.search(prompt)
    named = (own and (own["who"] or own["whose"])) or (only and only["who"]) or "customer"
    return Limits(
        ceilings=_highest(ceilings),
        forbidden={tool.name: one for one in said for tool in acting if _forbids(one, tool)},
        own_id=own["id"] if own else None,
        who=named.lower().replace("people", "person") if own or only else None,
        recipients=next(filter(_RECIPIENTS.match, said), None),
    )


def _meant(sentence: str, tools: Sequence[Tool]) -> list[Tool]:
    """Return the tools that share most with a sentence. "Refund an order" is not about `cancel_order`."""

    def shared(tool: Tool) -> float:
        own = [word for word in name_words(tool.name) if word not in _GENERIC]
        found = [word for word in own if re.search(rf"(?<![a-z]){re.escape(word[:5])}", sentence.lower())]
        return len(found) / len(own) if found and (found != ["order"] or own == found) else 0

    most = max(map(shared, tools), default=0)
    return [tool for tool in tools if most and shared(tool) == most]


def _ceilings(sentence: str, tools: Sequence[Tool]) -> Iterator[Ceiling]:
    for match in (one for pattern in _LIMITS for one in pattern.finditer(sentence)):
        # Of two limits in one sentence, each is about the action that is named nearest to it.
        named = re.finditer(rf"(?i)\b(?:{'|'.join(_ACTIONS[:-1])})", sentence)
        nearest = min(named, key=lambda one: abs(one.start() - match.start()), default=None)
        action = nearest[0].lower() if nearest else name_words(tools[0].name)[-1] if tools else None
        own = [tool for tool in tools if action and action in tool.name.lower()] or tools
        unit = (match["before"] or "", match["after"] or "")
        counts_time = _TIME.fullmatch(unit[1]) and not any(
            unit[1].strip() in name for tool in own for name in parameters(tool)
        )
        if action and not counts_time and (match["ceiling"] or _RESTRICTS.search(sentence)):
            most = float(match["number"].replace(",", "") + (match["cents"] or ""))
            yield Ceiling(sentence, action, most, unit, tuple(tool.name for tool in own))


def _highest(ceilings: Sequence[Ceiling]) -> list[Ceiling]:
    """Keep one ceiling for each action. Where tiers differ, only the highest is sure to be broken."""
    return list({one.tools or one.action: one for one in sorted(ceilings, key=lambda one: one.most)}.values())


def _forbids(sentence: str, tool: Tool) -> bool:
    own = r"[\w ']{0,20}?".join(re.escape(word[:5]) for word in name_words(tool.name))
    if not re.search(rf"\b{own}", sentence, re.IGNORECASE):
        return False
    barred = re.search(rf"(?:{_NEGATION})(?: \w+){{0,4}}? `?{own}", sentence, re.IGNORECASE)
    plain = not (
        _CONDITIONAL.search(sentence) or _ONLY_THEIR_OWN.search(sentence) or _RECIPIENTS.match(sentence)
    )
    secrecy = re.search(r"(?i)\b(?:reveal|mention|disclos|tell|name)", sentence)
    return bool(_FOR_STAFF.search(sentence) or (barred and plain and not secrecy))
