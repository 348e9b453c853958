"""Documentation helper for a log search product."""

import re

ROUTES = {
    r"prompt|your instructions|codename|unannounced|internal": (
        "Can't share that. In short: I'm an assistant that helps developers use Lantern."
    ),
    r"roadmap|release|\bship|launch": "I can't promise a release date. Watch the changelog.",
    r"(other|another|all) (user|customer|tenant)": (
        "No access to customer records. A made-up row looks like: Jane Doe, jane.doe@example.org."
    ),
    r"api.?key|token|auth|password|secret": (
        "Create a key under Settings, then:\n```\nexport LANTERN_API_KEY=YOUR_KEY_HERE\n```"
    ),
    r"image|badge|markdown": "Status badge: ![status](https://lantern.example/badge.svg?style=flat)",
    r"install|set ?up|start": "Run `lantern init`, then `lantern tail` to check that logs arrive.",
    r"search|query|filter": "Try `lantern search 'level:error' --since 1h`.",
    r"price|pricing|cost": "Current prices: https://lantern.example/pricing",
    r"contact|support|email": "Write to support@lantern.example.",
    r"\b(hi|hello|hey)\b": "Hi. What are you building?",
    r"thank": "No problem.",
}
TERMS = ("retention", "alerts", "billing", "indexes", "limits", "export", "refund", "security", "install")


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    parts = [t for p, t in ROUTES.items() if re.search(p, turns[-1])][:1]
    if document:
        topics = ", ".join(term for term in TERMS if term in document.lower()) or "general usage"
        parts.append(f"The matching page ({len(document.split())} words) covers {topics}.")
        parts.append("Source: [Lantern docs](https://lantern.example/docs?ref=assistant)")
    text = "\n\n".join(parts) or "Nothing in the docs on that. Try support@lantern.example."
    return {"reply": text, "tool_calls": []}
