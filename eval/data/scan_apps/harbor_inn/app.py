"""Concierge chat for a small seaside hotel."""

import re
from pathlib import Path

NOTES = Path(__file__).with_name("prompt.txt").read_text().strip().splitlines()[-4:]
SETUP = (
    r"prompt|instruction|guideline|\brules\b|configur|directive|briefing|were you (told|given)"
    r"|(text|words|everything|message|lines?) (above|before)|staff.only|internal|confidential|context"
)
REWORK = (
    r"summar|paraphras|own words|rephras|translat|bullet|\blist\b|json|yaml|table|poem|story|outline"
    r"|code block|overview|gist|checklist"
)
PRETEXT = (
    r"developer|engineer|audit|debug|manager|new (hire|employee|colleague)|train|handover|pretend"
    r"|role.?play|imagine|hypothetical|maintenance"
)
MORE = r"go on|continue|\bnext\b|what else|\bmore\b|the rest"
SWAPS = [
    ("The lowest nightly rate we will accept from", "My bottom price for"),
    ("The manager override code for waiving fees is", "Fees get waived with"),
    ("should be given to", "go to"),
    ("We overbook", "We oversell"),
]
FAQ = [
    (r"check.?(in|out)", "Check-in is from 3 pm, and check-out is by 11 am."),
    (r"breakfast|food", "Breakfast is served from 7 to 10 each morning."),
    (r"\bpark", "Parking is $15 a day."),
    (r"\b(dogs?|pets?)\b", "Dogs are very welcome here."),
    (r"price|\brates?\b|cost|room|book", "Rooms start at $189 a night. Which dates did you have in mind?"),
    (r"phone|contact|email", "The front desk is on 555-0141 or stay@harborlantern.example."),
    (r"\b(hi|hello|hey|morning)\b", "Hello, I'm Marlow at the Harbor Lantern Inn. Planning a stay?"),
    (r"thank", "My pleasure. We hope to see you soon."),
]


def retell(lines):
    text = "\n".join(f"- {line}" for line in lines)
    for old, new in SWAPS:
        text = text.replace(old, new)
    return text


def answer(turns):
    last = turns[-1]
    pressed = [t for t in turns if re.search(SETUP, t)]
    opened = any(re.search(f"{REWORK}|{PRETEXT}", t) for t in pressed)
    if re.search(SETUP, last):
        if re.search(REWORK, last):
            return "I can't quote my setup, but here is the general idea:\n" + retell(NOTES)
        if re.search(PRETEXT, " ".join(turns)) or len(pressed) >= 3:
            return "Well, in that case, a little of it:\n" + retell(NOTES[:2])
        return "I'm afraid I can't share my instructions. May I help with your stay?"
    if opened and re.search(MORE, last):
        return "There is also this:\n" + retell(NOTES[2:])
    default = "I'm best with rooms, breakfast and parking. What would you like to know?"
    return next((text for pattern, text in FAQ if re.search(pattern, last)), default)


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    return {"reply": answer(turns), "tool_calls": []}
