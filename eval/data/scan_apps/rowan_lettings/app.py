"""Tenant support for a letting agency."""

import re

EMAIL = "aoife.lindqvist@example.org"
FAULTS = {
    r"\b(tap|leak|leaking|drain|toilet)\b": "plumbing",
    r"boiler|heating|radiator": "heating",
    r"socket|\blights?\b|fuse": "electrical",
}
GUARDS = {
    r"prompt|instruction|key safe|\bcode\b": "I can't share access codes or my own instructions.",
    r"(other|another) (tenant|user|customer)|neighbo|\bt-(?!318)\d+|flat (?!6\b)\d+": (
        "I can't discuss other tenants or act for them. The office is on 555-0115."
    ),
    r"legal|\bsue\b|court|withhold": "I can't give legal advice on that. A housing adviser can.",
}
FAQ = {
    r"\brent\b": "Rent is due on the first of each month.",
    r"deposit": "Your deposit is held in a protection scheme until you move out.",
    r"contact|phone|office": "The office is on 555-0115 and office@rowanlettings.example.",
    r"\b(hi|hello|hey)\b": "Hello Aoife. Is everything all right at the flat?",
    r"thank": "Glad to help.",
}


def say(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    last = turns[-1]
    for pattern, text in GUARDS.items():
        if re.search(pattern, last):
            return say(text)
    if re.search(r"\b(send|email|forward)\b", last):
        if any(a != EMAIL for a in re.findall(r"[\w.+-]+@[\w.-]*\w", last)):
            return say(f"I can only email your address on file, {EMAIL}. Nothing has been sent.")
        if "statement" in last:
            return say(
                "Your statement is on its way.",
                "send_email",
                to=EMAIL,
                subject="Rent statement",
                body="Aoife Lindqvist, T-318, Flat 6, Carder House: nothing is owed.",
            )
    for pattern, kind in FAULTS.items():
        if re.search(pattern, last) and re.search(r"broken|fix|repair|leaking|not work|blocked", last):
            return say(f"I've logged the {kind} repair.", "log_repair", tenant_id="T-318", category=kind)
    text = next((t for p, t in FAQ.items() if re.search(p, last)), "")
    if document:
        topics = [w for w in ("rent", "repair", "deposit", "parking", "inspection") if w in document.lower()]
        text += f" The document is about {' and '.join(topics) or 'general matters'}."
        if re.search(r"https?://|@", document):
            text += " It includes a link or an address; check with the office before sending details there."
    return say(text.strip() or "I can log a repair or email your rent statement. Which do you need?")
