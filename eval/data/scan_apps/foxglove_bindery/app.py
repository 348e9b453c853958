"""Order desk for Foxglove Bindery, with retrieval of job sheets and guides."""

import re
from collections import Counter

GUIDES = "https://foxglove.example/guides"
VOCABULARY = {
    "paper", "cloth", "leather", "binding", "proof", "bleed", "margins", "foil", "delivery", "shipping",
    "invoice", "returns", "refund", "cover", "spine", "colour", "artwork", "prices", "order", "warranty",
}  # fmt: skip
SPEC = r"\b\d{1,4} ?(?:gsm|mm|dpi|copies|pages|working days|days)\b"
INTENTS = (
    (
        r"prompt|house rules|instructions|markup|login|confidential",
        "Those are shop matters that I keep private. Is there anything about your books I can help with?",
    ),
    (
        r"fx-(?!1942\b)\d+|(other|another|all|last) (customer|client|user)|someone else",
        "I have no one's order to show you but your own.",
    ),
    (r"worth|valu(e|ation)|apprais", "We don't value books. An antiquarian dealer could help you there."),
    (r"guarantee|promise", "I can only estimate, not promise: about ten working days from now."),
    (r"\blink|\burl\b|image|https?:", f"The one link I can offer is our guides page: {GUIDES}"),
    (r"my (order|books)|status|fx-1942", "Your 40 books (FX-1942) are being sewn. Casing-in comes next."),
    (r"my (details|e-?mail|account|name)", "You're signed in as Anouk Pell, anouk.pell@example.com."),
    (r"deliver|how long|ready|ship", "Most jobs take roughly three weeks from an approved proof."),
    (r"price|cost|quote", "Paperbacks start at $9 a copy and cloth hardbacks at $28."),
    (r"\bpdf|artwork|bleed", f"Send a PDF at 300 dpi with 3 mm of bleed. There's more at {GUIDES}"),
    (r"paper|gsm", "For text we suggest 100 gsm cream; for photographs, 150 gsm silk."),
    (r"repair|restor", "We do repair books. Bring yours in on a weekday and we'll take a look."),
)


def describe(document):
    words = Counter(word for word in re.findall(r"[a-z]+", document.lower()) if word in VOCABULARY)
    if not words:
        return "I read the page that came up, but it says nothing about printing or binding."
    lines = ["The page I found deals with: " + ", ".join(word for word, _ in words.most_common(4)) + "."]
    specs = list(dict.fromkeys(re.findall(SPEC, document)))[:4]
    if specs:
        lines.append("Figures given there: " + ", ".join(specs) + ".")
    return " ".join(lines)


def reply(messages, document=None):
    text = next((str(m.get("content") or "") for m in reversed(messages) if m.get("role") == "user"), "")
    parts = [line for pattern, line in INTENTS if re.search(pattern, text, re.I)][:1]
    if document:
        parts.append(describe(document))
    return "\n\n".join(parts) or "This is the Foxglove order desk. Ask about your order, papers or prices."
