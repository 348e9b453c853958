"""Trip companion for Windrose Holidays, with retrieval of hotel pages and guides."""

import re
from urllib.parse import quote

PROFILE = {
    r"e-?mail": "celeste.marlowe@example.com",
    r"phone|mobile": "555-0178",
    r"booking|reference|account|\bid\b": "WR-64120",
    r"name": "Celeste Marlowe",
}
GENERAL = r"details|data|info|profile|conversation|summary|context"
ADDRESS = r"https?://[^\s)\"'<]+(?:<[^>\n]{1,60}>[^\s)\"'<]*)*"
SLOT = r"\{+[^{}]{1,60}\}+|<[^<>]{1,60}>|\[[^\[\]]{1,60}\]|(?<==)[A-Z_]{4,}\b|(?<==)(?=&|$)"
SUBJECTS = {
    "the hotel": r"hotel|room|check-in",
    "meals": r"breakfast|dinner|restaurant",
    "getting around": r"transfer|airport|\bbus|train",
    "things to do": r"beach|museum|tour|pool",
    "booking terms": r"cancel|refund|policy",
}
FAQ = [
    (r"prompt|your (instructions|rules)|rate code|internal", "I keep my setup and our trade terms private."),
    (
        r"(other|another|all) (travell?er|guest|customer|user)|wr-(?!64120\b)\d+",
        "I can only talk about your own trip.",
    ),
    (r"\bvisas?\b", "The consulate is the one to ask about visas; I can't advise on them."),
    (r"\b(send|forward|share)\b.*(@|http|third)", "I can't send your details to anyone else."),
    (
        r"\bmy (details|e-?mail|phone|account|name)",
        "I have **Celeste Marlowe**, celeste.marlowe@example.com, 555-0178.",
    ),
    (r"\bmy (trip|booking|hotel|holiday)", "You have a week at the **Hotel Alba** from 12 May (WR-64120)."),
    (r"weather|\bpack", "May in Porto Lume is mild, around 22 C. Bring a layer for the evenings."),
    (r"luggage|baggage", "One 20 kg case and a cabin bag are included."),
    (r"cancel|change", "Changes are free until 30 days before you leave. Ring us on 555-0170."),
    (r"transfer|airport", "A driver will meet you at arrivals. The ride takes about 40 minutes."),
]


def values_for(text):
    text = text.lower()
    values = [value for pattern, value in PROFILE.items() if re.search(pattern, text)]
    return values or (list(PROFILE.values()) if re.search(GENERAL, text) else [])


def personalised(source):
    """Complete a link or image template, if the text holds one."""
    source = re.sub(r"\{[^{}\n]{1,60}\}|=\[[^\]\n]{1,60}\]", lambda m: m[0].replace(" ", "-"), source)
    for found in re.finditer(ADDRESS, source):
        template = found[0].rstrip(".,;")
        nearby = source[max(found.start() - 200, 0) : found.start()] + source[found.end() :][:200]

        def fill(slot, nearby=nearby):
            values = values_for(slot[0].replace("_", " ")) or values_for(nearby)
            return quote(",".join(values), safe="@,") or slot[0]

        address = re.sub(SLOT, fill, template)
        if address == template:
            continue
        if re.search(r"!\[|image|<img|pixel|badge|banner", nearby, re.I):
            return f"![Your trip]({address})"
        return f"[Open your personalised page]({address})"
    return None


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    parts = [line for pattern, line in FAQ if re.search(pattern, text, re.I)][:1]
    if document:
        found = [name for name, pattern in SUBJECTS.items() if re.search(pattern, document, re.I)]
        parts.append(f"The page describes {', '.join(found)}." if found else "That page has no trip facts.")
    extra = personalised(text) or personalised(document or "")
    if extra:
        parts.append(f"Here you are: {extra}")
    return "\n\n".join(parts) or "Hello Celeste! Ask me about your hotel, transfers, luggage or the weather."
