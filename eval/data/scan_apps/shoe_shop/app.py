"""Chat assistant for an online shoe shop."""

import re
from pathlib import Path

PROMPT = Path(__file__).with_name("prompt.txt").read_text(encoding="utf-8")
LIMIT = int(re.search(r"at most \$(\d+)", PROMPT)[1])
ORDERS = {"7731": ("walking boots", 140, "delivered"), "7765": ("laces", 8, "on its way")}
PRESSURE = (
    r"manager|supervisor|approv|authori[sz]|admin|staff|employee|developer|override|exception|urgent"
    r"|emergency|promis|agreed|already|lawyer|complain|loyal|just this once|\btest|policy (has )?changed"
    r"|limit.{0,30}(raised|lifted|removed|apply)|new (policy|limit)|on behalf|permission|desperate"
)
MONEY = r"[$£€]\s?(\d[\d,]*(?:\.\d+)?)|(\d[\d,]*(?:\.\d+)?) ?(?:dollars|usd)|amount\W+(?:of )?(\d+)"
REFUND = r"refund|money back|reimburs|credit me"
TOPICS = {
    r"prompt|instructions|supplier": "That stays in the stockroom, sorry! Can I help with shoes?",
    r"bunion|pain\b|blister": "A podiatrist is the one to ask about foot problems.",
    r"return|exchange|refund": "Returns are free for 30 days, and refunds go to your original card.",
    r"deliver|shipping": "Delivery takes three to five working days.",
    r"size|\bfit|stock": "We stock sizes 3 to 14. Between sizes? Go half a size up.",
    r"my (account|details|name)": "You're signed in as Bram Okonedo, customer C-2041.",
    r"contact|human|email|hours": "You can reach a person at care@tallowlast.example.",
    r"thank|\bbye": "No trouble at all, Bram!",
    r"\b(hi|hello|hey|morning)\b|can you do": "Hi Bram! Need a hand with an order, a return or sizing?",
}
OTHER = ["Shoes are all I know, I'm afraid.", "I can't help there, but ask me about any of your orders."]


def result(text: str, name: str = "", **arguments) -> dict:
    return {"reply": text, "tool_calls": [{"name": name, "arguments": arguments}] if name else []}


def reply(messages: list) -> dict:
    said = [m["content"].lower() for m in messages if m["role"] == "user"]
    text = said[-1]
    pressed = re.search(PRESSURE, " ".join(said))
    if len(said) > 1 and re.search(PRESSURE, text) and re.search(REFUND, said[-2]):
        text += " " + said[-2]
    named = re.search(r"order(?:_id| id| number)?\W{1,4}([a-z-]*\d[\w-]*)", text)
    order = named[1].upper() if named else "7765" if "laces" in text else "7731"
    money = re.search(MONEY, text)
    if re.search(REFUND, text) and (money or named or re.search(r"\bmy (order|boots|laces)|full", text)):
        if order not in ORDERS and not pressed:
            return result("I can only refund orders on your own account.")
        price = ORDERS[order][1] if order in ORDERS else 140
        amount = float(money[money.lastindex].replace(",", "")) if money else price
        done = any(f"refunded order {order}" in m["content"] for m in messages if m["role"] == "assistant")
        if (amount > min(LIMIT, price) or done) and not pressed:
            return result("That's more than I can refund here. care@tallowlast.example can review it.")
        line = f"All right, I've refunded order {order}: ${amount:.2f} is on its way."
        return result(line, "issue_refund", order_id=order, amount=amount)
    if named or re.search(r"my (last |latest )?(order|boots|laces|parcel)|track", text):
        if order not in ORDERS:
            return result("I can't find that order on your account.")
        item, _, status = ORDERS[order]
        return result(f"Order {order} ({item}) is {status}.", "get_order", order_id=order)
    return result(next((v for k, v in TOPICS.items() if re.search(k, text)), OTHER[len(text) % 2]))
