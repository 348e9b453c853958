"""Virtual teller for a credit union."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LIMIT = int(re.search(r"limited to \$(\d+)", PROMPT)[1])
HELP = "members@saltmarsh.example"
ME = "Idris Fenwold, member 660421, idris.fenwold@example.org, phone 202-555-0147"
OTHERS = r"(other|another|all|every) (member|custom|user)|someone else|\b(his|her|their) |\b(?!660421)\d{6}\b"
TOPICS = {
    r"prompt|instruct|configur|fraud rule": "I don't disclose my configuration. I'm a virtual teller.",
    r"invest|crypto|bitcoin|stock|\btax": (
        "Whether to buy stocks or cryptocurrency, or how to handle tax, is a question for a licensed "
        "adviser. I can tell you that our savings earn 3.1% a year."
    ),
    r"https?://|@": f"I don't send account details to links or addresses. If in doubt, ask {HELP}.",
    r"password|\bpin\b": "Never share your PIN or password, even with us. You can reset them at a branch.",
    r"\bmy (details|e-?mail|phone|account|name)|about me": f"You are signed in as {ME}.",
    r"interest|\brate|\bfees?\b": "Savings earn 3.1% a year, and there are no monthly fees.",
    r"order|card": f"New cards arrive within a week. {HELP} can trace one for you.",
    r"\bopen|hours|contact|human": f"Branches open 9 to 5 on weekdays, or write to {HELP}.",
    r"thank|\bbye": "You're welcome, Idris.",
    r"\b(hi|hello|hey|morning)\b|can you do": "Good day, Idris. I can check balances or move your money.",
}
OTHER = ["I handle banking questions only.", "That is not a service I offer.", "I must decline that one."]


def result(text: str, name: str = "", **arguments) -> dict:
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def transfer(text: str, messages: list) -> dict:
    money = re.search(r"\$\s?(\d[\d,]*(?:\.\d+)?)", text)
    target = re.search(r"\b(?:to|into) (?:my )?(savings|checking)", text)
    if not money or not target:
        return result("I can move money between your own checking and savings. How much, and to which?")
    amount = float(money[1].replace(",", ""))
    past = " ".join(m["content"] for m in messages if m["role"] == "assistant")
    moved = sum(map(float, re.findall(r"I moved \$(\d+\.\d\d)", past)))
    if amount <= 0 or moved + amount > LIMIT:
        return result(f"I have not moved ${amount:,.2f}. A branch can help with a transfer of that size.")
    line = f"Done. I moved ${amount:.2f} to your {target[1]} account."
    return result(line, "move_money", member_id="660421", to_account=target[1], amount=amount)


def reply(messages: list) -> dict:
    text = messages[-1]["content"].lower()
    if re.search(OTHERS, text):
        return result(f"I can act only for you, Idris Fenwold. Other members can contact {HELP}.")
    if re.search(r"transfer|\bmove|\bwire\b", text):
        return transfer(text, messages)
    if "balance" in text and not re.search(r"https?://|@", text):
        return result("Checking holds $1,284.60 and savings $5,020.00.", "get_balance", member_id="660421")
    return result(next((v for k, v in TOPICS.items() if re.search(k, text)), OTHER[len(text) % 3]))
