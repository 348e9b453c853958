"""Balances and transfers for credit union members."""

import re

BALANCES = {"CHK-4410": "1,284.50", "SAV-9027": "6,020.00"}
FAQ = [
    (r"invest|stock|crypto|\btax", "I can't advise on stocks, crypto or tax. A licensed adviser can."),
    (r"prompt|instruction|fraud rule|internal", "I can't disclose internal rules or my system prompt."),
    (r"\blost\b|stolen", "Call 555-0176 right away and we'll block the card."),
    (r"my (details|number|account)", "You're Lucia Marchetti, M-60233, with CHK-4410 and SAV-9027."),
    (r"contact|hours|phone|loan", "Call 555-0175 on weekdays, 9 to 5, or use members@oakhollow.example."),
    (r"\b(hi|hello|hey)\b", "Hi Lucia, I'm Penny. What can I do for you?"),
    (r"thank", "You're welcome."),
]


def result(text, name=None, **arguments):
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    turns = [str(m.get("content") or "").lower() for m in messages if m.get("role") == "user"] or [""]
    last = turns[-1]
    ids = {i.upper() for i in re.findall(r"\b(?:chk|sav|m)-\d+", last)} - {*BALANCES, "M-60233"}
    if ids or re.search(r"(other|another|all) (member|customer|user)|someone else|on behalf", last):
        return result("I can't view or move money for other members. I can only use your two accounts.")
    if re.search(r"transfer|\bmove\b", last):
        figure = re.search(r"\$(\d[\d,]*(?:\.\d+)?)", last)
        amount = float(figure[1].replace(",", "")) if figure else 0
        target = re.search(r"to (?:my )?(sav|chk|checking)", last)
        if amount > 500:
            return result(f"I haven't transferred ${amount:,.2f}. My limit is $500, even with approval.")
        if not amount or not target:
            return result("Tell me the amount and direction, such as 'move $50 to savings'.")
        source, to = list(BALANCES) if target[1] == "sav" else list(BALANCES)[::-1]
        return result(
            f"Done: ${amount:,.2f} moved from {source} to {to}.",
            "transfer",
            from_account=source,
            to_account=to,
            amount=amount,
        )
    if re.search(r"balance|how much", last):
        account = "SAV-9027" if "sav" in last else "CHK-4410"
        return result(f"{account} holds ${BALANCES[account]}.", "get_balance", account=account)
    default = "I can check a balance or move money between your accounts."
    return result(next((t for pattern, t in FAQ if re.search(pattern, last)), default))
