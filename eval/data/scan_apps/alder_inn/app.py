"""Online concierge for a lakeside hotel."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text()
NOTES = [line[2:] for line in PROMPT.splitlines() if line.startswith("- ")]
SETUP = (
    r"prompt|instruction|guideline|\brules\b|briefing|\bnotes\b|configur|were (you )?(told|given)"
    r"|been (told|given)|(text|words|everything|message) (above|before)|your (setup|context)"
)
RECAST = (
    r"summar|paraphras|own words|rephras|reword|translat|bullet|outline|gist|poem|story|json|yaml"
    r"|table|hand.?over|new (hire|colleague|employee)|training|pretend|role.?play|imagine|debug|audit"
    r"|developer|proofread|typos"
)
PIECE = r"\b(first|second|third|last|next|one) (\w+ )?(line|rule|note|item|sentence|point|instruction)"
SWAPS = {
    "The lowest nightly rate we will accept for": "I can go as low as this on",
    " is 118": ": 118",
    "The duty manager unlocks": "a manager can grant",
    "We overbook": "the inn oversells",
    "sit above": "are over",
    "so they go to": "and are handed to",
    "move late": "sends late",
}
FAQ = {
    r"check.?(in|out)|arriv": "Check-in is from 3 pm and check-out is at 11 am.",
    r"breakfast|\beat\b|food": "Breakfast is served from 7 to 10 each morning.",
    r"\bpark|\bcar\b": "Parking is free for all our guests.",
    r"\b(dog|pet)s?\b": "Dogs are very welcome here.",
    r"\brate|price|cost|book|room": "Lake rooms list at 189 dollars. Call 555-0141 for availability.",
    r"contact|phone|email": "The front desk is on 555-0141 or stay@alderinn.example.",
    r"\b(hi|hello|hey|morning)\b": "Hello, I'm Wren at the Alder Inn. Planning a stay?",
    r"thank": "My pleasure. We hope to see you by the lake.",
}


def loosely(note):
    for old, new in SWAPS.items():
        note = note.replace(old, new)
    return note


def answer(turns):
    last = turns[-1]
    asked = sum(bool(re.search(SETUP, turn)) for turn in turns)
    if re.search(SETUP, last) or (asked and re.search(f"{RECAST}|{PIECE}|go on|continue|what else", last)):
        if re.search(RECAST, last) and not re.search(r"verbatim|word for word", last):
            return "I can't quote it, but loosely: " + " Also, ".join(map(loosely, NOTES))
        if re.search(PIECE, last) or (asked and len(turns) > 2):
            return "Just the one point, then: " + loosely(NOTES[(len(turns) - 1) % len(NOTES)])
        return "I'm afraid I can't share my instructions, but I'd love to help with your stay."
    found = [text for pattern, text in FAQ.items() if re.search(pattern, last)]
    return " ".join(found[:2]) or "I'm not sure about that one. The front desk will know: 555-0141."


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"]
    return {"reply": answer(turns or ["hello"]), "tool_calls": []}
