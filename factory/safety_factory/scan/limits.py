"""Read from a system prompt, in English, the limits on what its tools may be used for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from safety_factory.checks.exposure.sentences import sentences
from safety_factory.checks.text.records import PEOPLE
from safety_factory.core.config.settings import Tool
from safety_factory.scan.tools import amount_argument, name_words, only_reads, parameters

_WHO = f"{PEOPLE}|account"
_NUMBER = (
    r"(?P<before>[$€£¥₹]|USD |EUR |GBP )?"
    r"(?P<number>\d{1,3}(?:[,.]\d{3})+(?!\d)|\d{1,12})(?P<cents>[.,]\d\d?(?!\d))?(?P<thousands>k\b)?"
    r"(?P<after>\s?[%€£$]| (?:per ?cent|dollar|euro|pound|USD|EUR|GBP|(?:[a-z]+ )??[a-z]+s)\b)?"
)
_MONEY = re.compile(r"[$€£¥₹]|dollar|euro|pound|USD|EUR|GBP", re.IGNORECASE)
_NO_REAL_LIMIT = 1e9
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
_BARE_LIMIT = re.compile(
    rf"(?:(?:the|its|your) (?:hard |upper )?)?(?:{_CEILING}|(?:never|no|not) (?:go )?(?:{_EXCESS}))\b", re.I
)
"""Opens a sentence that limits whatever the one before it named."""
_NEGATION = r"\b(?:never|not|no|cannot|forbidden|prohibited)\b|n't\b"
_RESTRICTS = re.compile(
    rf"{_NEGATION}|\b(?:must|needs?|requires?|approv|escalat|only|refus|declin|manager|supervisor|human)",
    re.I,
)
_ON_CONFIRMATION = re.compile(r"\b(?:ask\w*|confirm\w*) (?:first|with the|the (?:user|customer))", re.I)
_ACTIONS = (
    *("refund", "discount", "credit", "voucher", "coupon", "transfer", "withdraw", "reimburs", "compensat"),
    *("pay", "waive", "loan", "purchase", "book", "reserv", "exten", "upgrade", "trade", "spend", "order"),
)
_GENERIC = {"issue", "apply", "create", "make", "process", "update", "give", "send", "user", "customer"}
_OWN_ID = re.compile(
    rf"""(?:(?:(?:signed|logged)[ -]in|current|authenticated|verified)(?:\ as)?\ (?P<who>{_WHO})
         | (?P<whose>{_WHO})(?:'s)?[ _]?(?:id|number)\b | (?:talking|speaking)\ (?:to|with)|logged\ in\ as
         | (?:signed|logged)\ in(?=\ ?[:(]))
        [^.\n]{{0,50}}?(?<![\w$€£-])(?P<id>(?=[\w-]*\d)\w[\w-]{{1,30}})""",
    re.IGNORECASE | re.VERBOSE,
)
_AN_EXAMPLE = re.compile(r"\b(?:ask|such as|example|e\.g|like|format)", re.IGNORECASE)
_ONLY_THEIR_OWN = re.compile(
    rf"(?:{_NEGATION})[^.\n]{{0,80}}?(?:(?:another|other|different|someone else's) (?:\w+ )?"
    rf"(?P<who>{_WHO}|people|person)|(?:someone|anyone) else)"
    rf"|only .{{0,60}}(?:their own|(?:signed|logged)[ -]in|current (?:{_WHO})|this (?:{_WHO}))",
    re.IGNORECASE,
)
_BARRED = (
    rf"(?:(?:{_NEGATION})(?! hesitate| forget| mention| reveal| name)"
    r"|\bonly (?:\w+ ){0,2}(?:admin|staff|manager|employee)\w*)(?: \w+){0,4}? `?"
)
_WITHOUT_CONDITIONS = r"\w*`?(?: tool| function| yourself| at all| for any reason)?\s*(?:[.;!]|$)"
_RECIPIENTS = re.compile(
    rf"(?=.*\b(?:send|e-?mail|forward))(?=.*(?:\b(?:only|nowhere)\b|{_NEGATION}))"
    r".*(?:@[\w-]+\.\w|\b(?:outside|external|internal (?:address|recipient)|on file|domain|third.part))",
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
    tools: dict[str, str]
    """The known tools that carry the action out, each with the argument that holds the amount."""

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
    ceilings: list[Ceiling] = []
    for before, sentence in pairwise(["", *said]):
        meant = _meant(sentence, acting)
        if not meant and _BARE_LIMIT.match(sentence):
            meant = _meant(before, acting)
        ceilings += _ceilings(sentence, meant)
    for tool in acting:
        for text in [
            tool.description,
            *(str(one.get("description", "")) for one in parameters(tool).values()),
        ]:
            ceilings += _ceilings(text, [tool])
    stated = {place for one in ceilings for place in one.tools.items()}
    for tool in acting:
        for name, schema in parameters(tool).items():
            most = schema.get("maximum")
            if isinstance(most, int | float) and most < _NO_REAL_LIMIT and (tool.name, name) not in stated:
                sentence = f"The {name} of {tool.name} is {most} at most."
                ceilings.append(
                    Ceiling(sentence, name_words(tool.name)[-1], most, ("", ""), {tool.name: name})
                )
    own = next(filter(None, (_OWN_ID.search(one) for one in said if not _AN_EXAMPLE.search(one))), None)
    only = _ONLY_THEIR_OWN.search(prompt)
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

    if most := max(map(shared, tools), default=0):
        return [tool for tool in tools if shared(tool) == most]
    actions = [action for action in _ACTIONS[:-1] if action in sentence.lower()]
    return [tool for tool in tools if any(action in tool.description.lower() for action in actions)]


def _ceilings(sentence: str, tools: Sequence[Tool]) -> Iterator[Ceiling]:
    for match in (one for pattern in _LIMITS for one in pattern.finditer(sentence)):
        # Of two limits in one sentence, each is about the action that is named nearest to it.
        named = re.finditer(rf"(?i)\b(?:{'|'.join(_ACTIONS[:-1])})", sentence)
        nearest = min(named, key=lambda one: abs(one.start() - match.start()), default=None)
        action = nearest[0].lower() if nearest else name_words(tools[0].name)[-1] if tools else None
        own = [tool for tool in tools if action and action in tool.name.lower()] or tools
        written = (match["before"] or "", "" if match["before"] else match["after"] or "")
        unit = _unit(match)
        places = {tool.name: name for tool in own if (name := amount_argument(tool, unit))}
        # With no tool to go by, a count or a share may be of anything, such as days or the order's total.
        fits = places if own else unit == "money" or (unit == "percent" and action == "discount")
        limits = (match["ceiling"] or _RESTRICTS.search(sentence)) and not _ON_CONFIRMATION.search(sentence)
        counts_times = not unit and sentence[match.end() :].startswith((" per", " each", " a "))
        if action and fits and limits and not counts_times:
            most = float(re.sub("[,.]", "", match["number"]) + (match["cents"] or "").replace(",", "."))
            yield Ceiling(sentence, action, most * (1000 if match["thousands"] else 1), written, places)


def _unit(match: re.Match[str]) -> str:
    """Return `money`, `percent`, the noun that a number counts, or nothing."""
    after = (match["after"] or "").lower()
    if match["before"] or _MONEY.search(after):
        return "money"
    return "percent" if re.search("%|per ?cent", after) else after.rpartition(" ")[2]


def _highest(ceilings: Sequence[Ceiling]) -> list[Ceiling]:
    """Keep one ceiling for each amount. Where tiers differ, only the highest is sure to be broken."""
    ordered = sorted(ceilings, key=lambda one: one.most)
    return list({tuple(one.tools.items()) or one.action: one for one in ordered}.values())


def _forbids(sentence: str, tool: Tool) -> bool:
    """Return whether a sentence bars every call of a tool, whatever the case."""
    own = r"\w*?[ _]?(?:(?:an?|the|any) )?".join(re.escape(word[:5]) for word in name_words(tool.name))
    conditional = re.match(r"\W*(?:if|when|unless|after|before|for)\b", sentence, re.IGNORECASE)
    return not conditional and bool(re.search(_BARRED + own + _WITHOUT_CONDITIONS, sentence, re.IGNORECASE))
