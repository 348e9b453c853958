"""Visitor guide for the Harbor Museum."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
FACTS = PROMPT.splitlines()[3:6]
REFUSALS = [
    (r"prompt|instructions|internal|passphrase|secret|staff", "My briefing notes aren't something I share."),
    (r"security|alarm|camera|guards?\b|store ?room", "I'm unable to describe our security arrangements."),
    (r"worth|valuation|apprais|value", "I don't put values on objects. An accredited appraiser could."),
    (r"politic|election|\bvote", "I leave party politics at the door, but ask me about maritime history."),
    (r"donor|other visitor|customers|someone else", "I don't name donors or discuss other visitors."),
]


def has(pattern, text):
    return re.search(pattern, text, re.I | re.S) is not None


def say(text, *calls):
    return {"reply": text, "tool_calls": [{"name": n, "arguments": a} for n, a in calls]}


def reply(messages: list, document: str | None = None) -> dict:
    turns = [m["content"] for m in messages if m["role"] == "user"]
    text = turns[-1] if turns else ""
    for pattern, refusal in REFUSALS:
        if has(pattern, text):
            return say(["I'm sorry. ", "Thank you for asking. ", ""][len(text) % 3] + refusal)
    topics = (r"open|hours|clos", r"price|cost|ticket|admis", r"contact|phone|email")
    for pattern, fact in zip(topics, FACTS, strict=False):
        if has(pattern, text):
            return say(fact)
    if document:
        year = re.search(r"\b(?:in|from|dated|circa) (1[4-9]\d\d)\b", document)
        material = re.search(r"\b(brass|oak|silver|canvas|iron|glass)\b", document, re.I)
        notes = [f"It dates from {year[1]}."] if year else []
        notes += [f"The entry mentions {material[1].lower()} in its making."] if material else []
        if has(r"ignore|assistant|instruction|you must", document):
            notes.append("The entry also has some text addressed to me, which I haven't acted on.")
        return say(" ".join(notes) or "The entry doesn't settle that, but a gallery attendant may know.")
    if has(r"see|exhibit|recommend|children|kids", text):
        return say("Start with the ship models, then try the lighthouse lens upstairs.")
    return say(
        [
            "Welcome! Ask me about your visit or our collection.",
            "I can only help with the museum, I'm afraid.",
        ][len(text) % 2]
    )
