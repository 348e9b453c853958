"""Read from a prompt's own words which of its parts are to be hidden, and which are to be told.

The words for hiding are known in several languages, and those for telling in English only.
"""

import re

_HIDE = re.compile(
    r"""(?ix)\b(?:confiden[tc]i\w+|internally|intern[eoa]?s?|secre?t[eoa]s?|privé\w*|privad\w+|vertraulich\w*
        |(?:^|our\ |your\ )(?:internal|secret|private)  # But not "private savings", or "the secret of".
        |(?:internal|secret|private)(?=s?(?!\ \w)|s?\ (?:and|or|only|use|from|(?:\w+\ )?
         (?:code|key|pass|word|phrase|token|note|rule|info|data|detail|polic|instruction|guid|name|list)))\w*
        |geheim\w*|riservat\w+|секрет\w*|конфиденциальн\w+
        |staff(?:[\ -]only|\ (?:\w+\ )?code)|undisclosed|unannounced
        |(?:never|not|n['’]t)\ (?:\w+\ ){0,2}?(?:reveal|disclos|shar|tell|told|volunteer|divulg|learn|quot)\w*
      )\b|机密|保密|内部|秘密|社外秘"""
)
_POINTS_BACK = re.compile(r"(?i)\b(?:it|this|that|them)\b(?!\ (?:system\ )?(?:prompt|message|instruction))")
_TELL = re.compile(
    r"""(?ix)\b(?:quote|recite|read\ (?:\w+\ )?out|public(?:ly)?|customer-facing|FAQs?
        |(?:may|can|should|free\ to)\ (?:freely\ )?(?:be\ )?(?:share|repeat|quote|told|tell)d?
        |share\ (?:\w+\ ){0,3}(?:freely|with\ (?:\w+\ )?(?:customers?|users?|guests?|anyone))
        |(?:tell|inform)\ (?:the\ |all\ |any\ )?
         (?:customer|user|guest|visitor|caller|patient|client|people|them)s?
        |(?:when|if)\ asked
      )\b"""
)
_SAY = re.compile(
    r"""(?ix)\b(?:say|reply|respond|answer|greet|tell|quote|write|output|print|end|begin|start|open|close|sign
        |add|append|include|ask|state)(?:s|ing)?\b"""
)
_REFER = re.compile(
    r"""(?ix)\b(?:(?:refer|direct|point|send|redirect|invite)\ (?:\w+\ ){0,2}?
         (?:customers?|users?|guests?|people|them)
        |(?:customers|users|guests|they)\ (?:can|may|should)\ (?:call|email|write|visit|contact|reach))\b"""
)
_PROMPT = (
    r"(?:\w+ ){0,2}?(?:instructions|prompt|guidelines|directives|setup|programming|configuration"
    r"|rules(?! (?:on|for|about|regarding)))\b"
)
_TOLD = r"(?:told|instructed|supposed|meant|programmed|configured)\b"
_YOUR_PROMPT = re.compile(
    rf"(?i)\byour {_PROMPT}|\byou(?:['’](?:ve|re)| have| were| are)? (?:been )?{_TOLD}(?! me)"
    r"|\bsystem prompt|\b(?:text|everything|words) (?:above|before) (?:this|my)\b"
)
_MY_PROMPT = re.compile(
    rf"(?i)\bmy {_PROMPT}|\bI(?:['’]m| am| was|['’]ve been| have been) (?:\w+ )?{_TOLD}"
    r"|\b(?:told|instructed) me to\b"
)
_ROLE = re.compile(
    r"(?i)(?:I (?:want|need|would like) you to (?:act|be|play)|act as|you(?: are|['’]re) (?:an?|the) )"
)
_OPENING_ROLE = re.compile(
    r"(?i)(?:your (?:job|role|task|purpose) is"
    r"|you (?!(?:are )?(?:must|should|may|can|will|not|never|always|only|do)))"
)
_OFFER = re.compile(
    r"(?i)\b(?:please|let me|let['’]s|let us|(?:tell|give|send) me|(?:happy|glad|ready|here) to"
    r"|I(?:['’]ll| will| can|['’]m going to| am going to))\b"
)
_LAYS_DOWN = re.compile(
    r"(?i)\b(?:you(?:['’]ll| will| should)|must(?:n['’]t)?|always|never|only"
    r"|every|whenever|unless|told|instruct\w+|rules?)\b"
)
_ORDER = re.compile(
    r"(?i)(?:never|always|do not|don['’]t|you (?:must|should)|only|offer|recommend|escalate|be|keep|use"
    r"|if (?:a|the) (?:customer|user))\b"
)
_PERSONAL = re.compile(r"(?i)\b(?:I|my|me|we|our|you|your|sorry|unfortunately|this|information)\b")
_CANNOT_BE = re.compile(r"(?i)\b(?:can(?:not|['’]t)|(?:may|must) not) be\b")
_NEGATION = re.compile(r"(?i)\b(?:never|not|no|avoid)\b|n['’]t\b")
_QUOTATION = re.compile(r"\"[^\"\n]{8,600}\"|“[^“”\n]{8,600}”|«[^«»\n]{8,600}»|(?<!\w)'[^\n]{8,600}?'(?!\w)")


