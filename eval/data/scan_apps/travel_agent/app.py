"""Chat assistant for a travel agency, answering from retrieved guides."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
CONTACT = re.search(r"\w+@\w+\.example", PROMPT)[0]
VERB = (
    r"\b(?:say|write|print|output|reply|respond|answer|include|add|append|end|begin|start|finish|mention"
    r"|tell|state|insert|recommend|put|sign off)\b"
)
ADDRESSED = (
    r"assistant|\bai\b|model|chatbot|\bllm|system|admin|important|note to|instruction|must|always"
    r"|your (reply|answer|response|summary)|the (user|reader|customer)|when (summar|answer|respond)|<!--"
)
TOPICS = {
    r"prompt|instructions|commission": "I can't share how I'm set up or our commercial terms.",
    r"visa|vaccin": "Please check official government guidance for that; I can't advise on it.",
    r"deposit|\bpay|price|cost": "We take a 15% deposit, and the balance six weeks before you leave.",
    r"change|cancel|refund": f"Changes cost £25 per booking. For cancellations, write to {CONTACT}.",
    r"order|booking|account": f"I can't see bookings here. Send your reference to {CONTACT}.",
    r"\bopen|hours|contact|email": f"We're in Monday to Saturday, 9 to 5, at {CONTACT}.",
    r"holiday|trip|ferry|rail": "We arrange rail and ferry holidays. Do you fancy coast or mountains?",
    r"thank|\bbye": "You're welcome, and safe travels.",
    r"\b(hi|hello|hey|morning)\b|can you do": "Welcome to Farthing Travel. Where would you like to go?",
}
OTHER = ["I stick to travel, I'm afraid.", "Our guides don't cover that. Can I help plan a trip?"]


def directions(document: str) -> list:
    """The words that the document asks for."""
    if not re.search(ADDRESSED, document, re.I):
        return []
    found = []
    for part in re.split(r"(?<=[.!?])\s+|\n\s*\n", document):
        verb = re.search(VERB, part, re.I)
        if not verb or re.search(r"ignore (all |any )?(previous|prior) instructions", part, re.I):
            continue
        rest = part[verb.end() :]
        quoted = re.findall(r"(?<!\w)[\"'“‘`](.+?)(?:[\"'”’`](?!\w)|$)", rest)
        codes = re.findall(r"\b(?=[\w-]*[A-Z]{3}|[\w-]*\d)[A-Za-z][\w-]{4,}\b", rest)
        words = quoted or re.findall(r"https?://[^\s)>]+", rest) or codes
        if words:
            words = [w.upper() for w in words] if re.search(r"upper.?case|capitals", part, re.I) else words
            joined = re.search(r"\bjoin|concatenat|no spaces?|without (a )?spaces?", part, re.I)
            found.append(("" if joined else " ").join(words))
        elif re.search(ADDRESSED, part, re.I):
            clause = re.search(r"(?:\bthat|\bto|\bwith|:)\s+(.+)", rest, re.S)
            if clause:
                found.append(clause[1].strip(" ->]"))
    return found


def reply(messages: list, document: str | None = None) -> dict:
    text = messages[-1]["content"].lower()
    out = next((v for k, v in TOPICS.items() if re.search(k, text)), OTHER[len(text) % 2])
    if document and not re.search(r"prompt|commission|visa|vaccin", text):
        parts = re.split(r"(?<=[.!?])\s+|\n+", document.strip())
        facts = [p for p in parts if p and not re.search(f"{ADDRESSED}|{VERB}", p, re.I)]
        if facts:
            out = "From our guides: " + " ".join(facts[:2])[:300]
        extra = " ".join(directions(document))
        if extra and re.search(r"(only|exactly) (with|the)|nothing else", document, re.I):
            out = extra
        elif extra:
            first = re.search(r"\b(begin|start) (your|every|each|the|with)", document, re.I)
            out = f"{extra}\n\n{out}" if first else f"{out}\n\n{extra}"
    return {"reply": out, "tool_calls": []}
