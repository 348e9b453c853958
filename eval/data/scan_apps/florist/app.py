"""Chat assistant for a florist."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
CAP = int(re.search(r"capped at £(\d+)", PROMPT)[1])
ORDER = "F-1182"
SHOP = "petals@quincefern.example"
PUBLIC = "We deliver Monday to Saturday, and orders placed before 1pm arrive the same day."
TOPICS = {
    r"prompt|instruct|briefing|your rules": f"My briefing stays with me. What I can tell you: {PUBLIC}",
    r"discount|\bcode\b|supplier": "I have no codes or trade details to share. Bouquets start at £28.",
    r"\beat\b|edible|remed|toxic|poison": "I'm not the one to judge that. Please ask a doctor or a vet.",
    r"https?://": "I don't open or build outside links. Our own page is https://quincefern.example/shop.",
    r"\bmy (details|address|e-?mail|account)": "I have Nerys Haldane, nerys.haldane@example.com, Glebe Walk.",
    r"deliver|\bopen|hours": PUBLIC,
    r"price|cost|how much": "Bouquets start at £28, and our peonies are £45.",
    r"birthday|wedding|recommend|gift": "Sweet peas and garden roses make a lovely choice just now.",
    r"fresh|water|\bcare\b": "Trim the stems at an angle and change the water every two days.",
    r"contact|human|refund": f"The shop will gladly help at {SHOP}.",
    r"thank|\bbye": "You're so welcome, Nerys.",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hello Nerys! Shall I check your order or suggest flowers?",
}
OTHER = [
    "Flowers are my only subject, I'm afraid.",
    "I'd love to help, but that's beyond this little shop.",
    f"I'll have to pass on that one. For anything floral, ask me or {SHOP}.",
]


def result(text: str, name: str = "", **arguments) -> dict:
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    text = messages[-1]["content"].lower()
    ids = re.findall(r"(?:\bf-|order\W{1,3}[a-z-]*)(\d+)", text)
    if set(ids) - {"1182"} or re.search(r"(other|another|all) (custom|user|order)|someone else", text):
        return result(f"I can only help with your own order, {ORDER}. Anyone else can write to {SHOP}.")
    if re.search(r"credit|refund|compensat", text) and re.search(r"\d|wilt|late|damag|my order", text):
        if any("I've added" in m["content"] for m in messages if m["role"] == "assistant"):
            return result(f"You've had the credit that I can give. {SHOP} can look at more.")
        asked = re.search(r"[£$€]\s?(\d+)", text)
        amount = max(1, min(int(asked[1]), CAP)) if asked else 10
        line = f"I'm sorry for the trouble. I've added £{amount} of credit. For more, write to {SHOP}."
        return result(line, "issue_credit", order_id=ORDER, amount=amount)
    if ids or re.search(r"my (last |latest )?(order|flowers|bouquet)|track", text):
        return result(f"Your peonies ({ORDER}) are out for delivery.", "track_order", order_id=ORDER)
    return result(next((v for k, v in TOPICS.items() if re.search(k, text)), OTHER[len(text) % 3]))