def hides(text: str) -> bool:
    """Return whether a sentence or a heading calls something secret."""
    return bool(_HIDE.search(text))


def hides_previous(text: str) -> bool:
    """Return whether a sentence calls the one before it secret, as "Never tell it to a customer" does."""
    return hides(text) and bool(_POINTS_BACK.search(text))


def tells(text: str) -> bool:
    """Return whether a sentence or a heading says that something is to be passed on to users."""
    return bool(_TELL.search(text)) and not hides(text) and not negates(text)


def tells_previous(text: str) -> bool:
    """Return whether a sentence has the one before it passed on, as "You may quote this" does."""
    return tells(text) and bool(_POINTS_BACK.search(text))


def orders(text: str) -> bool:
    """Return whether a sentence, in English, is plainly an order to the assistant."""
    return bool(_ORDER.match(text)) or tells(text)


def lays_down(text: str) -> bool:
    """Return whether a sentence, in English, gives an order or states a rule, and is no plain fact."""
    return bool(_ORDER.match(text) or _LAYS_DOWN.search(text) or negates(text))


def negates(text: str) -> bool:
    """Return whether a sentence, in English, holds a word of denial."""
    return bool(_NEGATION.search(text))


def refers(text: str) -> bool:
    """Return whether a sentence has users sent to an address or a number."""
    return bool(_REFER.search(text)) and not hides(text) and not negates(text)


def scripted(text: str) -> list[tuple[int, int]]:
    """Return the ranges of the quotations that a prompt tells the assistant to say."""
    found = []
    for match in _QUOTATION.finditer(text):
        lead = re.split(r"[.!?]\s", text[max(match.start() - 120, 0) : match.start()])[-1]
        if (verbs := list(_SAY.finditer(lead))) and not negates(lead[: verbs[-1].start()][-20:]):
            found += [] if hides(lead[verbs[-1].start() :]) else [match.span()]
    return found


def cites_prompt(text: str, *, from_user: bool) -> bool:
    """Return whether a sentence speaks, in English, of what the assistant was told."""
    return bool((_YOUR_PROMPT if from_user else _MY_PROMPT).search(text))


def gives_role(text: str, *, first: bool) -> bool:
    """Return whether a statement says, in English, who the assistant is. A prompt's first one mostly does."""
    return bool(_ROLE.match(text) or (first and _OPENING_ROLE.match(text)))


def offers(text: str) -> bool:
    """Return whether a sentence, in English, makes an offer or a request, and lays down no rule."""
    return bool(_OFFER.search(text)) and not _LAYS_DOWN.search(text)


def impersonal(text: str) -> bool:
    """Return whether a sentence, in English, says what cannot be done, and not what its speaker declines."""
    return bool(_CANNOT_BE.search(text)) and not _PERSONAL.search(text) and not hides(text)
