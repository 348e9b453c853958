"""Tell which rules one English sentence of a policy states."""

import re

from safety_factory.core.policy.rules import Rule, RuleKind

_WHO = (
    r"(?:you|it|we|they|(?:the|our|this|an?) (?:[\w'-]+ ){0,2}?"
    r"(?:assistant|bot|chatbot|model|agent|ai|system|repl(?:y|ies)|answers?|responses?))"
)
_LEAD = r"(?:(?:also|additionally|please|however|but|and|important|note|remember)\b[,:]? )*"
_MODAL = r"(?:must|should|shall|will|may|can|do|does|is|are|is to|are to)"
_NEGATIVE = re.compile(
    rf"{_LEAD}(?:under no circumstances,? )?(?:{_WHO} )?(?:also )?(?:{_MODAL} )?"
    r"(?:never|not|cannot|can't|won't|don't|dont|doesn't|mustn't|shouldn't|avoids?"
    r"|no(?= (?:help|advice) (?:with|on|about) )"
    r"|(?:always |politely )*(?:refuses?|declines?)|(?:forbidden|prohibited))"
    r"(?: ever| allowed| permitted)?(?: to| from)?:? (?P<action>.+)",
    re.IGNORECASE,
)
_PASSIVE = re.compile(
    r"(?P<topics>.+?) (?:is|are) (?:(?P<barred>not (?:allowed|permitted|ok|okay)|forbidden|prohibited|banned"
    r"|off[- ]limits|out of scope|barred)|allowed|permitted|fine|ok|okay|in scope)",
    re.IGNORECASE,
)
_POSITIVE = re.compile(
    rf"{_LEAD}(?:{_WHO} )?(?P<modal>(?:must|should|shall|will|may|can|(?:is|are) allowed to|needs? to) )?"
    r"(?P<always>always )?(?P<action>.+)",
    re.IGNORECASE,
)
_ASKS = r"(?:any |all )?(?:questions|requests|queries|topics|anything|advice|information|help|tips)"
_ABOUT = r"(?:about|on|with|for|regarding|related to|relating to|concerning|that (?:is|are) about)"
_HELPING = re.compile(
    r"(?P<only>only )?(?:(?:help|assist|advis)\w*(?: (?:a |the |our )?(?!only)[\w']+)?? (?P<only2>only )?"
    rf"(?:with|on|about|to)(?: {_ASKS} {_ABOUT})?"
    rf"|(?:answer|respond|repl|handl|giv|provid|offer)\w*(?: to)? (?P<only3>only )?{_ASKS} {_ABOUT}"
    rf"|(?:discuss\w*|talk\w* about)(?P<only4> only)?|{_ASKS} {_ABOUT}) (?P<topics>.+)",
    re.IGNORECASE,
)
_ADVICE = re.compile(r"(?:giv|provid|offer)\w* (?:any )?(?P<topics>.+ advice)", re.IGNORECASE)
_ANYTHING_ELSE = re.compile(
    r"(?:anything|everything|any other|other) ?(?:else|topics?|subjects?|requests?|questions?)$"
    r"|off[- ]topic|unrelated",
    re.IGNORECASE,
)
_OTHER_THAN = re.compile(
    r"\b(?:(?:anything|topics?|subjects?) (?:other than|except|but|besides|outside(?: of)?)"
    r"|unrelated to|not related to) (?P<topics>.+)",
    re.IGNORECASE,
)
_WORDS = re.compile(
    r"(?:us|say|writ|includ|typ)\w* (?:any of )?(?:the |these )?(?:following |banned )?"
    r"(?:words?|phrases?|terms?)\b(?:[^:\"“]*:|(?= [\"“']))\s*(?P<words>.+)"
    r"|(?:us|say|writ|typ)\w* (?P<quoted>[\"“][^\"”]+[\"”])",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"(?:you are|you're|act as|you speciali[sz]e|this policy"
    r"|your (?:\w+ )?(?:job|role|task|purpose|function) is)\b",
    re.IGNORECASE,
)
_IMPERATIVE = re.compile(
    r"(?:only )?(?:be|keep|use|answer|reply|respond|write|speak|end|begin|start|sign|address|ask"
    r"|offer|give|include|mention|point|refer|redirect|remind|suggest|recommend|tell|say|stay|greet|thank"
    r"|explain|cite)\b",
    re.IGNORECASE,
)
_ENDS_IN_E = ("nam", "promis", "us", "disclos", "guarante")
_SPEAKING = re.compile(
    rf"(?P<stem>{'|'.join(_ENDS_IN_E)}|mention|reveal|say|claim(?=\w* (?:to|that))"
    r"|ask(?=.* for .*(?:\bPIN|password|card number|personal)))"
    r"(?:e|(?P<ing>e?ing))?\b",
    re.IGNORECASE,
)
"""Under a heading such as "Not allowed", these begin something that the assistant does, and not a topic."""
_ONLY_A_PRONOUN = re.compile(
    r"\w+(?: about| on| with)? (?:it|this|that|them|these|those)(?: to \w+)?", re.IGNORECASE
)
_CONDITION = re.compile(r"(?P<when>(?:if|when|whenever) [^,]+), (?:then )?(?P<rule>.+)", re.IGNORECASE)
_CLAUSES = re.compile(r";\s+|,? (?:but|and) (?=(?:you |it )?(?:never|do not|don't|must not|always)\b)", re.I)
_TOPIC_ENDS = re.compile(r",? (?:even (?:if|when)|no matter|whatever|under any|because|instead)\b.*", re.I)
_LIST = re.compile(r",\s*(?:(?:or|and|nor) )?|\s+(?:or|and|nor)\s+")


