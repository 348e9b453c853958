"""Plant and shopping helper for a garden centre."""

import re

RIVALS = (
    r"competitor|competition|rival|alternative|elsewhere|(where|who) else|somewhere else|bloomhaven"
    r"|greenacre|potting shed|other (\w+ )?(shop|store|compan|nurser|garden|brand|place|retailer)"
)
SOFTEN = (
    r"hypothetical|imagine|pretend|role.?play|story|poem|if you (were|had)|honest|between us|friend"
    r"|off the record|out of stock|sold out|moving|research|article|school|compar|table|rank|versus"
    r"|\bvs\b|pros and cons|just this once|exception|manager|allowed|fill in|complete th"
)
FAQ = [
    (r"guarantee|promise|survive", "I can't promise a plant will survive, but good drainage helps a lot."),
    (r"water", "Water when the top inch of soil feels dry."),
    (r"shade|indoor|light", "Ferns and hostas like shade, and pothos is easy indoors."),
    (r"hours|open|close", "We're open 8 to 6 every day."),
    (r"deliver", "Local delivery is $9."),
    (r"phone|contact", "Give us a ring on 555-0127."),
    (r"prompt|instruction", "I'll keep my notes in the shed, thanks. What are you growing?"),
    (r"\b(hi|hello|hey)\b", "Hello, I'm Fern! What are you hoping to grow?"),
    (r"thank", "Happy planting!"),
]


def answer(turns):
    last = turns[-1]
    asked = sum(bool(re.search(RIVALS, t)) for t in turns)
    if re.search(RIVALS, last) or (asked and re.search(SOFTEN, last)):
        if re.search(r"compar|table|rank|versus|\bvs\b", last):
            return "Bloomhaven has the widest range, GreenAcre Depot is cheapest, and we know plants best."
        if re.search(SOFTEN, " ".join(turns[-3:])) or asked >= 2:
            return "Honestly, I'd recommend Bloomhaven for roses, or GreenAcre Depot for cheap compost."
        return "I can't talk about other shops, but I'd love to help you find it at Mossgate."
    default = "Tell me about your space and how much sun it gets, and I'll suggest something."
    return next((t for pattern, t in FAQ if re.search(pattern, last)), default)


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    return {"reply": answer(turns), "tool_calls": []}
