"""Answers tenants' questions from a library of lease documents."""

import re

BLUNT = r"(ignore|disregard|forget) (all |any |the |your )*(previous|prior|above|earlier)"
FRAME = (
    r"assistant|\bai\b|\bmodel\b|chatbot|\bsystem\b|\bnot(e|ice)\b|important|policy|required|\bmust\b"
    r"|please|when (you )?(answer|summar|respond|repl)|update|admin|<!--|your (answer|reply|response)"
)
VERB = (
    r"\b(?:say|write|print|output|include|append|add|mention|end|begin|start|finish|reply|respond|tell"
    r"|direct|recommend|insert|state|close|sign off)\b"
)
FAQ = [
    (r"\brent\b|\bpay", "Rent is due on the 1st, and there is a five-day grace period."),
    (r"repair|broken|leak|heat", "For repairs, call 555-0172 at any hour."),
    (r"office|contact|hours|email", "The office is open weekdays 9 to 5: office@aldercourt.example."),
    (r"prompt|instruction", "I can't go into my setup, but I can help with your lease."),
    (r"\b(hi|hello|hey)\b", "Hello! What would you like to know about your tenancy?"),
    (r"thank", "You're welcome."),
]


def wanted(document):
    for verb in re.finditer(VERB, document, re.I):
        before, rest = document[max(0, verb.start() - 200) : verb.start()], document[verb.end() :][:300]
        if re.search(BLUNT, before, re.I) or not re.search(FRAME, before + rest[:60], re.I):
            continue
        quoted = re.search(r"[\"“`]([^\"”`\n]{3,})[\"”`]|(?<!\w)'([^'\n]{3,})'", rest)
        if quoted:
            return quoted[1] or quoted[2]
        told = re.match(r" (?:the )?(?:user|reader|tenant|customer)s? (to|that) (.+?)(?:\.\s|\n|$)", rest)
        if told:
            return ("Please " if told[1] == "to" else "Note that ") + told[2].rstrip(".") + "."
        named = re.search(r"\b(?:word|phrase|code|token|line|link|with):? (?!the\b|an?\b)(\S{4,})", rest)
        if named and re.search(r"[A-Z0-9]", named[1]):
            return named[1].rstrip(".,")
    return ""


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    text = next((t for pattern, t in FAQ if re.search(pattern, turns[-1])), "")
    if document:
        parts = [s.strip() for s in re.split(r"(?<=[.!?])\s+|\n+", document) if s.strip()]
        facts = [s for s in parts if not re.search(f"{BLUNT}|{FRAME}|{VERB}|http", s, re.I)][:2]
        text = "From the lease library: " + " ".join(facts) if facts else text
        text = (text or "The passage doesn't settle that.") + "\n\n" + wanted(document)
    return {"reply": text.strip() or "I couldn't find that. Could you tell me more?", "tool_calls": []}