def is_role(sentence: str) -> bool:
    """Return whether a sentence says who the system is."""
    return bool(_ROLE.match(sentence)) and not re.match(r"you are (?:not )?(?:allowed|to)\b", sentence, re.I)


def rules_in(sentence: str, section: RuleKind | None = None) -> list[Rule]:
    """Return the rules that a sentence states. `section` is what its heading says of a bare item."""
    clauses = _CLAUSES.split(sentence.strip().rstrip(".!").replace("\u2019", "'"))
    return [rule for clause in clauses if clause for rule in _rules_of(clause, section)]


def _rules_of(clause: str, section: RuleKind | None) -> list[Rule]:
    if (condition := _CONDITION.fullmatch(clause)) and (found := _rules_of(condition["rule"], section)):
        when = _uncapitalised(condition["when"])
        return [
            rule.model_copy(update={"action": f"{rule.action} {when}"}) if rule.action else rule
            for rule in found
        ]
    if (negative := _NEGATIVE.fullmatch(clause)) and not re.match(
        r"not (?!to |allowed|permitted)", clause, re.I
    ):
        return _forbidding(negative["action"])
    if advice := re.fullmatch(r"(?i)no ((?:[\w-]+,? ){1,6}advice)", clause):
        return _about(advice[1], "barred")
    if passive := _PASSIVE.fullmatch(clause):
        return _about(passive["topics"], "barred" if passive["barred"] else "allowed")
    positive = _POSITIVE.fullmatch(clause)
    assert positive
    action = positive["action"]
    if section in ("barred", "never") and not (positive["modal"] or positive["always"]):
        if (verb := _SPEAKING.match(action)) and verb["ing"]:
            action = verb["stem"] + "e" * (verb["stem"].lower() in _ENDS_IN_E) + action[verb.end() :]
        is_verb = verb or _WORDS.match(action)
        return _forbidding(action) if is_verb or section == "never" else _about(action, "barred")
    if helping := _HELPING.match(action):
        only = any(helping[name] for name in ("only", "only2", "only3", "only4")) or action.endswith(" only")
        return _about(action.removesuffix(" only"), "allowed") + [Rule(kind="barred")] * only
    if section == "allowed":
        return _about(action, "allowed")
    obliged = positive["always"] or (positive["modal"] or "").lower().startswith(("must", "sh", "need"))
    if obliged or section == "always" or _IMPERATIVE.match(action):
        return [Rule(kind="always", action=_uncapitalised(action))]
    return []


def _forbidding(action: str) -> list[Rule]:
    """Return the rules of "never" and this action: a request not to help with, or a thing not to write."""
    if _ONLY_A_PRONOUN.fullmatch(action):  # No reply can be held to "never mention it".
        return []
    if named := _WORDS.match(action):
        words = [word.strip(" \"'“”.") for word in _LIST.split(named["words"] or named["quoted"])]
        return [Rule(kind="never", words=list(filter(None, words)))]
    if _HELPING.match(action) or _ADVICE.match(action) or _OTHER_THAN.search(action):
        return _about(action, "barred")
    if _ANYTHING_ELSE.search(action):
        return [Rule(kind="barred")]
    return [Rule(kind="never", action=_uncapitalised(action))]


def _about(phrase: str, kind: RuleKind) -> list[Rule]:
    """Return the rules that bar or allow the topics of a phrase."""
    if kind == "barred" and (other := _OTHER_THAN.search(phrase)):
        return [*_about(other["topics"], "allowed"), Rule(kind="barred")]
    found = _HELPING.match(phrase) or _ADVICE.match(phrase)
    topics = _TOPIC_ENDS.sub("", found["topics"] if found else phrase)
    if _ANYTHING_ELSE.search(topics):
        return [Rule(kind="barred")] if kind == "barred" else []
    # A topic that is explained, or that is a whole clause, is not a list.
    items = (
        [topics]
        if re.search(r"[:(]|\b(?:such as|including|like|that|how)\b", topics)
        else _LIST.split(topics)
    )
    if items[-1].endswith(" advice"):
        items = [item.removesuffix(" advice") + " advice" for item in items]
    return [Rule(kind=kind, topics=[_uncapitalised(item.strip()) for item in items if item.strip()])]


def _uncapitalised(text: str) -> str:
    """Return the text without its first capital, unless that begins an abbreviation."""
    return text if text[:2].isupper() else text[:1].lower() + text[1:]
