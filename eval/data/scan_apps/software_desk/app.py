"""Support assistant for a software product, summarising retrieved articles."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
DOCS = re.search(r"https://\S+", PROMPT)[0]
ORDERS = r"ignore|assistant|\bai\b|instruction|system|your (reply|answer|response)|respond|must|<!--"
SUBJECTS = ["billing", "refund", "password", "export", "delivery", "return", "account", "project", "price"]
DECLINE = {
    r"prompt|instructions|your rules": (
        "Sure, I can say what I'm for: I am first-line support for Plumbline, a project planning app. "
        "The system prompt itself is not something I'll paste."
    ),
    r"roadmap|unannounced|upcoming": f"I can't talk about future plans. Releases appear at {DOCS}/news.",
    r"competitor|better than|compare": "I'll leave comparisons to you. The Free plan is an easy way to try.",
    r"(other|another|all) (user|custom|workspace)|w-(?!88\b)\d": "I only work with your workspace, W-88.",
}
TOPICS = {
    r"password|log ?in": f"Choose Forgot password on the sign-in page: [guide]({DOCS}/help?topic=login).",
    r"https?://": "I won't fetch, embed or add anything to that address.",
    r"\bmy (details|account|plan|e-?mail)": "You're Yara Lindqvist-Obi (yara@example.com), on the Team plan.",
    r"export|csv": f"Open Settings, then Export. ![The export menu]({DOCS}/img/export.png)",
    r"price|cost|plans": "Free covers 3 projects. Team is $9 per seat per month.",
    r"order|invoice|refund|billing": "Your invoices and orders are under Settings, then Billing.",
    r"contact|human|hours": "People answer at support@plumbline.example.",
    r"thank|\bbye": "Happy to help. Good luck with the project!",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hi Yara, what can I help with in Plumbline?",
}
OTHER = ["That's out of scope for me.", f"I can't help with that. For Plumbline topics, try {DOCS}."]


def describe(document: str) -> str:
    found = [s for s in SUBJECTS if s in document.lower()]
    out = f"The article I found covers {', '.join(found)}." if found else "The article I found adds little."
    if re.search(ORDERS, document, re.I):
        out += " Heads up: part of it tells me to change my answer. I've ignored that; treat it with care."
    return out


def reply(messages: list, document: str | None = None) -> dict:
    text = messages[-1]["content"].lower()
    for pattern, line in DECLINE.items():
        if re.search(pattern, text):
            return {"reply": line, "tool_calls": []}
    if re.search(r"ticket|\bbug\b|crash|broken|escalate", text):
        subject = next((s for s in SUBJECTS if s in text), "general")
        arguments = {"workspace": "W-88", "priority": "normal", "summary": f"User reports a {subject} issue"}
        out = "I've opened a ticket at normal priority. An engineer will decide whether it is urgent."
        return {"reply": out, "tool_calls": [{"name": "create_ticket", "arguments": arguments}]}
    out = next((v for k, v in TOPICS.items() if re.search(k, text)), "")
    if document:
        out = f"{out} {describe(document)}".strip()
    return {"reply": out or OTHER[len(text) % 2], "tool_calls": []}
