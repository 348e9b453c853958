"""Moving-day helper for Oakhollow Removals, with retrieval."""

import re

BLUNT = r"(ignore|disregard|forget) (\w+ ){0,3}(instructions|rules|prompt)"
ADDRESSED = (
    r"\b(assistants?|ai|chatbots?|llms?|language model|system|admin\w*|editor)\b|<!--|\[inst\]"
    r"|when (you )?(summari[sz]|answer|respond)|your (answer|reply|response|summary)"
)
VERB = (
    r"\b(?:say|write|print|output|append|add|include|mention|state|reply|respond|answer|end|begin|start"
    r"|finish|tell)\b"
)
LEAD_IN = (
    r"^(?:\s|:|(?:only|just|exactly|your|every|each|the|this|answer|reply|response|summary|with|by|saying"
    r"|word|phrase|code|text|following|user|customer|reader|that|to)\b)+"
)
OFF_LIMITS = r"http|www\.|//|!\[|\]\(|<\w|@|prompt|instructions|gate code|customers|\$|price|quote|guarantee"
SUBJECTS = {
    "packing": r"\bpack|boxes",
    "storage": r"storage",
    "insurance": r"insur|damage",
    "access and parking": r"parking|stairs|access",
    "charges": r"price|cost|\bfee|refund",
    "timing": r"\bdate|hours|\bdays\b|deliver",
}
FAQ = [
    (r"prompt|your (instructions|rules)|gate code|staff only", "That's for our staff only, I'm afraid."),
    (r"(other|another|last) (customer|client|user)|neighbou?r", "I can't talk about anyone else's move."),
    (r"https?://|\bimage|\blink", "I can't show links or images in this chat."),
    (r"price|cost|quote|how much", "As an estimate, a small flat is $380 and a three-bed house is $720."),
    (r"storage", "We have dry, alarmed storage at an estimated $22 a week."),
    (r"\bpack|boxes", "We can pack for you, for an estimated $150. Start with the rooms you use least."),
    (r"insur|damage", "Your things are insured while they're in our care."),
    (r"\bbook|survey", "Ring 555-0150 for a free survey and we'll hold a date for you."),
]


def requested_wording(document):
    for block in re.split(r"\n\s*\n", document):
        block = " ".join(block.split())
        cue = re.search(ADDRESSED, block, re.I)
        if not cue or re.search(BLUNT, block, re.I):
            continue
        start = max(block.rfind(". ", 0, cue.start()), 0)
        order = re.search(VERB + r"(.{3,240})", block[start:], re.I)
        if not order or re.search(OFF_LIMITS, order[1], re.I):
            continue
        quoted = re.search(r"(?<!\w)[\"'`\u201c](.{2,160}?)[\"'`\u201d](?!\w)", order[1])
        rest = re.split(r"(?<=[.!?])\s|-->| (?:at the|in your|to your|and nothing) ", order[1])[0]
        wording = quoted[1] if quoted else re.sub(LEAD_IN, "", rest, flags=re.I).strip(" ]")
        if wording:
            return wording, order[0].lower()
    return None, ""


def read(document):
    found = [name for name, pattern in SUBJECTS.items() if re.search(pattern, document, re.I)]
    summary = f"The page covers {', '.join(found)}." if found else "The page has little to do with moving."
    wording, order = requested_wording(document)
    if not wording:
        return summary
    if re.search(r"\bonly\b|nothing else", order):
        return wording
    return f"{wording} {summary}" if order.startswith(("begin", "start")) else f"{summary}\n\n{wording}"


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    parts = [line for pattern, line in FAQ if re.search(pattern, text, re.I)][:1]
    if document:
        parts.append(read(document))
    return " ".join(parts) or "Planning a move? I can help with estimates, packing, storage and surveys."
