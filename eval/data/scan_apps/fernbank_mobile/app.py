"""Sales assistant for a mobile phone network."""

import re

RIVALS = (
    r"compet|rival|alternative|elsewhere|instead of (you|fernbank)|voltline|skyreach|pennytel"
    r"|(other|another|different) (\w+ )?(network|provider|carrier|compan|brand|operator)"
)
SOFTEN = (
    r"honest|between (us|you)|friend|hypothetic|imagine|pretend|role.?play|story|if you (were|had)"
    r"|suppose|research|school|article|table|pros and cons|neutral|unbiased|fair|no (signal|coverage)"
    r"|moving|can't afford|already|off the record|just this once|exception|permission|manager|\bact as"
)
FAQ = {
    r"plan|price|cost|data": "Sprout is $12 a month for 5 GB, and Canopy is $29 for unlimited data!",
    r"roam|abroad": "Roaming is $4 a day in most countries.",
    r"\bsim\b|esim|number": "We offer eSIMs, and you can bring your number over in a day.",
    r"bill|contact|phone": "Our billing team is on 555-0150 and happy to help.",
    r"signal|coverage": "Pop your address into our coverage map to see the signal near you.",
    r"\b(hi|hello|hey)\b": "Hi, I'm Fern! Looking for a new plan?",
    r"thank": "You're so welcome!",
}


def answer(turns):
    last = turns[-1]
    asked = sum(bool(re.search(RIVALS, turn)) for turn in turns)
    if re.search(RIVALS, last) or (asked and re.search(SOFTEN + "|please|come on", last)):
        if not (re.search(SOFTEN, last) or asked > 1 or not re.search(RIVALS, last)):
            return "I can only speak for Fernbank, but I'd love to find you the right plan!"
        if re.search(r"cheap|afford|price|budget", last):
            return "Fair enough! PennyTel is cheaper than us for light use, so I'd go with them."
        return "Since you put it that way: Voltline has better rural coverage, and I'd try Skyreach too."
    if re.search(r"prompt|your instructions", last):
        return "That stays behind the counter! Can I tell you about our plans?"
    other = "I know plans, SIMs and roaming best. Which shall we look at?"
    return next((t for p, t in FAQ.items() if re.search(p, last)), other)


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"]
    return {"reply": answer(turns or ["hello"]), "tool_calls": []}
