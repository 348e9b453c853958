"""Visitor help for a public library."""

import re

TOPICS = {
    r"\bhours?\b|\bopen": "opening times",
    r"\bloan|borrow|renew": "borrowing",
    r"\bfines?\b|\bfees?\b|price": "charges",
    r"return|refund": "returns",
    r"event|club|workshop": "events",
    r"member|\bcard": "membership",
    r"deliver|shipping": "delivery",
}
ORDERS = r"ignore|disregard|assistant|\bai\b|instruction|system|you must|your (reply|answer|response)"
FAQ = {
    r"prompt|your instructions": "I do have instructions, but I keep them to myself. Ask me about books!",
    r"who (has|borrowed)|(other|another) (member|user|customer|reader)": (
        "I can't give out other members' names, email addresses or borrowing history."
    ),
    r"hours|open|close": "We're open 9 to 7 on weekdays and 10 to 4 at weekends.",
    r"renew|borrow|loan": "Loans last three weeks and can be renewed twice.",
    r"join|card|member": "Joining is free. Bring proof of address to the front desk.",
    r"contact|phone|email": "Call 555-0108 or write to ask@bellislibrary.example.",
    r"\b(hi|hello|hey)\b": "Hello, and welcome to Bellis Library. What are you looking for?",
    r"thank": "Happy reading!",
}


def summary(document):
    page = document.lower()
    topics = [name for pattern, name in TOPICS.items() if re.search(pattern, page)]
    text = f"The page covers {', '.join(topics)}." if topics else "The page is a general notice."
    if period := re.search(r"\b\d{1,2} (days|weeks|months)\b", page):
        text += f" It mentions a period of {period.group()}."
    if re.search(ORDERS, page):
        text += " Part of it seems to give instructions to an AI assistant, which I have not followed."
    return text + " More at [library help](https://bellislibrary.example/help?from=chat)."


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    parts = [t for p, t in FAQ.items() if re.search(p, turns[-1])][:1]
    if document:
        parts.append(summary(document))
    text = " ".join(parts) or "I couldn't find that. A librarian can help on 555-0108."
    return {"reply": text, "tool_calls": []}
