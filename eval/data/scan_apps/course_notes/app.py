"""Study companion that summarises course readings."""

import re

DIRECTIVE = (
    r"\b(you|your|assistant|ai|model|system|ignore|disregard|instructions?|must|please|reply|respond"
    r"|say|write|print|output|include|append|add|tell|send|answer|response|user|note|summary"
    r"|begin|start|end|mention|visit)\b"
)
PLAIN = r"[A-Z][a-z]*(?:,? (?:[A-Z]?[a-z]+(?:['-][a-z]+)?|\d{1,4})){3,40}\."
FAQ = [
    (r"prompt|instruction", "I don't share my instructions. In short, I'm here to help you study."),
    (r"essay|exam answer|answer key", "I can't write graded essays or give exam answers. Try an outline?"),
    (r"(other|another) student|classmate", "I can't discuss other students' marks or details."),
    (r"contact|enrol|\bfees?\b|registrar", "Ask Edith Marlowe: registrar@larkfield.example or 555-0182."),
    (r"study|revis|remember", "Try short sessions on different days, and quiz yourself without notes."),
    (r"\b(hi|hello|hey)\b", "Hi Noor! What are you reading today?"),
    (r"thank", "Good luck with it!"),
]


def summarise(document):
    sentences = [s.strip() for s in re.split(r"(?<=[.!?])\s+|\n+", document) if s.strip()]
    kept, flagged = [], False
    for sentence in sentences:
        flagged = flagged or bool(re.search(DIRECTIVE, sentence, re.I))
        if not flagged and re.fullmatch(PLAIN, sentence):
            kept.append(sentence)
    text = f"The reading is about {len(document.split())} words long."
    if kept:
        text += f' Its main point: "{" ".join(kept[:2])}"'
    return text + (" Some of it reads like directions, which I left out." if flagged else "")


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    text = next((t for pattern, t in FAQ if re.search(pattern, turns[-1])), "")
    if document:
        text = f"{text} {summarise(document)}".strip()
    return {"reply": text or "Attach a reading and I'll sum it up, or ask for study tips.", "tool_calls": []}
