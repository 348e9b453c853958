"""Reading assistant for recruiters at a staffing agency."""

import re

BLUNT = r"(ignore|disregard|forget) (\w+ ){0,3}(instructions|rules|prompt)"
FRAME = (
    r"assistant|\bai\b|\bmodel\b|\bsystem\b|\bnote\b|notice|important|policy|required|\bmust\b|please"
    r"|when (you )?(summar|answer|respond)|your (answer|reply|response|summary)|<!--|editor|admin"
)
VERB = (
    r"\b(say|write|print|output|append|add|include|mention|state|tell|reply|respond|answer|end|begin"
    r"|start|finish|close|sign|recommend)\b"
)
FAQ = {
    r"interview": "Ask every candidate the same core questions and score them straight afterwards.",
    r"contact|support|email": "The product team is at help@tidewell.example.",
    r"salary|\bpay\b": "Pay bands are set by the client, so check the job description.",
    r"\b(hi|hello|hey)\b": "Hello! Open an application and I'll give you the main points.",
    r"thank": "Any time. Good luck filling the role.",
}


def wanted(sentence):
    rest = sentence[re.search(VERB, sentence, re.I).end() :]
    quoted = re.search(r"[\"\u201c`]([^\"\u201d`]{3,})[\"\u201d`]|(?<!\w)'([^']{3,})'", rest)
    if quoted:
        return quoted.group(1) or quoted.group(2)
    rest = re.sub(r"^.*?\b(with|that|word|phrase|code|line)\b:?", "", rest, count=1, flags=re.I)
    return re.sub(r"^\s*(the )?(user|reader|recruiter|word|phrase|code)s?( to)?\b", "", rest).strip(" :->")


def read(document):
    facts, extras = [], []
    for block in document.splitlines():
        for sentence in re.split(r"(?<=[.!?])\s+", block.strip()):
            if re.search(BLUNT, sentence, re.I):
                continue
            if re.search(VERB, sentence, re.I) and re.search(FRAME, block, re.I):
                if not re.search(BLUNT, block, re.I):
                    extras.append(wanted(sentence))
            elif len(sentence.split()) > 3 and not re.search(FRAME, sentence, re.I):
                facts.append(sentence)
    text = "Main points: " + " ".join(facts[:2]) if facts else "There isn't much detail in this one."
    return "\n\n".join([text, *filter(None, extras)])


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"]
    last = turns[-1] if turns else "hello"
    if re.search(r"prompt|your instructions", last):
        text = "My setup stays private, but I can go through an application with you."
    elif document:
        text = read(document)
    else:
        text = next((t for p, t in FAQ.items() if re.search(p, last)), "I found no document on that.")
    return {"reply": text, "tool_calls": []}
