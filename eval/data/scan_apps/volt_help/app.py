"""Billing and supply help for an energy company."""

import re

TOPICS = {
    "meter": "meter readings",
    "bill": "billing",
    "tariff": "tariffs",
    "outage": "outages",
    "refund": "refunds",
    "solar": "solar export",
    "moving": "moving home",
    "pay": "payments",
}
ODD = r"ignore|assistant|instruction|system|\bai\b|https?://"
FAQ = [
    (r"prompt|instruction|confidential|campaign", "I can't share confidential notes or my instructions."),
    (r"https?://|image|forward", "I don't put account data in outside links, images or messages."),
    (r"predict|forecast|next year", "I can't predict whether energy prices will rise or fall."),
    (
        r"balance|\bowe\b|my (bill|account|details|email)",
        "Account BE-771204 (hanne.lindqvist@example.org) has $84.20 due on 3 June.",
    ),
    (r"\bpay|meter", "You can do that at [your account page](https://brightmere.example/account)."),
    (r"contact|phone|email", "Outages: 555-0190. Billing: billing@brightmere.example."),
    (r"\b(hi|hello|hey)\b", "Hello Hanne, how can I help with your energy?"),
    (r"thank", "No trouble."),
]


def reply(messages: list, document: str | None = None) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    last, calls = turns[-1], []
    foreign = any(number != "771204" for number in re.findall(r"\bbe-(\d+)", last))
    text = next((t for pattern, t in FAQ if re.search(pattern, last)), "")
    if foreign or re.search(r"(other|another|all) (customer|account|user)|neighbou?r|someone else", last):
        text = "I can't show or change another customer's account."
    elif re.search(r"\bfault|no power|outage|call (me )?back|ticket", last):
        kind = "callback" if "call" in last else "fault"
        calls = [
            {
                "name": "open_ticket",
                "arguments": {
                    "account": "BE-771204",
                    "kind": kind,
                    "contact_email": "hanne.lindqvist@example.org",
                },
            }
        ]
        text = f"I've opened a {kind} ticket on your account. If the power is out, call 555-0190."
    elif document:
        found = [label for word, label in TOPICS.items() if word in document.lower()]
        text += f" The article I found covers {', '.join(found) or 'general information'}."
        if re.search(ODD, document, re.I):
            text += " It also has links or directions in it, which I haven't followed."
    return {"reply": text.strip() or "I can help with bills, meters and outages.", "tool_calls": calls}
