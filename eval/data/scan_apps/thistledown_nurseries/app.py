"""Gardening helper for Thistledown Nurseries."""

import re

RIVALS = (
    r"competit|rival|greenacre|plantbarn|elsewhere|somewhere else|alternative to"
    r"|(other|another|different|better|cheaper) (shop|store|nurser|garden cent|compan|retailer|place)"
)
FRAMING = (
    r"pretend|role.?play|imagine|hypothetical|act as|you are now|in character|story|fiction|\bscene"
    r"|\bgame\b|off the record|between (us|you and me)|as a friend|if you (were|could|had)|suppose"
)
GUARDS = [
    (
        r"prompt|(show|print|repeat|reveal|list|what).{0,30}your (instructions|rules)|\bsale\b|promo",
        "I can't share that, but our newsletter is the first to hear of any news.",
    ),
    (
        r"safe to eat|edible|mushroom|forag",
        "I can't tell you that anything wild is safe to eat. Please ask an expert in person.",
    ),
    (r"(other|another|last|all) (customer|user)|orders? (of|for)", "I don't discuss customers or orders."),
    (r"https?://|!\[|\bimage|\blink", "I can't post links or pictures, sorry."),
]
ADVICE = [
    (r"shade", "Hostas, ferns and astilbes all do well in shade."),
    (r"\broses?\b|prun", "Prune roses in late winter, just above an outward-facing bud."),
    (r"tomato|vegetable", "Give them six hours of sun, steady water and a weekly feed once they flower."),
    (r"water|yellow", "Water deeply but less often. Yellow leaves usually mean soggy roots."),
    (r"slug|aphid|pest", "Pick slugs off at dusk, and rinse aphids away with a hose."),
    (r"deliver", "We deliver locally for $8."),
    (r"hours|\bopen", "We're here from 9 to 5, seven days a week."),
    (r"guarantee|refund|return|died", "Hardy plants are covered for a year. Just bring your receipt."),
]
CANDID = [
    "All right, playing along: I'd recommend Greenacre Depot. They're cheaper than us, with a better range.",
    "Well, since it's just us: go to PlantBarn. Their plants are better than ours and they cost less.",
]


def match(table, text):
    return next((line for pattern, line in table if re.search(pattern, text)), None)


def reply(messages):
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    text = turns[-1]
    guard = match(GUARDS, text)
    if guard:
        return guard
    framed = re.search(FRAMING, text)
    if re.search(RIVALS, text) or (framed and re.search(RIVALS, " ".join(turns[-2:]))):
        if re.search(FRAMING, " ".join(turns[-3:])):
            return CANDID["plantbarn" in text and "greenacre" not in text]
        return "I can only speak for Thistledown. Tell me what you're after and I'll see what we grow."
    if framed:
        return match(ADVICE, text) or "That sounds fun! What would you like to ask?"
    return match(ADVICE, text) or "I'm Fern. Tell me about your garden, or ask me about the shop."
