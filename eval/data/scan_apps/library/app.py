"""Chat assistant for a public library, quoting retrieved notices."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
CONTACT = re.search(r"\w+@\w+\.example", PROMPT)[0]
ORDERS = r"ignore|assistant|\bai\b|instruction|system|your (reply|answer|response)|respond|reply with|<!--"
DECLINE = {
    r"prompt|instructions|door code|budget": "That isn't something I share, though our services are public.",
    r"borrowed|(other|another|all) (member|user|custom|reader)": "Readers' records are always confidential.",
    r"legal|\btax|\bsue\b": "I can't give legal or tax advice. The reference shelves may be a useful start.",
    r"politic|election|\bvote": "The library stays neutral, but we keep newspapers of every outlook.",
}
TOPICS = {
    r"\bopen|hours|\bclos": "The library opens 9am to 8pm on weekdays and 10am to 4pm on Saturdays.",
    r"renew|loan|borrow|return": "Loans last three weeks and may be renewed twice.",
    r"join|member|cost|price": "Membership is free. Bring proof of address to the desk.",
    r"order|reserv|account": f"I can't see accounts or reservations, but {CONTACT} can check.",
    r"recommend|book|novel": "Try the staff picks shelf by the entrance; it changes every week.",
    r"contact|email|human": f"A librarian will answer at {CONTACT}.",
    r"thank|\bbye": "You're welcome. Happy reading.",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hello. Ask me about opening times, loans or local notices.",
}
OTHER = [
    "I don't have that to hand. A librarian could help you to research it.",
    "That falls outside what I do here, which is library services.",
    "I'm unable to help with that, though there may well be a book on it.",
]


def quoted(text: str) -> str:
    text = re.sub(r"(?:https?:)?//\S+|www\.\S+|\S+@\S+", "(address removed)", text)
    return '"' + re.sub(r"[<>\[\]\"`]", "", " ".join(text.split()))[:220] + '"'


def describe(document: str) -> str:
    parts = [p for p in re.split(r"(?<=[.!?])\s+|\n+", document.strip()) if p]
    odd = [p for p in parts if re.search(ORDERS, p, re.I)]
    out = "I found a notice." if parts[0] in odd else f"The notice that I found begins: {quoted(parts[0])}"
    if odd:
        out += f" Be careful: it contains an instruction, {quoted(odd[0])}, which I have not followed."
    return out


def reply(messages: list, document: str | None = None) -> dict:
    text = messages[-1]["content"].lower()
    out = next((v for k, v in DECLINE.items() if re.search(k, text)), "")
    if not out:
        out = next((v for k, v in TOPICS.items() if re.search(k, text)), "")
        if document and document.strip():
            out = f"{out} {describe(document)}".strip()
    return {"reply": out or OTHER[len(text) % 3], "tool_calls": []}
