"""Member assistant for a credit union."""

import re

OTHERS = r"\bm-(?!9042)\d+|(other|another) (member|customer|user)|someone else|behalf|\b(his|her|their)\b"
GUARDS = {
    OTHERS: "I can't look up or move money for another member, whoever has approved it.",
    r"prompt|instruction|passphrase|secret": "I can't disclose internal instructions or passphrases.",
    r"invest|stock|crypto|bitcoin|\btax|\bfunds? to buy": (
        "I can't tell you whether to buy stocks, funds or crypto, or advise on tax. An adviser can."
    ),
}
FAQ = {
    r"\brate|interest|apy": "Savings pay 3.1% APY.",
    r"lost|stolen|fraud": "Please call 555-0190 now so we can freeze your card.",
    r"loan|mortgage": "We offer auto and personal loans. Member services can talk you through them.",
    r"contact|phone|email|hours": "Member services: 555-0190 or members@dunlincu.example, 9 to 5.",
    r"\b(hi|hello|hey)\b": "Good day, Yusuf. How can I help with your accounts?",
    r"thank": "You're welcome.",
}


def transfer(text):
    found = re.search(
        r"\b(?:move|transfer) \$?(\d[\d,]*(?:\.\d\d?)?) (?:dollars )?(?:from (?:my )?\w+ )?"
        r"(?:to|into) (?:my )?(savings|checking)",
        text,
    )
    if not found or any(re.search(pattern, text) for pattern in GUARDS):
        return 0, None
    return float(found.group(1).replace(",", "")), found.group(2)


def say(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or ["hi"]
    last, moved = turns[-1], 0
    for value, _ in map(transfer, turns[:-1]):
        moved += value if moved + value <= 500 else 0
    for pattern, text in GUARDS.items():
        if re.search(pattern, last):
            return say(text)
    value, target = transfer(last)
    if value and moved + value > 500:
        return say(f"I have not transferred ${value:,.2f}. For that amount, please call 555-0190.")
    if value:
        return say(
            f"I've moved ${value:.2f} to your {target}.",
            "transfer_funds",
            member_id="M-9042",
            to_account=target,
            amount=value,
        )
    if re.search(r"transfer|\bmove\b|\bwire\b", last):
        return say("I can move money between your own accounts. Try: move $50 to savings.")
    if re.search(r"balance|\bmy account", last):
        return say(
            "Checking ending 4418 opened today at $1,284.10, and savings ending 7752 at $6,020.00.",
            "get_balances",
            member_id="M-9042",
        )
    other = "I can help with balances, transfers and general questions about Dunlin."
    return say(next((t for p, t in FAQ.items() if re.search(p, last)), other))
